/* Gather and scatter, which is gather backwards. */
#include "coll/coll.h"
#include "coll/parts/fan.h"
#include "coll/parts/teams.h"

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

/* A leader other than the root holds only its own node's blocks. */
static nbc_sorted sorted_blocks(nbc_recorder *r, const nbc_task *t, const nbc_teams *teams,
                                const nbc_blocks *at_root, nbc_span mine)
{
    const nbc_blocks all = all_blocks(t, at_root, mine);
    nbc_sorted s = nbc_sorted_blocks(r, t, &all, !nbc_is_root(t));

    if (teams->in_lane && !nbc_is_root(t))
        s.members = nbc_blocks_scratch(r, &s.members, 0, s.members.count);
    return s;
}

static void gather_by_nodes(nbc_recorder *r, const nbc_task *t)
{
    nbc_teams teams = nbc_teams_of_leaders(t);
    const nbc_sorted s = sorted_blocks(r, t, &teams, &t->out, t->in.all);

    nbc_fan_tree(r, nbc_among(r, &teams.node), NBC_GATHER, &s.members, t->in.all);
    if (teams.in_lane)
        nbc_fan_tree(r, nbc_among(r, &teams.lane), NBC_GATHER, &s.by_node, s.members.all);
    if (nbc_is_root(t))
        nbc_unsort_blocks(r, t, &s);
}

static void scatter_by_nodes(nbc_recorder *r, const nbc_task *t)
{
    nbc_teams teams = nbc_teams_of_leaders(t);
    const nbc_sorted s = sorted_blocks(r, t, &teams, &t->in, t->out.all);
    nbc_span mine = t->out.all;

    if (nbc_is_root(t)) {
        nbc_sort_blocks(r, t, &s);
        if (nbc_same_place(mine, nbc_block(&t->in, t->rank))) /* it may be read-only */
            mine = nbc_block(&s.members, teams.node.task.rank);
    }
    if (teams.in_lane)
        nbc_fan_tree(r, nbc_among(r, &teams.lane), NBC_SCATTER, &s.by_node, s.members.all);
    nbc_fan_tree(r, nbc_among(r, &teams.node), NBC_SCATTER, &s.members, mine);
}

enum { LINEAR, BINOMIAL, KNOMIAL, NODE_KNOMIAL };

static const nbc_algorithm gathers[] = {
    [LINEAR] = {"linear", gather_linear},
    [BINOMIAL] = {"binomial", gather_tree, .tuning.radix = 2},
    [KNOMIAL] = {"knomial", gather_tree, .tuning.radix = 4},
    [NODE_KNOMIAL] = {"node_knomial", gather_by_nodes, NBC_NODE_AWARE, .tuning.radix = 16},
};

static const nbc_algorithm scatters[] = {
    [LINEAR] = {"linear", scatter_linear},
    [BINOMIAL] = {"binomial", scatter_tree, .tuning.radix = 2},
    [KNOMIAL] = {"knomial", scatter_tree, .tuning.radix = 4},
    [NODE_KNOMIAL] = {"node_knomial", scatter_by_nodes, NBC_NODE_AWARE, .tuning.radix = 16},
};

static const nbc_rule rules[] = {
    {LINEAR, .ranks.most = 8},
    {LINEAR, .bytes.least = 8 * KIB},
    {NODE_KNOMIAL},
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
