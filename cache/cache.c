#include "cache/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, bytes, hash) ((hash) = (unsigned)XXH3_64bits(key, bytes))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

typedef struct nbc_cache_entry {
    UT_hash_handle hh;
    struct nbc_cache_entry *prev, *next;
    nbc_sched *sched;
    char key[];
} entry;

static size_t footprint(size_t key_bytes, const nbc_sched *sched)
{
    return sizeof(entry) + key_bytes + nbc_sched_size(sched);
}

static void drop_oldest(nbc_cache *cache)
{
    entry *oldest = cache->by_age;

    assert(oldest && cache->table);
    cache->bytes -= footprint(oldest->hh.keylen, oldest->sched);
    HASH_DELETE(hh, cache->table, oldest);
    DL_DELETE(cache->by_age, oldest);
    nbc_sched_release(oldest->sched);
    free(oldest);
    cache->removals++;
}

static inline nbc_sched *hit(nbc_cache *cache, entry *found)
{
    cache->hits++;
    if (found->next) {
        DL_DELETE(cache->by_age, found);
        DL_APPEND(cache->by_age, found);
    }
    return nbc_sched_retain(found->sched);
}

nbc_sched *nbc_cache_find(nbc_cache *cache, const void *key, size_t key_bytes)
{
    entry *found;

    HASH_FIND(hh, cache->table, key, key_bytes, found);
    cache->misses += !found;
    return found ? hit(cache, found) : NULL;
}

nbc_cache_ticket nbc_cache_ticket_for(const nbc_cache *cache, const nbc_sched *sched)
{
    entry *newest = cache->by_age ? cache->by_age->prev : NULL;

    return (nbc_cache_ticket){newest && newest->sched == sched ? newest : NULL, cache->removals};
}

nbc_sched *nbc_cache_redeem(nbc_cache *cache, nbc_cache_ticket ticket)
{
    return ticket.entry && ticket.removals == cache->removals ? hit(cache, ticket.entry) : NULL;
}

void nbc_cache_add(nbc_cache *cache, const void *key, size_t key_bytes, nbc_sched *sched)
{
    const size_t bytes = footprint(key_bytes, sched);
    entry *added = bytes <= cache->limit ? malloc(sizeof *added + key_bytes) : NULL;

    if (!added)
        return;
    for (; cache->bytes + bytes > cache->limit; cache->evictions++)
        drop_oldest(cache);
    memcpy(added->key, key, key_bytes);
    HASH_ADD_KEYPTR(hh, cache->table, added->key, (unsigned)key_bytes, added);
    if (!added->hh.tbl) { /* how uthash says that it ran out of memory */
        free(added);
        return;
    }
    added->sched = nbc_sched_retain(sched);
    DL_APPEND(cache->by_age, added);
    cache->bytes += bytes;
}

void nbc_cache_clear(nbc_cache *cache)
{
    while (cache->by_age)
        drop_oldest(cache);
}
