#include "trace/decode.h"

#include "arch/constants.h"
#include "base/escape.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/netlink.h>
#include <sys/un.h>
#include <sys/wait.h>

#define PID_FS_MAGIC 0x50494446 /* since Linux 6.9 */
enum { FIRST_KERNEL_ERRNO = 512, LAST_RESTART_ERRNO = 516 };

static void put_hex_number(uint64_t n, struct strbuf *out) {
    strbuf_puts(out, "0x");
    strbuf_hex(out, n);
}

static void put_quoted(const char *text, size_t len, struct strbuf *out) {
    strbuf_putc(out, '"');
    for (const char *quote; (quote = memchr(text, '"', len)); text = quote + 1) {
        escape_text(out, text, quote - text);
        strbuf_puts(out, "\\\"");
        len -= quote + 1 - text;
    }
    escape_text(out, text, len);
    strbuf_putc(out, '"');
}

/* Numbers */

static void put_names(const struct value_type *type, uint32_t value, int32_t before,
                      struct strbuf *out) {
    size_t start = out->len;
    uint32_t named = 0;
    vec_each (name, &type->names) {
        if ((value & name->mask) != name->value || (named & name->mask) ||
            (name->after >= 0 && name->after != before))
            continue;
        if (out->len > start)
            strbuf_putc(out, '|');
        strbuf_puts(out, name->name);
        named |= name->mask;
    }
    if (out->len > start && !(value & ~named))
        return;
    if (out->len > start)
        strbuf_putc(out, '|');
    if (type->form == FORM_ENUM || !value)
        strbuf_i64(out, (int32_t)value);
    else
        put_hex_number(value & ~named, out);
}

static void put_number(const struct value_type *type, uint64_t value, int32_t before,
                       struct strbuf *out) {
    if (type->form == FORM_SIGNED)
        strbuf_i64(out, sign_extend(value, type->size));
    else if (type->form == FORM_UNSIGNED)
        strbuf_u64(out, value);
    else if (type->form == FORM_OCTAL)
        strbuf_printf(out, "%#lo", value);
    else if (type->form == FORM_HEX || value > UINT32_MAX)
        put_hex_number(value, out);
    else
        put_names(type, value, before, out);
}

/* Descriptors */

/* As /proc/PID/fd names them. */
static void put_file(const struct capture *capture, struct strbuf *out) {
    const struct captured_file *file = (const void *)capture->bytes;
    const struct path_walk *walk = (const void *)(file + 1);
    if (file->file_system == SOCKFS_MAGIC || file->file_system == PIPEFS_MAGIC) {
        strbuf_puts(out, file->file_system == SOCKFS_MAGIC ? "socket:[" : "pipe:[");
        strbuf_u64(out, file->inode);
        strbuf_putc(out, ']');
    } else if (file->file_system == NSFS_MAGIC) {
        strbuf_printf(out, "namespace:[%lu]", file->inode);
    } else if (file->file_system == PID_FS_MAGIC) {
        strbuf_puts(out, "anon_inode:[pidfd]");
    } else if (file->file_system == ANON_INODE_FS_MAGIC) {
        strbuf_puts(out, "anon_inode:");
        escape_text(out, walk->names, strnlen(walk->names, walk->length));
    } else {
        path_walk_text(walk, escape_text, out);
        strbuf_puts(out, !file->hash_link && walk->length ? " (deleted)" : "");
    }
}

static void put_descriptor(const struct value_type *type, int32_t fd, const struct capture *capture,
                           struct strbuf *out) {
    if (type->form == FORM_FOLDER && fd == AT_FDCWD)
        strbuf_puts(out, "CWD");
    else
        strbuf_i64(out, fd);
    if (!capture)
        return;
    strbuf_putc(out, '<');
    if (capture->kind == CAPTURE_FILE)
        put_file(capture, out);
    else
        escape_text(out, capture->bytes, capture->size);
    strbuf_putc(out, '>');
}

/* What arguments point to */

static void put_host(int family, const void *address, uint16_t port, struct strbuf *out) {
    char text[INET6_ADDRSTRLEN];
    strbuf_printf(out, ", port: %u, addr: %s", ntohs(port),
                  inet_ntop(family, address, text, sizeof(text)));
}

