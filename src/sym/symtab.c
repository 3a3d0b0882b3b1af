#include "sym/symtab.h"

#include "sym/demangle.h"
#include "sym/ranges.h"

static int compare_symbols(const void *a, const void *b) {
    const struct symbol *x = a, *y = b;
    return x->start != y->start ? COMPARE(x->start, y->start) : COMPARE(x->rank, y->rank);
}

void symtab_sort(struct symtab *tab) {
    vec_sort(&tab->symbols, compare_symbols);
    size_t kept = 0;
    vec_each (symbol, &tab->symbols) {
        struct symbol *last = kept ? &tab->symbols.items[kept - 1] : NULL;
        if (last && last->start == symbol->start)
            continue;
        if (last)
            last->size = MIN(last->size, symbol->start - last->start);
        tab->symbols.items[kept++] = *symbol;
    }
    tab->symbols.len = kept;
}

struct symbol *symtab_find(const struct symtab *tab, uint64_t address) {
    size_t count = count_started(&tab->symbols, address);
    struct symbol *symbol = count ? &tab->symbols.items[count - 1] : NULL;
    return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

void symtab_insert(struct symtab *tab, uint64_t start, uint64_t size, const char *name) {
    if (!size || start + size < start)
        return;
    size_t first = count_started(&tab->symbols, start) - (symtab_find(tab, start) != NULL);
    size_t end = count_started(&tab->symbols, start + size - 1), after = tab->symbols.len - end;
    vec_push(&tab->symbols, (struct symbol){0});
    struct symbol *items = tab->symbols.items;
    memmove(items + first + 1, items + end, after * sizeof(*items));
    items[first] = (struct symbol){start, size, arena_strdup(&tab->names, name)};
    tab->symbols.len = first + 1 + after;
}

const char *symtab_readable(struct symtab *tab, struct symbol *symbol) {
    if (!symbol->readable) {
        char *demangled = demangle(symbol->name, false);
        symbol->readable = demangled ? arena_strdup(&tab->names, demangled) : symbol->name;
        free(demangled);
    }
    return symbol->readable;
}

void symtab_free(struct symtab *tab) {
    vec_free(&tab->symbols);
    arena_free(&tab->names);
}
