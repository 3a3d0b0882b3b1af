#include "perf/folded.h"

#include "out/browser.h"
#include "out/flame/flame.h"

#include <unistd.h>

static struct result refold(const char *text) {
    save_file("input", text);
    return TROWEL("flame", "-i", "input", "-o", "-");
}

TEST(folded_stacks_read_the_same_however_they_were_saved) {
    const char *clean = "app;main;a b 3\napp;main;read_[k] 5\n";
    expect_text(refold(clean).out, clean);
    expect_text(refold("\xef\xbb\xbf"
                       "app;main;read_[k] 2 \r\n\r\napp;main;a b\t3\r\napp;main;read_[k] 3.0")
                    .out,
                clean);
    expect_text(refold("app;main;read_[k]\u00a0"
                       "5\rapp;main;a b 3\r")
                    .out,
                clean);
    struct result r = refold("a title\nworker 7 100\nx 1\n");
    expect_text(r.out, "worker_7 100\nx 1\n");
    expect_contains(r.err, "left out 1 line without a count, the first being line 1");
    r = refold("no stacks here\n");
    expect(r.status == 1 && strstr(r.err, "holds no stacks"));
    expect_contains(TROWEL("flame", "-i", "input", "-o", "x.png").err, ".svg, .folded or .pb.gz");
}

TEST(the_output_of_a_script_keeps_every_sample) {
    struct result r = refold("Attaching 2 probes...\n\n"
                             "@[, , idle]: 2\n"
                             "@[\n    vfs_read+5\n    entry_SYSCALL_64_after_hwframe+110\n, \n"
                             "    read+13\n    operator+(a, b)+7\n    main+20\n, cat]: 3\n"
                             "@[, \n\t7f3a10 spin+9 (/bin/x)\n\t0x7f11\n, sh]: 4\n"
                             "@other[key]: 99\n");
    expect_text(r.out,
                "cat;main;operator+(a, b);read;entry_SYSCALL_64_after_hwframe_[k];vfs_read_[k] 3\n"
                "idle 2\n"
                "sh;0x7f11;spin 4\n");
    expect_empty(r.err);
}

TEST(two_inputs_are_compared) {
    save_file("before", "a;gone 4\na;kept 6\n");
    save_file("after", "a;kept 5\na;new 15\n");
    const char *both = "a;gone 4 0\na;kept 6 5\na;new 0 15\n";
    expect_text(TROWEL("flame", "-i", "before", "-i", "after", "-o", "-").out, both);
    expect_text(refold(both).out, both);
    TROWEL("flame", "-i", "input", "-o", "both.svg");
    expect_match(load_file("both.svg"),
                 "new \\(15 samples, 75.00%; \\+75.00%\\).*fill=\"#eb5f5f\"");
    expect_match(load_file("both.svg"), "kept \\(5 samples, 25.00%; -35.00%\\).*fill=\"#....eb\"");
}

TEST(several_inputs_are_merged_by_host) {
    shell("mkdir -p out/web1/tmp out/web2/tmp; echo 'a;b 1' > out/web1/tmp/cpu.folded;"
          "echo 'a;b 2' > out/web2/tmp/cpu.folded; echo 'a 4' > db.example.org.folded");
    expect_text(shell("trowel flame -o - --merge out/*/tmp/* db*").out,
                "db.example.org;a 4\nweb1;a;b 1\nweb2;a;b 2\n");
    struct result r = TROWEL("flame", "-o", "-", "-i", "x=db.example.org.folded", "-i", "absent",
                             "-i", "x=out/web1/tmp/cpu.folded");
    expect_text(r.out, "x;a 4\nx;a;b 1\n");
    expect(r.status == 2 && strstr(r.err, "1 of 3 files could not be read"));

    TROWEL("record", "-e", "syscalls:sys_enter_getppid", "workloads/getppid", "7");
    expect_text(shell("trowel flame -o - --merge perf.data perf.data | sed 's/;.* / /'").out,
                shell("echo $(uname -n) 14").out);
    shell("for hz in 500 1000; do trowel record -e cpu-clock -F $hz -o $hz workloads/burn split 99;"
          "done");
    int64_t slow = capture_number(TROWEL("flame", "-i", "500").err, "([0-9]+) samples");
    int64_t fast = capture_number(TROWEL("flame", "-i", "1000").err, "([0-9]+) samples");
    expect_int(capture_number(TROWEL("flame", "--merge", "500", "1000").err, "([0-9]+) us"),
               slow * 2000 + fast * 1000);
}

static char *pprof(const char *arguments) {
    struct result r = shell("HOME=$PWD go tool pprof %s", arguments);
    expect_status(&r, 0);
    expect_empty(r.err);
    return r.out;
}

TEST(go_reads_our_pprof) {
    save_file("input", "app;main;hash 60\napp;main;read_[k] 300\napp;\xff\x1b 40\n");
    TROWEL("flame", "-i", "input", "-o", "out.pb.gz");
    char *top = pprof("-top out.pb.gz");
    expect_match(top, "^ +300 +75.00% .* 300 +75.00% +read$");
    expect_match(top, "^ +0 +0% .* 360 +90.00% +main$");
    expect_match(top, "^ +40 .* \\\\xff\\\\x1b$");

    struct result r =
        TROWEL("flame", "-F", "500", "-o", "cpu.pb.gz", "workloads/burn", "split", "100");
    expect_match(pprof("-top -unit ms cpu.pb.gz"),
                 xasprintf("Total samples = %ldms", 2 * capture_number(r.err, "([0-9]+) samples")));

    TROWEL("flame", "--off-cpu", "-o", "off.pb.gz", "workloads/burn", "naps", "10");
    char *waits = pprof("-raw off.pb.gz");
    expect_contains(waits, "PeriodType: samples count\nPeriod: 1\n");
    expect_line(waits, "off_cpu/nanoseconds");

    struct output out;
    struct error err;
    expect(output_open(&out, "empty.pb.gz", OUTPUT_REPLACE, 0600, &err));
    flame_write_pprof(&(struct profile){.sample_ns = 10101010}, &out);
    expect(output_close(&out, &err));
    expect_contains(pprof("-raw empty.pb.gz"),
                    "Period: 10101010\nSamples:\nsamples/count cpu/nanoseconds\nLocations\n");
}

