/* What `probe`, `list sdt` and `buildid-cache` work out from files. Nothing is placed. */
#include "harness/test.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define SHOP "workloads/shop"
#define SOURCE project_path("tests/workloads/shop.c")

static void use_own_cache(void) {
    setenv("HOME", getcwd(NULL, 0), 1);
}

/* A USDT probe without a file is looked for in the cache and in every running program. */
static void know_only_own_probes(void) {
    use_own_cache();
    hide_other_processes();
}

static uint64_t address_of(const char *file, const char *symbol) {
    return strtoull(capture(RUN("nm", file).out, xasprintf("^([0-9a-f]+) . %s$", symbol)), NULL,
                    16);
}

static char *definition(const char *file, const char *probe) {
    struct result r = TROWEL("probe", "-x", file, "-D", probe);
    expect_status(&r, 0);
    return r.out;
}

static void expect_refusal(struct result r, const char *message) {
    expect_status(&r, 1);
    expect_contains(r.err, message);
    expect_empty(r.out);
}

TEST(probe_definitions_are_those_of_perf) {
    static const char *const probes[] = {"sell count till:string order->id", "sell%return $retval",
                                         "mine:first=receipt seventh %di", "re*"};
    use_own_cache();
    for (size_t i = 0; i < ARRAY_LEN(probes); i++) {
        save_file("ours", definition(SHOP, probes[i]));
        save_file("perfs", RUN("perf", "probe", "-x", SHOP, "-D", probes[i]).out);
        /* perf names the string's field after its type too, and passes over what has no DWARF. */
        expect_text(shell("grep -v register_tm ours | sort").out,
                    shell("grep -v register_tm perfs | sed 's/till_string/till/' | sort").out);
    }
}

TEST(probes_take_offsets_addresses_lines_and_patterns) {
    uint64_t sell = address_of(SHOP, "sell");
    int64_t line =
        capture_number(RUN("grep", "-n", "the line that a test probes", SOURCE).out, "^([0-9]+)");
    char *place = capture(definition(SHOP, "sell:3"), "^p:probe_shop/sell_L3 (.*)$");
    expect_contains(definition(SHOP, xasprintf("shop.c:%ld", line)), place);
    expect_contains(definition(SHOP, "sell@shop.c;USE(price);*"), place);
    uint64_t address = strtoull(strrchr(place, ':') + 1, NULL, 16);
    expect_range(address, sell + 1, address_of(SHOP, "receipt") - 1);
    expect_contains(definition(SHOP, xasprintf("sell+%lu", address - sell)), place);
    expect_contains(definition(SHOP, xasprintf("0x%lx", address)), place);
    expect_int(count_matches(definition(SHOP, "tax"), "^p:probe_shop/tax "), 2);
    expect_int(count_matches(definition("workloads/shapes", "shapes::area"),
                             "^p:probe_shapes/shapes_area "),
               2);
}

TEST(unoptimised_parameters_are_read_where_they_arrive) {
    shell("cc -O0 -g -o plain %s", SOURCE);
    expect_match(definition("./plain", "receipt $params"),
                 " price=%di:s64 a=%si:s64 .* e=%r9:s64 seventh=\\+8\\(%sp\\):s64$");
    expect_match(definition("./plain", "sell:2 price"), " price=-[0-9]+\\(%bp\\):s64$");
    expect_refusal(TROWEL("probe", "-x", "./plain", "-D", "sell price"),
                   "price is not yet set at sell+0");
}

TEST(probe_shows_functions_lines_and_variables) {
    expect_text(TROWEL("probe", "-x", SHOP, "-F", "re* & !reg* | main").out,
                "main\nreceipt\nrefund\n");
    expect_lacks(TROWEL("probe", "-x", SHOP, "-F").out, "_start");
    expect_text(TROWEL("probe", "-x", "workloads/shapes", "-F", "--filter", "*area*").out,
                "shapes::area\n");
    expect_line(TROWEL("probe", "-F", "vfs_re*").out, "vfs_read");
    expect_text(strchr(TROWEL("probe", "-x", SHOP, "-L", "sell:3").out, '\n'),
                "\n      3      USE(price); /* the line that a test probes */\n"
                "      4      return price + tax(price);\n         }\n");
    expect_int(count_matches(TROWEL("probe", "-x", SHOP, "-L", "shop.c:10+5").out, "^         "),
               5);
    expect_text(
        TROWEL("probe", "-x", SHOP, "-V", "sell").out,
        "Available variables at sell\n\t@<sell+0>\n\t\tstruct order *\torder\n\t\tint\tcount\n"
        "\t\tconst char *\ttill\n\t\tlong int\tprice\t(optimised out)\n");
    expect_line(TROWEL("probe", "-x", SHOP, "-V", "sell", "--externs").out, "\t\tint\ttakings");
    expect_line(TROWEL("probe", "-V", "vfs_read").out, "\t\tsize_t\tcount");
    expect_match(TROWEL("probe", "-n", "-x", SHOP, "sell", "count").err,
                 "^Would add new event:\n  probe_shop:sell +\\(on sell in /.*/shop with count\\)$");
}

