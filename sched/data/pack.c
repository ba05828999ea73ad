/* Moving bytes between a layout and its packed stream. */
#include "sched/data/layout.h"

#include <string.h>

enum { BOUNCE_BYTES = 4 * KIB, PREFETCH_AHEAD = 48, PREFETCH_FROM = 4 * KIB };

typedef enum { PACK, UNPACK, ACCUMULATE, ADD_DOUBLE } action;

typedef struct {
    char *packed;
    action action;
    nbc_kernel *kernel;
} cursor;

/* Run i lies i strides from `at`, or indices[i] strides. */
typedef struct {
    uintptr_t at;
    int64_t stride, count;
    const int *indices;
} runs;

__attribute__((always_inline)) static inline void act(const cursor *c, action what, uintptr_t at,
                                                      char *packed, size_t bytes)
{
    typedef double loose __attribute__((aligned(1), may_alias));

    if (what == PACK)
        memcpy(packed, (const void *)at, bytes);
    else if (what == UNPACK)
        memcpy((void *)at, packed, bytes);
    else if (what == ACCUMULATE)
        c->kernel((void *)at, (const void *)at, packed, bytes);
    else
        *(loose *)at += *(const loose *)packed;
}

__attribute__((always_inline)) static inline void act_on_all(cursor *c, action what, runs r,
                                                             size_t bytes)
{
    char *packed = c->packed;
    int64_t i = 0;

    /* A long list is unlikely to find its entries in the cache. */
    for (; r.indices && r.count >= PREFETCH_FROM && i + PREFETCH_AHEAD < r.count;
         i++, packed += bytes) {
        __builtin_prefetch(
            (const void *)(r.at + (uintptr_t)(r.indices[i + PREFETCH_AHEAD] * r.stride)));
        act(c, what, r.at + (uintptr_t)(r.indices[i] * r.stride), packed, bytes);
    }
    if (r.indices)
        for (; i < r.count; i++, packed += bytes)
            act(c, what, r.at + (uintptr_t)(r.indices[i] * r.stride), packed, bytes);
    else
        for (; i < r.count; i++, packed += bytes)
            act(c, what, r.at + (uintptr_t)(i * r.stride), packed, bytes);
    c->packed = packed;
}

__attribute__((always_inline)) static inline void copy_all(cursor *c, runs r, size_t bytes)
{
    if (c->action == PACK)
        act_on_all(c, PACK, r, bytes);
    else
        act_on_all(c, UNPACK, r, bytes);
}

/* Each branch is a loop of its own. At a constant size, memcpy is a single move. */
static void move_runs(cursor *c, runs r, int64_t bytes)
{
    if (c->action == ADD_DOUBLE && bytes == sizeof(double))
        act_on_all(c, ADD_DOUBLE, r, sizeof(double));
    else if (c->kernel)
        act_on_all(c, ACCUMULATE, r, (size_t)bytes);
    else if (bytes == 4)
        copy_all(c, r, 4);
    else if (bytes == 8)
        copy_all(c, r, 8);
    else if (bytes == 16)
        copy_all(c, r, 16);
    else if (bytes == 24)
        copy_all(c, r, 24);
    else
        copy_all(c, r, (size_t)bytes);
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
            move_runs(c, (runs){base + (uintptr_t)(piece->offset + offset), 0, 1}, taken);
        bytes -= taken;
    }
}

static void walk(cursor *c, const nbc_piece *piece, uintptr_t base, int64_t offset, int64_t bytes)
{
    int64_t i = offset ? offset / piece->bytes : 0;

    base += (uintptr_t)piece->offset;
    for (offset -= i * piece->bytes; bytes > 0; offset = 0) {
        const int64_t taken = nbc_min(bytes, piece->bytes - offset);
        const int64_t count = !piece->inner && taken == piece->bytes ? bytes / taken : 1;
        const int *indices = piece->indices ? piece->indices + i : NULL;
        const uintptr_t at = base + (uintptr_t)((indices ? *indices : i) * piece->stride);

        if (piece->inner)
            walk_inner(c, piece->inner, at, offset, taken);
        else
            move_runs(
                c, (runs){(indices ? base : at) + (uintptr_t)offset, piece->stride, count, indices},
                taken);
        i += count;
        bytes -= count * taken;
    }
}

void nbc_pack(void *packed, nbc_place from, int64_t bytes)
{
    if (from.slot.layout)
        walk(&(cursor){packed, PACK}, &from.slot.layout->stream, from.slot.base, from.offset,
             bytes);
    else if (bytes > 0)
        memmove(packed, nbc_address(from), (size_t)bytes);
}

void nbc_unpack(nbc_place into, const void *packed, int64_t bytes)
{
    if (into.slot.layout)
        walk(&(cursor){(char *)packed, UNPACK}, &into.slot.layout->stream, into.slot.base,
             into.offset, bytes);
    else if (bytes > 0)
        memmove(nbc_address(into), packed, (size_t)bytes);
}

void nbc_accumulate(nbc_place into, const void *packed, int64_t bytes, nbc_kernel *kernel)
{
    cursor c = {(char *)packed,
                kernel == nbc_kernels->reduce[NBC_DOUBLE][NBC_SUM] ? ADD_DOUBLE : ACCUMULATE,
                kernel};

    walk(&c, &into.slot.layout->stream, into.slot.base, into.offset, bytes);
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
