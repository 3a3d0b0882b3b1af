#include "trace/call.h"

static const struct call_type *type_of(const struct call_table *table, unsigned number,
                                       bool is_32_bit) {
    return !is_32_bit && number < CALL_NUMBERS && table->calls[number].name ? &table->calls[number]
                                                                            : NULL;
}

struct call call_from(const struct call_table *table, const struct call_record *record,
                      size_t size) {
    struct call call = {record, type_of(table, record->number, record->is_32_bit),
                        .start = record->time};
    call_add_captures(&call, record, size);
    return call;
}

void call_add_captures(struct call *call, const struct call_record *record, size_t size) {
    for (size_t at = sizeof(*record); at + sizeof(struct capture) <= size;) {
        const struct capture *capture = (const void *)((const char *)record + at);
        at += sizeof(*capture) + align_up(capture->size, 8);
        if (at > size || capture->argument >= CALL_ARGUMENTS)
            return;
        if (!call->captures[capture->argument] && capture->status != CAPTURED_NOTHING)
            call->captures[capture->argument] = capture;
    }
}

void capture_append(struct strbuf *out, const struct capture *head, const void *bytes) {
    strbuf_add(out, head, sizeof(*head));
    strbuf_add(out, bytes, head->size);
    strbuf_repeat(out, '\0', align_up(head->size, 8) - head->size);
}

void call_keep_exec(const struct call_table *table, struct strbuf *out,
                    const struct call_record *exec, size_t size) {
    const struct call_record *entry = (const void *)out->data;
    const struct call_type *type = type_of(table, entry->number, entry->is_32_bit);
    struct call made = {0};
    call_add_captures(&made, exec, size);
    for (size_t i = 0; type && i < type->arguments.len; i++) {
        enum value_form form = type->arguments.items[i].type->form;
        const struct capture *capture = form == FORM_PATH    ? made.captures[0]
                                        : form == FORM_TEXTS ? made.captures[1]
                                                             : NULL;
        if (capture)
            capture_append(
                out, &(struct capture){capture->kind, i, capture->status, .size = capture->size},
                capture->bytes);
    }
}

void call_put_name(const struct call_table *table, unsigned number, bool is_32_bit,
                   struct strbuf *out) {
    const struct call_type *type = type_of(table, number, is_32_bit);
    if (type)
        strbuf_puts(out, type->name);
    else if (number == UINT16_MAX) /* which stands for all from there on */
        strbuf_puts(out, "syscall_out_of_range");
    else
        strbuf_printf(out, "syscall%s_%u", is_32_bit ? "32" : "", number);
}
