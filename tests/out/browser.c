#include "out/browser.h"

char *in_browser(const char *page, const char *script) {
    return RUN(project_path("tests/out/in-browser"), page, script).out;
}

char *drive_page(const char *page, const char *file, const char *function) {
    return RUN(project_path("tests/out/in-browser"), page, xasprintf("%s()", function),
               project_path(xasprintf("tests/out/%s", file)))
        .out;
}
