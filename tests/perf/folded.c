#include "perf/folded.h"

#include <regex.h>

int64_t weight_of(const char *folded, const char *pattern) {
    regex_t compiled;
    expect(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    int64_t sum = 0;
    for (char *rest = xstrdup(folded), *line; (line = strsep(&rest, "\n"));)
        if (strchr(line, ' ') && regexec(&compiled, line, 0, NULL, 0) == 0)
            sum += strtoll(strrchr(line, ' '), NULL, 10);
    return sum;
}

char *folded_of(const char *path) {
    struct result r = TROWEL("flame", "-i", path, "-o", "-");
    expect_status(&r, 0);
    return r.out;
}

int64_t samples_written(const struct result *recorded) {
    expect_status(recorded, 0);
    return capture_number(recorded->err, "\\(([0-9]+) samples\\)");
}

int64_t samples_read_by(const char *program, const char *path) {
    struct result r = shell("%s script -G -F tid,ip -i %s | wc -l", program, path);
    expect_status(&r, 0);
    return strtoll(r.out, NULL, 10);
}
