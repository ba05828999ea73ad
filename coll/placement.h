/* Which ranks of a communicator share a node. */
#pragma once

#include "sched/record.h"

/* Groups are numbered by their lowest ranks. */
typedef struct {
    int count;
    int smallest, largest;
    int64_t *first; /* count + 1 running totals of the groups' sizes */
    int *ranks;     /* group by group, ascending within each */
    int *position;  /* of each rank in `ranks` */
    int *group;     /* of each rank */
} nbc_grouping;

typedef struct {
    uint64_t digest; /* stands for it in a shape; never 0 */
    nbc_grouping nodes;
    nbc_grouping runs; /* of consecutive ranks on one node, which keep operand order */
    int64_t storage[];
} nbc_placement;

/* Ranks with the same label share a node. The caller frees the result; NULL if memory is short. */
nbc_placement *nbc_placement_make(const uint64_t labels[], int size);

static inline int nbc_group_size(const nbc_grouping *g, int group)
{
    return (int)(g->first[group + 1] - g->first[group]);
}

/* The rank's number within its group. */
static inline int nbc_group_place(const nbc_grouping *g, int rank)
{
    return (int)(g->position[rank] - g->first[g->group[rank]]);
}
