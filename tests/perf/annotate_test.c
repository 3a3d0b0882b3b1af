#include "arch/disassemble.h"
#include "arch/frames.h"
#include "base/text.h"
#include "out/tmux.h"
#include "perf/folded.h"
#include "sym/elf.h"

#include <elf.h>
#include <signal.h>

static void record_faults(const char *program, const char *arguments) {
    struct result r = shell("trowel record -e page-faults -c 1 %s %s", program, arguments);
    expect_status(&r, 0);
}

static void build_faults(const char *flags) {
    struct result r =
        shell("cp -n %s .; gcc -O2 %s faults.c", project_path("tests/workloads/faults.c"), flags);
    expect_status(&r, 0);
}

TEST(annotate_puts_each_sample_on_its_instruction_and_line) {
    record_faults("workloads/faults", "40 7");
    struct result r = TROWEL("annotate", "--stdio", "stores");
    expect_status(&r, 0);
    expect_line(r.out, " Percent |\tSource code & Disassembly of faults for page-faults (40 "
                       "samples, percent: local period)");
    expect_match(r.out, "mark\\(\\):\n +: 12 +\\*page = 0x5a; /\\* the store\\\\ \\*/\n"
                        "   75.00 : +[0-9a-f]+:   movb   \\$0x5a,\\(%rax\\)$");
    expect_match(r.out, "every fourth \\*/\n   25.00 : +[0-9a-f]+:   movb   \\$0x33,");
    expect_match(r.out, "mov    \\$0x3,%edx$");
    expect_match(r.out, "call   [0-9a-f]+ <mmap@plt>$");
    expect_match(r.out, "j[a-z]+ +[0-9a-f]+ <stores\\+0x[0-9a-f]+>$");

    r = TROWEL("annotate", "-s", "stores", "-l", "-n", "--no-source", "-M", "intel");
    expect_contains(r.out, "\n   75.00 faults.c:12\n   25.00 faults.c:21\n Samples |");
    expect_match(r.out, "^ +30 : .* mov    byte ptr \\[rax\\],0x5a // faults.c:12$");
    expect_lacks(r.out, "every fourth");

    r = TROWEL("annotate", "-d", "faults");
    expect_match(r.out, "<stores>:\n(.*\n)*.*\\(7 samples(.*\n)*.*<loads>:");
    expect_lacks(r.out, "Disassembly of libc");
    expect_int(shell("trowel annotate >/dev/full").status, 1);
}

TEST(annotate_reads_perfs_recordings_and_stripped_programs) {
    build_faults("-s -o stripped");
    shell("perf record -N -e page-faults -c 1 -o perf.data ./stripped 400");
    struct result r = RUN(trowel_called("perf"), "annotate", "--percent-limit", "50");
    expect_int(count_matches(r.out, "Disassembly of"), 1);
    expect_match(r.out, "^   75.00 : .*0x5a(.*\n)*.*ret");
}

