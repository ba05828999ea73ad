/* The two levels of a node-aware algorithm. A builder runs on a team as it would on a communicator
 * of the team's own, and the recorder translates its peers. */
#pragma once

#include "coll/task.h"

typedef struct {
    nbc_task task; /* the whole one's, with the team's rank, size and root */
    nbc_rank_map rank_map;
} nbc_team;

/* Lane i has member i of every node, counted round and round on a node that has fewer. */
typedef struct {
    const nbc_grouping *groups;
    nbc_team node; /* this rank's, with its member of the lane for a root */
    nbc_team lane; /* with the member on the root's node for a root */
    bool in_lane;
} nbc_teams;

/* If the op does not commute, every run of consecutive ranks counts as a node. */
nbc_teams nbc_teams_of_lane(const nbc_task *t, int lane);

/* The root's lane has a leader for every node. */
nbc_teams nbc_teams_of_leaders(const nbc_task *t);

/* From now on, the recorder takes peers for members of the team. Returns the team's task. */
static inline nbc_task *nbc_among(nbc_recorder *r, nbc_team *team)
{
    r->rank_map = team->rank_map;
    return &team->task;
}

/* A vector cut into a block for each member of a node. Only lanes that every node has get any. */
nbc_blocks nbc_lane_blocks(const nbc_teams *teams, nbc_span all);

/* One block for each rank, all of one size, sorted node by node. */
typedef struct {
    nbc_blocks by_rank; /* the same blocks in rank order, which may be the same memory */
    nbc_blocks all, by_node;
    nbc_blocks members; /* those of this rank's node */
} nbc_sorted;

/* In scratch, unless `by_rank` is in that order already or `sizes_only` is set. */
nbc_sorted nbc_sorted_blocks(nbc_recorder *r, const nbc_task *t, const nbc_blocks *by_rank,
                             bool sizes_only);

/* Copy from `by_rank`, and back to it. */
void nbc_sort_blocks(nbc_recorder *r, const nbc_task *t, const nbc_sorted *s);
void nbc_unsort_blocks(nbc_recorder *r, const nbc_task *t, const nbc_sorted *s);
