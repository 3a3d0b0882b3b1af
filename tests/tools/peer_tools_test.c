/* The tools that come with bpftrace load and attach as they are, wherever the kernel has what they
 * name. */
#include "harness/test.h"

#include <glob.h>

struct misfit {
    const char *tool, *kernels;
    const char *lacks; /* what the messages must name */
};

static const struct misfit current_misfits[] = {
    /* It ignores that blk_account_io_start and its kin are inlined, and traces nothing. */
    {"biolatency-kp.bt", " 6.1 6.12 ", "Attaching 2 probes"},
    {"biosnoop.bt", " 6.1 ", "block:block_io_start"},
    {"biostacks.bt", " 6.1 ", "block:block_io_start"},
    {"runqlen.bt", " 6.1 6.12 ", "a field named 'nr_queued'"},
    {0},
};

static const struct misfit debian_misfits[] = {
    {"biolatency.bt", " 6.1 6.12 ", "'blk_account_io_start'"},
    {"biosnoop.bt", " 6.1 6.12 ", "'blk_account_io_start'"},
    {"biostacks.bt", " 6.1 6.12 ", "'blk_account_io_start'"},
    {"swapin.bt", " 6.12 ", "'swap_readpage'"},
    /* The C library has taken the function over from libpthread. */
    {"threadsnoop.bt", " 6.1 6.12 ", "no function pthread_create"},
    {0},
};

static const char *lack_of(const char *tool, const struct misfit *misfit) {
    for (; misfit->tool; misfit++)
        if (streq(misfit->tool, tool) && strstr(misfit->kernels, xasprintf(" %s ", test_place())))
            return misfit->lacks;
    return NULL;
}

/* Some tools ignore missing probes, so it takes more than their BEGIN and END. */
static bool has_attached(const char *path, const struct result *r) {
    return r->status == 0 && (size_t)capture_number(r->out, "Attaching ([0-9]+)") >
                                 count_matches(load_file(path), "^(BEGIN|END|begin|end)\\b");
}

static void expect_tools_attach(const char *folder, size_t count, const struct misfit *misfits) {
    glob_t found;
    struct strbuf surprises = {0};
    expect(glob(xasprintf("%s/*.bt", folder), 0, NULL, &found) == 0);
    expect_int(found.gl_pathc, count);
    for (size_t i = 0; i < count; i++) {
        const char *path = found.gl_pathv[i], *lacks = lack_of(path_base(path), misfits);
        struct result r = TROWEL("--dry-run", path);
        bool says_why = lacks && (strstr(r.err, lacks) || strstr(r.out, lacks));
        if (has_attached(path, &r) ? lacks != NULL : !says_why)
            strbuf_printf(&surprises, "%s: status %d\n%s", path, r.status, r.err);
    }
    expect_empty(strbuf_text(&surprises));
}

GUEST_TEST(the_tools_of_the_current_bpftrace_attach) {
    expect_tools_attach(peer_path("../root/usr/sbin"), 39, current_misfits);
}

GUEST_TEST(the_tools_of_debians_bpftrace_attach) {
    expect_tools_attach("/usr/sbin", 38, debian_misfits);
}

/* xfsdist.bt gives a map its type in this way. */
GUEST_TEST(func_can_share_a_map_with_kernel_symbols) {
    const char *script = "BEGIN { @name[0] = ksym(0); delete(@name, 0); }"
                         "kprobe:vfs_read /pid == cpid/ { @name[1] = func; }"
                         "kretprobe:vfs_read /pid == cpid/ { @name[2] = func; }"
                         "fentry:vfs_open /pid == cpid/ { @name[3] = func; }";
    struct result r = TROWEL("-q", "-c", "cat /dev/null", "-e", script);
    expect_text(r.out, "\n\n@name[1]: vfs_read\n@name[2]: vfs_read\n@name[3]: vfs_open\n");
}
