/* From the elements of a map to the rows of a table. */
#include "script/decode.h"

/* One key's elements, which are its buckets if it has any. */
struct group {
    const uint8_t *key;
    VEC(size_t) elements;
    uint64_t sum;
};

struct builder {
    struct decoder *decoder;
    const struct map_layout *map;
    const struct snapshot *snapshot;
    uint64_t divisor;
    uint64_t newest_interval;
};

static const uint64_t *words_of(const struct builder *b, size_t element) {
    return (const uint64_t *)snapshot_value(b->snapshot, element);
}

static uint64_t bucket_of(const struct builder *b, size_t element) {
    return *(const uint64_t *)(snapshot_key(b->snapshot, element) + b->map->key_size);
}

static uint64_t quotient(uint64_t a, uint64_t b, bool is_signed) {
    return !b ? 0 : is_signed ? (uint64_t)((int64_t)a / (int64_t)MIN(b, INT64_MAX)) : a / b;
}

static const struct datum *stats_of(struct arena *arena, const uint64_t *words,
                                    struct datum average) {
    struct datum *record = arena_array(arena, struct datum, 4), *fields = record + 1;
    *record = (struct datum){DATUM_RECORD, .size = 3, .items = fields};
    fields[0] = (struct datum){DATUM_UNSIGNED, .number = words[0], .field = "count"};
    fields[1] = (struct datum){average.kind, .number = average.number, .field = "average"};
    fields[2] = (struct datum){average.kind, .number = words[1], .field = "total"};
    return record;
}

static void fill_value(const struct builder *b, struct table_row *row, size_t element) {
    const struct type *type = b->map->value;
    const uint64_t *words = words_of(b, element);
    if (type->kind != TYPE_AGGREGATE) {
        row->value = decode_value(b->decoder, type, (const uint8_t *)words);
    } else if (type->aggregate <= AGGREGATE_SUM) {
        row->value = number_datum(words[0], type->is_signed);
    } else if (type->aggregate <= AGGREGATE_MAX) {
        row->value =
            number_datum(words[0] ? words[1] ^ extreme_encoding(type) : 0, type->is_signed);
    } else {
        row->value = number_datum(quotient(words[1], words[0], type->is_signed), type->is_signed);
        row->count = words[0];
        row->sum = words[1];
        if (type->aggregate == AGGREGATE_STATS)
            row->stats = stats_of(&b->decoder->arena, words, row->value);
    }
}

static struct bucket bucket_bounds(const struct map_layout *map, uint64_t number) {
    const int64_t *p = map->value->parameters;
    if (map->value->aggregate == AGGREGATE_LHIST) {
        uint64_t low = p[0] + (number - 1) * p[2];
        return (struct bucket){low, number ? low + p[2] : (uint64_t)p[0], number == 0,
                               number == map_last_bucket(map)};
    }
    if (number == 0)
        return (struct bucket){.is_below = true};
    uint64_t power = MAX((number - 1) >> p[0], 1) - 1, mantissa = number - 1 - (power << p[0]);
    return (struct bucket){mantissa << power, (mantissa + 1) << power};
}

static void fill_histogram(const struct builder *b, struct table_row *row,
                           const struct group *group) {
    uint64_t first = UINT64_MAX, last = 0, total = 0;
    vec_each (element, &group->elements) {
        first = *words_of(b, *element) ? MIN(first, bucket_of(b, *element)) : first;
        last = *words_of(b, *element) ? MAX(last, bucket_of(b, *element)) : last;
        total += *words_of(b, *element);
    }
    row->value = number_datum(total, false);
    row->count = first <= last ? last - first + 1 : 0;
    struct bucket *buckets = arena_array(&b->decoder->arena, struct bucket, row->count);
    for (size_t i = 0; i < row->count; i++)
        buckets[i] = bucket_bounds(b->map, first + i);
    vec_each (element, &group->elements)
        if (*words_of(b, *element))
            buckets[bucket_of(b, *element) - first].count =
                *words_of(b, *element) / MAX(b->divisor, 1);
    row->buckets = buckets;
    row->first = first;
    row->sum = group->sum;
}

static void merge_sample(const struct type *type, struct tseries_sample *into,
                         const struct tseries_sample *sample) {
    int64_t method = type->parameters[2];
    int order = type->is_signed ? COMPARE((int64_t)sample->value, (int64_t)into->value)
                                : COMPARE(sample->value, into->value);
    bool replaces = !into->count || (method == TSERIES_LAST  ? sample->time > into->time
                                     : method == TSERIES_MIN ? order < 0
                                                             : order > 0);
    into->value = method >= TSERIES_SUM ? into->value + sample->value
                  : replaces            ? sample->value
                                        : into->value;
    into->time = MAX(into->time, sample->time);
    into->count += sample->count;
}

/* How many intervals before the newest a sample is, or -1 if it is empty or outside the window. */
static int64_t age_of(const struct builder *b, size_t element) {
    const struct tseries_sample *sample = (const void *)words_of(b, element);
    uint64_t age = b->newest_interval - sample->interval;
    return sample->count && age < b->map->bucket_count ? (int64_t)age : -1;
}

