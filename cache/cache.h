/* A map from keys (plain bytes) to sealed schedules, bounded in bytes, least recently used out
 * first. It holds one reference to each schedule, so evicting one that is running is safe. */
#pragma once

#include "sched/sched.h"

/* Starts out all zero but for `limit`. */
typedef struct {
    size_t limit, bytes;
    uint64_t hits, misses, evictions, removals;
    struct nbc_cache_entry *table, *by_age;
} nbc_cache;

/* A new reference to the schedule under `key`, or NULL. */
nbc_sched *nbc_cache_find(nbc_cache *cache, const void *key, size_t key_bytes);

/* Keeps `sched` under a key that is absent, unless it exceeds the limit or memory is short. */
void nbc_cache_add(nbc_cache *cache, const void *key, size_t key_bytes, nbc_sched *sched);

/* Stands for an entry until the next one is evicted, and finds it with no key. */
typedef struct {
    struct nbc_cache_entry *entry;
    uint64_t removals;
} nbc_cache_ticket;

/* For the schedule that was last found or added; if it was not kept, the ticket is void. */
nbc_cache_ticket nbc_cache_ticket_for(const nbc_cache *cache, const nbc_sched *sched);

/* As nbc_cache_find, but a void ticket counts as no miss. */
nbc_sched *nbc_cache_redeem(nbc_cache *cache, nbc_cache_ticket ticket);

void nbc_cache_clear(nbc_cache *cache);
