#include "fanotify/print.h"

#include "base/escape.h"

#include <sys/sysmacros.h>

/* A pid that has been used again can make a process its own ancestor. */
enum { MAX_PARENTS = 256 };

static bool is_utf8(const char *text, size_t length) {
    uint32_t code;
    for (size_t size; length; text += size, length -= size)
        if (!(size = utf8_decode(text, length, &code)))
            return false;
    return true;
}

/* fatrace gives only the bytes of a name that needs escaping; the string is added if it can be. */
void json_name_field(struct strbuf *out, const char *key, const char *text) {
    size_t field = out->len, length = strlen(text);
    strbuf_putc(out, '"');
    strbuf_puts(out, key);
    strbuf_puts(out, "\":\"");
    size_t start = out->len;
    escape_json(out, text, length);
    bool plain = out->len - start == length;
    strbuf_puts(out, "\",");
    if (plain)
        return;
    if (!is_utf8(text, length))
        strbuf_truncate(out, field);
    strbuf_printf(out, "\"%s_raw\":[", key);
    for (size_t i = 0; i < length; i++) {
        strbuf_u64(out, (uint8_t)text[i]);
        strbuf_puts(out, i + 1 < length ? "," : "],");
    }
}

/* Puts a closing bracket in place of the last comma. */
static void json_close(struct strbuf *out, const char *bracket) {
    strbuf_truncate(out, out->len - 1);
    strbuf_puts(out, bracket);
}

static void add_name(struct strbuf *out, const char *name) {
    escape_text(out, name, strlen(name));
}

