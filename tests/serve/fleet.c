/* With the real Prometheus, pprof and Ansible. */
#include "install/installing.h"
#include "serve/server.h"

#include <signal.h>
#include <unistd.h>

TEST(prometheus_scrapes_and_works_out_a_quantile) {
    struct server s = SERVE("-e", ON_CALL "{ @ids = lhist(args.who, 1, 101, 10); }");
    make_calls("call 9, $_ for 1 .. 100");
    shell("sed 's/9746/%d/; s/15s/200ms/' %s >prometheus.yml", s.port,
          project_path("packaging/prometheus/prometheus.yml"));
    struct job prometheus = START(prometheus_program("prometheus"), "--config.file=prometheus.yml",
                                  "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0");
    job_await(&prometheus, "Server is ready");
    char *address = capture(load_file(prometheus.err_path), "\"Listening on\" address=([0-9.:]+)");
    struct result r =
        shell("until curl -s --noproxy '*' http://%s/api/v1/query -d "
              "'query=histogram_quantile(0.75,trowel_ids_bucket)' "
              "| jq -er '.data.result[0].value[1]' >value; do sleep 0.2; done; cat value",
              address);
    expect_text(r.out, "75\n");
    job_finish(&prometheus, SIGKILL);
    job_finish(&s.job, SIGTERM);
}

TEST(go_tool_pprof_fetches_whole_named_stacks) {
    struct job busy = START("workloads/getppid", "100000000000");
    struct server s = SERVE("-p", xasprintf("%d", busy.pid));
    struct result r = shell(
        "HOME=$PWD no_proxy='*' go tool pprof -traces '%sdebug/pprof/profile?seconds=1'", s.url);
    expect_status(&r, 0);
    expect_match(r.out, "getppid\n +main\n(.*\n){1,2} +_start$");
    job_finish(&busy, SIGKILL);
    r = job_finish(&s.job, 0);
    expect_status(&r, 0);
}

static void play(const char *variables) {
    struct result r = shell("HOME=$PWD LC_ALL=C.UTF-8 ansible-playbook -i one,two -c local -e "
                            "ansible_become=false -e ansible_python_interpreter=/usr/bin/python3 "
                            "-e dist=$PWD -e seconds=1 %s %s </dev/null 2>&1 | cat",
                            variables, project_path("packaging/ansible/trowel.yml"));
    expect_status(&r, 0);
}

INSTALL_TEST(ansible_runs_a_script_and_a_profile_on_each_host) {
    shell("cp %s trowel-linux-$(uname -m)", project_path("build/trowel-static"));
    char *before = shell("ls -d /var/tmp/trowel.*").out;
    save_file("mine.bt", "BEGIN { @n = 42; } interval:s:100 { }");
    play("-e script=mine.bt -e format=json");
    expect_contains(load_file("results/two.json"), "{\"@n\": 42}");
    struct job busy = START("workloads/getppid", "100000000000");
    play(xasprintf("-e pid=%d", busy.pid));
    job_finish(&busy, SIGKILL);
    expect_contains(load_file("results/one.folded"), ";main;");
    expect_contains(load_file("results/all.html"), "\"two\"");
    expect_text(shell("ls -d /var/tmp/trowel.*").out, before);
}
