/* Moving bytes between a layout and its packed stream. */
#include "sched/data/layout.h"

#include <string.h>

enum { BOUNCE_BYTES = 4 * KIB };

typedef struct {
    char *packed;
    bool packing;
} cursor;

static inline void move_runs_of(cursor *c, uintptr_t at, int64_t stride, int64_t count,
                                size_t bytes)
{
    char *packed = c->packed;

    if (c->packing)
        for (; count > 0; count--, at += (uintptr_t)stride, packed += bytes)
            memcpy(packed, (const void *)at, bytes);
    else
        for (; count > 0; count--, at += (uintptr_t)stride, packed += bytes)
            memcpy((void *)at, packed, bytes);
    c->packed = packed;
}

/* At a constant size, memcpy is a single move. */
static void move_runs(cursor *c, uintptr_t at, int64_t stride, int64_t count, int64_t bytes)
{
    if (bytes == 4)
        move_runs_of(c, at, stride, count, 4);
    else if (bytes == 8)
        move_runs_of(c, at, stride, count, 8);
    else if (bytes == 16)
        move_runs_of(c, at, stride, count, 16);
    else
        move_runs_of(c, at, stride, count, (size_t)bytes);
}

static const nbc_piece *piece_holding(const nbc_layout *layout, int64_t offset)
{
    int first = 0;

    for (int end = offset ? layout->npieces : 1; end - first > 1;) {
        const int middle = first + (end - first) / 2;

        *(layout->pieces[middle].packed_before <= offset ? &first : &end) = middle;
    }
    return &layout->pieces[first];
}

static void walk(cursor *c, const nbc_piece *piece, uintptr_t base, int64_t offset, int64_t bytes);

static void walk_inner(cursor *c, const nbc_layout *layout, uintptr_t base, int64_t offset,
                       int64_t bytes)
{
    const nbc_piece *piece = piece_holding(layout, offset);

    for (offset -= piece->packed_before; bytes > 0; piece++, offset = 0) {
        const int64_t taken = nbc_min(bytes, piece->count * piece->bytes - offset);

        if (piece->inner || piece->count > 1)
            walk(c, piece, base, offset, taken);
        else
            move_runs(c, base + (uintptr_t)(piece->offset + offset), 0, 1, taken);
        bytes -= taken;
    }
}

static void walk(cursor *c, const nbc_piece *piece, uintptr_t base, int64_t offset, int64_t bytes)
{
    uintptr_t at = base + (uintptr_t)(piece->offset + offset / piece->bytes * piece->stride);

    for (offset %= piece->bytes; bytes > 0; offset = 0) {
        const int64_t taken = nbc_min(bytes, piece->bytes - offset);
        const int64_t count = !piece->inner && taken == piece->bytes ? bytes / taken : 1;

        if (piece->inner)
            walk_inner(c, piece->inner, at, offset, taken);
        else
            move_runs(c, at + (uintptr_t)offset, piece->stride, count, taken);
        at += (uintptr_t)(count * piece->stride);
        bytes -= count * taken;
    }
}

void nbc_pack(void *packed, nbc_place from, int64_t bytes)
{
    if (from.slot.layout)
        walk(&(cursor){packed, true}, &from.slot.layout->stream, from.slot.base, from.offset,
             bytes);
    else if (bytes > 0)
        memmove(packed, nbc_address(from), (size_t)bytes);
}

void nbc_unpack(nbc_place into, const void *packed, int64_t bytes)
{
    if (into.slot.layout)
        walk(&(cursor){(char *)packed, false}, &into.slot.layout->stream, into.slot.base,
             into.offset, bytes);
    else if (bytes > 0)
        memmove(nbc_address(into), packed, (size_t)bytes);
}

static void bounce(nbc_place into, nbc_place from, int64_t bytes)
{
    char packed[BOUNCE_BYTES];

    for (int64_t done = 0; done < bytes; done += BOUNCE_BYTES) {
        const int64_t taken = nbc_min(BOUNCE_BYTES, bytes - done);

        nbc_pack(packed, nbc_place_after(from, done), taken);
        nbc_unpack(nbc_place_after(into, done), packed, taken);
    }
}

void nbc_copy(nbc_place into, nbc_place from, int64_t bytes)
{
    if (!into.slot.layout)
        nbc_pack(nbc_address(into), from, bytes);
    else if (!from.slot.layout)
        nbc_unpack(into, nbc_address(from), bytes);
    else
        bounce(into, from, bytes);
}