static void add_time(struct strbuf *out, struct timespec time, int style) {
    struct tm local;
    if (style == 1 && localtime_r(&time.tv_sec, &local))
        strbuf_printf(out, "%02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
    else
        strbuf_i64(out, time.tv_sec);
    strbuf_printf(out, ".%06ld", time.tv_nsec / 1000);
}

/* Adds the letters, and blanks up to `width`. */
static void add_types(struct strbuf *out, uint64_t types, size_t width) {
    char *letters = memset(strbuf_reserve(out, 8), ' ', 8);
    size_t count = 0;
    if (types & FAN_ACCESS)
        letters[count++] = 'R';
    if (types & FAN_CLOSE)
        letters[count++] = 'C';
    if (types & (FAN_MODIFY | FAN_CLOSE_WRITE))
        letters[count++] = 'W';
    if (types & FAN_OPEN)
        letters[count++] = 'O';
    if (types & NAME_TYPES)
        letters[count++] = types & FAN_CREATE ? '+' : types & FAN_DELETE ? 'D' : '<';
    if (types & FAN_RENAME)
        letters[count++] = '>';
    strbuf_advance(out, MAX(count, width));
}

static void add_parents(struct access_printer *printer, struct strbuf *out) {
    bool json = printer->layout.json;
    const struct file_process *process = printer->process;
    int count = 0;
    for (; process->parent && count < MAX_PARENTS; count++) {
        process = file_processes_get(printer->processes, process->parent, true);
        if (json) {
            strbuf_printf(out, "%s{\"pid\":%d,", count ? "" : "\"parents\":[", process->pid);
            if (process->known)
                json_name_field(out, "comm", process->comm);
            if (process->exe)
                json_name_field(out, "exe", process->exe);
            json_close(out, "},");
        } else {
            strbuf_printf(out, ",%s(pid=%d", count ? "" : " parents=", process->pid);
            strbuf_puts(out, process->known ? " comm=" : "");
            add_name(out, process->known ? process->comm : "");
            strbuf_puts(out, process->exe ? " exe=" : "");
            add_name(out, process->exe ? process->exe : "");
            strbuf_putc(out, ')');
        }
    }
    if (json && count)
        json_close(out, "],");
}

static void describe_in_text(struct access_printer *printer) {
    const struct file_process *process = printer->process;
    if (printer->layout.timestamps) {
        add_time(&printer->head, printer->time, printer->layout.timestamps);
        strbuf_putc(&printer->head, ' ');
    }
    add_name(&printer->head, process->comm);
    strbuf_printf(&printer->head, "(%d)", process->pid);
    if (printer->layout.user && process->known)
        strbuf_printf(&printer->head, " [%u:%u]", process->uid, process->gid);
    strbuf_puts(&printer->head, ": ");
    if (process->exe) {
        strbuf_puts(&printer->tail, " exe=");
        add_name(&printer->tail, process->exe);
    }
}

static void describe_in_json(struct access_printer *printer) {
    const struct file_process *process = printer->process;
    strbuf_putc(&printer->head, '{');
    if (printer->layout.timestamps) {
        const char *quote = printer->layout.timestamps == 1 ? "\"" : "";
        strbuf_printf(&printer->head, "\"timestamp\":%s", quote);
        add_time(&printer->head, printer->time, printer->layout.timestamps);
        strbuf_printf(&printer->head, "%s,", quote);
    }
    if (process->known)
        json_name_field(&printer->head, "comm", process->comm);
    strbuf_printf(&printer->head, "\"pid\":%d,", process->pid);
    if (printer->layout.user && process->known)
        strbuf_printf(&printer->head, "\"uid\":%u,\"gid\":%u,", process->uid, process->gid);
    if (process->exe)
        json_name_field(&printer->tail, "exe", process->exe);
}

static void describe(struct access_printer *printer, const struct file_access *access) {
    if (printer->process == access->process && printer->time.tv_nsec == access->time.tv_nsec &&
        printer->time.tv_sec == access->time.tv_sec)
        return;
    printer->process = access->process;
    printer->time = access->time;
    strbuf_truncate(&printer->head, 0);
    strbuf_truncate(&printer->tail, 0);
    (printer->layout.json ? describe_in_json : describe_in_text)(printer);
    if (printer->layout.parents)
        add_parents(printer, &printer->tail);
}

/* Escapes the dash of an arrow too, so that the first arrow of a rename is the real one. */
static void add_old_path(struct strbuf *out, const char *path) {
    for (const char *arrow; strchr(path, '>') && (arrow = strstr(path, " ->")); path = arrow + 2) {
        escape_text(out, path, arrow - path);
        strbuf_puts(out, " \\x2d");
    }
    add_name(out, path);
    strbuf_puts(out, " -> ");
}

static void add_text(struct strbuf *out, const struct file_access *access) {
    add_types(out, access->types, 3);
    strbuf_putc(out, ' ');
    if (access->old_path)
        add_old_path(out, access->old_path);
    if (access->path)
        add_name(out, access->path);
    else
        strbuf_printf(out, "device %u:%u inode %lu", major(access->device), minor(access->device),
                      access->inode);
}

static void add_json(struct strbuf *out, const struct file_access *access) {
    strbuf_puts(out, "\"types\":\"");
    add_types(out, access->types, 0);
    strbuf_puts(out, "\",\"device\":{\"major\":");
    strbuf_u64(out, major(access->device));
    strbuf_puts(out, ",\"minor\":");
    strbuf_u64(out, minor(access->device));
    strbuf_puts(out, "},");
    if (access->inode) {
        strbuf_puts(out, "\"inode\":");
        strbuf_u64(out, access->inode);
        strbuf_putc(out, ',');
    }
    if (access->path)
        json_name_field(out, "path", access->path);
    if (access->old_path)
        json_name_field(out, "old_path", access->old_path);
}

void access_print(struct access_printer *printer, const struct file_access *access,
                  struct strbuf *out) {
    describe(printer, access);
    strbuf_add(out, printer->head.data, printer->head.len);
    (printer->layout.json ? add_json : add_text)(out, access);
    strbuf_add(out, printer->tail.data, printer->tail.len);
    if (printer->layout.json)
        json_close(out, "}");
    strbuf_putc(out, '\n');
}

void access_printer_free(struct access_printer *printer) {
    strbuf_free(&printer->head);
    strbuf_free(&printer->tail);
}
