#include "sched/data/reduce.h"

#include <stdlib.h>

enum { PACKED_BATCH = 4 * KIB, NATIVE_BATCH = 16 * KIB, MOST_PER_CALL = GIB };

nbc_fault nbc_reducer_bind(nbc_reducer *reducer, MPI_Op op, MPI_Datatype type, nbc_layout *layout)
{
    const nbc_operator code = nbc_operator_of(op);
    const nbc_basic *basic = layout->basic;
    int commutative = 1;

    *reducer = (nbc_reducer){NULL, nbc_max(1, layout->size), code, true, op, type, layout};
    if (code == NBC_NOPERATORS) {
        if (op == MPI_OP_NULL || op == MPI_REPLACE || op == MPI_NO_OP)
            return NBC_FAULT_OP;
        if (PMPI_Op_commutative(op, &commutative))
            return NBC_FAULT_MPI;
        reducer->commutative = commutative;
        return NBC_FAULT_NONE;
    }
    if (!basic)
        return layout->size == 0 ? NBC_FAULT_NONE : NBC_FAULT_TYPE;
    if (!(basic->operators >> code & 1))
        return NBC_FAULT_OP;
    reducer->kernel = nbc_kernels->reduce[basic->element][code];
    reducer->unit = basic->bytes;
    return NBC_FAULT_NONE;
}

static void reduce_packed(const nbc_reducer *reducer, nbc_place out, nbc_place a, nbc_place b,
                          int64_t bytes)
{
    const int64_t batch = PACKED_BATCH - PACKED_BATCH % reducer->unit;
    char left[PACKED_BATCH], right[PACKED_BATCH];

    for (int64_t done = 0; done < bytes; done += batch) {
        const int64_t taken = nbc_min(batch, bytes - done);

        nbc_pack(left, nbc_place_after(a, done), taken);
        nbc_pack(right, nbc_place_after(b, done), taken);
        reducer->kernel(right, left, right, (size_t)taken);
        nbc_unpack(nbc_place_after(out, done), right, taken);
    }
}

/* A user's op must see elements in their own layout, so they are laid out in batches. */
static int64_t native_count(const nbc_layout *layout)
{
    return nbc_max(1, NATIVE_BATCH / nbc_max(1, nbc_max(llabs(layout->extent), layout->size)));
}

static int64_t native_bytes(const nbc_layout *layout)
{
    return layout->true_extent + (native_count(layout) - 1) * llabs(layout->extent) +
           NBC_CACHE_LINE;
}

static nbc_place native_place(nbc_layout *layout, const char *memory)
{
    const int64_t lowest =
        layout->true_lb + nbc_min(0, (native_count(layout) - 1) * layout->extent);
    const uintptr_t base = (uintptr_t)memory - (uintptr_t)lowest;

    return (nbc_place){{base + -base % NBC_CACHE_LINE, layout}, 0};
}

int64_t nbc_reducer_workspace(const nbc_reducer *reducer)
{
    return reducer->code < NBC_NOPERATORS ? 0 : 2 * native_bytes(reducer->layout);
}

static nbc_fault apply_user_op(const nbc_reducer *reducer, uintptr_t in, uintptr_t inout,
                               int64_t bytes)
{
    return PMPI_Reduce_local((void *)in, (void *)inout, (int)(bytes / reducer->unit), reducer->type,
                             reducer->op)
               ? NBC_FAULT_MPI
               : NBC_FAULT_NONE;
}

static nbc_fault reduce_native(const nbc_reducer *reducer, nbc_place out, nbc_place a, nbc_place b,
                               int64_t bytes, const char *workspace)
{
    nbc_layout *layout = reducer->layout;
    const nbc_place left = native_place(layout, workspace);
    const nbc_place right = native_place(layout, workspace + native_bytes(layout));
    const int64_t batch = native_count(layout) * reducer->unit;

    for (int64_t done = 0; done < bytes; done += batch) {
        const int64_t taken = nbc_min(batch, bytes - done);

        nbc_copy(left, nbc_place_after(a, done), taken);
        nbc_copy(right, nbc_place_after(b, done), taken);
        if (apply_user_op(reducer, left.slot.base, right.slot.base, taken))
            return NBC_FAULT_MPI;
        nbc_copy(nbc_place_after(out, done), right, taken);
    }
    return NBC_FAULT_NONE;
}

static bool packed_is_native(nbc_layout *layout)
{
    const nbc_slot slot = nbc_slot_at(0, layout, INT64_MAX);

    return !slot.layout && slot.base == 0;
}

/* An index may repeat, so each entry is finished before the next is read. */
static nbc_fault reduce_entries(const nbc_reducer *reducer, nbc_place out, nbc_place b,
                                int64_t bytes, void *workspace)
{
    const nbc_piece *stream = &out.slot.layout->stream;
    nbc_layout entry = {.stream = *stream};
    nbc_fault fault = NBC_FAULT_NONE;

    entry.stream.indices = NULL;
    for (int64_t done = 0, taken; !fault && done < bytes; done += taken) {
        const int64_t index = stream->indices[(out.offset + done) / stream->bytes];
        const nbc_place place = {
            nbc_slot_at(out.slot.base + (uintptr_t)(index * stream->stride), &entry, stream->bytes),
            (out.offset + done) % stream->bytes};

        taken = nbc_min(bytes - done, stream->bytes - place.offset);
        fault = nbc_reduce(reducer, place, place, nbc_place_after(b, done), taken, workspace);
    }
    return fault;
}

nbc_fault nbc_reduce(const nbc_reducer *reducer, nbc_place out, nbc_place a, nbc_place b,
                     int64_t bytes, void *workspace)
{
    const bool plain = !out.slot.layout && !a.slot.layout && !b.slot.layout;
    const bool updates =
        out.slot.layout && out.slot.layout == a.slot.layout && nbc_address(out) == nbc_address(a);

    if (updates && !b.slot.layout && nbc_reducer_streams(reducer)) {
        nbc_accumulate(out, nbc_address(b), bytes, reducer->kernel);
        return NBC_FAULT_NONE;
    }
    if (updates && out.slot.layout->stream.indices)
        return reduce_entries(reducer, out, b, bytes, workspace);
    if (reducer->kernel) {
        if (plain)
            reducer->kernel(nbc_address(out), nbc_address(a), nbc_address(b), (size_t)bytes);
        else
            reduce_packed(reducer, out, a, b, bytes);
        return NBC_FAULT_NONE;
    }
    if (!plain || !packed_is_native(reducer->layout) || nbc_address(out) == nbc_address(a) ||
        bytes > MOST_PER_CALL)
        return reduce_native(reducer, out, a, b, bytes, workspace);
    if (nbc_address(out) != nbc_address(b))
        nbc_copy(out, b, bytes);
    return apply_user_op(reducer, (uintptr_t)nbc_address(a), (uintptr_t)nbc_address(out), bytes);
}