static void put_address(const struct call_table *table, const struct capture *capture,
                        struct strbuf *out) {
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
        struct sockaddr_nl netlink;
    } address = {0};
    size_t size = MIN(capture->size, sizeof(address)), head = sizeof(sa_family_t);
    memcpy(&address, capture->bytes, size);
    strbuf_puts(out, "{ .family: ");
    put_names(table->families, address.any.ss_family, 0, out);
    if (address.any.ss_family == AF_INET) {
        put_host(AF_INET, &address.v4.sin_addr, address.v4.sin_port, out);
    } else if (address.any.ss_family == AF_INET6) {
        put_host(AF_INET6, &address.v6.sin6_addr, address.v6.sin6_port, out);
    } else if (address.any.ss_family == AF_NETLINK) {
        strbuf_printf(out, ", pid: %u, groups: %#x", address.netlink.nl_pid,
                      address.netlink.nl_groups);
    } else if (address.any.ss_family == AF_LOCAL && size > head) {
        const char *path = capture->bytes + head;
        bool is_abstract = !*path;
        strbuf_puts(out, is_abstract ? ", path: @" : ", path: ");
        escape_text(out, path + is_abstract,
                    is_abstract ? size - head - 1 : strnlen(path, size - head));
    }
    strbuf_puts(out, " }");
}

static void put_texts(const struct capture *capture, struct strbuf *out) {
    strbuf_putc(out, '[');
    for (size_t at = 0, len; at < capture->size; at += len + 1) {
        len = strnlen(capture->bytes + at, capture->size - at);
        strbuf_puts(out, at ? ", " : "");
        put_quoted(capture->bytes + at, len, out);
    }
    strbuf_putc(out, ']');
}

static void put_signals(const struct call_table *table, uint64_t set, struct strbuf *out) {
    bool is_inverted = __builtin_popcountll(set) > 32;
    strbuf_puts(out, is_inverted ? "~[" : "[");
    for (uint64_t left = is_inverted ? ~set : set; left; left &= left - 1) {
        put_names(table->signals, __builtin_ctzll(left) + 1, 0, out);
        strbuf_puts(out, left & (left - 1) ? " " : "");
    }
    strbuf_putc(out, ']');
}

static void put_status(const struct call_table *table, int status, struct strbuf *out) {
    if (WIFEXITED(status)) {
        strbuf_printf(out, "{ exited: %d }", WEXITSTATUS(status));
    } else if (WIFCONTINUED(status)) {
        strbuf_puts(out, "{ continued }");
    } else {
        strbuf_puts(out, WIFSTOPPED(status) ? "{ stopped: " : "{ killed: ");
        put_names(table->signals, WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status), 0, out);
        strbuf_puts(out, " }");
    }
}

static void put_structs(const struct part *part, const struct event_data *data,
                        struct strbuf *out) {
    strbuf_puts(out, part->is_list ? "[" : "");
    for (size_t at = 0; at < data->size; at += part->type->size) {
        strbuf_puts(out, at ? ", {" : "{");
        vec_each (member, &part->type->members) {
            strbuf_puts(out, member == part->type->members.items ? " ." : ", .");
            strbuf_add(out, member->name, member->name_len);
            strbuf_puts(out, ": ");
            put_number(member->type, event_number_at(data, at + member->offset, member->size), 0,
                       out);
        }
        strbuf_puts(out, " }");
    }
    strbuf_puts(out, part->is_list ? "]" : "");
}

/* `next` is the argument after this one. */
static void put_captured(const struct call_table *table, const struct part *part,
                         const struct capture *capture, uint64_t next, struct strbuf *out) {
    struct event_data data = {(const uint8_t *)capture->bytes, capture->size};
    switch (part->type->form) {
    case FORM_DATA:
        put_quoted(capture->bytes, capture->size, out);
        break;
    case FORM_VECTOR:
        strbuf_putc(out, '[');
        put_quoted(capture->bytes, capture->size, out);
        strbuf_puts(out, capture->status == CAPTURED_CUT ? "..." : "");
        strbuf_puts(out, next > 1 ? ", ...]" : "]");
        return;
    case FORM_TEXTS:
        put_texts(capture, out);
        break;
    case FORM_ADDRESS:
        put_address(table, capture, out);
        break;
    case FORM_PAIR:
        strbuf_printf(out, "[%d, %d]", (int)event_number_at(&data, 0, 4),
                      (int)event_number_at(&data, 4, 4));
        break;
    case FORM_SIGNALS:
        put_signals(table, event_number_at(&data, 0, 8), out);
        break;
    case FORM_STATUS:
        put_status(table, (int)event_number_at(&data, 0, 4), out);
        break;
    case FORM_STRUCT:
        put_structs(part, &data, out);
        break;
    default:
        put_quoted(capture->bytes, strnlen(capture->bytes, capture->size), out);
    }
    if (capture->status == CAPTURED_CUT)
        strbuf_puts(out, "...");
}

