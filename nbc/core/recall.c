#include "nbc/core/recall.h"

#include "nbc/core/engine.h"
#include "sched/data/datatype.h"

#include <string.h>

enum { TABLE_BITS = 6, MOST_BLOCKS = 32 };

typedef struct {
    int64_t count;
    MPI_Datatype type;
    bool used;     /* the rank reads these arguments */
    bool in_place; /* its buffer was MPI_IN_PLACE */
    int nslots;
    int64_t extent; /* if blocks lie apart, and then `counts` is remembered too; otherwise 0 */
    int counts[MOST_BLOCKS];
} side_memory;

typedef struct {
    const nbc_comm *comm;
    nbc_cache_ticket ticket;
    nbc_collective_id collective;
    int root, direction, disp;
    MPI_Op op;
    nbc_reducer reducer;
    side_memory sides[2];
} memory;

static memory table[1 << TABLE_BITS];

static inline memory *place_of(const nbc_comm *comm, const nbc_call *call)
{
    const uint64_t sizes =
        (uint64_t)call->recv.count + (uint64_t)call->send.count + (uint64_t)call->disp;
    const uint64_t mixed = (uintptr_t)comm + (sizes << 16) + ((uint64_t)call->collective << 8) +
                           (uint64_t)call->root + (uint64_t)call->direction;

    return &table[nbc_hash_bits(mixed, TABLE_BITS)];
}

static inline bool is_ordinary(const void *buffer)
{
    return buffer != MPI_IN_PLACE && !nbc_slot_is_null(nbc_place_of(buffer).slot);
}

/* Binds the side's slots from `slots` on, and returns whether its arguments are as remembered. */
static inline bool recall_side(const side_memory *m, const nbc_buffer_args *args, nbc_slot *slots)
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

static inline bool recall(const memory *m, const nbc_call *call, nbc_op *op)
{
    const int nslots = 1 + m->sides[NBC_SEND].nslots + m->sides[NBC_RECV].nslots;

    if (m->comm != op->comm || m->collective != call->collective || m->root != call->root ||
        m->op != call->op || m->direction != call->direction || m->disp != call->disp ||
        call->send.buf == call->recv.buf || (size_t)nslots > op->slots_room ||
        !recall_side(&m->sides[NBC_SEND], &call->send, op->slots + 1) ||
        !recall_side(&m->sides[NBC_RECV], &call->recv, op->slots + 1 + m->sides[NBC_SEND].nslots))
        return false;
    op->sched = nbc_cache_redeem(&nbc_engine.cache, m->ticket);
    op->reducer = m->reducer;
    return op->sched;
}

static bool remember_side(side_memory *m, const nbc_shape *shape, int side, const nbc_call *call)
{
    const nbc_collective *coll = nbc_collectives[call->collective];
    const nbc_buffer_args *args = side == NBC_SEND ? &call->send : &call->recv;
    const nbc_block_form form = nbc_side_of(coll, side)->form;

    *m = (side_memory){args->count, args->type, shape->blocks[side] > 0,
                       shape->overlap == NBC_IN_PLACE && side == nbc_omitted_side(coll),
                       nbc_shape_slots(shape, side)};
    if (!m->used)
        return true;

    const int64_t size = nbc_plain_size(coll->reduces ? call->recv.type : args->type);

    if (size == 0 || form == NBC_PACKED || args->wide_counts || m->nslots > MOST_BLOCKS)
        return false;
    if (form == NBC_APART) {
        m->extent = size;
        memcpy(m->counts, args->counts, (size_t)m->nslots * sizeof(int));
    }
    return true;
}

NBC_OUTLINED static int describe_and_remember(nbc_op *op, const nbc_call *call, memory *place)
{
    const nbc_collective *coll = nbc_collectives[call->collective];
    int result = nbc_describe_call(op, call);

    /* NBC_CHECK reads the shape, which a recalled call does not have. */
    if (result || op->comm->phase != NBC_READY || nbc_settings[NBC_SET_CHECK] ||
        op->shape->overlap == NBC_ALIASED || call->send.buf == call->recv.buf ||
        (coll->reduces && !op->reducer.kernel))
        return result;

    memory m = {op->comm,        {0},        call->collective, call->root,
                call->direction, call->disp, call->op,         op->reducer};

    if (!remember_side(&m.sides[NBC_SEND], op->shape, NBC_SEND, call) ||
        !remember_side(&m.sides[NBC_RECV], op->shape, NBC_RECV, call) ||
        (result = nbc_op_need_schedule(op)))
        return result;
    m.ticket = nbc_cache_ticket_for(&nbc_engine.cache, op->sched);
    *place = m;
    return NBC_OK;
}

int nbc_recall_or_describe(nbc_op *op, const void *arguments)
{
    const nbc_call *call = arguments;
    memory *place = place_of(op->comm, call);

    return recall(place, call, op) ? NBC_OK : describe_and_remember(op, call, place);
}

NBC_FLATTENED int nbc_launch_call(const char *name, MPI_Comm comm, const nbc_call *call,
                                  NBC_Handle *handle)
{
    return nbc_launch(name, comm, false, nbc_recall_or_describe, call, handle);
}

void nbc_recall_forget(const nbc_comm *comm)
{
    for (int i = 0; i < NBC_COUNT(table); i++)
        if (table[i].comm == comm)
            table[i].comm = NULL;
}
