#include "coll/parts/relay.h"

#include "coll/parts/pipeline.h"

void nbc_allreduce_across(nbc_recorder *r, const nbc_task *t)
{
    nbc_rec_send(r, t->in.all, 0);
    if (t->rank != 0) {
        nbc_rec_recv(r, t->out.all, 0);
        return;
    }

    /* Unsegmented, so the first round takes all of the other leader's input while ours goes out. */
    nbc_task leader = *t;

    leader.root = NBC_ROOT_HERE;
    leader.tuning.segment = 0;
    nbc_reduce_up(r, &leader, NBC_TREE_FLAT, 0);

    const nbc_span theirs = nbc_rec_scratch(r, t->remote_size > 1 ? t->out.all.bytes : 0);

    nbc_rec_send(r, t->out.all, t->size > 1 ? 0 : NBC_NOBODY);
    nbc_rec_recv(r, theirs, 0);
    nbc_rec_barrier(r);
    for (int peer = 1; peer < t->remote_size; peer++) {
        nbc_rec_throttle(r, t->tuning.window);
        nbc_rec_send(r, theirs, peer);
    }
}
