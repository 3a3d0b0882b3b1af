/* Probes in a real kernel: placed for one run, and as perf does it. */
#include "harness/cpu.h"
#include "harness/test.h"

#include <signal.h>
#include <unistd.h>

#define SHOP "workloads/shop"
#define TRACEFS "/sys/kernel/tracing/"
/* Only these seven collections are of the oldest generation. */
#define PYTHON                                                                                     \
    "/usr/bin/python3", "-IS", "-c",                                                               \
        "import gc, posix\nfor _ in range(7): gc.collect()\nposix._exit(0)"

static char *definitions(void) {
    return xasprintf("%s%s", load_file(TRACEFS "kprobe_events"),
                     load_file(TRACEFS "uprobe_events"));
}

static struct result succeeded(struct result result) {
    expect_status(&result, 0);
    return result;
}

#define OK(...) succeeded(TROWEL(__VA_ARGS__))

/* A line of "COUNT EVENT" for each line of `stat -x,`. */
static char *counts(struct result stat) {
    struct strbuf text = {0};
    char *rest = xstrdup(succeeded(stat).err);
    for (char *line; (line = strsep(&rest, "\n"));)
        if (count_matches(line, "^[0-9]+,,"))
            strbuf_printf(&text, "%ld %s\n", strtol(line, NULL, 10), capture(line, ",,([^,]*)"));
    return strbuf_take(&text);
}

#define COUNTS(...) counts(TROWEL("stat", "-x,", __VA_ARGS__))

/* The samples of perf.data as "EVENT FIELDS", without the addresses that change from run to run. */
static char *recorded(void) {
    return succeeded(
               shell("trowel script -F event,trace | sed -E 's/^ *//; s/: \\([0-9a-f <-]*\\)//; "
                     "s/=(0x[0-9a-f]{9,}|[0-9]{13,})/=ADDRESS/g; s/ +$//'"))
        .out;
}

/* What `trace -o lines` wrote, as "EVENT(FIELDS)" without the probe's address. */
static char *traced_lines(void) {
    return succeeded(shell("sed -E 's|^.* shop/[0-9]+ ||; s/__probe_ip: [0-9a-fx]+(, )?//' lines"))
        .out;
}

GUEST_TEST(one_step_probes_count_every_site) {
    char *before = definitions();
    expect_text(COUNTS("-e", "sdt_*,usdt:" SHOP ":shop:sale", "-e",
                       "{uprobe:" SHOP ":se*,uretprobe:" SHOP ":sell},u:" SHOP ":tax", SHOP, "50"),
                "1 sdt_shop:close\n2 sdt_shop:refund\n51 sdt_shop:sale\n1 sdt_shop:shelf\n"
                "51 usdt:" SHOP ":shop:sale\n50 uprobe:" SHOP ":sell\n50 uretprobe:" SHOP ":sell\n"
                "51 u:" SHOP ":tax\n");
    expect_text(definitions(), before);
}

GUEST_TEST(one_step_probes_record_their_arguments) {
    char *before = definitions();
    struct result r = OK(
        "record", "-e", "sdt_shop:sale arg1 item=arg2:string,usdt:" SHOP ":shop:[crs][leh][ofe]*",
        "-e", "uprobe:" SHOP ":sell,ur:" SHOP ":sell,u:" SHOP ":receipt,ur:" SHOP ":receipt", "-e",
        "uprobe:libc:mkfifo", SHOP, "2");
    expect_line(r.err, "trowel: uprobe:libc:mkfifo never fired");
    expect_text(recorded(), "sdt_shop:sale arg1=0 item=\"spade\"\n"
                            "uprobe:" SHOP ":sell order=ADDRESS count=1 till=\"north\"\n"
                            "ur:" SHOP ":sell retval=8\n"
                            "sdt_shop:sale arg1=-1 item=\"spade\"\n"
                            "uprobe:" SHOP ":sell order=ADDRESS count=2 till=\"north\"\n"
                            "ur:" SHOP ":sell retval=16\n"
                            "sdt_shop:sale arg1=-77 item=\"last\"\n"
                            "u:" SHOP ":receipt price=10 a=1 b=2 c=3 d=4 e=5 seventh=-6\n"
                            "ur:" SHOP ":receipt retval=\"small\"\n"
                            "usdt:" SHOP ":shop:refund arg1=-3\n"
                            "usdt:" SHOP ":shop:refund arg1=-5000000000\n"
                            "usdt:" SHOP ":shop:shelf arg1=1 arg2=20\n"
                            "usdt:" SHOP ":shop:close arg1=251\n");
    expect_text(definitions(), before);
}

