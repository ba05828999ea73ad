#include "coll/coll.h"
#include "coll/parts/circulant.h"
#include "coll/parts/fan.h"
#include "coll/parts/pipeline.h"

static void linear(nbc_recorder *r, const nbc_task *t)
{
    nbc_bcast_down(r, t, NBC_TREE_FLAT, 0);
}

static void knomial(nbc_recorder *r, const nbc_task *t)
{
    nbc_bcast_down(r, t, NBC_TREE_KNOMIAL, t->tuning.radix);
}

static void chain(nbc_recorder *r, const nbc_task *t)
{
    nbc_bcast_down(r, t, NBC_TREE_CHAINS, 1);
}

static void binary(nbc_recorder *r, const nbc_task *t)
{
    nbc_bcast_down(r, t, NBC_TREE_BINARY, 0);
}

/* The root's buffer may be read-only, so what the allgather brings back to it goes to scratch. */
static void scatter_allgather(nbc_recorder *r, const nbc_task *t)
{
    const nbc_blocks blocks = nbc_split(t->out.all, t->size, 1);
    const nbc_blocks filled = nbc_is_root(t) ? nbc_blocks_scratch(r, &blocks, 0, t->size) : blocks;

    nbc_fan_tree_in_place(r, t, NBC_SCATTER, &blocks);
    nbc_allgather_bruck(r, t, &filled, nbc_block(&blocks, t->rank));
}

enum { LINEAR, BINOMIAL, KNOMIAL, CHAIN, BINARY, SCATTER_ALLGATHER };

static const nbc_algorithm algorithms[] = {
    [LINEAR] = {"linear", linear, .libnbc_name = "0"},
    [BINOMIAL] = {"binomial", knomial, .tuning.radix = 2, .libnbc_name = "1"},
    [KNOMIAL] = {"knomial", knomial, .tuning.radix = 4},
    [CHAIN] = {"chain", chain, .tuning.segment = 128 * KIB, .libnbc_name = "2"},
    [BINARY] = {"binary", binary, .tuning.segment = 64 * KIB},
    [SCATTER_ALLGATHER] = {"scatter_allgather", scatter_allgather},
};

static const nbc_rule rules[] = {
    {LINEAR, .max_ranks = 2},
    {CHAIN, .min_bytes = MIB, .max_ranks = 8},
    {BINARY, .min_bytes = 256 * KIB},
    {BINOMIAL, .min_bytes = 16 * KIB},
    {KNOMIAL},
};

const nbc_collective nbc_coll_bcast = {
    .name = "bcast",
    .recv = {NBC_ONE_BLOCK},
    .rooted = true,
    .menu = NBC_MENU(algorithms, rules),
    .inter = linear,
};
