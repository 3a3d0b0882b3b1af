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
