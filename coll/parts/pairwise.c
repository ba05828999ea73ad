#include "coll/parts/pairwise.h"

enum { IN_PLACE_WINDOW = 8 };

/* In turn i, the ranks whose numbers add up to i meet. All ranks take turns in the same order, so
 * the earliest unfinished trade can always go on, even between ranks with different windows. */
void nbc_pairwise(nbc_recorder *r, const nbc_task *t)
{
    const int turns = (int)nbc_max(t->size, t->remote_size);
    const bool in_place = t->in.count == t->out.count && nbc_same_place(t->in.all, t->out.all);
    const int window =
        in_place ? (int)nbc_min(t->tuning.window, IN_PLACE_WINDOW) : t->tuning.window;
    const int64_t mark = r->scratch_top;
    int open = 0;

    for (int turn = 0; turn < turns; turn++) {
        const int peer = nbc_wrap(turn - t->rank, turns);

        if (peer >= nbc_peers(t) || nbc_is_self(t, peer))
            continue;

        const nbc_span block = nbc_block(&t->in, peer), into = nbc_block(&t->out, peer);

        if (block.bytes == 0 && into.bytes == 0)
            continue;
        if (open++ == window) {
            nbc_rec_rewind(r, mark);
            open = 1;
        }

        const nbc_span from = in_place ? nbc_rec_scratch(r, block.bytes) : block;

        nbc_rec_copy(r, from, block);
        nbc_rec_send(r, from, peer);
        nbc_rec_recv(r, into, peer);
    }
    if (!t->remote_size)
        nbc_rec_copy(r, nbc_block(&t->out, t->rank), nbc_block(&t->in, t->rank));
    nbc_rec_rewind(r, mark);
}
