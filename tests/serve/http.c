/* Whom the server answers, and its limits. */
#include "serve/server.h"

#include "sys/file.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define IDLE "BEGIN { @n = count(); }"

static int64_t status_of(const struct server *s, const char *options, const char *path) {
    return capture_number(
        shell("curl -s --noproxy '*' -o body -w '%%{http_code}' %s '%s%s'", options, s->url, path)
            .out,
        "([0-9]+)");
}

static int connect_and_send(const struct server *s, const char *text) {
    struct sockaddr_in address = {AF_INET, htons(s->port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    expect(connect(fd, &address, sizeof(address)) == 0 && write_all(fd, text, strlen(text)));
    return fd;
}

TEST(serve_answers_only_what_it_offers) {
    struct server s = SERVE("-p", xasprintf("%d", getpid()), "-e", IDLE);
    expect_int(status_of(&s, "-D head", "metrics"), 200);
    expect_contains(load_file("head"), "Content-Type: text/plain; version=0.0.4; charset=utf-8");
    expect_int(status_of(&s, "-I", "metrics"), 200);
    expect_int(status_of(&s, "", "other"), 404);
    expect_int(status_of(&s, "-d 'BEGIN{}'", ""), 405);
    expect_int(status_of(&s, "-H 'Host: other.example'", "metrics"), 403);
    expect_int(status_of(&s, "-H \"X: $(printf %9000s | tr ' ' x)\"", "metrics"), 400);
    static const char *const seconds[] = {"301", "99999999999999999999", "%3301&debug"};
    for (size_t i = 0; i < ARRAY_LEN(seconds); i++)
        expect_int(status_of(&s, "", xasprintf("debug/pprof/profile?seconds=%s", seconds[i])), 400);
    job_finish(&s.job, SIGTERM);
}

TEST(serve_waits_out_a_shortage_of_descriptors) {
    struct server s = SERVE("-e", IDLE);
    struct rlimit usual;
    expect(prlimit(s.job.pid, RLIMIT_NOFILE, NULL, &usual) == 0 &&
           prlimit(s.job.pid, RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max}, NULL) == 0);
    int client = connect_and_send(&s, "GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n");
    job_await(&s.job, "Too many open files");
    expect(prlimit(s.job.pid, RLIMIT_NOFILE, &usual, NULL) == 0);
    struct strbuf reply = {0};
    expect(read_all(client, SIZE_MAX, &reply));
    expect_line(reply.data, "trowel_n_total 1");
    expect_int(count_matches(job_finish(&s.job, SIGTERM).err, "Too many open files"), 1);
}

TEST(serve_needs_a_token_or_a_flag_beyond_loopback) {
    /* In a network of its own, nobody else could connect. */
    struct result r = RUN("unshare", "-n", "trowel", "serve", "--listen", ":9746", "-e", IDLE);
    expect_status(&r, 1);
    expect_contains(r.err, "--token-file FILE, or --no-auth");
    r = RUN("unshare", "-n", "trowel", "serve", "--listen", ":9746", "--no-auth", "-c", "true",
            "-e", IDLE);
    expect_status(&r, 0);
    expect_contains(r.err, "serving http://0.0.0.0:9746/");

    save_file("token", "\xef\xbb\xbfs3cret \r\n");
    struct server s = SERVE("--token-file", "token", "-p", xasprintf("%d", getpid()), "-e", IDLE);
    expect_int(status_of(&s, "", "metrics"), 401);
    expect_int(status_of(&s, "", ""), 401);
    expect_int(status_of(&s, "-H 'Authorization: Bearer s3cre'", "debug/pprof/profile"), 401);
    expect_int(status_of(&s, "-H 'Authorization: Bearer s3crets3cret'", "metrics"), 401);
    expect_int(status_of(&s, "-H 'Authorization: Bearer s3cret'", "metrics"), 200);
    r = TROWEL("serve", "--listen", xasprintf("%d", s.port), "-e", IDLE);
    expect_contains(r.err, "Address already in use");
    job_finish(&s.job, SIGTERM);

    save_file("token", "\n");
    expect_contains(TROWEL("serve", "--token-file", "token").err, "must hold one word");
    expect_contains(TROWEL("serve", "--token-file", "/dev/null").err, "not a regular file");
    expect_contains(TROWEL("serve", "--listen", "host:http").err, "numeric address");
    expect_contains(TROWEL("serve", "runqlt").err, "did you mean 'runqlat'");
}

TEST(serve_is_not_held_up_by_slow_clients) {
    struct server s = SERVE("-p", xasprintf("%d", getpid()), "-e",
                            "BEGIN { for ($i : 0..100000) { @large[$i] = count(); } }");
    connect_and_send(
        &s,
        "GET /metrics HTTP/1.1\r\n\r\nGET /metrics HTTP/1.1\r\n\r\nGET /metrics HTTP/1.1\r\n\r\n");
    close(connect_and_send(&s, "GET /debug/pprof/profile?seconds=1 HTTP/1.1\r\n\r\n"));
    for (int i = 0; i < 200; i++)
        connect_and_send(&s, "GET /metr");
    char *page = fetch(&s, "metrics");
    expect_line(page, "trowel_large_total{i=\"99999\"} 1");
    expect_range(capture_number(page, "^trowel_http_evictions_total ([0-9]+)"), 200 - 64, 203);
    expect_range(capture_number(shell("ls /proc/%d/fd | wc -l", s.job.pid).out, "([0-9]+)"), 64,
                 100);
    struct result r = job_finish(&s.job, SIGTERM);
    expect_status(&r, 0);
}

TEST(serve_takes_two_profiles_at_once_and_leaves_none_behind) {
    struct server s = SERVE("-p", xasprintf("%d", getpid()));
    for (int i = 0; i < 2; i++)
        connect_and_send(&s, "GET /debug/pprof/profile?seconds=200 HTTP/1.1\r\n\r\n");
    expect_contains(fetch(&s, "metrics"), "trowel_http_requests_total");
    expect_int(status_of(&s, "", "debug/pprof/profile?seconds=1"), 503);
    char *children = capture(shell("pgrep -d, -P %d", s.job.pid).out, "^([0-9]+,[0-9]+)$");
    job_finish(&s.job, SIGKILL);
    shell("while ps -o stat= -p %s | grep -qv Z; do sleep 0.01; done", children);
}

TEST(serve_ends_a_profile_whose_client_has_gone) {
    struct server s = SERVE("-p", xasprintf("%d", getpid()));
    /* Seconds that make no sense mean 30. */
    int first = connect_and_send(&s, "GET /debug/pprof/profile?seconds=-1 HTTP/1.1\r\n\r\n"),
        second = connect_and_send(&s, "GET /debug/pprof/profile?seconds=300 HTTP/1.1\r\n\r\n");
    fetch(&s, "metrics");
    expect_int(status_of(&s, "", "debug/pprof/profile?seconds=1"), 503);
    close(first);
    close(second);
    shell("while pgrep -P %d; do sleep 0.05; done", s.job.pid);
    expect_int(status_of(&s, "", "debug/pprof/profile?seconds=1"), 200);
    expect_int(job_finish(&s.job, SIGTERM).status, 0);
}

/* Its script prints numbered lines of 1,000 bytes into the FIFO `pipe`, which nobody reads yet. */
static struct server serve_into_pipe(int lines) {
    expect(mkfifo("pipe", 0600) == 0 && open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC) >= 0);
    save_file("loud.bt", "BEGIN { for ($i : 0..$1) { printf(\"%999d\\n\", $i); } @n = 1; }");
    struct server s = {START(
        "sh", "-c", xasprintf("exec trowel serve --listen 0 - --arg %d <loud.bt >pipe", lines))};
    job_await(&s.job, "serving http");
    s.url = capture(load_file(s.job.err_path), "serving (http:.*/)$");
    expect_line(fetch(&s, "metrics"), "trowel_n 1");
    return s;
}

