#pragma once

#include "types/btf.h"

/* Appends a gfp_t by name, as in GFP_KERNEL|__GFP_ZERO. Bits without a name are shown in hex. */
void write_allocation_flags(struct strbuf *out, struct kernel_btf *btf, uint32_t flags);
