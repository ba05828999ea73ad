#include "coll/coll.h"
#include "coll/parts/circulant.h"
#include "coll/parts/fan.h"
#include "coll/parts/pipeline.h"
#include "coll/parts/relay.h"

static void circulant(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_scatter_circulant(r, t, &t->in, t->out.all);
}

static void ring(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_scatter_ring(r, t, &t->in, t->out.all);
}

/* Blocks go straight to their owners, and arrive from rank - 1 down to 0, then from size - 1 down
 * to rank + 1. Each of the two runs grows on its left, which keeps operand order. */
static void pairwise(nbc_recorder *r, const nbc_task *t)
{
    const nbc_span mine = t->out.all, landing = nbc_rec_scratch(r, mine.bytes);
    const nbc_span higher = nbc_rec_scratch(r, mine.bytes);
    nbc_span lower = nbc_block(&t->in, t->rank);

    for (int far = 1; far < t->size; far++) {
        const int from = nbc_ahead(t, -far);
        const bool opens_higher = far == t->rank + 1;

        nbc_rec_send(r, nbc_block(&t->in, nbc_ahead(t, far)), nbc_ahead(t, far));
        nbc_rec_recv(r, opens_higher ? higher : landing, from);
        nbc_rec_barrier(r);
        if (from < t->rank) {
            nbc_rec_reduce(r, mine, landing, lower);
            lower = mine;
        } else if (!opens_higher) {
            nbc_rec_reduce(r, higher, landing, higher);
        }
    }
    if (t->rank < t->size - 1)
        nbc_rec_reduce(r, mine, lower, higher);
    else
        nbc_rec_copy(r, mine, lower);
}

static void reduce_then_scatter(nbc_recorder *r, const nbc_task *t)
{
    const nbc_blocks sums = nbc_blocks_scratch(r, &t->in, 0, t->rank == 0 ? t->size : 0);

    nbc_reduce_canonical(r, t, sums.all);
    nbc_fan_tree(r, t, NBC_SCATTER, &sums, t->out.all);
}

/* A group does not know how the other one cuts its vector, so whole vectors travel. */
static void across(nbc_recorder *r, const nbc_task *t)
{
    nbc_task whole = *t;

    whole.out = nbc_blocks_scratch(r, &t->in, 0, t->size);
    nbc_allreduce_across(r, &whole);
    nbc_rec_barrier(r);
    nbc_rec_copy(r, t->out.all, nbc_block(&whole.out, t->rank));
}

enum { CIRCULANT, RING, PAIRWISE, REDUCE_THEN_SCATTER };

static const nbc_algorithm algorithms[] = {
    [CIRCULANT] = {"circulant", circulant, NBC_NEEDS_COMMUTATIVE},
    [RING] = {"ring", ring, NBC_NEEDS_COMMUTATIVE},
    [PAIRWISE] = {"pairwise", pairwise},
    [REDUCE_THEN_SCATTER] = {"reduce_then_scatter", reduce_then_scatter, NBC_REPRODUCIBLE,
                             .tuning = {128 * KIB, .window = 8}},
};

static const nbc_rule rules[] = {
    {RING, .bytes.least = 128 * KIB},
    {CIRCULANT},
    {PAIRWISE, .bytes.least = KIB},
    {REDUCE_THEN_SCATTER},
};

const nbc_collective nbc_coll_reduce_scatter = {
    .name = "reduce_scatter",
    .send = {NBC_BLOCK_PER_MEMBER, NBC_PACKED},
    .recv = {NBC_ONE_BLOCK},
    .in_place = NBC_IN_PLACE_ALIAS,
    .reduces = true,
    .sizes_shared = true,
    .menu = NBC_MENU(algorithms, rules),
    .inter = across,
};

const nbc_collective nbc_coll_reduce_scatter_block = {
    .name = "reduce_scatter_block",
    .send = {NBC_BLOCK_PER_MEMBER},
    .recv = {NBC_ONE_BLOCK},
    .in_place = NBC_IN_PLACE_ALIAS,
    .reduces = true,
    .menu = NBC_MENU(algorithms, rules),
    .inter = across,
};
