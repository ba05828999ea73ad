/* Where the bytes of a packed stream lie in memory. A layout is a small tree of strided pieces,
 * so any byte range can be packed or unpacked without walking what comes before it. */
#pragma once

#include "sched/data/signature.h"
#include "sched/kernel/kernel.h"

#include <stdatomic.h>

typedef struct nbc_layout nbc_layout;

/* `count` repetitions, `stride` apart, of `bytes` packed bytes each. */
typedef struct {
    int64_t offset, count, stride, bytes;
    int64_t packed_before; /* the bytes of the earlier pieces */
    nbc_layout *inner;     /* of one repetition, or NULL if that is plain bytes */
    const int *indices;    /* in a stream only: repetition i lies indices[i] strides along */
} nbc_piece;

/* Immutable once finished. References are atomic, as MPI drops its own from any thread. */
struct nbc_layout {
    atomic_int references;
    int64_t size, extent;
    int64_t true_lb, true_extent;
    const struct nbc_basic *basic; /* the one predefined type that it is made of, or NULL */
    nbc_signature signature;       /* of one element of a decoded type */
    nbc_piece stream;              /* element after element, without end */
    bool failed;                   /* memory ran short while it was being built */
    int npieces, capacity;
    nbc_piece *pieces;
};

/* The builder passes failure on: each call accepts NULL, and finishing then returns NULL. */
nbc_layout *nbc_layout_new(void);
void nbc_layout_add_bytes(nbc_layout *layout, int64_t offset, int64_t bytes);
void nbc_layout_add(nbc_layout *layout, int64_t offset, nbc_layout *inner, int64_t count,
                    int64_t stride);
nbc_layout *nbc_layout_finish(nbc_layout *layout, int64_t extent);

/* `count` of `inner`, as a finished layout of the given extent. */
nbc_layout *nbc_layout_repeat(nbc_layout *inner, int64_t count, int64_t stride, int64_t extent);

/* A layout whose stream is the entries `indices` of an array of `inner`, and which is good for a
 * slot only. An index may repeat. The list must outlive the layout. */
nbc_layout *nbc_layout_index(nbc_layout *inner, const int *indices);

static inline nbc_layout *nbc_layout_retain(nbc_layout *layout)
{
    atomic_fetch_add_explicit(&layout->references, 1, memory_order_relaxed);
    return layout;
}

/* Accepts NULL. */
NBC_OUTLINED void nbc_layout_release(nbc_layout *layout);

/* A packed stream bound to memory. The address is an integer because MPI_BOTTOM is null. */
typedef struct {
    uintptr_t base;
    nbc_layout *layout; /* NULL if the stream lies at `base` as it is */
} nbc_slot;

/* The slot for the first `bytes` of a stream of `layout` at `base`. It takes no reference. */
static inline nbc_slot nbc_slot_at(uintptr_t base, nbc_layout *layout, int64_t bytes)
{
    const nbc_piece *stream = &layout->stream;

    if (bytes == 0 ||
        (!stream->inner && (stream->stride == stream->bytes || bytes <= stream->bytes)))
        return (nbc_slot){base + (uintptr_t)stream->offset, NULL};
    return (nbc_slot){base, layout};
}

/* A position in a slot's stream. */
typedef struct {
    nbc_slot slot;
    int64_t offset;
} nbc_place;

static inline nbc_place nbc_place_of(const void *memory)
{
    return (nbc_place){{(uintptr_t)memory, NULL}, 0};
}

static inline nbc_place nbc_place_after(nbc_place place, int64_t bytes)
{
    return (nbc_place){place.slot, place.offset + bytes};
}

/* The address of a place whose slot has no layout. */
static inline char *nbc_address(nbc_place place)
{
    return (char *)(place.slot.base + (uintptr_t)place.offset);
}

NBC_OUTLINED void nbc_pack(void *packed, nbc_place from, int64_t bytes);
NBC_OUTLINED void nbc_unpack(nbc_place into, const void *packed, int64_t bytes);
/* into = into op packed, one run of bytes after another, so no element may have a hole. */
void nbc_accumulate(nbc_place into, const void *packed, int64_t bytes, nbc_kernel *kernel);

void nbc_copy(nbc_place into, nbc_place from, int64_t bytes);