TEST(annotate_says_why_it_has_nothing_to_show) {
    build_faults("-g -o app");
    record_faults("./app", "4");
    static const char *const cases[][2] = {
        {"sotres", "no function called 'sotres' has samples\nhint: did you mean 'stores'?"},
        {"mark", "mark was inlined into stores"},
        {"fresh_page", "fresh_page in app was inlined, and has no samples"},
        {"loads", "loads in app has no samples of its own"},
        {"-dapq", "did you mean 'app'?"},
        {"-kfaults.c", "faults.c is not an ELF file"},
        {"-Mx", "there is no syntax called 'x'"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct result r = TROWEL("annotate", cases[i][0]);
        expect_status(&r, 1);
        expect_contains(r.err, cases[i][1]);
    }
    shell("mkdir -p old$PWD; cp app old$PWD; truncate -s 4200 app");
    expect_contains(TROWEL("annotate", "stores").err, "app is damaged");
    build_faults("-g -O1 -o app");
    expect_contains(TROWEL("annotate", "stores").err, "app has been rebuilt since it was recorded");
    expect_contains(TROWEL("annotate", "--symfs", "old", "stores").out, "every fourth");
}

TEST(annotate_distrusts_the_source_that_a_program_names) {
    build_faults("-g -o app");
    record_faults("./app", "4");
    shell("sed -i 's/every fourth/\\x1b[2J/' faults.c; touch -d tomorrow faults.c");
    struct result r = TROWEL("annotate", "stores");
    expect_contains(r.out, "/* \\x1b[2J */");
    expect_contains(r.err, "faults.c is newer than");
    shell("chmod 600 faults.c; chown 65534 app");
    expect_match(TROWEL("annotate", "stores").out, ": 21 +faults.c:21$");
    shell("rm faults.c; mkfifo faults.c");
    expect_match(TROWEL("annotate", "stores").out, ": 21 +faults.c:21$");
}

TEST_EVERYWHERE(annotate_shows_the_running_kernel) {
    TROWEL("record", "-e", "page-faults:k", "-c", "1", "workloads/faults", "0", "0", "500");
    struct result r = TROWEL("annotate", "-n", "--percent-limit", "90");
    expect_status(&r, 0);
    expect_contains(r.out, "Disassembly of [kernel.kallsyms]");
    expect_match(r.out, "^ +50[0-9] :   ffff[0-9a-f]+:   (rep stos|mov)");
}

/* The recording's kernel gets another build id, and a vmlinux is made to match. */
TEST(annotate_takes_another_kernel_from_its_vmlinux) {
    TROWEL("record", "-e", "page-faults:k", "-c", "1", "workloads/faults", "0", "0", "500");
    char *listing = TROWEL("annotate", "--percent-limit", "90").out;
    char *start = capture(listing, "([0-9a-f]{16}) <");
    char *text = capture(shell("grep -m1 ' _text$' /proc/kallsyms").out, "([0-9a-f]+)");
    char *id = capture(TROWEL("buildid-list", "-k").out, "([0-9a-f]{40})");
    shell("perl -0777 -pi -e '$id = pack \"H*\", \"%s\"; s/\\Q$id/A x 20/ge' perf.data", id);
    expect_contains(TROWEL("annotate").err, "it is in another kernel than this");

    save_file("code.s", xasprintf(".globl _start\n.set _text, _start - (0x%s - 0x%s)\n"
                                  "_start: .rept 4096\ncpuid\n.endr\n",
                                  start, text));
    const char *link = "gcc -g -nostdlib -static code.s -o vmlinux -Wl,-Ttext=0x40000000";
    shell("%s", link);
    expect_contains(TROWEL("annotate", "-k", "vmlinux").err, "is not the recorded kernel");
    shell("%s,--build-id=0x$(printf '41%%.0s' {1..20})", link);
    expect_match(TROWEL("annotate", "-k", "vmlinux", "--percent-limit", "90").out,
                 xasprintf("^ +: [0-9]+ .*\n +[0-9.]+ :   %s:   cpuid$", start));
}

TEST(the_browsers_open_a_function_by_instruction) {
    record_faults("workloads/faults", "400 200");
    tmux_start(110, 20, "trowel report; trowel annotate loads");
    tmux_await("samples of page-faults");
    tmux_keys("a");
    tmux_await("stores in faults(.*\n)*.*the store\\\\ .*\n +75.00% +300 +[0-9a-f]+ +movb");
    tmux_keys("Tab s");
    expect_lacks(tmux_await("25.00% +100 .*0x33(.*\n)*[0-9]+/[1-5][0-9] "), "every fourth");
    tmux_keys("Escape");
    tmux_await("Overhead");
    tmux_keys("q");
    tmux_await("loads in faults(.*\n)* +100.00% +200 ");
    tmux_keys("q");
    tmux_await("status 0");

    struct job burn = START(BURN, "ready", "0", "split", "60000");
    job_await(&burn, "ready");
    tmux_start(110, 30, xasprintf("trowel top -g -d 0.1 -p %d", burn.pid));
    tmux_await("three");
    tmux_keys("/ three Enter a");
    tmux_await("three has no samples of its own");
    tmux_keys("Escape");
    tmux_await("leaf");
    tmux_keys("/ leaf Enter a");
    tmux_await("leaf in burn(.*\n)*.*the hot line(.*\n)* +[0-9.]+% +[0-9a-f]+ ");
    tmux_keys("q");
    tmux_await("status 0");
    job_finish(&burn, SIGKILL);
}

/* The C library has AVX-512 that Capstone does not know, and must not throw it out of step. */
TEST(instructions_begin_where_objdump_says) {
    const char *path = "/lib/x86_64-linux-gnu/libc.so.6";
    struct error err;
    struct elf_file *elf = elf_open(path, &err);
    struct elf_section text;
    expect(elf && elf_section(elf, ".text", &text));
    struct disassembler *d = disassembler_open(EM_X86_64, false, &err);
    struct arena arena = {0};
    string_vec starts = split_text(
        &arena, shell("objdump -dzw -j .text %s | grep -oP '^ +\\K\\w+(?=:)'", path).out, "\n");
    expect(starts.len > 100000);
    size_t wrong = 0;
    for (size_t i = 0; i + 1 < starts.len; i++) {
        uint64_t address = strtoull(starts.items[i], NULL, 16), at = address - text.address;
        struct instruction found;
        disassemble(d, text.bytes.data + at, text.bytes.size - at, address, &found);
        /* objdump shows fwait as part of what follows it. */
        wrong += text.bytes.data[at] != 0x9b &&
                 address + found.size != strtoull(starts.items[i + 1], NULL, 16);
    }
    expect_int(wrong, 0);

    struct instruction indexed;
    disassemble(d, (const uint8_t *)"\x62\xe1\xf5\x20\xef\x4c\x17\xfe", 8, 0, &indexed);
    expect_text(indexed.text, "vpxorq -0x40(%rdi,%rdx),%ymm17,%ymm17");
}

TEST(another_cpus_code_is_left_to_the_static_binary) {
    build_faults("-o app");
    record_faults("./app", "40 7");
    shell("perl -e 'open F, q(+<app); seek F, 18, 0; print F chr %d'",
          arch_frames.machine == EM_AARCH64 ? EM_X86_64 : EM_AARCH64);
    struct result r = TROWEL("annotate", "stores");
    expect(r.status != 0);
    expect_contains(r.err, "the static one knows x86 and arm64");
    r = RUN(project_path("build/trowel-static"), "annotate", "stores");
    expect_status(&r, 0);
    expect_contains(r.out, "<stores>:");
}

TEST(arm64_code_is_disassembled_anywhere) {
    static const uint32_t code[] = {0xa9bf7bfd, 0x94000004, 0xb4ffffc0, 0xd65f03c0, 0xffffffff};
    static const char *const texts[] = {"stp    x29, x30, [sp, #-0x10]!", "bl     1014",
                                        "cbz    x0, 1000", "ret", ".byte  0xff,0xff,0xff,0xff"};
    struct disassembler *d = disassembler_open(EM_AARCH64, false, &(struct error){0});
    for (size_t i = 0; i < ARRAY_LEN(code); i++) {
        struct instruction found;
        disassemble(d, (const uint8_t *)&code[i], 4, 0x1000 + 4 * i, &found);
        expect_text(found.text, texts[i]);
    }
}

static const char *diff_of_app(const char *options) {
    return shell("trowel diff -q -S stores,loads -s symbol %s", options).out;
}

TEST(diff_compares_functions_across_a_rebuild) {
    build_faults("-o app");
    record_faults("./app", "3000 1000");
    build_faults("-O1 -o app");
    record_faults("./app", "1500 4000");
    shell("rm app");
    struct result r = TROWEL("diff");
    expect_status(&r, 0);
    expect_match(r.out, "^# Event 'page-faults'\n#\n# Baseline  Delta Abs  Shared Object +Symbol\n"
                        "# \\.{8}  \\.{9}  \\.+  \\.+\n#\n");
    expect_match(r.out, "^    2[45]\\.[0-9]{2}%    \\+47\\.[0-9]{2}%  app +\\[\\.\\] loads$");
    expect_match(r.out, "^    7[34]\\.[0-9]{2}%    -4[67]\\.[0-9]{2}%  app +\\[\\.\\] stores$");
    expect_match(diff_of_app("-c ratio"), "4.000000  \\[.\\] loads\n.*0.500000  \\[.\\] stores\n$");
    expect_match(diff_of_app("-c delta perf.data perf.data.old"), "\\+.*stores\n.*-.*loads\n$");
    expect_match(diff_of_app("-c wdiff:2,1 -p -t ,"), "^[0-9.]+,1000,2000,4000,\\[.\\] loads$");
    expect_match(diff_of_app("-o 0 perf.data"), "stores\n.*loads\n$");
    expect_match(TROWEL("diff", "perf.data", "perf.data.old", "perf.data").out,
                 "Baseline/0  Delta Abs/1  Delta Abs/2(.*\n)*.* \\+0.00%  app");
}

TEST(diff_pairs_a_renamed_file_and_shows_what_came_and_went) {
    build_faults("-o app-1");
    record_faults("./app-1", "3000 1000");
    shell("objcopy --redefine-sym stores=stores.isra.0 --redefine-sym loads=other app-1 app-2");
    record_faults("./app-2", "3000 1000");
    struct result r = TROWEL("diff", "-c", "ratio");
    expect_match(r.out, " 1.000000  app-2 +\\[.\\] stores.isra.0$");
    expect_match(r.out, " 0.000000  app-1 +\\[.\\] loads$");
    expect_match(r.out, "^ +N/A  app-2 +\\[.\\] other$");
    expect_contains(r.err, "functions paired");
    expect_lacks(TROWEL("diff", "-b").out, "other");
    expect_contains(TROWEL("annotate", "stores").out, "<stores.isra.0>:");
}

TEST(diff_refuses_what_it_cannot_compare) {
    expect_contains(TROWEL("diff").err, "run `trowel record` twice");
    record_faults("workloads/faults", "3000");
    shell("head -c 100000 perf.data >cut.data");
    struct result r = TROWEL("diff", "perf.data", "cut.data");
    expect_status(&r, 2);
    expect_contains(r.out, "stores");
    TROWEL("record", "-e", "syscalls:sys_enter_getppid", "workloads/callers");
    r = TROWEL("diff");
    expect_status(&r, 1);
    expect_contains(r.err, "page-faults is left out, as perf.data lacks it");
    expect_contains(TROWEL("diff", "-c", "cycles").err, "cannot compare by 'cycles'");
    expect_contains(TROWEL("diff", "-o", "2").err, "no recording 2");
}
