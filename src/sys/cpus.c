#include "sys/cpus.h"

#include "sys/file.h"

#include <ctype.h>

enum { MAX_CPUS = 1 << 16 };

bool cpus_parse(const char *text, int_vec *cpus, struct error *err) {
    for (char *next = (char *)text; isdigit((unsigned char)*next); next++) {
        long first = strtol(next, &next, 10), last = first;
        if (*next == '-' && isdigit((unsigned char)next[1]))
            last = strtol(next + 1, &next, 10);
        if (first > last || last >= MAX_CPUS)
            break;
        while (first <= last)
            vec_push(cpus, (int)first++);
        if (*next == '\0' || *next == '\n')
            return true;
        if (*next != ',')
            break;
    }
    return fail(err, 0, "write it like 0-3,8", "'%s' is not a list of CPUs", text);
}

static bool read_cpus(const char *path, int_vec *cpus, struct error *err) {
    struct strbuf text = {0};
    bool ok = read_file_at(AT_FDCWD, path, &text)
                  ? cpus_parse(strbuf_text(&text), cpus, err)
                  : fail(err, errno, "mount sysfs on /sys", "cannot read %s", path);
    strbuf_free(&text);
    return ok;
}

bool cpus_online(int_vec *cpus, struct error *err) {
    return read_cpus("/sys/devices/system/cpu/online", cpus, err);
}

static int_vec covered;

bool cpus_to_cover(int_vec *cpus, struct error *err) {
    return (covered.len || cpus_online(&covered, err)) && cpus_online(cpus, err);
}

void cpus_name_uncovered(void) {
    int_vec now = {0};
    size_t known = 0;
    if (covered.len)
        cpus_online(&now, &(struct error){0});
    vec_each (cpu, &now) {
        while (known < covered.len && covered.items[known] < *cpu)
            known++;
        if (known == covered.len || covered.items[known] != *cpu)
            notice("CPU %d came online after the start, and was not measured", *cpu);
    }
    vec_free(&now);
}

int cpus_possible(void) {
    static int count;
    if (!count) {
        int_vec cpus = {0};
        struct error ignored;
        bool known = read_cpus("/sys/devices/system/cpu/possible", &cpus, &ignored) && cpus.len;
        count = known ? vec_last(&cpus) + 1 : (int)sysconf(_SC_NPROCESSORS_CONF);
        vec_free(&cpus);
    }
    return count;
}
