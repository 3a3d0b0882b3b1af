/* Finds and reads headers. Those of the kernel and the C library are never read: BTF has their
 * types, and the built-in table their constants. */
#include "base/encoding.h"
#include "cdecl/scope.h"
#include "sys/file.h"
#include "sys/path.h"

#include <sys/stat.h>

static const char system_folders[] =
    " linux net uapi asm asm-generic scsi acpi crypto drm dt-bindings generated keys kunit kvm "
    "math-emu media memory misc mtd pcmcia ras rdma rv soc sound target trace ufs vdso video xen "
    "clocksource cxl hyperv sys bits gnu arpa netinet netpacket rpc ";

static const char system_headers[] =
    " aio.h alloca.h assert.h byteswap.h complex.h cpio.h ctype.h dirent.h dlfcn.h elf.h endian.h "
    "err.h errno.h fcntl.h features.h fenv.h float.h fmtmsg.h fnmatch.h ftw.h getopt.h glob.h "
    "grp.h iconv.h ifaddrs.h inttypes.h iso646.h langinfo.h libgen.h limits.h link.h locale.h "
    "malloc.h math.h memory.h monetary.h mqueue.h ndbm.h netdb.h nl_types.h poll.h pthread.h "
    "pwd.h regex.h sched.h search.h semaphore.h setjmp.h signal.h spawn.h stdalign.h stdarg.h "
    "stdatomic.h stdbool.h stddef.h stdint.h stdio.h stdlib.h stdnoreturn.h string.h strings.h "
    "stropts.h syscall.h syslog.h tar.h termios.h tgmath.h threads.h time.h uchar.h ucontext.h "
    "ulimit.h unistd.h utime.h utmp.h utmpx.h wchar.h wctype.h wordexp.h vmlinux.h ";

static bool is_system_header(const char *name) {
    struct c_token first = {.text = name, .length = strcspn(name, "/")};
    return c_is_one_of(&first, name[first.length] ? system_folders : system_headers);
}

/* The entry of a file, whatever path leads to it. */
static struct hashmap_entry *entry_of(struct cdecl *scope, const char *path) {
    struct stat status;
    uint64_t identity[2] = {0};
    if (stat(path, &status) == 0) {
        identity[0] = status.st_dev;
        identity[1] = status.st_ino;
    }
    return hashmap_entry(&scope->files, identity, sizeof(identity));
}

enum { NOT_READ, READ, READ_ONLY_ONCE };

void c_include_only_once(struct cdecl *scope, const struct c_source *source) {
    if (source->is_header)
        entry_of(scope, source->name)->number = READ_ONLY_ONCE;
}

/* Returns `path` if something is there, and otherwise NULL. */
static const char *existing(const char *path) {
    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR) ? path : NULL;
}

static const char *find(struct cdecl *scope, struct c_include include) {
    const char *path = NULL;
    if (include.name[0] == '/')
        return existing(include.name);
    if (include.quoted && include.at) {
        const char *from = include.at->source->name;
        path = existing(arena_printf(&scope->arena, "%.*s%s", (int)(path_base(from) - from), from,
                                     include.name));
    }
    if (!path && include.quoted && !(include.at && include.at->source->is_header))
        path = existing(include.name);
    for (size_t i = 0; !path && i < scope->directories.len; i++)
        path = existing(
            arena_printf(&scope->arena, "%s/%s", scope->directories.items[i], include.name));
    return path;
}

static struct c_source *read_header(struct cdecl *scope, const char *path,
                                    const struct c_token *at) {
    struct c_source *source = NULL;
    struct strbuf text = {0};
    struct error err;
    int fd = path_open_trusted(path, scope->authors.items, scope->authors.len, &err);
    if (fd < 0) {
        c_fail(scope, at, err.advice, "%s", error_text(&scope->arena, &err));
    } else if (read_all(fd, CDECL_MAX_TEXT - scope->bytes, &text)) {
        scope->bytes += text.len;
        source = c_new_source(scope, path, strbuf_text(&text), text.len);
        source->is_header = true;
    } else if (errno == EFBIG) {
        c_fail(scope, at, NULL, "with %s, the C declarations come to more than %d MB", path,
               CDECL_MAX_TEXT >> 20);
    } else {
        c_fail(scope, at, NULL, "cannot read %s: %s", path, strerror(errno));
    }
    close_if_open(fd);
    strbuf_free(&text);
    if (source && !check_encoding(source->text, path, &err))
        c_fail(scope, at, err.advice, "%s", err.what);
    if (source && memchr(source->text, '\0', source->length))
        c_fail(scope, at, "save it as UTF-8", "%s is not a text file", path);
    return scope->failed ? NULL : source;
}

void c_include(struct cdecl *scope, struct c_include include, c_token_vec *out, int depth) {
    if (++scope->includes > CDECL_MAX_INCLUDES) {
        c_fail(scope, include.at, NULL, "there are more than %d includes", CDECL_MAX_INCLUDES);
        return;
    }
    const char *path = find(scope, include);
    if (!path) {
        scope->system_header_seen = true;
        if (!is_system_header(include.name))
            c_fail(scope, include.at, "name its directory with -I", "'%s' file not found",
                   include.name);
        return;
    }
    struct hashmap_entry *file = entry_of(scope, path);
    if (file->number == READ_ONLY_ONCE || (file->number == READ && !include.at))
        return;
    file->number = READ;
    if (depth > CDECL_MAX_INCLUDE_DEPTH) {
        c_fail(scope, include.at, "does a header include itself, without a guard?",
               "#include is nested more than %d deep", CDECL_MAX_INCLUDE_DEPTH);
        return;
    }
    const struct c_source *source = read_header(scope, path, include.at);
    if (source)
        c_preprocess(scope, source, 1, out, depth);
}