TEST(a_frame_is_not_read_before_its_prologue) {
    if (shell("clang -O2 -g -o other %s", SOURCE).status)
        skip("clang is not installed");
    expect_match(definition("./other", "receipt seventh"), " seventh=\\+8\\(%sp\\):s64$");
}

TEST(sources_are_found_below_another_folder) {
    shell("mkdir old new; cp %s old; cc -O1 -g -o moved old/shop.c; mv old/shop.c new", SOURCE);
    expect_refusal(TROWEL("probe", "-x", "./moved", "-L", "sell"),
                   "give the folder of the sources with -s");
    expect_contains(TROWEL("probe", "-x", "./moved", "-s", "new", "-L", "sell").out,
                    "0  KEPT long sell(");
}

TEST(another_users_program_shows_no_private_file) {
    shell("cp %s .; cc -O1 -g -o theirs shop.c; chown 65534 theirs; chmod 600 shop.c", SOURCE);
    expect_refusal(TROWEL("probe", "-x", "./theirs", "-L", "sell"), "shop.c is private");
    expect_refusal(TROWEL("probe", "-x", "./theirs", "-s", ".", "-D", "sell;return*"),
                   "shop.c is private");
    shell("chmod 644 shop.c");
    expect_contains(TROWEL("probe", "-x", "./theirs", "-L", "sell").out, "KEPT long sell(");
}

TEST(a_kernels_dwarf_gives_places_from_its_start) {
    shell("cc -O2 -g -o vmlinux %s -Wl,--defsym=_text=_start", SOURCE);
    uint64_t text = address_of("vmlinux", "_text");
    expect_text(TROWEL("probe", "-k", "vmlinux", "-D", "sell order->id takings").out,
                xasprintf("p:probe/sell _text+%lu id=+0(%%di):s32 takings=@_text+%lu:s32\n",
                          address_of("vmlinux", "sell") - text,
                          address_of("vmlinux", "takings") - text));
    expect_refusal(TROWEL("probe", "-k", "vmlinux", "-n", "sell:1"),
                   "vmlinux is not the running kernel");
}

TEST(bad_probes_are_explained) {
    static const char *const cases[][2] = {
        {"sel", "did you mean 'sell'?"},
        {"sell cuont", "did you mean 'count'?"},
        {"sell order->itme", "did you mean 'item'?"},
        {"sell %dii", "did you mean 'di'"},
        {"sdt_shop:sael", "did you mean 'sale'?"},
        {"sdt_shp:*", "did you mean 'shop'?"},
        {"sdt_store:sale", "sdt_shop:sale is in " SHOP},
        {"tax%return", "tax is inlined everywhere, so it has no return"},
        {"discount", "discount was optimised out of"},
        {"receipt:3 unused", "unused is optimised out at receipt+"},
        {"takings", "takings is a variable"},
        {"sell+1", "in the middle of an instruction"},
        {"sell+9999", "is outside sell"},
        {"sell:99", "no code comes from line 99 of sell"},
        {"other.c:3", "comes from other.c"},
        {"sell $retval", "$retval needs a return probe"},
        {"sell%return count", "count is gone when the function returns"},
        {"_start%return", "_start is not called"},
        {"sell count:string", "and so is no string"},
        {"sell count:s33", "there is no type 's33'"},
        {"sell count->id", "which has no members"},
        {"sell order->sizes[3]", "sizes has only 3 elements"},
        {"sell order[0]", "order is a whole struct order"},
        {"sell a=count a=till", "that name is taken"},
        {"sdt_shop:sale arg3", "shop:sale has only 2 arguments"},
        {"9lives=sell", "an event cannot be called '9lives'"},
        {"sell+4%return", "cannot understand the probe"},
        {"", "cannot understand the probe"},
    };
    know_only_own_probes();
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        expect_refusal(TROWEL("probe", "-x", SHOP, "-D", cases[i][0]), cases[i][1]);
    expect_refusal(TROWEL("probe", "-D", "vfs_raed"), "did you mean 'vfs_read'");
    expect_refusal(TROWEL("probe", "-D", "vfs_read cuont"), "did you mean 'count'?");
    expect_refusal(TROWEL("probe", "-x", SHOP, "-L", "0x13a0 x"), "cannot understand the lines");
    expect_refusal(TROWEL("probe", "-l", "-F"), "-l and -F cannot both be given");
    expect_refusal(TROWEL("stat", "-e", "uprobe:" SHOP ":sel", "true"), "did you mean 'sell'?");
    expect_refusal(TROWEL("stat", "-e", "usdt:workloads/getppid:sale", "true"),
                   "has no USDT probes");
}

