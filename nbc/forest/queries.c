#include "nbc/api/runtime.h"
#include "nbc/forest/forest.h"

int NBC_Forest_degrees(NBC_Forest forest, int degrees[])
{
    if (!forest || (!degrees && forest->nroots > 0))
        return nbc_error_null(__func__, forest ? "degrees" : "forest");

    const nbc_forest_side *roots = &forest->sides[NBC_ROOTS];

    for (int root = 0; root < forest->nroots; root++)
        degrees[root] = 0;
    for (int i = 0; degrees && i < roots->nedges; i++)
        degrees[roots->indices[i]]++;
    return NBC_OK;
}

/* The other ranks that one side's edges lead to. `ranks` may be NULL. */
static int list_others(NBC_Forest forest, int side, int ranks[])
{
    int count = 0;

    for (int i = 0; i < forest->sides[side].nbundles; i++) {
        const int rank = forest->sides[side].bundles[i].rank;

        if (rank != forest->comm->rank && ranks)
            ranks[count] = rank;
        count += rank != forest->comm->rank;
    }
    return count;
}

int NBC_Forest_neighbors_count(NBC_Forest forest, int *nroot_ranks, int *nleaf_ranks)
{
    if (!forest || !nroot_ranks || !nleaf_ranks)
        return nbc_error_null(__func__, !forest        ? "forest"
                                        : !nroot_ranks ? "nroot_ranks"
                                                       : "nleaf_ranks");
    *nroot_ranks = list_others(forest, NBC_LEAVES, NULL);
    *nleaf_ranks = list_others(forest, NBC_ROOTS, NULL);
    return NBC_OK;
}

int NBC_Forest_neighbors(NBC_Forest forest, int root_ranks[], int leaf_ranks[])
{
    if (!forest)
        return nbc_error_null(__func__, "forest");
    list_others(forest, NBC_LEAVES, root_ranks);
    list_others(forest, NBC_ROOTS, leaf_ranks);
    return NBC_OK;
}

int NBC_Forest_get_counter(NBC_Forest forest, int counter, uint64_t *value)
{
    const bool counts_bytes =
        counter == NBC_COUNT_BYTES_SENT || counter == NBC_COUNT_BYTES_RECEIVED;
    const int way = counter == NBC_COUNT_MESSAGES_SENT || counter == NBC_COUNT_BYTES_SENT
                        ? NBC_STEP_SEND
                        : NBC_STEP_RECV;

    if (!forest || !value)
        return nbc_error_null(__func__, forest ? "value" : "forest");
    if (!counts_bytes && counter != NBC_COUNT_MESSAGES_SENT &&
        counter != NBC_COUNT_MESSAGES_RECEIVED)
        return nbc_error(NBC_INVALID_PARAM, "%s: counter is %d, which is none of messages or bytes",
                         __func__, counter);
    nbc_enter();
    *value = (counts_bytes ? forest->traffic.bytes : forest->traffic.messages)[way];
    nbc_leave();
    return NBC_OK;
}
