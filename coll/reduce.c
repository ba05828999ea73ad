#include "coll/coll.h"
#include "coll/parts/circulant.h"
#include "coll/parts/fan.h"
#include "coll/parts/pipeline.h"

static void linear(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_up(r, t, NBC_TREE_FLAT, 0);
}

static void chain(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_up(r, t, NBC_TREE_CHAINS, t->tuning.radix);
}

static void pipeline(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_up(r, t, NBC_TREE_CHAINS, 1);
}

static void binary(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_up(r, t, NBC_TREE_BINARY, 0);
}

static void knomial(nbc_recorder *r, const nbc_task *t)
{
    nbc_reduce_up(r, t, NBC_TREE_KNOMIAL, t->tuning.radix);
}

static void in_order_binary(nbc_recorder *r, const nbc_task *t)
{
    nbc_task ordered = *t;

    ordered.commutative = false;
    nbc_reduce_up(r, &ordered, NBC_TREE_IN_ORDER, 0);
}

static void scatter_and_gather_stretch(nbc_recorder *r, const nbc_task *t)
{
    const nbc_span own = nbc_block(&t->out, t->rank);
    const nbc_span mine = nbc_is_root(t) ? own : nbc_rec_scratch(r, own.bytes);

    nbc_reduce_scatter_halving(r, t, &t->in, mine);
    nbc_fan_tree(r, t, NBC_GATHER, &t->out, mine);
}

static void reduce_scatter_gather(nbc_recorder *r, const nbc_task *t)
{
    nbc_by_stretches(r, t, scatter_and_gather_stretch);
}

static void canonical(nbc_recorder *r, const nbc_task *t)
{
    const bool forwards = t->rank == 0 && t->root != 0;
    const nbc_span sum = forwards ? nbc_rec_scratch(r, t->in.all.bytes) : t->out.all;

    nbc_reduce_canonical(r, t, sum);
    if (forwards)
        nbc_rec_send(r, sum, t->root);
    else if (t->rank != 0 && nbc_is_root(t))
        nbc_rec_recv(r, sum, 0);
}

enum { LINEAR, CHAIN, PIPELINE, BINARY, BINOMIAL, KNOMIAL, IN_ORDER, SCATTER_GATHER, CANONICAL };

static const nbc_algorithm algorithms[] = {
    [LINEAR] = {"linear", linear, .tuning = {256 * KIB, .window = 8}},
    [CHAIN] = {"chain", chain, .tuning = {128 * KIB, .radix = 4, .window = 4}},
    [PIPELINE] = {"pipeline", pipeline, .tuning = {128 * KIB, .window = 4}},
    [BINARY] = {"binary", binary, .tuning = {64 * KIB, .window = 4}},
    [BINOMIAL] = {"binomial", knomial, .tuning = {128 * KIB, .radix = 2, .window = 8}},
    [KNOMIAL] = {"knomial", knomial, .tuning = {128 * KIB, .radix = 4, .window = 16}},
    [IN_ORDER] = {"in_order_binary", in_order_binary, .tuning = {64 * KIB, .window = 4}},
    [SCATTER_GATHER] = {"reduce_scatter_gather", reduce_scatter_gather, NBC_NEEDS_COMMUTATIVE,
                        .tuning.segment = 256 * KIB},
    [CANONICAL] = {"canonical", canonical, NBC_REPRODUCIBLE, .tuning = {128 * KIB, .window = 8}},
};

static const nbc_rule rules[] = {
    /* Shared memory pipelines by itself, and reduces without touching the scratch. */
    {PIPELINE, .max_ranks = 2, .shared_memory = true, .tuning.segment = 8 * MIB},
    {PIPELINE, .min_bytes = 256 * KIB, .max_ranks = 4},
    {SCATTER_GATHER, .min_bytes = 128 * KIB},
    {BINARY, .min_bytes = 128 * KIB},
    {BINOMIAL, .min_bytes = 4 * KIB},
    {KNOMIAL},
    {CANONICAL},
};

const nbc_collective nbc_coll_reduce = {
    .name = "reduce",
    .send = {NBC_ONE_BLOCK},
    .recv = {NBC_ONE_BLOCK, .at_root = true},
    .in_place = NBC_IN_PLACE_SAME,
    .rooted = true,
    .reduces = true,
    .menu = NBC_MENU(algorithms, rules),
    .inter = linear,
};
