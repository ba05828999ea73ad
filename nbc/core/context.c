#include "nbc/core/context.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct nbc_lineage {
    uint64_t key, children;
    UT_hash_handle hh;
} lineage;

static uint64_t *children_of(nbc_comm *parent, uint64_t key)
{
    lineage *found;

    HASH_FIND(hh, parent->lineages, &key, sizeof key, found);
    if (found || !(found = calloc(1, sizeof *found)))
        return found ? &found->children : NULL;
    found->key = key;
    HASH_ADD(hh, parent->lineages, key, sizeof key, found);
    if (found->hh.tbl)
        return &found->children;
    free(found);
    return NULL;
}

int nbc_context_derive(nbc_comm *parent, uint64_t key, uint64_t *context)
{
    uint64_t *children = key ? children_of(parent, key) : &parent->children;

    if (!children)
        return nbc_error_from_fault(NBC_FAULT_MEMORY, "a new communicator");

    const uint64_t origin[] = {parent->route.context, key, (*children)++};

    *context = XXH3_64bits(origin, sizeof origin);
    return NBC_OK;
}

void nbc_lineages_free(lineage *lineages)
{
    lineage *first = lineages;

    HASH_CLEAR(hh, lineages);
    for (lineage *next; first; first = next) {
        next = first->hh.next;
        free(first);
    }
}
