#include "model/event.h"

const struct event_field *event_format_field(const struct event_format *format, const char *name) {
    for (size_t i = 0; i < format->field_count; i++)
        if (streq(format->fields[i].name, name))
            return &format->fields[i];
    return NULL;
}

bool event_format_is_probe(const struct event_format *format) {
    return event_format_field(format, "__probe_ip") || event_format_field(format, "__probe_func");
}

struct event_data event_bytes(const struct event_data *data, const struct event_field *field) {
    if (!field)
        return (struct event_data){data->bytes, 0, data->swap};
    size_t offset = field->offset, size = field->size;
    if (field->kind == FIELD_DATA_LOC || field->kind == FIELD_REL_LOC) {
        uint64_t location = event_number_at(data, offset, size);
        offset = (location & 0xffff) + (field->kind == FIELD_REL_LOC ? offset + size : 0);
        size = field->size == 2 ? data->size : location >> 16; /* old kernels give no length */
    } else if (size == 0) {
        size = data->size;
    }
    offset = MIN(offset, data->size);
    return (struct event_data){data->bytes + offset, MIN(size, data->size - offset), data->swap};
}

struct event_data event_string(const struct event_data *data, const struct event_field *field) {
    struct event_data text = event_bytes(data, field);
    text.size = strnlen((const char *)text.bytes, text.size);
    return text;
}
