#include "out/browser.h"

#include <unistd.h>

static char *source_of(const char *file) {
    return load_file(project_path(xasprintf("tests/out/%s", file)));
}

static char *run_in_page(const char *page, const char *definitions, const char *script) {
    const char *text = load_file(page), *head = strstr(text, "<style>");
    expect(head);
    save_file("test.html",
              xasprintf("%.*s<script>%s</script>%s<script>%s\nonload = () => { %s };</script>",
                        (int)(head - text), text, source_of("browser.js"), head, definitions,
                        script));
    struct result r = shell(
        "HOME=$PWD chromium --headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync "
        "--user-data-dir=$PWD/browser %s --window-size=1200,700 --dump-dom file://$PWD/test.html "
        "| sed -n 's/^<html .*data-said=\"\\([^\"]*\\)\".*/\\1/p' "
        "| perl -pe 'chomp; s/%%(..)/chr hex $1/ge'",
        geteuid() == 0 ? "--no-sandbox" : "");
    return r.out;
}

char *in_browser(const char *page, const char *script) {
    return run_in_page(page, "", script);
}

char *drive_page(const char *page, const char *file, const char *function) {
    return run_in_page(page, source_of(file), xasprintf("%s()", function));
}