TEST(a_probe_has_no_more_fields_than_the_kernel_takes) {
    struct strbuf probe = {0};
    strbuf_puts(&probe, "sell");
    for (int i = 0; i < 128; i++)
        strbuf_puts(&probe, " count");
    expect_contains(definition(SHOP, probe.data), " count_127=");
    expect_refusal(TROWEL("probe", "-x", SHOP, "-D", xasprintf("%s count", probe.data)),
                   "sell would record 129 fields, and the kernel takes 128");
    strbuf_free(&probe);
}

TEST(static_probes_are_listed_for_a_file_a_process_or_the_cache) {
    const char *names = "sdt_shop:close sdt_shop:refund sdt_shop:sale sdt_shop:shelf \n";
    know_only_own_probes();
    expect_text(TROWEL("list", "--raw-dump", "sdt", SHOP).out, names);
    expect_text(TROWEL("list", "--raw-dump", "sdt", "libstdc++").out,
                "sdt_libstdcxx:catch sdt_libstdcxx:rethrow sdt_libstdcxx:throw \n");
    struct job shop = START(SHOP, "wait", "0");
    job_await(&shop, "look 0");
    expect_text(TROWEL("list", "--raw-dump", "sdt", "-p", xasprintf("%d", shop.pid)).out, names);
    job_finish(&shop, SIGUSR2);
    shell("cp " SHOP " cached; trowel buildid-cache -a cached");
    expect_match(TROWEL("list", "-v", "sdt").out, "^  sdt_shop:sale@/.*/cached +\\[SDT event\\]$");
    expect_int(
        count_matches(TROWEL("probe", "-D", "sdt_shop:sale").out, "/cached:0x[0-9a-f]+\\(0x"), 2);
}

TEST(a_library_that_was_merged_into_libc_says_so) {
    know_only_own_probes();
    struct result r = TROWEL("buildid-cache", "-a", "/lib64/libpthread.so.0");
    expect_status(&r, 0);
    expect_match(r.err, "libpthread.so.0 has no USDT probes: libpthread has been merged into libc");
    r = TROWEL("probe", "-n", "sdt_libpthread:*");
    expect_refusal(r, "the provider libpthread has no USDT probes");
    expect_contains(r.err, "merged into libc");
    save_file("c.c",
              "#include <sys/sdt.h>\nvoid lock(void) { DTRACE_PROBE(libc, mutex_entry); }\n");
    shell("cc -shared -o newer.so c.c && trowel buildid-cache -a newer.so");
    expect_match(TROWEL("probe", "-n", "sdt_libpthread:mutex_entry").err,
                 "^hint: sdt_libc:mutex_entry is in /.*/newer.so$");
}

