/* Building layouts. Pieces are simplified as they are added, so that contiguous data ends up as
 * one run of bytes and a vector as one piece, however they were described. */
#include "sched/data/layout.h"

#include <limits.h>
#include <stdlib.h>

nbc_layout *nbc_layout_new(void)
{
    nbc_layout *layout = calloc(1, sizeof *layout);

    if (layout)
        atomic_init(&layout->references, 1);
    return layout;
}

void nbc_layout_release(nbc_layout *layout)
{
    /* Pairs with the other releases, so that the last holder frees what nobody is reading. */
    if (!layout || atomic_fetch_sub_explicit(&layout->references, 1, memory_order_acq_rel) > 1)
        return;
    for (int i = 0; i < layout->npieces; i++)
        nbc_layout_release(layout->pieces[i].inner);
    free(layout->pieces);
    free(layout);
}

static nbc_piece repeated(int64_t offset, nbc_layout *inner, int64_t count, int64_t stride)
{
    const nbc_piece *only = inner->npieces == 1 ? inner->pieces : NULL;

    if (only && only->count == 1)
        return (nbc_piece){offset + only->offset, count, stride, only->bytes, .inner = only->inner};
    if (only && (count == 1 || only->count * only->stride == stride))
        return (nbc_piece){offset + only->offset, count * only->count, only->stride, only->bytes,
                           .inner = only->inner};
    return (nbc_piece){offset, count, stride, inner->size, .inner = inner};
}

static bool is_plain(const nbc_piece *piece)
{
    return !piece->inner && piece->count == 1;
}

static bool make_room(nbc_layout *layout)
{
    if (layout->pieces && layout->npieces < layout->capacity)
        return true;

    const int64_t capacity = nbc_max(1, 2 * (int64_t)layout->capacity);
    nbc_piece *pieces =
        capacity <= INT_MAX ? realloc(layout->pieces, (size_t)capacity * sizeof *pieces) : NULL;

    layout->failed |= !pieces;
    if (pieces) {
        layout->pieces = pieces;
        layout->capacity = (int)capacity;
    }
    return pieces;
}

static void append(nbc_layout *layout, nbc_piece piece)
{
    nbc_piece *last = layout->npieces ? &layout->pieces[layout->npieces - 1] : NULL;

    if (piece.count == 0 || piece.bytes == 0)
        return;
    if (!piece.inner && piece.stride == piece.bytes)
        piece = (nbc_piece){piece.offset, 1, .bytes = piece.count * piece.bytes};
    piece.packed_before = layout->size;
    layout->size += piece.count * piece.bytes;
    if (last && is_plain(last) && is_plain(&piece) && last->offset + last->bytes == piece.offset) {
        last->bytes += piece.bytes;
    } else if (make_room(layout)) {
        layout->pieces[layout->npieces++] = piece;
        if (piece.inner)
            nbc_layout_retain(piece.inner);
    }
}

void nbc_layout_add_bytes(nbc_layout *layout, int64_t offset, int64_t bytes)
{
    if (layout)
        append(layout, (nbc_piece){offset, 1, .bytes = bytes});
}

void nbc_layout_add(nbc_layout *layout, int64_t offset, nbc_layout *inner, int64_t count,
                    int64_t stride)
{
    if (!layout)
        return;
    layout->failed |= !inner;
    if (!inner || count == 0 || inner->size == 0)
        return;
    layout->basic = layout->size == 0 || layout->basic == inner->basic ? inner->basic : NULL;
    append(layout, repeated(offset, inner, count, stride));
}

nbc_layout *nbc_layout_finish(nbc_layout *layout, int64_t extent)
{
    if (!layout || layout->failed) {
        nbc_layout_release(layout);
        return NULL;
    }
    layout->extent = extent;
    layout->stream = repeated(0, layout, 2, extent); /* a walk never reads the count */
    return layout;
}

nbc_layout *nbc_layout_repeat(nbc_layout *inner, int64_t count, int64_t stride, int64_t extent)
{
    nbc_layout *layout = nbc_layout_new();

    nbc_layout_add(layout, 0, inner, count, stride);
    return nbc_layout_finish(layout, extent);
}

nbc_layout *nbc_layout_index(nbc_layout *inner, const int *indices)
{
    nbc_layout *layout = nbc_layout_repeat(inner, 1, 0, inner->extent);

    if (layout) {
        const bool plain = layout->npieces == 1 && is_plain(layout->pieces);

        layout->stream = (nbc_piece){plain ? layout->pieces->offset : 0,
                                     0,
                                     inner->extent,
                                     inner->size,
                                     .inner = plain ? NULL : layout,
                                     .indices = indices};
    }
    return layout;
}
