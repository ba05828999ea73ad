/* Collectives in all three forms, and the calls that complete them. */
#include "sched/mpi/abi.h"
#include "test/generator/generator.h"
#include "tools/common/invoke.h"

#include <stdio.h>
#include <string.h>

enum { BLOCKING, NONBLOCKING, PERSISTENT, MOST_BLOCKS = MOST_RANKS, UNTOUCHED = 0x5a5a5a5a };

/* An item is one word, followed by a hole if the type is spaced. */
struct operation {
    model model;
    int rank, stride;
    uint64_t salt;
    bool persistent, user_op, frees_early;
    invoke_args args;
    int counts[2][MOST_BLOCKS], displs[2][MOST_BLOCKS], starts[2][MOST_BLOCKS + 1];
    MPI_Aint wide_displs[2][MOST_BLOCKS];
    MPI_Datatype types[2][MOST_BLOCKS];
};

static uint32_t input(const operation *o, int rank, int block, int item)
{
    return (uint32_t)model_hash(o->salt + (uint64_t)item,
                                (uint64_t)rank * MOST_BLOCKS + (uint64_t)block);
}

/* It composes maps x -> ax + b on 16 bits, which does not commute. */
static uint32_t compose(uint32_t first, uint32_t second)
{
    const uint32_t a = (first >> 16 | 1) * (second >> 16 | 1);

    return a << 16 | (((first & 0xffff) * (second >> 16 | 1) + second) & 0xffff);
}

static void compose_all(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower, extent;

    MPI_Type_get_extent(*type, &lower, &extent);
    for (MPI_Aint at = 0; at < *count * extent / 4; at += extent / 4)
        ((uint32_t *)inout)[at] = compose(((uint32_t *)in)[at], ((uint32_t *)inout)[at]);
}

static uint32_t value_of(const operation *o, model_origin from, int item, uint32_t otherwise)
{
    uint32_t value = otherwise;

    for (int rank = from.first; rank < from.end; rank++) {
        const uint32_t next = input(o, rank, from.block, from.offset + item);

        value = rank == from.first ? next : o->user_op ? compose(value, next) : value + next;
    }
    return value;
}

static void lay_out(operation *o, int side, MPI_Datatype type, struct invoke_side *args)
{
    const int blocks = model_blocks(&o->model, o->rank, side);
    const bool in_bytes = o->model.id == NBC_ID_alltoallw;

    for (int i = 0; i < MOST_BLOCKS; i++) {
        o->counts[side][i] = i < blocks ? model_count(&o->model, o->rank, side, i) : 0;
        o->starts[side][i + 1] = o->starts[side][i] + o->counts[side][i];
        o->wide_displs[side][i] = 4L * o->stride * o->starts[side][i];
        o->displs[side][i] = in_bytes ? (int)o->wide_displs[side][i] : o->starts[side][i];
        o->types[side][i] = type;
    }

    const size_t bytes = (size_t)(4 * o->stride) * (size_t)(o->starts[side][MOST_BLOCKS] + 1);

    *args =
        (struct invoke_side){malloc(bytes),   o->counts[side][0],   type,          o->counts[side],
                             o->displs[side], o->wide_displs[side], o->types[side]};
    EXPECT(args->buf);
    memset(args->buf, UNTOUCHED & 0xff, bytes);
}

static void load(operation *o)
{
    const bool is_bcast = o->model.id == NBC_ID_bcast;
    const int side = is_bcast ? NBC_RECV : NBC_SEND;
    uint32_t *words = is_bcast ? o->args.recv.buf : o->args.send.buf;

    for (int block = 0; block < MOST_BLOCKS && (!is_bcast || o->rank == o->model.root); block++)
        for (int i = 0; i < o->counts[side][block]; i++)
            words[(size_t)(o->starts[side][block] + i) * (size_t)o->stride] =
                value_of(o, model_input(&o->model, o->rank, block), i, 0);
}

