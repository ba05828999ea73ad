/* Which way to take a long message. Fragments cost two copies, but on two cores at once; a pull
 * costs one, and a system call. The winner depends on how far apart the cores are, and on whether
 * the data has changed since it was last read, so each receiver times both, from its answer to
 * the last byte. The choice is the receiver's alone, and changes no result. */
#pragma once

#include "sched/base.h"

enum { NBC_SHORTEST_PULL = 32 * KIB, NBC_COST_ENTRIES = 32, NBC_PROBE_PERIOD = 128 };

/* Its costs start at zero, so that each way is soon tried. */
typedef struct {
    const void *kind;
    int magnitude;
    unsigned messages;
    double cost[2]; /* nanoseconds for a byte, by whether it was pulled */
} nbc_costs;

typedef struct {
    nbc_costs kept[NBC_COST_ENTRIES];
    unsigned made;
} nbc_cost_table;

/* Calls of one kind and magnitude tend to behave alike, so they share an entry. No others may: the
 * costs of data that fits a cache would mislead for dozens of calls. When all entries are taken,
 * the oldest makes room for a copy of the newest of this magnitude, so that a program with more
 * kinds than entries still learns. */
static inline nbc_costs *nbc_costs_for(nbc_cost_table *table, const void *kind, int64_t bytes)
{
    nbc_costs fresh = {.magnitude = 64 - __builtin_clzll((uint64_t)bytes)};

    for (unsigned age = 1; age <= NBC_COST_ENTRIES; age++) {
        nbc_costs *entry = &table->kept[(table->made - age) % NBC_COST_ENTRIES];

        if (entry->magnitude != fresh.magnitude)
            continue;
        if (entry->kind == kind)
            return entry;
        if (table->made >= NBC_COST_ENTRIES && !fresh.messages)
            fresh = *entry;
    }

    nbc_costs *oldest = &table->kept[table->made++ % NBC_COST_ENTRIES];

    fresh.kind = kind;
    *oldest = fresh;
    return oldest;
}

/* Now and then the loser gets two turns, the first of which warms the caches. */
static inline bool nbc_costs_favour_pull(nbc_costs *entry)
{
    const bool cheaper = entry->cost[true] < entry->cost[false];
    const unsigned turn = entry->messages++ % NBC_PROBE_PERIOD;

    return cheaper != (turn == 4 || turn == 5);
}

/* Noise only ever adds time, so a lower cost is believed at once, and a higher one by degrees. No
 * single delay, such as a caller's spell of computing, can then unseat the better way. */
static inline void nbc_costs_record(nbc_costs *entry, bool pulled, int64_t nanoseconds,
                                    int64_t bytes)
{
    const double cost = (double)nanoseconds / (double)bytes, old = entry->cost[pulled];

    const double most = old * (1 + 1.0 / 16);

    entry->cost[pulled] = old == 0 || cost < most ? cost : most;
}
