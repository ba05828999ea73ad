/* Patterns in which every rank does the same, shifted round a ring, at any number of ranks.
 * All of them end with a barrier, and need a commutative op if they reduce. */
#pragma once

#include "coll/task.h"

/* Leaves in `mine` the reduction of every rank's block t->rank of `in`. `mine` may be that block.
 */
typedef void nbc_reduce_scatterer(nbc_recorder *r, const nbc_task *t, const nbc_blocks *in,
                                  nbc_span mine);

/* Fills `all` with every rank's `mine`, which may be in its place already. */
typedef void nbc_allgatherer(nbc_recorder *r, const nbc_task *t, const nbc_blocks *all,
                             nbc_span mine);

/* Each block is sent once: in ceil(log_radix p) rounds, or in p - 1 on the ring. */
nbc_reduce_scatterer nbc_reduce_scatter_circulant;
nbc_reduce_scatterer nbc_reduce_scatter_ring;

/* The same numbers of rounds. Only the ring takes blocks that lie apart. */
nbc_allgatherer nbc_allgather_bruck;
nbc_allgatherer nbc_allgather_ring;

/* Runs `builder` on one stretch of t->in and t->out after another, each of a segment per rank,
 * which bounds scratch and keeps it in the processor's cache. */
void nbc_by_stretches(nbc_recorder *r, const nbc_task *t, nbc_builder *builder);