static char *on_flame_page(const char *script) {
    return in_browser(
        "flame.html",
        xasprintf(
            "const row = (depth) => shown.filter((s) => s.box.depth === depth)"
            ".sort((a, b) => a.x - b.x).map((s) => `${s.box.func.name}=${view.width(s.box)}`);%s",
            script));
}

TEST(the_page_zooms_searches_inverts_and_lists) {
    save_file("input", "app;main;parse;alloc 10\napp;main;parse;parse;alloc 20\napp;main;hash "
                       "60\napp;main;read_[k] 10\n"
                       "app;</script><img src=x onerror=say(1)>\xff\x01 100\n");
    struct result r = TROWEL("flame", "-i", "input");
    expect_text(r.err, "trowel: wrote flame.html (200 samples)\n");
    expect_lacks(load_file("flame.html"), "http:");
    char *said = on_flame_page(
        "say($('total').textContent, document.images.length, ...row(3));"
        "type('parse|alloc'); say($('matched').textContent);"
        "type(''); press('t'); say(...[...$('rows').children].find((r) => "
        "r.textContent.endsWith('parse')).textContent.match(/[0-9.]+%/g));"
        "const place = canvas.getBoundingClientRect(), main = shown.find((s) => "
        "s.box.func.name === 'main');"
        "canvas.dispatchEvent(new MouseEvent('click', { clientX: place.left + main.x + "
        "9, clientY: place.top + topOf(main.box) + 9 }));"
        "say(zoomed.func.name); press('ArrowUp'); press('ArrowRight'); press('Enter'); "
        "say($('details').textContent);"
        "press('Escape'); say(zoomed.func.name); press('i'); say(...row(1).slice(1));"
        "const dark = isDark(); press('d'); say(dark !== isDark(), row(1)[0].length)");
    expect_text(said, "200 samples 0 hash=60 parse=30 read=10\n"
                      "Matched 15.00% (30 samples)\n"
                      "0.00% 15.00%\n"
                      "main\n"
                      "15.00%  \u00b7  30 samples  \u00b7  parse\n"
                      "all\n"
                      "hash=60 alloc=30 read=10\n"
                      "true 47\n");
}

TEST(the_page_shows_threads_together_apart_or_alone) {
    TROWEL("flame", "-e", "syscalls:sys_enter_getppid", "perl", "-e",
           "system 'workloads/getppid', $_ for 3, 5");
    char *said =
        on_flame_page("say(...row(1)); const menu = $('threads');"
                      "for (menu.selectedIndex of [1, 2]) menu.onchange(), say(...row(1));");
    expect_match(said, "^getppid=8\ngetppid-[0-9]+=[35] getppid-[0-9]+=[35]\ngetppid-[0-9]+=5$");
}

TEST(a_page_of_100000_stacks_draws_only_what_can_be_seen) {
    shell("awk 'BEGIN { srand(1); for (i = 0; i < 100000; i++) { s = \"app\"; for (d = 0; d < 12; "
          "d++) "
          "s = s \";f\" int(rand() * rand() * 5); print s \";leaf\" i, 1 } }' | trowel flame -i -");
    char *said = on_flame_page(
        "type('^leaf.*7$'); say($('matched').textContent, shown.length < 20000);"
        "press('i'); press('t'); say($('total').textContent, $('rows').children.length)");
    expect_text(said, "Matched 10.00% (10,000 samples) true\n100,000 samples 200\n");
}

TEST(the_svg_is_well_formed_for_any_bytes) {
    save_file("input", "app;]]><script>&\x1b\xff\xef\xbf\xbf "
                       "3\napp;\u65e5\u672c\u8a9e\u65e5\u672c\u8a9e 1\napp;wide 96\n");
    TROWEL("flame", "-i", "input", "--title", "<&\x01", "-o", "out.svg");
    struct result r = RUN("xmllint", "--xpath", "count(//*[local-name()='script'])", "out.svg");
    expect_status(&r, 0);
    expect_line(r.out, "1");
    expect_match(load_file("out.svg"), "<title>wide \\(96 samples, 96.00%\\)</title><rect "
                                       "x=\"45.400\" y=\"[0-9]+\" width=\"1132.800\"");
}

TEST(folded_stacks_keep_a_byte_apart_from_its_escape) {
    save_file("names", "for (\"a\\xff\", 'a\\xff', 'a\\b') { $0 = $_; getppid }");
    TROWEL("flame", "-e", "syscalls:sys_enter_getppid", "-o", "1.folded", "perl", "names");
    expect_text(shell("cut -d';' -f1 1.folded | LC_ALL=C sort").out, "a\\\\xff\na\\b\na\\xff\n");
    expect_text(shell("trowel flame -i 1.folded -o - | sort").out, shell("sort 1.folded").out);
}
