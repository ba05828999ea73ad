#include "nbc/call/memo.h"

#include "sched/data/datatype.h"

#include <string.h>

static inline nbc_memo_entry *entry_for(nbc_memo *memo, const nbc_comm *comm, const nbc_call *call)
{
    const uint64_t sizes =
        (uint64_t)call->recv.count + (uint64_t)call->send.count + (uint64_t)call->disp;
    const uint64_t mixed = (uintptr_t)comm + (sizes << 16) + ((uint64_t)call->collective << 8) +
                           (uint64_t)call->root + (uint64_t)call->direction;

    return &memo->entries[nbc_hash_bits(mixed, NBC_MEMO_BITS)];
}

static inline bool is_ordinary(const void *buffer)
{
    return buffer != MPI_IN_PLACE && !nbc_slot_is_null(nbc_place_of(buffer).slot);
}

/* Binds the side's slots from `slots` on, and returns whether its arguments are as remembered. */
static inline bool reuse_side(const nbc_memo_side *m, const nbc_buffer_args *args, nbc_slot *slots)
{
    if (m->in_place ? args->buf != MPI_IN_PLACE : m->used && !is_ordinary(args->buf))
        return false;
    if (!m->extent) {
        if (m->nslots > 0)
            slots[0] = nbc_place_of(args->buf).slot;
        return args->count == m->count && args->type == m->type;
    }
    if (args->type != m->type || !args->counts || !args->displs)
        return false;
    for (int i = 0; i < m->nslots; i++) {
        if (args->counts[i] != m->counts[i])
            return false;
        slots[i] =
            (nbc_slot){(uintptr_t)args->buf + (uintptr_t)(args->displs[i] * m->extent), NULL};
    }
    return true;
}

static inline bool reuse(const nbc_memo_entry *m, const nbc_call *call, nbc_op *op)
{
    const int nslots = 1 + m->sides[NBC_SEND].nslots + m->sides[NBC_RECV].nslots;

    if (m->epoch != op->comm->epoch || m->collective != call->collective || m->root != call->root ||
        m->op != call->op || m->direction != call->direction || m->disp != call->disp ||
        call->send.buf == call->recv.buf || (size_t)nslots > op->slots_room ||
        !reuse_side(&m->sides[NBC_SEND], &call->send, op->slots + 1) ||
        !reuse_side(&m->sides[NBC_RECV], &call->recv, op->slots + 1 + m->sides[NBC_SEND].nslots))
        return false;
    op->sched = nbc_cache_redeem(&op->engine->cache, m->ticket);
    op->reducer.kernel = m->kernel;
    op->reducer.unit = m->unit;
    return op->sched;
}

static bool remember_side(nbc_memo_side *m, const nbc_shape *shape, int side, const nbc_call *call)
{
    const nbc_collective *coll = nbc_collectives[call->collective];
    const nbc_buffer_args *args = side == NBC_SEND ? &call->send : &call->recv;
    const nbc_block_form form = nbc_side_of(coll, side)->form;

    *m = (nbc_memo_side){args->count, args->type, shape->blocks[side] > 0,
                         shape->overlap == NBC_IN_PLACE && side == nbc_omitted_side(coll),
                         nbc_shape_slots(shape, side)};
    if (!m->used)
        return true;

    const int64_t size = nbc_plain_size(coll->reduces ? call->recv.type : args->type);

    if (size == 0 || form == NBC_PACKED || args->wide_counts || m->nslots > NBC_MEMO_BLOCKS)
        return false;
    if (form == NBC_APART) {
        m->extent = size;
        memcpy(m->counts, args->counts, (size_t)m->nslots * sizeof(int));
    }
    return true;
}

NBC_OUTLINED static int describe_and_remember(nbc_op *op, const nbc_call *call,
                                              nbc_memo_entry *entry)
{
    const nbc_collective *coll = nbc_collectives[call->collective];
    int result = nbc_describe_call(op, call);

    /* NBC_CHECK reads the shape, which a reused call does not have. */
    if (result || op->comm->phase != NBC_READY || nbc_settings[NBC_SET_CHECK] ||
        op->shape->overlap == NBC_ALIASED || call->send.buf == call->recv.buf ||
        (coll->reduces && !op->reducer.kernel))
        return result;

    nbc_memo_entry m = {op->comm->epoch, {0},        call->collective, call->root,
                        call->direction, call->disp, call->op,         op->reducer.kernel,
                        op->reducer.unit};

    if (!remember_side(&m.sides[NBC_SEND], op->shape, NBC_SEND, call) ||
        !remember_side(&m.sides[NBC_RECV], op->shape, NBC_RECV, call) ||
        (result = nbc_op_need_schedule(op)))
        return result;
    m.ticket = nbc_cache_ticket_for(&op->engine->cache, op->sched);
    *entry = m;
    return NBC_OK;
}

int nbc_describe_or_reuse(nbc_memo *memo, nbc_op *op, const nbc_call *call)
{
    nbc_memo_entry *entry = entry_for(memo, op->comm, call);

    return reuse(entry, call, op) ? NBC_OK : describe_and_remember(op, call, entry);
}
