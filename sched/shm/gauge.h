/* Which way to take a long message. Fragments cost two copies, but on two cores at once; a pull
 * costs one, and a system call. The winner depends on how far apart the cores are, and on whether
 * the data has changed since it was last read, so each receiver times both, from its answer to
 * the last byte. The choice is the receiver's alone, and changes no result. */
#ifndef NBC_SCHED_SHM_GAUGE_H
#define NBC_SCHED_SHM_GAUGE_H

#include "sched/base.h"

enum { NBC_GAUGED_FROM = 32 * KIB, NBC_GAUGES = 32, NBC_PROBE_PERIOD = 128 };

/* Its costs start at zero, so that each way is soon tried. */
typedef struct {
    const void *kind;
    int magnitude;
    unsigned messages;
    double cost[2]; /* nanoseconds for a byte, by whether it was pulled */
} nbc_gauge;

typedef struct {
    nbc_gauge kept[NBC_GAUGES];
    unsigned made;
} nbc_gauges;

/* Calls of one kind and magnitude tend to behave alike, so they share a gauge. No others may: the
 * costs of data that fits a cache would mislead for dozens of calls. When all gauges are taken, the
 * oldest makes room for a copy of the newest of this magnitude, so that a program with more kinds
 * than gauges still learns. */
static inline nbc_gauge *nbc_gauge_for(nbc_gauges *gauges, const void *kind, int64_t bytes)
{
    nbc_gauge fresh = {.magnitude = 64 - __builtin_clzll((uint64_t)bytes)};

    for (unsigned age = 1; age <= NBC_GAUGES; age++) {
        nbc_gauge *gauge = &gauges->kept[(gauges->made - age) % NBC_GAUGES];

        if (gauge->magnitude != fresh.magnitude)
            continue;
        if (gauge->kind == kind)
            return gauge;
        if (gauges->made >= NBC_GAUGES && !fresh.messages)
            fresh = *gauge;
    }

    nbc_gauge *oldest = &gauges->kept[gauges->made++ % NBC_GAUGES];

    fresh.kind = kind;
    *oldest = fresh;
    return oldest;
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
