/* A map from keys (plain bytes) to sealed schedules, bounded in bytes, least recently used out
 * first. It holds one reference to each schedule, so evicting one that is running is safe. */
#ifndef NBC_CACHE_CACHE_H
#define NBC_CACHE_CACHE_H

#include "sched/sched.h"

/* Starts out all zero but for `limit`. */
typedef struct {
    size_t limit, bytes;
    uint64_t hits, misses, evictions;
    struct nbc_cache_entry *table, *by_age;
} nbc_cache;

/* A new reference to the schedule under `key`, or NULL. */
nbc_sched *nbc_cache_find(nbc_cache *cache, const void *key, size_t key_bytes);

/* Keeps `sched` under a key that is absent, unless it exceeds the limit or memory is short. */
void nbc_cache_add(nbc_cache *cache, const void *key, size_t key_bytes, nbc_sched *sched);

void nbc_cache_clear(nbc_cache *cache);

#endif
