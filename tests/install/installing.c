#include "install/installing.h"

void run_make(const char *arguments) {
    struct result r = shell("HERE=$PWD; make -s -C '%s' %s", project_path("."), arguments);
    expect_status(&r, 0);
}
