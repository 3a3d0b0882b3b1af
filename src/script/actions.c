/* What each kind of record makes the engine do. */
#include "script/session.h"

#include "out/flame/flame.h"
#include "sys/clock.h"
#include "sys/file.h"

/* Decoded values are garbage once they are printed, and are freed when there is this much. */
enum { DECODED_AT_ONCE = 256 << 10 };

void emit_diagnostic(struct session *s, const struct strbuf *text) {
    if (s->captured) {
        strbuf_add(s->captured, text->data, text->len);
        return;
    }
    if (s->options->page)
        script_page_add_warning(s->options->page, strbuf_text(text), text->len);
    if (!s->options->buffers_fully)
        output_flush(s->out);
    print_message(text->data, text->len);
}

/* Folded stacks are read by programs, so any other text stays out of them. */
void emit_text(struct session *s, const char *type, const char *text, size_t size) {
    struct strbuf *out = s->captured ? s->captured : &s->out->buf;
    if (s->options->format == FORMAT_TEXT || s->captured) {
        strbuf_add(out, text, size);
    } else if (s->options->format == FORMAT_FOLDED) {
        write_all(STDERR_FILENO, text, size);
    } else {
        strbuf_printf(out, "{\"type\": \"%s\", \"data\": ", type);
        write_json_string(out, text, size);
        strbuf_puts(out, "}\n");
    }
}

static bool wants_json(const struct session *s) {
    return s->options->format == FORMAT_JSON && !s->captured;
}

static struct strbuf *fresh_text(struct session *s) {
    strbuf_truncate(&s->text, 0);
    return &s->text;
}

static void emit_formatted(struct session *s, const char *type) {
    emit_text(s, type, strbuf_text(&s->text), s->text.len);
}

static void print_formatted(struct session *s, struct argument_reader reader) {
    bool goes_straight_out = s->options->format == FORMAT_TEXT && !s->captured;
    format_record(goes_straight_out ? &s->out->buf : fresh_text(s), reader, &s->style);
    if (!goes_straight_out)
        emit_formatted(s, "printf");
}

static void print_complaint(struct session *s, struct argument_reader reader) {
    bool is_error = reader.action->kind == ACTION_ERRORF;
    s->saw_errorf |= is_error;
    if (!is_error && s->compile_options->no_warnings)
        return;
    struct strbuf *text = fresh_text(s);
    if (!wants_json(s)) {
        span_locate(text, reader.action->span);
        strbuf_puts(text, is_error ? "ERROR: " : "WARNING: ");
    }
    format_record(text, reader, &s->style);
    if (!wants_json(s)) {
        strbuf_putc(text, '\n');
        emit_diagnostic(s, text);
        return;
    }
    strbuf_printf(&s->out->buf, "{\"type\": \"%s\", \"msg\": ", is_error ? "errorf" : "warnf");
    write_json_string(&s->out->buf, strbuf_text(text), text->len);
    write_json_location(&s->out->buf, reader.action->span);
}

static void print_value(struct session *s, struct argument_reader reader) {
    struct datum value = next_argument(&reader);
    if (wants_json(s)) {
        strbuf_puts(&s->out->buf, "{\"type\": \"value\", \"data\": ");
        write_datum_json(&s->out->buf, &value, &s->style);
        strbuf_puts(&s->out->buf, "}\n");
        return;
    }
    write_datum(fresh_text(s), &value, &s->style);
    strbuf_putc(&s->text, '\n');
    emit_formatted(s, "value");
}

static void print_time(struct session *s, const struct action *action) {
    format_time(fresh_text(s), action->text, clock_ns(CLOCK_REALTIME));
    emit_formatted(s, "time");
}

static void print_joined(struct session *s, const struct action *action, const char *strings,
                         const char *end) {
    struct strbuf *text = fresh_text(s);
    for (const char *at = strings; at < end;) {
        size_t length = strnlen(at, end - at);
        strbuf_puts(text, at == strings ? "" : action->text);
        write_text(text, at, MIN(length, JOINED_SIZE - 1), TEXT_NAME, &s->style);
        strbuf_puts(text, length >= JOINED_SIZE ? s->settings->str_trunc_trailer : "");
        at += length + 1;
    }
    strbuf_puts(text, wants_json(s) ? "" : "\n");
    emit_formatted(s, "join");
}

static void print_folded(struct session *s, const struct table *table) {
    struct profile profile = {0};
    table_to_profile(table, &profile, &s->style);
    flame_write_folded(&profile, s->out);
    profile_free(&profile);
}

static void print_to_page(struct session *s, const struct table *table,
                          const struct action *command) {
    (command ? script_page_add_table : script_page_add_last_table)(s->options->page, table,
                                                                   &s->style);
    if (command && command->also_clears)
        script_page_note_cleared(s->options->page, table->name);
}