static void verify(const operation *o)
{
    const uint32_t *words = o->args.recv.buf;

    snprintf(doing, sizeof doing, "%s%s of %d items on %d ranks, stride %d%s",
             o->persistent ? "persistent " : "", nbc_collectives[o->model.id]->name, o->model.count,
             o->model.size, o->stride, o->user_op ? ", with a user's op" : "");
    for (int block = 0; block < model_blocks(&o->model, o->rank, NBC_RECV); block++) {
        const model_origin from = model_origin_of(&o->model, o->rank, block);

        /* MPI leaves the first rank's buffer undefined in an exscan. */
        for (int i = 0; i < o->counts[NBC_RECV][block] && from.first < from.end; i++) {
            const uint32_t *item =
                words + (size_t)(o->starts[NBC_RECV][block] + i) * (size_t)o->stride;

            EXPECT(item[0] == value_of(o, from, i, 0));
            EXPECT(o->stride == 1 || item[1] == UNTOUCHED);
        }
    }
}

static void free_op_and_type(operation *o)
{
    if (o->user_op)
        MPI_Op_free(&o->args.op);
    if (o->stride > 1)
        MPI_Type_free(&o->args.send.type);
}

static void finish(operation *o, MPI_Request *request)
{
    verify(o);
    if (o->persistent)
        MPI_Request_free(request);
    if (!o->frees_early)
        free_op_and_type(o);
    EXPECT(*request == MPI_REQUEST_NULL);
    free(o->args.send.buf);
    free(o->args.recv.buf);
    free(o);
}

#define CALL(name, Name)                                                               \
    case NBC_ID_##name:                                                                \
        return form == BLOCKING ? MPI_##Name(NBC_ARGS_##name(INVOKE_ARGUMENT) a->comm) \
               : form == NONBLOCKING                                                   \
                   ? MPI_I##name(NBC_ARGS_##name(INVOKE_ARGUMENT) a->comm, request)    \
                   : NBC_MPI_INIT(MPI, Name)(NBC_ARGS_##name(INVOKE_ARGUMENT) a->comm, \
                                             MPI_INFO_NULL, request);

static int call(nbc_collective_id id, const invoke_args *a, int form, MPI_Request *request)
{
    switch (id) {
        NBC_MPI_CALLS(CALL)
    default:
        return MPI_ERR_OTHER;
    }
}

static model choose_call(program *p, const group *g)
{
    static const int counts[] = {0, 1, 1, 3, 70, 1100, 9000, 40000};
    model m = {(nbc_collective_id)choose(p, g->is_ring ? NBC_ID_cart_shift_xchg
                                                       : NBC_ID_neighbor_allgather),
               g->size,
               g->first_group,
               choose(p, g->size),
               counts[choose(p, NBC_COUNT(counts))],
               (unsigned)choose(p, 3),
               1,
               {g->size},
               {1}};

    /* MPIs disagree on which block is which when both neighbours are one rank. */
    if (nbc_is_neighborly(nbc_collectives[m.id]) && g->size < 3)
        m.id = NBC_ID_neighbor_allgather;
    if (g->first_group && (!nbc_collectives[m.id]->inter || m.id == NBC_ID_reduce_scatter ||
                           m.id == NBC_ID_reduce_scatter_block))
        m.id = NBC_ID_allreduce;
    return m;
}

static int choose_form(program *p, const model *m)
{
    const int form =
        (int[]){BLOCKING, BLOCKING, NONBLOCKING, NONBLOCKING, PERSISTENT}[choose(p, 5)];

    /* MPICH 4.0.2 gets these wrong. */
    return form == PERSISTENT && (m->first_group || m->id == NBC_ID_gather ||
                                  m->id == NBC_ID_scatter || m->id == NBC_ID_allgather)
               ? NONBLOCKING
               : form;
}

