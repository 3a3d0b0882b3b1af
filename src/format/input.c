#include "format/input.h"

#include "sys/file.h"
#include "sys/path.h"

enum { BLOCK_SIZE = 256 * 1024, MAX_LINE = 16 << 20 };

bool input_open(struct input *in, const char *path, struct error *err) {
    bool is_stdin = streq(path, "-");
    *in = (struct input){path, is_stdin ? "standard input" : path};
    in->fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : path_open_input(path, "open", err);
    if (in->fd < 0 && !is_stdin)
        return false;
    struct stat info;
    if (in->fd < 0 || fstat(in->fd, &info) != 0)
        return fail(err, errno, NULL, "cannot open %s", in->name);
    if (S_ISDIR(info.st_mode)) {
        input_close(in);
        return fail(err, EISDIR, NULL, "cannot read %s", in->name);
    }
    in->is_seekable = S_ISREG(info.st_mode);
    in->size = info.st_size;
    return true;
}

void input_close(struct input *in) {
    close_if_open(in->fd);
    in->fd = -1;
    strbuf_free(&in->buffer);
}

const char *input_peek(struct input *in, size_t wanted, size_t *got) {
    struct strbuf *buffer = &in->buffer;
    if (buffer->len - in->consumed < wanted && in->consumed) {
        memmove(buffer->data, buffer->data + in->consumed, buffer->len - in->consumed);
        strbuf_truncate(buffer, buffer->len - in->consumed);
        in->consumed = 0;
    }
    while (buffer->len - in->consumed < wanted && !in->failure) {
        ssize_t count = read(in->fd, strbuf_reserve(buffer, BLOCK_SIZE), BLOCK_SIZE);
        strbuf_advance(buffer, MAX(count, 0));
        if (count < 0 && errno != EINTR)
            in->failure = errno;
        if (count == 0)
            break;
    }
    *got = MIN(wanted, buffer->len - in->consumed);
    return strbuf_text(buffer) + in->consumed;
}

bool input_skip(struct input *in, uint64_t count) {
    for (size_t got = 1; count && got; count -= got) {
        input_peek(in, MIN(count, BLOCK_SIZE), &got);
        in->consumed += got;
        in->offset += got;
    }
    return !count;
}

static struct text_line trimmed(const char *text, size_t len) {
    if (len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
        text += 3;
        len -= 3;
    }
    while (len && text[len - 1] && strchr(" \t\r\n", text[len - 1]))
        len--;
    return (struct text_line){text, len};
}

static void skip_rest_of_line(struct input *in) {
    const char *end = NULL;
    for (size_t got = 1; got && !end;) {
        const char *text = input_peek(in, BLOCK_SIZE, &got);
        end = memchr(text, '\n', got);
        input_skip(in, end ? (size_t)(end - text) + 1 : got);
    }
}

bool input_line(struct input *in, struct text_line *line) {
    for (size_t wanted = 512, got;; wanted *= 2) {
        const char *text = input_peek(in, wanted, &got), *end = memchr(text, '\n', got);
        const char *old_mac_end = memchr(text, '\r', end ? (size_t)(end - text) : got);
        if (old_mac_end && old_mac_end + 1 < text + got && old_mac_end[1] != '\n')
            end = old_mac_end;
        if (!end && got == wanted && wanted < MAX_LINE)
            continue;
        size_t len = end ? (size_t)(end - text) + 1 : got;
        *line = trimmed(text, len);
        input_skip(in, len);
        if (!end && got == wanted) {
            *line = (struct text_line){""};
            notice("%s: left out a line that is longer than the limit of 16 MB", in->name);
            skip_rest_of_line(in);
        }
        return len > 0;
    }
}
