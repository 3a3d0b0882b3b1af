/* A part of a recording that may be compressed. */
#pragma once

#include "base/util.h"

enum compression { COMPRESSION_NONE, COMPRESSION_ZSTD, COMPRESSION_ZLIB };

struct packed {
    const uint8_t *bytes;
    size_t size, raw_size;
    enum compression compression;
    size_t skipped; /* leading bytes of compressed data that packed_stream leaves out */
    bool mapped;    /* from a file, so its pages can be dropped after use */
};

/* Fills `out` with raw_size bytes; false if the data is damaged. */
bool packed_unpack(const struct packed *packed, void *out);

/* Hands over the raw bytes in small pieces, so that they are never all in memory. */
typedef void piece_handler(void *context, const char *piece, size_t size);
bool packed_stream(const struct packed *packed, piece_handler *handler, void *context);
