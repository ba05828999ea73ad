#include "coll/coll.h"
#include "coll/parts/circulant.h"
#include "coll/parts/pairwise.h"

/* Bruck's messages span several blocks, so blocks that lie apart meet in scratch. */
static void bruck(nbc_recorder *r, const nbc_task *t)
{
    const nbc_blocks all = t->out.apart ? nbc_blocks_scratch(r, &t->out, 0, t->size) : t->out;

    nbc_allgather_bruck(r, t, &all, t->in.all);
    nbc_blocks_copy(r, &t->out, &all);
}

static void ring(nbc_recorder *r, const nbc_task *t)
{
    nbc_allgather_ring(r, t, &t->out, t->in.all);
}

enum { BRUCK, RING, LINEAR };

static const nbc_algorithm algorithms[] = {
    [BRUCK] = {"bruck", bruck, .tuning.radix = 4},
    [RING] = {"ring", ring},
    [LINEAR] = {"linear", nbc_pairwise},
};

static const nbc_rule rules[] = {
    {LINEAR, .max_ranks = 4},
    {RING, .min_bytes = 64 * KIB},
    {BRUCK},
};

const nbc_collective nbc_coll_allgather = {
    .name = "allgather",
    .send = {NBC_ONE_BLOCK},
    .recv = {NBC_BLOCK_PER_PEER},
    .in_place = NBC_IN_PLACE_OWN_BLOCK,
    .menu = NBC_MENU(algorithms, rules),
    .inter = nbc_pairwise,
};

const nbc_collective nbc_coll_allgatherv = {
    .name = "allgatherv",
    .send = {NBC_ONE_BLOCK},
    .recv = {NBC_BLOCK_PER_PEER, NBC_APART},
    .in_place = NBC_IN_PLACE_OWN_BLOCK,
    .sizes_shared = true,
    .menu = NBC_MENU(algorithms, rules),
    .inter = nbc_pairwise,
};
