#include "sys/file.h"

#include "base/text.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

static bool shortage;

int open_at(int dir, const char *path, int flags) {
    int fd = openat(dir, path, flags | O_CLOEXEC);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        __atomic_store_n(&shortage, true, __ATOMIC_RELAXED);
    return fd;
}

DIR *open_listing(int dir, const char *path) {
    int fd = open_at(dir, path, O_RDONLY | O_DIRECTORY);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        close_if_open(fd);
    return listing;
}

bool descriptors_ran_out(void) {
    return __atomic_load_n(&shortage, __ATOMIC_RELAXED);
}

bool read_all(int fd, size_t limit, struct strbuf *out) {
    for (size_t start = out->len; out->len - start <= limit;) {
        char *end = strbuf_reserve(out, 2048);
        ssize_t got = read(fd, end, out->cap - out->len - 1);
        strbuf_advance(out, MAX(got, 0));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
    }
    errno = EFBIG;
    return false;
}

bool read_file_at(int dir, const char *path, struct strbuf *out) {
    int fd = open_at(dir, path, O_RDONLY);
    bool ok = fd >= 0 && read_all(fd, SIZE_MAX, out);
    close_if_open(fd);
    return ok;
}

bool read_number_at(int dir, const char *path, int64_t *out) {
    struct strbuf text = {0};
    bool ok = read_file_at(dir, path, &text);
    if (ok) {
        strbuf_truncate(&text, strcspn(strbuf_text(&text), "\n"));
        ok = parse_i64(strbuf_text(&text), 10, out);
        errno = ok ? 0 : EINVAL;
    }
    strbuf_free(&text);
    return ok;
}

int open_regular_at(int dir, const char *path, int flags) {
    /* Opening a device can itself have an effect, so look before as well as after. */
    struct stat info;
    if (fstatat(dir, path, &info, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0) != 0)
        return -1;
    int fd = -1;
    if (S_ISREG(info.st_mode)) {
        fd = open_at(dir, path, flags | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || (fstat(fd, &info) == 0 && S_ISREG(info.st_mode)))
            return fd;
    }
    close_if_open(fd);
    errno = S_ISDIR(info.st_mode) ? EISDIR : S_ISLNK(info.st_mode) ? ELOOP : EINVAL;
    return -1;
}

void close_if_open(int fd) {
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
}

void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
