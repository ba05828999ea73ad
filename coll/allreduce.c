#include "coll/coll.h"
#include "coll/parts/circulant.h"
#include "coll/parts/pipeline.h"
#include "coll/parts/relay.h"

/* The ranks that take part in recursive doubling: a power of the radix times a smaller factor.
 * The first `folded` of them each stand in for the rank just before, too. */
typedef struct {
    int size, folded;
} core;

static core core_of(int size, int radix)
{
    int power = 1;

    while (power <= size / radix)
        power *= radix;
    return (core){size - size % power, size % power};
}

static int rank_of(core c, int member)
{
    return member < c.folded ? 2 * member + 1 : member + c.folded;
}

/* The `count` members that lie `stride` apart swap their sums. Each of them then adds all the sums
 * from left to right, so that all get the same bits. */
static void swap_and_add(nbc_recorder *r, const nbc_task *t, core c, int me, int stride, int count,
                         nbc_span sum)
{
    const int place = me / stride % count;
    const int64_t mark = r->scratch_top;
    const nbc_span running = nbc_rec_scratch(r, count > 2 ? sum.bytes : 0);
    nbc_span terms[NBC_MAX_RADIX] = {{0}};

    terms[place] = sum;
    for (int i = 1; i < count; i++) {
        const int to = (place + i) % count, from = (place + count - i) % count;

        terms[from] = nbc_rec_scratch(r, sum.bytes);
        nbc_rec_send(r, sum, rank_of(c, me + (to - place) * stride));
        nbc_rec_recv(r, terms[from], rank_of(c, me + (from - place) * stride));
    }
    nbc_rec_rewind(r, mark); /* the reduces below end before any later step can reuse the scratch */
    for (int i = 1; i < count; i++)
        nbc_rec_reduce(r, i == count - 1 ? t->out.all : running, i == 1 ? terms[0] : running,
                       terms[i]);
}

static void recursive_doubling(nbc_recorder *r, const nbc_task *t)
{
    const core c = core_of(t->size, t->tuning.radix);
    const bool paired = t->rank < 2 * c.folded;
    const int me = paired ? t->rank / 2 : t->rank - c.folded;
    nbc_span sum = t->in.all;

    if (paired && t->rank % 2 == 0) {
        nbc_rec_send(r, sum, t->rank + 1);
        nbc_rec_barrier(r);
        nbc_rec_recv(r, t->out.all, t->rank + 1);
        return;
    }
    if (paired) {
        const nbc_span before = nbc_rec_scratch(r, sum.bytes);

        nbc_rec_recv(r, before, t->rank - 1);
        nbc_rec_barrier(r);
        nbc_rec_reduce(r, t->out.all, before, sum);
        sum = t->out.all;
    }
    for (int stride = 1; stride < c.size;) {
        const int count = (int)nbc_min(t->tuning.radix, c.size / stride);

        swap_and_add(r, t, c, me, stride, count, sum);
        sum = t->out.all;
        stride *= count;
    }
    nbc_rec_copy(r, t->out.all, sum);
    if (paired)
        nbc_rec_send(r, sum, t->rank - 1);
}

static void reduce_bcast(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_canonical(r, t, t->out.all);
    nbc_bcast_down(r, t, NBC_TREE_KNOMIAL, t->tuning.radix);
}

static void ring_stretch(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_scatter_ring(r, t, &t->in, nbc_block(&t->out, t->rank));
    nbc_allgather_ring(r, t, &t->out, nbc_block(&t->out, t->rank));
}

static void ring(nbc_recorder *r, const nbc_task *t)
{
    nbc_by_stretches(r, t, ring_stretch);
}

static void halving_stretch(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_scatter_halving(r, t, &t->in, nbc_block(&t->out, t->rank));
    nbc_allgather_bruck(r, t, &t->out, nbc_block(&t->out, t->rank));
}

static void reduce_scatter_allgather(nbc_recorder *r, const nbc_task *t)
{
    nbc_by_stretches(r, t, halving_stretch);
}

enum { DOUBLING, REDUCE_BCAST, RING, SCATTER_ALLGATHER };

static const nbc_algorithm algorithms[] = {
    [DOUBLING] = {"recursive_doubling", recursive_doubling},
    [REDUCE_BCAST] =
        {"reduce_bcast", reduce_bcast, NBC_REPRODUCIBLE, {128 * KIB, .window = 8}, "0"},
    [RING] = {"ring", ring, NBC_NEEDS_COMMUTATIVE, {256 * KIB}, "1"},
    [SCATTER_ALLGATHER] = {"reduce_scatter_allgather", reduce_scatter_allgather,
                           NBC_NEEDS_COMMUTATIVE, .tuning.segment = 256 * KIB},
};

static const nbc_rule rules[] = {
    {RING, .min_bytes = 4 * MIB, .max_ranks = 16},
    {SCATTER_ALLGATHER, .min_bytes = 32 * KIB},
    {REDUCE_BCAST, .min_bytes = 256 * KIB},
    {DOUBLING, .min_bytes = 2 * KIB},
    {DOUBLING, .tuning.radix = 4},
    {REDUCE_BCAST},
};

const nbc_collective nbc_coll_allreduce = {
    .name = "allreduce",
    .send = {NBC_ONE_BLOCK},
    .recv = {NBC_ONE_BLOCK},
    .in_place = NBC_IN_PLACE_SAME,
    .reduces = true,
    .menu = NBC_MENU(algorithms, rules),
    .inter = nbc_allreduce_across,
};