void run_collective(program *p, group *g)
{
    operation *o = calloc(1, sizeof *o);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type = MPI_UINT32_T;

    EXPECT(o);
    o->model = choose_call(p, g);

    const int form = choose_form(p, &o->model), root = model_root(&o->model, g->rank);
    const bool reduces = nbc_collectives[o->model.id]->reduces;

    o->rank = g->rank;
    o->salt = p->seed;
    o->persistent = form == PERSISTENT;
    /* MPICH 4.0.2 gets the order of operands wrong in these two. */
    o->user_op = reduces && choose(p, 3) == 0 && o->model.id != NBC_ID_reduce_scatter &&
                 o->model.id != NBC_ID_reduce_scatter_block;
    o->stride = (!reduces || o->user_op) && choose(p, 3) == 0 ? 2 : 1;
    o->args = (invoke_args){.op = MPI_SUM,
                            .root = root == NBC_ROOT_HERE     ? MPI_ROOT
                                    : root == NBC_ROOT_BESIDE ? MPI_PROC_NULL
                                                              : root,
                            .comm = g->comm};
    if (o->stride > 1) {
        MPI_Type_create_resized(MPI_UINT32_T, 0, 4L * o->stride, &type);
        MPI_Type_commit(&type);
    }
    if (o->user_op)
        MPI_Op_create(compose_all, 0, &o->args.op);
    lay_out(o, NBC_SEND, type, &o->args.send);
    lay_out(o, NBC_RECV, type, &o->args.recv);
    if (o->model.id == NBC_ID_reduce_scatter)
        o->args.recv.counts = o->args.send.counts;
    else if (reduces && o->args.recv.count == 0)
        o->args.recv.count = o->args.send.count;
    load(o);
    complete_pending(p, MOST_PENDING - 1);
    EXPECT(call(o->model.id, &o->args, form, &request) == MPI_SUCCESS);
    o->frees_early = !NBC_IS_OPEN_MPI && !o->persistent; /* in the other cases MPI alone crashes */
    if (o->frees_early)
        free_op_and_type(o);
    if (form == PERSISTENT) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        verify(o);
        o->salt++;
        load(o);
        MPI_Startall(1, &request);
    }
    if (form == BLOCKING) {
        finish(o, &request);
    } else {
        p->pending[p->npending] = o;
        p->requests[p->npending++] = request;
    }
}

/* Marks in `done` some of the pending operations, or none. */
static void try_to_complete(program *p, bool done[MOST_PENDING])
{
    const int n = p->npending;
    int way = random_below(&p->own_seed, 9);
    int indices[MOST_PENDING] = {random_below(&p->own_seed, n)}, flag = 1, count = 1;
    MPI_Request *r = p->requests, *one = &r[indices[0]];
    MPI_Status statuses[MOST_PENDING];

    for (int i = 0; i < n; i++) /* MPICH 4.0.2's MPI_Testall fails on a persistent collective */
        way = way == 1 && p->pending[i]->persistent ? 3 : way;
    if (way == 8)
        MPI_Request_get_status(*one, &flag, MPI_STATUS_IGNORE);
    EXPECT(MPI_SUCCESS == (way == 0   ? MPI_Waitall(n, r, statuses)
                           : way == 1 ? MPI_Testall(n, r, &flag, statuses)
                           : way == 2 ? MPI_Waitsome(n, r, &count, indices, statuses)
                           : way == 3 ? MPI_Testsome(n, r, &count, indices, statuses)
                           : way == 4 ? MPI_Waitany(n, r, indices, statuses)
                           : way == 5 ? MPI_Testany(n, r, indices, &flag, statuses)
                           : way == 6 ? MPI_Test(one, &flag, statuses)
                           : flag     ? MPI_Wait(one, statuses)
                                      : MPI_SUCCESS));
    for (int i = 0; flag && i < (way < 2 ? n : count); i++) {
        const int index = way < 2 ? i : indices[i];

        /* MPI takes a persistent request for inactive if it had nothing to do. */
        if (index != MPI_UNDEFINED)
            done[index] = true;
    }
}

void complete_pending(program *p, int left)
{
    while (p->npending > left) {
        bool done[MOST_PENDING] = {false};

        try_to_complete(p, done);
        for (int i = p->npending; i-- > 0;) {
            if (!done[i])
                continue;
            finish(p->pending[i], &p->requests[i]);
            p->pending[i] = p->pending[--p->npending];
            p->requests[i] = p->requests[p->npending];
        }
    }
}
