#include "coll/coll.h"

/* After each round a rank has heard, at some remove, from `radix` times as many behind it. */
static void dissemination(nbc_recorder *r, const nbc_task *t)
{
    for (int64_t heard = 1; heard < t->size; heard *= t->tuning.radix) {
        for (int64_t far = heard; far < heard * t->tuning.radix && far < t->size; far += heard) {
            nbc_rec_signal(r, nbc_ahead(t, far));
            nbc_rec_await(r, nbc_ahead(t, -far));
        }
        nbc_rec_barrier(r);
    }
}

static void with_followers(nbc_recorder *r, const nbc_task *t, void (*step)(nbc_recorder *, int))
{
    for (int peer = 1; peer < t->remote_size; peer++) {
        nbc_rec_throttle(r, t->tuning.window);
        step(r, peer);
    }
    nbc_rec_barrier(r);
}

/* Each leader hears the other group in, meets the other leader, and lets that group go. */
static void across(nbc_recorder *r, const nbc_task *t)
{
    if (t->rank == 0)
        with_followers(r, t, nbc_rec_await);
    nbc_rec_signal(r, 0);
    nbc_rec_await(r, 0);
    nbc_rec_barrier(r);
    if (t->rank == 0)
        with_followers(r, t, nbc_rec_signal);
}

enum { DISSEMINATION };

static const nbc_algorithm algorithms[] = {
    [DISSEMINATION] = {"dissemination", dissemination, .tuning.radix = 4},
};

static const nbc_rule rules[] = {{DISSEMINATION}};

const nbc_collective nbc_coll_barrier = {
    .name = "barrier",
    .menu = NBC_MENU(algorithms, rules),
    .inter = across,
};