GUEST_TEST(trace_shows_one_step_probes) {
    char *before = definitions();
    OK("trace", "-o", "lines", "-e", "sdt_shop:refund,uprobe:" SHOP ":sell count till:string", SHOP,
       "2");
    expect_text(traced_lines(), "uprobe:" SHOP ":sell(count: 1, till: \"north\")\n"
                                "uprobe:" SHOP ":sell(count: 2, till: \"north\")\n"
                                "sdt_shop:refund(arg1: -3)\nsdt_shop:refund(arg1: -5000000000)\n");
    expect_text(definitions(), before);
}

GUEST_TEST(trace_shows_a_probes_fields_as_their_types_say) {
    OK("trace", "-o", "lines", "-e",
       "uprobe:workloads/lookups:look_up table pair=table:s32[2] at:x", "workloads/lookups", "2");
    expect_int(
        count_matches(load_file("lines"), "table: 0x[0-9a-f]+, pair: .-1, -2., at: 0x[01].$"), 6);
}

GUEST_TEST(indexed_arguments_are_read_in_every_thread) {
    const char *probe = "usdt:workloads/lookups:found";
    expect_lacks(OK("record", "-e", probe, "workloads/lookups", "2000").err, "trowel:");
    expect_text(
        shell("trowel script -F trace | awk -F '[ =]+' '$(NF - 2) + $NF == -1' | wc -l").out,
        "6000\n");
    expect_int(count_matches(OK("trace", "-e", probe, "workloads/lookups", "2").err,
                             "arg1: -1, arg2: 0.$|arg1: -2, arg2: 1.$"),
               6);
    expect_contains(OK("trace", "-e", probe, "--filter", "arg2 == 1", "workloads/lookups", "2").err,
                    "which an event cannot fetch: it is left out");
    expect_contains(TROWEL("trace", "-e", xasprintf("%s arg1:string", probe), "true").err,
                    "cannot fetch as a string");
}

GUEST_TEST(one_step_probes_are_found_in_libraries_and_python) {
    char *before = definitions();
    expect_text(
        COUNTS("-e", "sdt_libstdcxx:*throw,usdt:libstdc++.so.6:catch", "workloads/throws", "9"),
        "1 sdt_libstdcxx:rethrow\n9 sdt_libstdcxx:throw\n10 usdt:libstdc++.so.6:catch\n");
    expect_text(COUNTS("-e", "sdt_python:gc__start", "--filter", "arg1 == 2", PYTHON),
                "7 sdt_python:gc__start\n");
    expect_text(definitions(), before);
}

GUEST_TEST(probes_stay_in_children_that_outlive_their_siblings) {
    expect_text(COUNTS("-e", "sdt_shop:sale", "sh", "-c",
                       "(for i in 1 2 3 4 5 6; do " SHOP " ${i}000 & done; wait) & wait"),
                "21006 sdt_shop:sale\n");
}

static int64_t semaphore_of(const struct job *shop, int *looks) {
    kill(shop->pid, SIGUSR1);
    job_await(shop, xasprintf("look %d:", ++*looks));
    return capture_number(load_file(shop->out_path),
                          xasprintf("look %d: semaphore ([0-9]+)", *looks));
}

GUEST_TEST(probes_raise_semaphores_and_leave_nothing_after_kill_9) {
    char *before = definitions();
    int looks = 0;
    shell("cp " SHOP " 'odd #name'");
    struct job shop = START("./odd #name", "wait", "30");
    job_await(&shop, "look 0: semaphore 0");
    char *pid = xasprintf("%d", shop.pid);
    expect_match(OK("list", "sdt").out, "^  sdt_shop:sale +\\[SDT event\\]$");
    expect(unlink("odd #name") == 0);

    struct job killed =
        START("trowel", "stat", "-I", "50", "-e", "sdt_shop:sale,kprobe:vfs_read", "-p", pid);
    job_await(&killed, "kprobe:vfs_read");
    expect_int(semaphore_of(&shop, &looks), 2); /* once for each site */
    expect_int(count_matches(definitions(), "^p:trowel_"), 3);
    job_finish(&killed, SIGKILL);
    while (!streq(definitions(), before)) /* the harness ends a test that hangs */
        usleep(10000);
    expect_int(semaphore_of(&shop, &looks), 0);

    struct job counting = START("trowel", "stat", "-I", "50", "-x,", "-e", "usdt:sale", "-p", pid);
    job_await(&counting, "usdt:sale");
    job_finish(&shop, SIGUSR2);
    save_file("counts", job_finish(&counting, 0).err);
    expect_text(shell("awk -F, '{ n += $2 } END { print n }' counts").out, "31\n");
    expect_text(definitions(), before);
}