void print_map(struct session *s, const struct map_layout *map, const struct action *command) {
    struct snapshot elements;
    if (!store_read(&s->kernel, map, command && command->also_clears, &elements, s->err))
        session_fail(s);
    /* A map without keys that was never set, or was cleared, is still printed when that is asked.
     */
    if (command && !compat_before(s->settings, 27) && !map->key && !elements.count &&
        !map->bucket_count)
        snapshot_add_zero(&elements);
    struct table table = decode_table(&s->decoder, map, &elements, command ? command->top : 0,
                                      command ? command->divisor : 0);
    if (s->options->page && !s->captured) {
        print_to_page(s, &table, command);
    } else if (wants_json(s)) {
        write_table_json(&s->out->buf, &table, &s->style);
    } else if (s->options->format == FORMAT_FOLDED && table_is_profile(&table)) {
        print_folded(s, &table);
    } else if (s->options->format == FORMAT_TEXT && !s->captured) {
        write_table(&s->out->buf, &table, &s->style);
    } else {
        write_table(fresh_text(s), &table, &s->style);
        emit_formatted(s, "map");
    }
    snapshot_free(&elements);
    arena_free(&s->decoder.arena);
}

static void reset_map(struct session *s, const struct action *action) {
    struct snapshot removed = {0};
    if (!(action->kind == ACTION_ZERO_MAP
              ? store_zero(&s->kernel, action->map, s->err)
              : store_read(&s->kernel, action->map, true, &removed, s->err)))
        session_fail(s);
    if (s->options->page)
        script_page_note_cleared(s->options->page, action->map->name);
    snapshot_free(&removed);
}

struct iteration {
    struct snapshot elements;
    size_t next;
};

static void give_next_key(struct session *s, const struct action *action, bool is_first) {
    struct hashmap_entry *entry = hashmap_entry(&s->iterations, &action, sizeof(action));
    struct iteration *loop = entry->value = entry->value ? entry->value : xcalloc(1, sizeof(*loop));
    if (is_first) {
        snapshot_free(&loop->elements);
        loop->next = 0;
        if (!store_read(&s->kernel, action->map, false, &loop->elements, s->err))
            session_fail(s);
    }
    uint64_t *answer = (uint64_t *)(s->kernel.workspace + action->offset);
    answer[0] = loop->next < loop->elements.count;
    if (answer[0])
        memcpy(answer + 1, snapshot_key(&loop->elements, loop->next++), action->map->key_size);
}

void forget_iterations(struct session *s) {
    hashmap_each (entry, &s->iterations) {
        snapshot_free(&((struct iteration *)entry->value)->elements);
        free(entry->value);
    }
    hashmap_free(&s->iterations);
}

static void apply_update(struct session *s, const struct map_layout *map, const uint8_t *data) {
    uint32_t key_size = map_hash_key_size(map);
    uint8_t *key = arena_copy(&s->decoder.arena, data, key_size);
    redeem_tickets(&s->decoder, map->key, key);
    store_merge(&s->kernel, map, key, (const uint64_t *)(data + key_size));
}

static void set_watch(struct session *s, const struct point *point, uint64_t address) {
    struct error err;
    if (!attach_watch(&s->attachments, point, address, &err))
        error_print(&err);
    if (point->provider == PROVIDER_WATCHPOINT)
        pauses_end_one(&s->attachments.pauses);
}

static void act(struct session *s, const struct action *action, const uint8_t *record,
                size_t size) {
    struct argument_reader reader = read_arguments(s, action, record, size);
    const uint8_t *body = record + sizeof(uint64_t);
    const uint64_t *word = (const uint64_t *)body;
    // clang-format off
    switch (action->kind) {
    case ACTION_PRINTF:     print_formatted(s, reader); break;
    case ACTION_ERRORF:
    case ACTION_WARNF:      print_complaint(s, reader); break;
    case ACTION_CAT:        run_cat(s, reader); break;
    case ACTION_SYSTEM:     run_system(s, reader); break;
    case ACTION_PRINT:      print_value(s, reader); break;
    case ACTION_TIME:       print_time(s, action); break;
    case ACTION_JOIN:       print_joined(s, action, (const char *)body, (const char *)reader.end); break;
    case ACTION_PRINT_MAP:  print_map(s, action->map, action); break;
    case ACTION_CLEAR_MAP:
    case ACTION_ZERO_MAP:   reset_map(s, action); break;
    case ACTION_NEXT_KEY:   give_next_key(s, action, *word); break;
    case ACTION_UPDATE:     apply_update(s, action->map, body); break;
    case ACTION_STACK_COPY: take_stack_copy(&s->decoder, (const void *)body, reader.end - body); break;
    case ACTION_FAULT:      report_fault(s, action, (int)*word); break;
    case ACTION_WATCH:      set_watch(s, action->point, *word); break;
    case ACTION_UNWATCH:    detach_watch(&s->attachments, *word); break;
    default:                break; /* exit() has done its work in the globals, and only wakes us */
    }
    // clang-format on
}

bool act_on_record(void *session, const uint8_t *record, size_t size) {
    struct session *s = session;
    act(s, &s->object->actions.items[*(const uint64_t *)record], record, size);
    if (s->decoder.arena.total > DECODED_AT_ONCE)
        arena_free(&s->decoder.arena);
    if (!output_commit(s->out))
        loop_stop(s->loop);
    return !s->has_failed && !s->out->failure;
}
