#include "format/tracedat/packed.h"

#include "base/alloc.h"

#include <sys/mman.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { PIECE = 128 * 1024 };

bool packed_unpack(const struct packed *packed, void *out) {
    uLongf size = packed->raw_size;
    switch (packed->compression) {
    case COMPRESSION_ZSTD:
        return ZSTD_decompress(out, size, packed->bytes, packed->size) == size;
    case COMPRESSION_ZLIB:
        return uncompress(out, &size, packed->bytes, packed->size) == Z_OK &&
               size == packed->raw_size;
    default:
        memcpy(out, packed->bytes, size);
        return true;
    }
}

static void drop_pages(const struct packed *packed, size_t used) {
    uintptr_t page = getpagesize(), start = (uintptr_t)packed->bytes / page * page;
    if (packed->mapped)
        madvise((void *)start, (uintptr_t)packed->bytes + used - start, MADV_DONTNEED);
}

static void hand_over(const struct packed *packed, size_t offset, const char *piece, size_t size,
                      piece_handler *handler, void *context) {
    size_t skipped = offset < packed->skipped ? MIN(packed->skipped - offset, size) : 0;
    handler(context, piece + skipped, size - skipped);
}

static bool stream_zstd(const struct packed *packed, char *piece, piece_handler *handler,
                        void *context) {
    ZSTD_DCtx *decoder = ZSTD_createDCtx();
    ZSTD_inBuffer in = {packed->bytes, packed->size};
    size_t total = 0;
    while (decoder && total < packed->raw_size) {
        ZSTD_outBuffer out = {piece, PIECE};
        if (ZSTD_isError(ZSTD_decompressStream(decoder, &out, &in)) || !out.pos)
            break;
        hand_over(packed, total, piece, out.pos, handler, context);
        drop_pages(packed, in.pos);
        total += out.pos;
    }
    ZSTD_freeDCtx(decoder);
    return total == packed->raw_size;
}

static bool stream_zlib(const struct packed *packed, char *piece, piece_handler *handler,
                        void *context) {
    z_stream z = {.next_in = packed->bytes, .avail_in = packed->size};
    for (int status = inflateInit(&z); status == Z_OK && z.total_out < packed->raw_size;) {
        z.next_out = (Bytef *)piece;
        z.avail_out = PIECE;
        size_t offset = z.total_out;
        status = inflate(&z, Z_NO_FLUSH);
        hand_over(packed, offset, piece, PIECE - z.avail_out, handler, context);
        drop_pages(packed, z.total_in);
    }
    inflateEnd(&z);
    return z.total_out == packed->raw_size;
}

bool packed_stream(const struct packed *packed, piece_handler *handler, void *context) {
    if (packed->compression == COMPRESSION_NONE) {
        for (size_t done = 0; done < packed->size; done += PIECE) {
            size_t size = MIN(packed->size - done, PIECE);
            handler(context, (const char *)packed->bytes + done, size);
            drop_pages(packed, done + size);
        }
        return true;
    }
    char *piece = xmalloc(PIECE);
    bool ok = (packed->compression == COMPRESSION_ZSTD ? stream_zstd : stream_zlib)(
        packed, piece, handler, context);
    free(piece);
    return ok;
}
