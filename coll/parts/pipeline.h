/* One vector moving along a tree in segments. */
#pragma once

#include "coll/parts/tree.h"

/* Reduces every rank's t->in into the root's t->out. Scratch is at most 2 (window + 1) segments. */
void nbc_reduce_up(nbc_recorder *r, const nbc_task *t, nbc_tree_shape shape, int radix);

/* The reduction in the order that reproducible results are defined by, ((0 1) (2 3)) ((4 5) 6),
 * into `sum` on rank 0. */
void nbc_reduce_canonical(nbc_recorder *r, const nbc_task *t, nbc_span sum);

/* Copies the root's t->out to every rank's. The root's first sends join the round that is open. */
void nbc_bcast_down(nbc_recorder *r, const nbc_task *t, nbc_tree_shape shape, int radix);

/* Sends `span` as segment `index` of `count`. The last of each window is synchronous, so however
 * much the transport would buffer, the sender is never more than a window ahead. */
void nbc_send_paced(nbc_recorder *r, const nbc_task *t, nbc_span span, int peer, int index,
                    int count);

/* One of two alternating buffers in `pair`, cut to `bytes`. */
nbc_span nbc_alternate(const nbc_span pair[2], int64_t turn, int64_t bytes);
