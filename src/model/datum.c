#include "model/datum.h"

int datum_compare(const struct datum *a, const struct datum *b) {
    if (a->kind == DATUM_SIGNED)
        return COMPARE((int64_t)a->number, (int64_t)b->number);
    if (a->kind < DATUM_TEXT)
        return COMPARE(a->number, b->number);
    int order = 0;
    size_t common = MIN(a->size, b->size);
    if (a->kind <= DATUM_BYTES)
        order = memcmp(a->text, b->text, common);
    for (size_t i = 0; a->kind > DATUM_BYTES && i < common && !order; i++)
        order = datum_compare(&a->items[i], &b->items[i]);
    return order ? order : COMPARE(a->size, b->size);
}

uint64_t datum_rank(const struct datum *datum) {
    if (datum->kind < DATUM_TEXT)
        return datum->number ^ (uint64_t)(datum->kind == DATUM_SIGNED) << 63;
    if (datum->kind > DATUM_BYTES)
        return datum->size ? datum_rank(&datum->items[0]) : 0;
    uint64_t rank = 0;
    for (size_t i = 0; i < sizeof(rank); i++)
        rank = rank << 8 | (i < datum->size ? (uint8_t)datum->text[i] : 0);
    return rank;
}
