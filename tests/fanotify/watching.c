#include "fanotify/watching.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *folder;

void enter_tmpfs(void) {
    folder = getcwd(NULL, 0);
    expect(make_mounts_private());
    expect(mkdir("m", 0755) == 0 && mount("test", "m", "tmpfs", 0, NULL) == 0 && chdir("m") == 0);
}

const char *test_folder(void) {
    return folder;
}

struct result run_late(const char *watcher, const char *script) {
    char *path = xasprintf("%s/script", folder);
    save_file(path, xasprintf("set -e\nkill -STOP $PPID\ntrap 'kill -CONT $PPID' EXIT\n"
                              "until grep -q '^State:.T' /proc/$PPID/status; do :; done\n%s\n",
                              script));
    return shell("%s -- sh %s", watcher, path);
}

struct result watch_late(const char *options, const char *script) {
    return run_late(xasprintf("trowel files %s", options), script);
}

char *plain(const char *text) {
    struct strbuf out = {0};
    while (*text) {
        size_t digits = *text == '(' ? strspn(text + 1, "0123456789") : 0;
        if (digits && text[1 + digits] == ')')
            text += digits + 2;
        else if (starts_with(text, folder))
            text += strlen(folder);
        else
            strbuf_putc(&out, *text++);
    }
    return strbuf_take(&out);
}

void await_mark(const struct job *job, const char *path) {
    MUST("IFS=: read -r major minor < <(findmnt -rno MAJ:MIN -T %s); for i in {1..3000}; do "
         "grep -qs \"^fanotify sdev:$(printf %%x $((major << 20 | minor))) \" /proc/%d/fdinfo/* && "
         "exit; sleep 0.01; done; false",
         path, job->pid);
}