static void fill_series(const struct builder *b, struct table_row *row, const struct group *group) {
    const struct type *type = b->map->value;
    vec_each (element, &group->elements)
        row->count = MAX(row->count, (size_t)(age_of(b, *element) + 1));
    struct tseries_sample *merged =
        arena_array(&b->decoder->arena, struct tseries_sample, row->count);
    struct series_point *points = arena_array(&b->decoder->arena, struct series_point, row->count);
    vec_each (element, &group->elements)
        if (age_of(b, *element) >= 0)
            merge_sample(type, &merged[row->count - 1 - age_of(b, *element)],
                         (const void *)words_of(b, *element));
    for (size_t i = 0; i < row->count; i++) {
        uint64_t value =
            quotient(merged[i].value, type->parameters[2] == TSERIES_AVG ? merged[i].count : 1,
                     type->is_signed);
        points[i] =
            (struct series_point){merged[i].count > 0, number_datum(value, type->is_signed)};
    }
    row->points = points;
}

static struct table_row *add_row(const struct builder *b, struct table *table, const uint8_t *key) {
    struct table_row *row = &table->rows.items[table->rows.len++];
    if (b->map->key)
        row->key = decode_value(b->decoder, b->map->key, key);
    return row;
}

static void add_grouped_rows(struct builder *b, struct table *table) {
    struct arena *arena = &b->decoder->arena;
    struct hashmap groups = {.arena = arena};
    for (size_t i = 0; i < b->snapshot->count; i++) {
        struct hashmap_entry *entry =
            hashmap_entry(&groups, snapshot_key(b->snapshot, i), b->map->key_size);
        if (!entry->value)
            entry->value = arena_copy(arena, &(struct group){snapshot_key(b->snapshot, i)},
                                      sizeof(struct group));
        struct group *group = entry->value;
        if (b->map->has_sum && bucket_of(b, i) > map_last_bucket(b->map))
            group->sum = *words_of(b, i);
        else
            vec_push_in(arena, &group->elements, i);
        if (table->kind == TABLE_SERIES)
            b->newest_interval =
                MAX(b->newest_interval, ((const struct tseries_sample *)words_of(b, i))->interval);
    }
    hashmap_each (entry, &groups) {
        const struct group *group = entry->value;
        (table->kind == TABLE_SERIES ? fill_series
                                     : fill_histogram)(b, add_row(b, table, group->key), group);
    }
    table->newest = b->decoder->boot_time + b->newest_interval * table->interval;
}

static bool is_plain(const struct type *type) {
    return type->kind == TYPE_INTEGER || (type->kind == TYPE_STRING && !type->may_be_cut);
}

static bool is_plain_key(const struct type *key) {
    if (key->kind != TYPE_TUPLE)
        return is_plain(key);
    for (size_t i = 0; i < key->size; i++)
        if (!is_plain(key->fields[i].type))
            return false;
    return true;
}

static struct table describe_table(const struct map_layout *map) {
    static const uint8_t kinds[] = {[AGGREGATE_AVG] = TABLE_AVERAGES,
                                    TABLE_STATS,
                                    TABLE_HISTOGRAMS,
                                    TABLE_HISTOGRAMS,
                                    TABLE_SERIES};
    const struct type *type = map->value;
    struct table table = {map->name,
                          type->kind == TYPE_AGGREGATE ? kinds[type->aggregate] : TABLE_VALUES,
                          map->key != NULL};
    table.key_names = map->labels;
    table.has_plain_keys = map->key && is_plain_key(map->key);
    table.adds_up = type->kind == TYPE_AGGREGATE && type->aggregate <= AGGREGATE_SUM;
    table.keeps_least = type->kind == TYPE_AGGREGATE && type->aggregate == AGGREGATE_MIN;
    table.may_be_negative = type->is_signed && !type->unsigned_size;
    table.step = type->aggregate == AGGREGATE_LHIST ? type->parameters[2] : 0;
    table.bits = type->aggregate == AGGREGATE_HIST ? type->parameters[0] : 0;
    table.interval = type->aggregate == AGGREGATE_TSERIES ? type->parameters[0] : 0;
    return table;
}

struct table decode_rows(struct decoder *d, const struct map_layout *map,
                         const struct snapshot *snapshot, uint64_t divisor) {
    struct table table = describe_table(map);
    for (uint32_t i = 0; map->has_sum && i <= map_last_bucket(map); i++)
        vec_push_in(&d->arena, &table.bounds, bucket_bounds(map, i));
    struct builder b = {d, map, snapshot, divisor};
    table.rows.items = arena_array(&d->arena, struct table_row, snapshot->count);
    if (map->bucket_count)
        add_grouped_rows(&b, &table);
    for (size_t i = 0; !map->bucket_count && i < snapshot->count; i++)
        fill_value(&b, add_row(&b, &table, snapshot_key(snapshot, i)), i);
    return table;
}

struct table decode_table(struct decoder *d, const struct map_layout *map,
                          const struct snapshot *snapshot, uint64_t top, uint64_t divisor) {
    struct table table = decode_rows(d, map, snapshot, divisor);
    if (table.kind == TABLE_STATS)
        top = divisor = 0;
    bool is_by_value = map->value->kind == TYPE_INTEGER ||
                       (map->value->kind == TYPE_AGGREGATE && table.kind != TABLE_SERIES);
    table_sort(&table, is_by_value);
    if (top && top < table.rows.len) {
        table.rows.items += table.rows.len - top;
        table.rows.len = top;
    }
    /* Only now, so that the order is that of the whole values. */
    for (size_t i = 0; is_by_value && divisor > 1 && !map->bucket_count && i < table.rows.len;
         i++) {
        struct datum *value = &table.rows.items[i].value;
        *value = number_datum(quotient(value->number, divisor, value->kind == DATUM_SIGNED),
                              value->kind == DATUM_SIGNED);
    }
    return table;
}