TEST(serve_keeps_its_output_for_a_reader_that_is_late) {
    struct server s = serve_into_pipe(1000);
    expect_text(shell("head -n 1000 pipe | tr -d ' '").out, RUN("seq", "0", "999").out);
    expect_line(fetch(&s, "metrics"), "trowel_dropped_lines_total 0");
    expect_int(job_finish(&s.job, SIGTERM).status, 0);
}

TEST(serve_counts_the_output_that_a_stalled_reader_misses) {
    struct server s = serve_into_pipe(10000);
    int64_t dropped = capture_number(fetch(&s, "metrics"), "^trowel_dropped_lines_total ([0-9]+)");
    expect_range(dropped, 1, 2000);
    expect_line(shell("head -n %ld pipe | tail -n 1 | tr -d ' '", 10000 - dropped).out,
                xasprintf("%ld", 9999 - dropped));
    expect_contains(job_finish(&s.job, SIGTERM).err, xasprintf("%ld lines were dropped", dropped));
}

TEST(serve_answers_and_ends_while_nobody_reads_its_messages) {
    expect(mkfifo("pipe", 0600) == 0 && open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC) >= 0);
    save_file("loud.bt", "self:signal:SIGUSR1 { for ($i : 0..500) { warnf(\"%999d\\n\", $i); } "
                         "@n = 1; }");
    struct server s = {START("sh", "-c", "exec trowel serve --listen 0 loud.bt 2>pipe")};
    s.url = capture(shell("grep -m1 serving pipe").out, "serving (http:.*/)$");
    kill(s.job.pid, SIGUSR1);
    scrape_until(&s, "trowel_n 1");
    expect_int(job_finish(&s.job, SIGTERM).status, 0);
}

TEST(serve_shows_charts) {
    struct server s =
        SERVE("-e", "BEGIN { @sizes = hist(5); @by[\"<b>name</b>\"] = count(); @_scratch = 1; }");
    save_file("page.html", fetch(&s, ""));
    char *page = shell("chromium --headless --no-sandbox --user-data-dir=profile --dump-dom "
                       "page.html | perl -0pe 's|<script.*?</script>||gs; s|BEGIN \\{.*?\\}||gs'")
                     .out;
    expect_contains(page, "@sizes");
    expect_contains(page, "&lt;b&gt;name&lt;/b&gt;");
    expect_lacks(page, "@_scratch");
    job_finish(&s.job, SIGTERM);
}