/* A call that returns 0 has filled in no status, and a socket may have no address to give. */
static bool says_something(const struct call *call, const struct part *part,
                           const struct capture *capture) {
    return capture && !(part->type->form == FORM_STATUS && !call->result) &&
           !(part->type->form == FORM_ADDRESS && !capture->size);
}

static void put_unknown_arguments(const struct call_record *record, struct strbuf *out) {
    for (size_t i = 0; !record->is_32_bit && i < CALL_ARGUMENTS; i++)
        strbuf_printf(out, "%sarg%zu: %#lx", i ? ", " : "", i, record->arguments[i]);
}

void decode_arguments(const struct call_table *table, const struct call *call, struct strbuf *out) {
    if (!call->type) {
        put_unknown_arguments(call->record, out);
        return;
    }
    size_t start = out->len;
    for (size_t i = 0; i < call->type->arguments.len; i++) {
        const struct part *part = &call->type->arguments.items[i];
        const struct value_type *type = part->type;
        bool is_pointer = type->form >= FORM_PATH;
        uint64_t value = call->record->arguments[i];
        if (!is_pointer && type->size < 8)
            value &= (UINT64_C(1) << 8 * type->size) - 1;
        if (!value && !type->names_zero && !call->captures[i])
            continue;
        if (out->len > start)
            strbuf_add(out, ", ", 2);
        strbuf_add(out, part->name, part->name_len);
        strbuf_add(out, ": ", 2);
        if (type->capture == CAPTURE_FILE)
            put_descriptor(type, (int32_t)value, call->captures[i], out);
        else if (!is_pointer)
            put_number(type, value, i ? (int32_t)call->record->arguments[i - 1] : 0, out);
        else if (says_something(call, part, call->captures[i]))
            put_captured(table, part, call->captures[i],
                         i + 1 < CALL_ARGUMENTS ? call->record->arguments[i + 1] : 0, out);
        else
            put_hex_number(value, out);
    }
}

void decode_result(const struct call *call, struct strbuf *out) {
    if (!call_has_failed(call)) {
        if (call->type && call->type->returns_address)
            put_hex_number(call->result, out);
        else
            strbuf_i64(out, call->result);
        return;
    }
    int number = (int)-call->result;
    const char *name = strerrorname_np(number), *meaning = strerrordesc_np(number);
    if (!name && (name = errno_name(number)) && number >= FIRST_KERNEL_ERRNO &&
        number <= LAST_RESTART_ERRNO)
        meaning = "Interrupted by a signal";
    if (name)
        strbuf_printf(out, "-1 %s (%s)", name, meaning ? meaning : "Unknown error");
    else
        strbuf_i64(out, call->result);
}

/* Tracepoints */

static void put_element(const struct event_field *field, uint64_t value, size_t size,
                        struct strbuf *out) {
    if (field->is_hex || strchr(field->type, '*') || starts_with(field->name, "__probe_"))
        put_hex_number(value, out);
    else if (field->is_signed)
        strbuf_i64(out, sign_extend(value, size));
    else
        strbuf_u64(out, value);
}

static void put_field(const struct event_field *field, const struct event_data *data,
                      struct strbuf *out) {
    if (field->is_string) {
        struct event_data text = event_string(data, field);
        put_quoted(text.size ? (const char *)text.bytes : "", text.size, out);
    } else if (field->kind != FIELD_SCALAR) {
        struct event_data all = event_bytes(data, field);
        size_t size = field->element_size;
        strbuf_putc(out, '[');
        for (size_t at = 0; at < all.size; at += size) {
            strbuf_puts(out, at ? ", " : "");
            put_element(field, event_number_at(&all, at, size), size, out);
        }
        strbuf_putc(out, ']');
    } else {
        put_element(field, event_number_at(data, field->offset, field->size), field->size, out);
    }
}

void decode_fields(const struct event_format *format, const struct event_data *data,
                   struct strbuf *out) {
    size_t start = out->len;
    for (const struct event_field *field = format->fields;
         field < format->fields + format->field_count; field++) {
        if (field->is_common)
            continue;
        strbuf_puts(out, out->len > start ? ", " : "");
        strbuf_puts(out, field->name);
        strbuf_puts(out, ": ");
        put_field(field, data, out);
    }
}

void decode_entry_fields(const struct call_table *table, const struct call_type *type,
                         const struct event_format *format, const struct event_data *data,
                         struct strbuf *out) {
    struct call_record record = {0};
    size_t count = 0;
    for (size_t i = 0; i < format->field_count && count < CALL_ARGUMENTS; i++)
        if (!format->fields[i].is_common && !streq(format->fields[i].name, "__syscall_nr"))
            record.arguments[count++] = event_number(data, &format->fields[i]);
    decode_arguments(table, &(struct call){&record, type}, out);
}
