#include "coll/parts/blocks.h"

/* Keeps the schedule of a huge message, or of a tiny segment size, within reason. */
enum { MOST_SEGMENTS = 16 * KIB };

static int64_t start_of(const nbc_blocks *blocks, int64_t index)
{
    if (blocks->starts)
        return blocks->starts[index] * blocks->unit;

    const int64_t units = blocks->all.bytes / blocks->unit, filled = blocks->count - blocks->empty;
    const int64_t before = nbc_min(index, filled);

    return (before * (units / filled) + nbc_min(before, units % filled)) * blocks->unit;
}

static nbc_span between(const nbc_blocks *blocks, int64_t first, int64_t end)
{
    const int64_t start = start_of(blocks, first), offset = start - blocks->origin;

    return nbc_slice(blocks->all, offset < 0 ? offset + blocks->all.bytes : offset,
                     start_of(blocks, end) - start);
}

nbc_span nbc_block(const nbc_blocks *blocks, int64_t index)
{
    const int i = nbc_wrap(index, blocks->count);
    const nbc_span span = between(blocks, i, i + 1);

    return blocks->apart ? (nbc_span){0, span.bytes, blocks->all.slot + i} : span;
}

nbc_arc nbc_blocks_arc(const nbc_blocks *blocks, int64_t first, int count)
{
    const int64_t from = nbc_wrap(first, blocks->count), end = from + count;

    return (nbc_arc){{between(blocks, from, nbc_min(end, blocks->count)),
                      between(blocks, 0, nbc_max(0, end - blocks->count))}};
}

nbc_blocks nbc_blocks_in(const nbc_blocks *blocks, int first, nbc_span memory)
{
    nbc_blocks moved = *blocks;

    moved.all = nbc_slice(memory, 0, blocks->all.bytes);
    moved.apart = false;
    moved.origin = start_of(blocks, first);
    return moved;
}

nbc_blocks nbc_blocks_scratch(nbc_recorder *r, const nbc_blocks *blocks, int first, int count)
{
    const nbc_arc arc = nbc_blocks_arc(blocks, first, count);

    return nbc_blocks_in(blocks, first, nbc_rec_scratch(r, arc.part[0].bytes + arc.part[1].bytes));
}

void nbc_blocks_copy(nbc_recorder *r, const nbc_blocks *into, const nbc_blocks *from)
{
    if (!into->apart && !from->apart) {
        nbc_rec_copy(r, into->all, from->all);
        return;
    }
    for (int i = 0; i < from->count; i++)
        nbc_rec_copy(r, nbc_block(into, i), nbc_block(from, i));
}

void nbc_move_arc(nbc_recorder *r, nbc_move *move, nbc_arc arc, int peer)
{
    move(r, arc.part[0], peer);
    move(r, arc.part[1], peer);
}

nbc_blocks nbc_segments(nbc_span all, int64_t bytes, int64_t unit)
{
    const int64_t count = bytes ? nbc_ceil_div(all.bytes / unit, nbc_max(1, bytes / unit)) : 1;

    return nbc_split(all, (int)nbc_min(nbc_max(1, count), MOST_SEGMENTS), unit);
}