TEST(the_build_id_cache_is_shared_with_perf) {
    use_own_cache();
    shell("cp " SHOP " one; cp workloads/getppid two");
    char *here = getcwd(NULL, 0), *id = capture(RUN("readelf", "-n", "one").out, "Build ID: (.*)$");
    expect_empty(TROWEL("buildid-cache", "-a", "one").err);
    expect_text(RUN("perf", "buildid-cache", "-l").out, xasprintf("%s %s/one\n", id, here));
    expect_int(shell("cmp one .debug/.build-id/%.2s/%s/elf", id, id + 2).status, 0);
    RUN("perf", "buildid-cache", "-a", "two");
    shell("cp workloads/traced one; trowel buildid-cache -u one");
    expect_int(count_matches(TROWEL("buildid-cache", "-l").out, "^[0-9a-f]{40} /.*/(one|two)$"), 3);
    TROWEL("buildid-cache", "-r", "one");
    expect_int(count_matches(TROWEL("buildid-cache", "-l").out, "/one$"), 1);
    expect_refusal(TROWEL("buildid-cache", "-r", "one"), "one is not in the cache");
    unlink("one");
    expect_match(TROWEL("buildid-cache", "-p", "one", "-l").out, "^[0-9a-f]+ /.*/two\n$");
    expect_empty(TROWEL("buildid-cache", "-P", "-l").out);
    expect_empty(shell("find .debug ! -type d").out);
}

TEST(the_build_id_cache_follows_no_planted_link) {
    use_own_cache();
    shell("mkdir .debug victim; ln -s ../victim .debug/usr");
    expect_refusal(TROWEL("buildid-cache", "-a", "/usr/bin/python3"),
                   "links in the cache are not followed");
    expect_empty(shell("ls victim").out);
    shell("mkfifo pipe; echo text >text; cc -Wl,--build-id=none -o bare %s", SOURCE);
    struct result r = TROWEL("buildid-cache", "-a", "pipe,text,bare");
    expect_refusal(r, "pipe is not a regular file");
    expect_contains(r.err, "text is not an ELF file");
    expect_contains(r.err, "bare has no build id");
}

static void overwrite_section(const char *name, const char *bytes) {
    char *offset = capture(RUN("readelf", "-SW", SHOP).out,
                           xasprintf("%s +[A-Z]+ +[0-9a-f]+ ([0-9a-f]+)", name));
    shell("cp " SHOP " damaged; printf '%s' | dd of=damaged bs=1 seek=$((0x%s)) conv=notrunc",
          bytes, offset);
}

TEST(damaged_files_give_errors_to_probe_and_list) {
    use_own_cache();
    overwrite_section("\\.note\\.stapsdt", "\\10\\0\\0\\0\\377\\377\\377\\177");
    expect_refusal(TROWEL("list", "sdt", "./damaged"), "the USDT notes of ./damaged are damaged");
    expect_refusal(TROWEL("buildid-cache", "-a", "damaged"), "are damaged");
    expect_refusal(TROWEL("stat", "-e", "usdt:./damaged:*", "true"), "are damaged");
    shell("head -c 9000 " SHOP " >cut");
    expect_refusal(TROWEL("list", "sdt", "./cut"), "./cut is a damaged ELF file");
    expect_refusal(TROWEL("probe", "-x", "./cut", "-D", "sell"), "./cut is a damaged ELF file");

    size_t size = capture_number(RUN("stat", "-Lc", "%s", SHOP).out, "([0-9]+)");
    unsigned short seed[3] = {1};
    for (int round = 0; round < 40; round++) {
        shell("cp " SHOP " noisy");
        FILE *file = fopen("noisy", "r+");
        for (int i = 0; i < 12; i++) { /* the notes, DWARF and symbols are in the second half */
            fseek(file, (long)(size / 2 + nrand48(seed) % (size / 2)), SEEK_SET);
            fputc((int)nrand48(seed), file);
        }
        fclose(file);
        expect_range(TROWEL("probe", "-x", "./noisy", "-D", "tax $vars", "-D",
                            "sell:3 $vars order->customer->age", "-D", "sdt_shop:*")
                         .status,
                     0, 1);
        expect_range(TROWEL("probe", "-x", "./noisy", "-V", "main:4", "--externs").status, 0, 1);
    }
}

TEST(names_from_a_file_stay_text) {
    save_file("odd.c", "#include <sys/sdt.h>\nint main(void) { DTRACE_PROBE(odd, aXbYc); }\n");
    shell("cc -o odd odd.c && sed -i 's/aXbYc/a\\x1bb\\nc/' odd");
    expect_text(TROWEL("list", "--raw-dump", "sdt", "./odd").out, "sdt_odd:a\\x1bb\\nc \n");
    expect_match(definition("./odd", "sdt_odd:*"), "^p:sdt_odd/a_b_c [^ ]+\n$");
}
