#include "coll/coll.h"

#include <strings.h>

#define ADDRESS(name, Name) &nbc_coll_##name,
const nbc_collective *const nbc_collectives[NBC_NCOLLECTIVES] = {NBC_CALLS(ADDRESS)};

int nbc_collective_named(const char *name)
{
    for (int id = 0; id < NBC_NCOLLECTIVES; id++)
        if (strcasecmp(name, nbc_collectives[id]->name) == 0)
            return id;
    return -1;
}

int nbc_algorithm_named(const nbc_collective *coll, const char *name)
{
    for (int i = 0; i < coll->menu.nalgorithms; i++) {
        const nbc_algorithm *algorithm = &coll->menu.algorithms[i];

        if (strcasecmp(name, algorithm->name) == 0 ||
            (algorithm->libnbc_name && strcasecmp(name, algorithm->libnbc_name) == 0))
            return i;
    }
    return -1;
}
