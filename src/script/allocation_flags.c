#include "script/allocation_flags.h"

#include <stdio.h>

/* In the order of their bits before Linux 6.9. From then on BTF has each bit's number. */
// clang-format off
enum {
    DMA, HIGHMEM, DMA32, MOVABLE, RECLAIMABLE, HIGH, IO, FS, ZERO, ATOMIC, DIRECT_RECLAIM,
    KSWAPD_RECLAIM, WRITE, NOWARN, RETRY_MAYFAIL, NOFAIL, NORETRY, MEMALLOC, COMP, NOMEMALLOC,
    HARDWALL, THISNODE, ACCOUNT, ZEROTAGS, BIT_COUNT,
};
static const char bit_names[BIT_COUNT][16] = {
    "DMA", "HIGHMEM", "DMA32", "MOVABLE", "RECLAIMABLE", "HIGH", "IO", "FS", "ZERO", "ATOMIC",
    "DIRECT_RECLAIM", "KSWAPD_RECLAIM", "WRITE", "NOWARN", "RETRY_MAYFAIL", "NOFAIL", "NORETRY",
    "MEMALLOC", "COMP", "NOMEMALLOC", "HARDWALL", "THISNODE", "ACCOUNT", "ZEROTAGS",
};

#define B(name) (1U << (name))
enum {
    NOIO = B(DIRECT_RECLAIM) | B(KSWAPD_RECLAIM),
    KERNEL = NOIO | B(IO) | B(FS),
    USER = KERNEL | B(HARDWALL),
    MOVABLE_USER = USER | B(HIGHMEM) | B(MOVABLE),
    LIGHT_HUGE = (MOVABLE_USER | B(COMP) | B(NOMEMALLOC) | B(NOWARN)) & ~NOIO,
};

/* The larger sets come first, as each takes its bits away. */
static const struct {
    char name[24];
    uint32_t bits;
} sets[] = {
    {"GFP_TRANSHUGE", LIGHT_HUGE | B(DIRECT_RECLAIM)},
    {"GFP_TRANSHUGE_LIGHT", LIGHT_HUGE},
    {"GFP_HIGHUSER_MOVABLE", MOVABLE_USER},
    {"GFP_HIGHUSER", USER | B(HIGHMEM)},
    {"GFP_USER", USER},
    {"GFP_KERNEL_ACCOUNT", KERNEL | B(ACCOUNT)},
    {"GFP_KERNEL", KERNEL},
    {"GFP_NOFS", NOIO | B(IO)},
    {"GFP_ATOMIC", B(HIGH) | B(ATOMIC) | B(KSWAPD_RECLAIM)},
    {"GFP_ATOMIC", B(HIGH) | B(KSWAPD_RECLAIM)},
    {"GFP_NOIO", NOIO},
    {"GFP_NOWAIT", B(KSWAPD_RECLAIM) | B(NOWARN)},
    {"GFP_NOWAIT", B(KSWAPD_RECLAIM)},
};
// clang-format on

static void find_bits(struct kernel_btf *btf, int64_t places[BIT_COUNT]) {
    int64_t unused;
    bool is_described = kernel_btf_enumerator(btf, "___GFP_DMA_BIT", &unused) != NULL;
    for (int bit = 0; bit < BIT_COUNT; bit++) {
        char name[40];
        snprintf(name, sizeof(name), "___GFP_%.16s_BIT", bit_names[bit]);
        places[bit] = is_described ? -1 : bit;
        if (is_described)
            kernel_btf_enumerator(btf, name, &places[bit]);
    }
}

void write_allocation_flags(struct strbuf *out, struct kernel_btf *btf, uint32_t flags) {
    int64_t places[BIT_COUNT];
    uint32_t known = 0;
    size_t start = out->len;
    find_bits(btf, places);
    for (int bit = 0; bit < BIT_COUNT; bit++) {
        if (places[bit] >= 0 && places[bit] < 32 && flags >> places[bit] & 1) {
            known |= B(bit);
            flags &= ~B(places[bit]);
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(sets); i++) {
        if ((known & sets[i].bits) == sets[i].bits) {
            strbuf_printf(out, "%s%s", out->len > start ? "|" : "", sets[i].name);
            known &= ~sets[i].bits;
        }
    }
    for (int bit = 0; bit < BIT_COUNT; bit++)
        if (known & B(bit))
            strbuf_printf(out, "%s__GFP_%s", out->len > start ? "|" : "", bit_names[bit]);
    if (flags || out->len == start)
        strbuf_printf(out, "%s%#x", out->len > start ? "|" : "", flags);
}
