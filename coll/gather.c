/* Gather and scatter, which is gather backwards. */
#include "coll/coll.h"
#include "coll/parts/fan.h"

/* Away from the root, only the size of the rank's own block is known, and all are alike. */
static nbc_blocks all_blocks(const nbc_task *t, const nbc_blocks *at_root, nbc_span mine)
{
    return nbc_is_root(t) ? *at_root
                          : nbc_split(nbc_slice(mine, 0, mine.bytes * t->size), t->size, 1);
}

static void gather_linear(nbc_recorder *r, const nbc_task *t)
{
    nbc_fan_linear(r, t, NBC_GATHER, &t->out, t->in.all);
}

static void scatter_linear(nbc_recorder *r, const nbc_task *t)
{
    nbc_fan_linear(r, t, NBC_SCATTER, &t->in, t->out.all);
}

static void gather_tree(nbc_recorder *r, const nbc_task *t)
{
    const nbc_blocks all = all_blocks(t, &t->out, t->in.all);

    nbc_fan_tree(r, t, NBC_GATHER, &all, t->in.all);
}

static void scatter_tree(nbc_recorder *r, const nbc_task *t)
{
    const nbc_blocks all = all_blocks(t, &t->in, t->out.all);

    nbc_fan_tree(r, t, NBC_SCATTER, &all, t->out.all);
}

enum { LINEAR, BINOMIAL, KNOMIAL };

static const nbc_algorithm gathers[] = {
    [LINEAR] = {"linear", gather_linear},
    [BINOMIAL] = {"binomial", gather_tree, .tuning.radix = 2},
    [KNOMIAL] = {"knomial", gather_tree, .tuning.radix = 4},
};

static const nbc_algorithm scatters[] = {
    [LINEAR] = {"linear", scatter_linear},
    [BINOMIAL] = {"binomial", scatter_tree, .tuning.radix = 2},
    [KNOMIAL] = {"knomial", scatter_tree, .tuning.radix = 4},
};

static const nbc_rule rules[] = {
    {LINEAR, .max_ranks = 8},
    {LINEAR, .min_bytes = 8 * KIB},
    {KNOMIAL},
};

/* Only the root knows the sizes of uneven blocks, so no other rank can relay them. */
static const nbc_rule uneven_rules[] = {{LINEAR}};

const nbc_collective nbc_coll_gather = {
    .name = "gather",
    .send = {NBC_ONE_BLOCK},
    .recv = {NBC_BLOCK_PER_PEER, .at_root = true},
    .in_place = NBC_IN_PLACE_OWN_BLOCK,
    .rooted = true,
    .menu = NBC_MENU(gathers, rules),
    .inter = gather_linear,
};

const nbc_collective nbc_coll_gatherv = {
    .name = "gatherv",
    .send = {NBC_ONE_BLOCK},
    .recv = {NBC_BLOCK_PER_PEER, NBC_APART, .at_root = true},
    .in_place = NBC_IN_PLACE_OWN_BLOCK,
    .rooted = true,
    .menu = {gathers, LINEAR + 1, uneven_rules},
    .inter = gather_linear,
};

const nbc_collective nbc_coll_scatter = {
    .name = "scatter",
    .send = {NBC_BLOCK_PER_PEER, .at_root = true},
    .recv = {NBC_ONE_BLOCK},
    .in_place = NBC_IN_PLACE_OWN_BLOCK,
    .rooted = true,
    .menu = NBC_MENU(scatters, rules),
    .inter = scatter_linear,
};

const nbc_collective nbc_coll_scatterv = {
    .name = "scatterv",
    .send = {NBC_BLOCK_PER_PEER, NBC_APART, .at_root = true},
    .recv = {NBC_ONE_BLOCK},
    .in_place = NBC_IN_PLACE_OWN_BLOCK,
    .rooted = true,
    .menu = {scatters, LINEAR + 1, uneven_rules},
    .inter = scatter_linear,
};
