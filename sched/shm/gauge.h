/* Which way to take a long message. Fragments cost two copies, but on two cores at once; a pull
 * costs one, and a system call. The winner depends on how far apart the cores are, and on whether
 * the data has changed since it was last read, so each receiver times both, from its answer to
 * the last byte. The choice is the receiver's alone, and changes no result. */
#ifndef NBC_SCHED_SHM_GAUGE_H
#define NBC_SCHED_SHM_GAUGE_H

#include "sched/base.h"

enum { NBC_GAUGED_FROM = 32 * KIB, NBC_GAUGE_BITS = 5, NBC_PROBE_PERIOD = 128 };

/* Starts out all zero, so that each way is soon tried. */
typedef struct {
    double cost[2]; /* nanoseconds for a byte, by whether it was pulled */
    unsigned messages;
} nbc_gauge;

/* Calls of one kind and size tend to behave alike, so they share a gauge. */
static inline size_t nbc_gauge_index(const void *kind, int64_t bytes)
{
    return nbc_hash_bits((uintptr_t)kind + (uint64_t)__builtin_clzll((uint64_t)bytes),
                         NBC_GAUGE_BITS);
}

/* Now and then the loser gets two turns, the first of which warms the caches. */
static inline bool nbc_gauge_says_pull(nbc_gauge *gauge)
{
    const bool cheaper = gauge->cost[true] < gauge->cost[false];
    const unsigned turn = gauge->messages++ % NBC_PROBE_PERIOD;

    return cheaper != (turn == 4 || turn == 5);
}

/* Noise only ever adds time, so a lower cost is believed at once, and a higher one by degrees. No
 * single delay, such as a caller's spell of computing, can then unseat the better way. */
static inline void nbc_gauge_note(nbc_gauge *gauge, bool pulled, int64_t nanoseconds, int64_t bytes)
{
    const double cost = (double)nanoseconds / (double)bytes, old = gauge->cost[pulled];

    const double most = old * (1 + 1.0 / 16);

    gauge->cost[pulled] = old == 0 || cost < most ? cost : most;
}

#endif