GUEST_TEST(perfs_way_counts_and_records_static_probes) {
    char *before = definitions();
    const char *perf = trowel_called("perf");
    setenv("HOME", getcwd(NULL, 0), 1);
    succeeded(RUN(perf, "buildid-cache", "-a", SHOP ",/usr/lib64/libstdc++.so.6,/usr/bin/python3"));
    struct result r = succeeded(RUN(perf, "probe", "-a", "sdt_shop:*", "-a", "sdt_libstdcxx:*",
                                    "-a", "%sdt_python:gc__start"));
    expect_match(r.err, "^  sdt_shop:sale +\\(on %sale in /.*/shop\\)$");
    expect_int(count_matches(OK("probe", "-l", "sdt_shop:*").out, "^  sdt_shop:[a-z]+ +\\(on %"),
               6);

    expect_text(
        COUNTS("-e", "sdt_shop:*,sdt_libstdcxx:throw", "sh", "-c", SHOP " 20; workloads/throws 4"),
        "1 sdt_shop:close\n2 sdt_shop:refund\n21 sdt_shop:sale\n1 sdt_shop:shelf\n"
        "4 sdt_libstdcxx:throw\n");
    expect_text(COUNTS("-e", "sdt_python:gc__start", "--filter", "arg1 == 2", PYTHON),
                "7 sdt_python:gc__start\n");
    OK("record", "-e", "sdt_shop:refund,sdt_shop:sale", SHOP, "1");
    expect_text(recorded(),
                "sdt_shop:sale arg1=0 arg2=ADDRESS\nsdt_shop:sale arg1=-77 arg2=ADDRESS\n"
                "sdt_shop:refund arg1=-3\nsdt_shop:refund arg1=-5000000000\n");
    succeeded(RUN(perf, "trace", "-o", "lines", "-e", "sdt_shop:refund,sdt_shop:close", SHOP, "1"));
    expect_text(traced_lines(), "sdt_shop:refund(arg1: -3)\nsdt_shop:refund(arg1: -5000000000)\n"
                                "sdt_shop:close(arg1: 251)\n");

    expect_int(count_matches(succeeded(RUN(perf, "probe", "-d", "sdt_*")).err, "^Removed event: "),
               8);
    expect_text(definitions(), before);
}

GUEST_TEST(lasting_probes_read_variables_and_members) {
    char *before = definitions();
    OK("probe", "-x", SHOP, "-a",
       "sell order->item order->sizes order->customer->name:string order->customer->age "
       "takings " SECOND_ARGUMENT ":u8",
       "-a", "sell:3 price till:string", "-a", "paid=sell%return $retval:s", "-a", "tax price");
    struct result r = OK("probe", "-l");
    expect_match(r.out, "^  probe_shop:paid +\\(on sell%return in /.*/shop with arg1\\)$");
    OK("record", "-e", "probe_shop:sell,probe_shop:paid", "-e", "probe_shop:sell_L3,probe_shop:tax",
       SHOP, "1");
    char *samples = recorded();
    expect_line(
        samples,
        "probe_shop:sell item=\"spade\" sizes={-1,2,3} name=\"Ada\" age=36 takings=250 arg6=1");
    expect_line(samples, "probe_shop:sell_L3 price=7 till=\"north\"");
    expect_line(samples, "probe_shop:paid arg1=8");
    expect_line(samples, "probe_shop:tax price=7");
    expect_line(samples, "probe_shop:tax price=10");
    expect_int(count_matches(samples, "^probe_"), 5);

    r = TROWEL("probe", "-x", SHOP, "tax");
    expect_status(&r, 1);
    expect_contains(r.err, "the event probe_shop:tax already exists");
    expect_contains(OK("probe", "-f", "-x", SHOP, "tax").err, "probe_shop:tax_1 ");
    OK("probe", "-d", "probe_shop:*");
    expect_text(definitions(), before);
}

