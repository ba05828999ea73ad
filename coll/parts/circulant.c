#include "coll/parts/circulant.h"

#include "coll/parts/pipeline.h"

static void reduce_arcs(nbc_recorder *r, nbc_arc out, nbc_arc a, nbc_arc b)
{
    for (int i = 0; i < 2; i++)
        nbc_rec_reduce(r, out.part[i], a.part[i], b.part[i]);
}

/* A rank answers for partial sums of the `reach` blocks from its own on. Each round it keeps the
 * nearest share of them, and hands every other share to the rank at which that one begins.
 * (J. L. Traeff's circulant reduce-scatter, with a radix.) */
void nbc_reduce_scatter_circulant(nbc_recorder *r, const nbc_task *t, const nbc_blocks *in,
                                  nbc_span mine)
{
    const int me = t->rank, radix = nbc_least_radix(t->size, t->tuning.radix);
    const int share = (int)nbc_ceil_div(t->size, radix);
    const nbc_blocks partial = nbc_blocks_scratch(r, in, me, share > 1 ? share : 0);
    const nbc_blocks result = nbc_blocks_in(in, me, mine);
    const nbc_blocks *held = in;
    const int64_t mark = r->scratch_top;

    if (t->size == 1)
        nbc_rec_copy(r, mine, nbc_block(in, 0));
    for (int reach = t->size, kept = share; reach > 1; kept = (int)nbc_ceil_div(reach, radix)) {
        const nbc_blocks *next = kept == 1 ? &result : &partial;
        nbc_blocks landing[NBC_MAX_RADIX];
        int counts[NBC_MAX_RADIX], shares = 0;

        for (int64_t far = kept; far < reach; far += kept, shares++) {
            const int count = counts[shares] = (int)nbc_min(kept, reach - far);

            landing[shares] = nbc_blocks_scratch(r, in, me, count);
            nbc_move_arc(r, nbc_rec_send, nbc_blocks_arc(held, me + far, count), nbc_ahead(t, far));
            nbc_move_arc(r, nbc_rec_recv, nbc_blocks_arc(&landing[shares], me, count),
                         nbc_ahead(t, -far));
        }
        if (kept > reach - kept) /* the last block that is kept gets no addend this round */
            nbc_rec_copy(r, nbc_block(next, me + kept - 1LL), nbc_block(held, me + kept - 1LL));
        nbc_rec_rewind(r, mark); /* the reduces end before any later step can reuse the scratch */
        for (int i = 0; i < shares; i++)
            reduce_arcs(r, nbc_blocks_arc(next, me, counts[i]),
                        nbc_blocks_arc(&landing[i], me, counts[i]),
                        nbc_blocks_arc(i == 0 ? held : next, me, counts[i]));
        held = next;
        reach = kept;
    }
    nbc_rec_barrier(r);
}

/* Each block sets out from the rank after its owner, and picks up one input at every hop. */
void nbc_reduce_scatter_ring(nbc_recorder *r, const nbc_task *t, const nbc_blocks *in,
                             nbc_span mine)
{
    int64_t longest = 0;

    for (int i = 0; i < t->size; i++)
        longest = nbc_max(longest, nbc_block(in, i).bytes);

    const nbc_span landing = nbc_rec_scratch(r, longest);
    const nbc_span partial[2] = {nbc_rec_scratch(r, t->size > 2 ? longest : 0),
                                 nbc_rec_scratch(r, t->size > 3 ? longest : 0)};
    nbc_span sum = nbc_block(in, t->rank - 1);

    for (int hop = 0; hop < t->size - 1; hop++) {
        const nbc_span own = nbc_block(in, (int64_t)t->rank - 2 - hop);
        const nbc_span theirs = nbc_slice(landing, 0, own.bytes);

        nbc_rec_send(r, sum, nbc_ahead(t, 1));
        nbc_rec_recv(r, theirs, nbc_ahead(t, -1));
        nbc_rec_barrier(r);
        sum = hop == t->size - 2 ? mine : nbc_alternate(partial, hop, own.bytes);
        nbc_rec_reduce(r, sum, theirs, own);
    }
    nbc_rec_copy(r, mine, sum);
    nbc_rec_barrier(r);
}

/* A rank holds the `reach` blocks from its own on, and multiplies them by the radix each round.
 * Blocks stay in their places, so Bruck's closing rotation is not needed. */
void nbc_allgather_bruck(nbc_recorder *r, const nbc_task *t, const nbc_blocks *all, nbc_span mine)
{
    const int radix = nbc_least_radix(t->size, t->tuning.radix);

    for (int64_t reach = 1; reach == 1 || reach < t->size; reach *= radix) {
        for (int64_t far = reach; far < reach * radix && far < t->size; far += reach) {
            const int count = (int)nbc_min(reach, t->size - far);
            const nbc_arc held =
                reach == 1 ? (nbc_arc){{mine}} : nbc_blocks_arc(all, t->rank, count);

            nbc_move_arc(r, nbc_rec_send, held, nbc_ahead(t, -far));
            nbc_move_arc(r, nbc_rec_recv, nbc_blocks_arc(all, t->rank + far, count),
                         nbc_ahead(t, far));
        }
        if (reach == 1)
            nbc_rec_copy(r, nbc_block(all, t->rank), mine);
        nbc_rec_barrier(r);
    }
}

void nbc_allgather_ring(nbc_recorder *r, const nbc_task *t, const nbc_blocks *all, nbc_span mine)
{
    for (int hop = 0; hop < t->size - 1; hop++) {
        nbc_rec_barrier(r);
        nbc_rec_send(r, hop == 0 ? mine : nbc_block(all, t->rank - hop), nbc_ahead(t, 1));
        nbc_rec_recv(r, nbc_block(all, t->rank - hop - 1), nbc_ahead(t, -1));
    }
    nbc_rec_copy(r, nbc_block(all, t->rank), mine);
    nbc_rec_barrier(r);
}

void nbc_by_stretches(nbc_recorder *r, const nbc_task *t, nbc_builder *builder)
{
    const int64_t bytes = (int64_t)t->tuning.segment * t->size, mark = r->scratch_top;
    const nbc_blocks in = nbc_segments(t->in.all, bytes, t->unit);

    for (int k = 0; k < in.count; k++) {
        const nbc_span from = nbc_block(&in, k);
        const nbc_span to = nbc_slice(t->out.all, from.offset - t->in.all.offset, from.bytes);
        nbc_task stretch = *t;

        stretch.in = nbc_split(from, t->size, t->unit);
        stretch.out = nbc_split(to, t->size, t->unit);
        builder(r, &stretch);
        nbc_rec_rewind(r, mark);
    }
}
