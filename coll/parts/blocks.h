/* A buffer seen as numbered blocks: one per rank, per neighbour or per segment. */
#pragma once

#include "sched/record.h"

typedef struct {
    nbc_span all;          /* where the memory begins, and the size of all blocks together */
    int count;             /* of blocks */
    int64_t unit;          /* without `starts`, blocks are as even as whole units allow, */
    int empty;             /* but for this many at the end */
    const int64_t *starts; /* or NULL: count + 1 running totals of the blocks' sizes, in units */
    bool apart;            /* each block has a slot of its own, from all.slot on */
    int64_t origin;        /* the memory begins this far into the blocks, and wraps round */
} nbc_blocks;

/* Consecutive blocks on the ring: those before the wrap, and those after it. */
typedef struct {
    nbc_span part[2];
} nbc_arc;

static inline nbc_blocks nbc_split(nbc_span all, int count, int64_t unit)
{
    return (nbc_blocks){.all = all, .count = count, .unit = unit};
}

/* Block numbers are taken modulo the count. */
nbc_span nbc_block(const nbc_blocks *blocks, int64_t index);

/* Not for blocks that lie apart. */
nbc_arc nbc_blocks_arc(const nbc_blocks *blocks, int64_t first, int count);

/* The same blocks side by side in other memory, which begins with block `first` and need only be
 * as long as the blocks that are used. */
nbc_blocks nbc_blocks_in(const nbc_blocks *blocks, int first, nbc_span memory);

/* As nbc_blocks_in, in fresh scratch for `count` blocks. */
nbc_blocks nbc_blocks_scratch(nbc_recorder *r, const nbc_blocks *blocks, int first, int count);

void nbc_blocks_copy(nbc_recorder *r, const nbc_blocks *into, const nbc_blocks *from);

/* nbc_rec_send or nbc_rec_recv, for patterns that also run backwards. */
typedef void nbc_move(nbc_recorder *r, nbc_span span, int peer);

void nbc_move_arc(nbc_recorder *r, nbc_move *move, nbc_arc arc, int peer);

/* `all` in pieces of about `bytes`: of whole units, and longer if there would be too many. With
 * `bytes` 0, in one piece. */
nbc_blocks nbc_segments(nbc_span all, int64_t bytes, int64_t unit);
