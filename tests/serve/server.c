#include "serve/server.h"

#include "base/vec.h"

#include <unistd.h>

struct server server_start(const char *const *arguments) {
    string_vec argv = {0};
    for (const char *const *word = ARGV("trowel", "serve", "--listen", "127.0.0.1:0"); *word;
         word++)
        vec_push(&argv, *word);
    do
        vec_push(&argv, *arguments);
    while (*arguments++);
    struct server server = {job_start(argv.items)};
    job_await(&server.job, "serving http");
    server.url = capture(load_file(server.job.err_path), "serving (http:.*/)$");
    server.port = (int)capture_number(server.url, ":([0-9]+)/");
    return server;
}

char *fetch(const struct server *server, const char *path) {
    struct result r = RUN("curl", "-sS", "--noproxy", "*", "--fail-with-body",
                          xasprintf("%s%s", server->url, path));
    expect_status(&r, 0);
    return r.out;
}

char *scrape_until(const struct server *server, const char *line) {
    char *page = NULL;
    for (int tries = 0; tries < 500 && !has_line(page = fetch(server, "metrics"), line); tries++)
        usleep(20000);
    expect_line(page, line);
    return page;
}

void make_calls(const char *perl) {
    struct result r =
        RUN("perl", "-e",
            xasprintf("$0 = 'serve-caller'; sub call { getpriority $_[0], $_[1] } %s", perl));
    expect_status(&r, 0);
}

char *prometheus_program(const char *name) {
    return xasprintf("%s/usr/bin/%s",
                     capture(RUN(project_path("tests/peers/unpack"), "prometheus").out, "^(/.*)$"),
                     name);
}
