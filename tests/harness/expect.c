#include "harness/test.h"

#include "sys/file.h"

#include <regex.h>
#include <sys/resource.h>

void save_file(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    expect_that(fd >= 0 && write_all(fd, text, strlen(text)), "cannot write %s: %m", path);
    close(fd);
}

char *load_file(const char *path) {
    struct strbuf text = {0};
    expect_that(read_file_at(AT_FDCWD, path, &text), "cannot read %s: %m", path);
    return strbuf_take(&text);
}

static regex_t compile_pattern(const char *pattern) {
    regex_t regex;
    expect_that(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE) == 0, "bad pattern /%s/",
                pattern);
    return regex;
}

size_t count_matches(const char *text, const char *pattern) {
    regex_t regex = compile_pattern(pattern);
    size_t count = 0;
    /* re_search takes the length once; regexec would measure the text again for each match. */
    struct re_registers found = {0};
    for (regoff_t len = (regoff_t)strlen(text), at = 0;
         at <= len && re_search(&regex, text, len, at, len - at, &found) >= 0; count++)
        at = found.end[0] + (found.end[0] == found.start[0]);
    regfree(&regex);
    return count;
}

char *capture(const char *text, const char *pattern) {
    regex_t regex = compile_pattern(pattern);
    regmatch_t groups[2];
    expect_that(regexec(&regex, text, 2, groups, 0) == 0 && groups[1].rm_so >= 0,
                "nothing matches /%s/", pattern);
    regfree(&regex);
    return xstrndup(text + groups[1].rm_so, groups[1].rm_eo - groups[1].rm_so);
}

int64_t capture_number(const char *text, const char *pattern) {
    char *digits = capture(text, pattern);
    int64_t number = strtoll(digits, NULL, 10);
    free(digits);
    return number;
}

bool has_line(const char *text, const char *line) {
    size_t len = strlen(line);
    for (const char *at = text; *at && (at = strstr(at, line)); at++)
        if ((at == text || at[-1] == '\n') && (at[len] == '\n' || at[len] == '\0'))
            return true;
    return false;
}

void check_range(const char *file, int line, const char *what, int64_t actual, int64_t least,
                 int64_t most) {
    if (actual >= least && actual <= most)
        return;
    if (least == most)
        test_fail(file, line, "%s is %ld, not %ld", what, actual, least);
    test_fail(file, line, "%s is %ld, not from %ld to %ld", what, actual, least, most);
}

void check_text(const char *file, int line, const char *actual, const char *wanted) {
    if (!actual || !streq(actual, wanted))
        test_fail(file, line, "wanted:\n%.3000s\ngot:\n%.3000s", wanted,
                  actual ? actual : "(null)");
}

void expect_peak_memory_below(int megabytes) {
#ifdef __SANITIZE_ADDRESS__
    megabytes = INT32_MAX;
#endif
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    expect_range(usage.ru_maxrss / 1024, 1, megabytes);
}
