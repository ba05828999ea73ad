/* The neighbour collectives, and the shift, which has one neighbour each way. */
#include "coll/coll.h"

/* The source whose receive is issued in turn `turn`. Messages between two ranks match in order, and
 * on a grid what is sent downwards arrives from above, so there each pair of sources is swapped. */
static int source_in_turn(const nbc_task *t, int turn)
{
    return t->cartesian ? turn ^ 1 : turn;
}

/* The k-th edge out to this rank meets the k-th edge in from it. */
static void copy_loops(nbc_recorder *r, const nbc_task *t)
{
    int edge = 0;

    for (int turn = 0; turn < t->out.count; turn++) {
        const int source = source_in_turn(t, turn);

        if (t->sources[source] != t->rank)
            continue;
        while (edge < t->ndestinations && t->destinations[edge] != t->rank)
            edge++;
        if (edge < t->ndestinations)
            nbc_rec_copy(r, nbc_block(&t->out, source), nbc_block(&t->in, edge++));
    }
}

/* Issues the edges to the ranks whose numbers, added to this one's, lie in a band of turns. */
static void trade(nbc_recorder *r, const nbc_task *t, int64_t band, int64_t turns)
{
    for (int edge = 0; edge < t->ndestinations; edge++) {
        const int peer = (int)t->destinations[edge];

        if (peer != t->rank && nbc_ahead(t, peer) / turns == band)
            nbc_rec_send(r, nbc_block(&t->in, edge), peer);
    }
    for (int turn = 0; turn < t->out.count; turn++) {
        const int source = source_in_turn(t, turn), peer = (int)t->sources[source];

        if (peer != t->rank && nbc_ahead(t, peer) / turns == band)
            nbc_rec_recv(r, nbc_block(&t->out, source), peer);
    }
}

/* A rank with more edges than a window takes them band by band. Both ends of an edge find it in the
 * same band, so the earliest unfinished one can always go on. */
static void all_at_once(nbc_recorder *r, const nbc_task *t)
{
    const bool few = nbc_max(t->ndestinations, t->out.count) <= t->tuning.window;
    const int64_t turns = few ? t->size : t->tuning.window;

    for (int64_t band = 0; band * turns < t->size; band++) {
        nbc_rec_throttle(r, t->tuning.window);
        trade(r, t, band, turns);
    }
    copy_loops(r, t);
}

enum { ALL_AT_ONCE };

static const nbc_algorithm algorithms[] = {
    [ALL_AT_ONCE] = {"all_at_once", all_at_once, .tuning.window = NBC_MAX_WINDOW},
};
static const nbc_rule rules[] = {{ALL_AT_ONCE}};

#define NEIGHBORLY(id, send_blocks, send_form, recv_form, is_typed) \
    const nbc_collective nbc_coll_##id = {                          \
        .name = #id,                                                \
        .send = {send_blocks, send_form},                           \
        .recv = {NBC_BLOCK_PER_NEIGHBOR, recv_form},                \
        .in_place = NBC_IN_PLACE_ALIAS,                             \
        .typed = is_typed,                                          \
        .menu = NBC_MENU(algorithms, rules),                        \
    }

NEIGHBORLY(neighbor_allgather, NBC_ONE_BLOCK, NBC_EVEN, NBC_EVEN, false);
NEIGHBORLY(neighbor_allgatherv, NBC_ONE_BLOCK, NBC_EVEN, NBC_APART, false);
NEIGHBORLY(neighbor_alltoall, NBC_BLOCK_PER_NEIGHBOR, NBC_EVEN, NBC_EVEN, false);
NEIGHBORLY(neighbor_alltoallv, NBC_BLOCK_PER_NEIGHBOR, NBC_APART, NBC_APART, false);
NEIGHBORLY(neighbor_alltoallw, NBC_BLOCK_PER_NEIGHBOR, NBC_APART, NBC_APART, true);
NEIGHBORLY(cart_shift_xchg, NBC_BLOCK_PER_NEIGHBOR, NBC_EVEN, NBC_EVEN, false);