GUEST_TEST(kernel_probes_take_arguments_from_btf) {
    char *before = definitions();
    OK("probe", "-a", "vfs_write file->f_path.dentry->d_name.name:string count", "-a",
       SYSCALL_ENTRY "lseek%return $retval:s64");
    expect_line(OK("probe", "-l").out, "  probe:vfs_write      (on vfs_write with name count)");
    OK("record", "-e", "probe:*,kprobe:vfs_write,kretprobe:vfs_write", "sh", "-c",
       "echo four >note; exec workloads/traced seek 2");
    char *samples = recorded();
    expect_line(samples, "probe:vfs_write name=\"note\" count=0x5");
    expect_line(samples, "kprobe:vfs_write file=ADDRESS buf=ADDRESS count=5 pos=ADDRESS");
    expect_line(samples, "kretprobe:vfs_write retval=5");
    expect_int(count_matches(samples, "^probe:" SYSCALL_ENTRY "lseek__return arg1=-9$"), 2);
    OK("probe", "-d", "probe:*");
    expect_text(COUNTS("-e", "kprobe:" SYSCALL_ENTRY "l*eek", "workloads/traced", "seek", "25"),
                "0 kprobe:" SYSCALL_ENTRY "llseek\n25 kprobe:" SYSCALL_ENTRY "lseek\n");
    expect_text(definitions(), before);
}

GUEST_TEST(a_definition_that_fails_leaves_none_of_its_parts) {
    char *before = definitions();
    struct result r = TROWEL("probe", "-a", "vfs_read", "-x", SHOP, "-a", "sdt_shop:*", "-a",
                             "sell +0($nothing)");
    expect_status(&r, 1);
    expect_contains(r.err, "the kernel refuses the probe sell");
    expect_contains(r.err, "hint: Invalid $-");
    expect_text(definitions(), before);
    r = TROWEL("stat", "-e", "sdt_shop:sale,uprobe:" SHOP ":sel", SHOP, "1");
    expect_status(&r, 1);
    expect_contains(r.err, "did you mean 'sell'?");
    expect_text(definitions(), before);
}

/* A probe whose line in kprobe_events has exactly that many bytes. */
static struct result add_probe_of_length(size_t length) {
    const char *probe = "long=vfs_read";
    for (int i = 0; i < 112; i++)
        probe = xasprintf("%s a%030d=\\77", probe, i);
    size_t used = strlen(TROWEL("probe", "-D", probe).out) - strlen("\n");
    return TROWEL("probe",
                  xasprintf("%s z=\\%0*d", probe, (int)(length - used - strlen(" z=\\")), 1));
}

GUEST_TEST(a_definition_that_is_too_long_says_so) {
    struct result r = add_probe_of_length(4095);
    expect_status(&r, 1);
    expect_contains(r.err, "takes 4095 bytes to define, and the kernel allows 4094");
    r = add_probe_of_length(4094);
    expect_status(&r, 0);
    TROWEL("probe", "-d", "long");
}

#define AS_MEMBER "setpriv", "--reuid=65534", "--regid=65534", "--groups=4242", "trowel"

TEST_IN("6.12", a_group_that_was_given_the_folder_can_use_its_events) {
    char *before = definitions(), *paranoia = load_file("/proc/sys/kernel/perf_event_paranoid");
    char *modes = shell("stat -c 'chmod %%a %%n;' " TRACEFS " " TRACEFS "events").out;
    OK("probe", "-x", SHOP, "sdt_shop:sale");
    succeeded(shell("chown -R root:4242 " TRACEFS "events/sdt_shop/; chmod 777 ."));
    struct result closed = RUN(AS_MEMBER, "stat", "-e", "sdt_shop:sale", SHOP, "3");
    shell("chmod o+x " TRACEFS " " TRACEFS "events");
    save_file("/proc/sys/kernel/perf_event_paranoid", "3");
    struct result forbidden = RUN(AS_MEMBER, "stat", "-e", "sdt_shop:sale", SHOP, "3");
    save_file("/proc/sys/kernel/perf_event_paranoid", "2");
    struct result counted = RUN(AS_MEMBER, "stat", "-x,", "-e", "sdt_shop:*", SHOP, "3");
    struct result sampled = RUN(AS_MEMBER, "record", "-e", "sdt_shop:sale", SHOP, "0");
    RUN(AS_MEMBER, "trace", "-o", "lines", "-e", "sdt_shop:sale", SHOP, "4");
    save_file("/proc/sys/kernel/perf_event_paranoid", paranoia);
    shell("%s", modes);
    OK("probe", "-d", "sdt_shop:sale");

    expect_contains(closed.err, "hint: " TRACEFS " has mode 0700");
    expect_contains(forbidden.err, "kernel.perf_event_paranoid is 3");
    expect_text(counts(counted), "4 sdt_shop:sale:u\n");
    expect_int(count_matches(traced_lines(), "^sdt_shop:sale:u\\(arg1: "), 5);
    expect_status(&sampled, 0);
    expect_text(recorded(), "sdt_shop:sale:u arg1=-77 arg2=ADDRESS\n");
    expect_text(definitions(), before);
}
