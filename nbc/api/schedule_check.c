/* The collective check of a user's schedule. Rank 0 gathers all of them and runs the checker. */
#include "nbc/api/schedule.h"

#include "nbc/api/blocking.h"
#include "sched/check.h"

#include <limits.h>
#include <stdlib.h>

/* Schedules travel as words, which keeps them aligned where they land. */
typedef struct {
    MPI_Comm comm;
    int rank, size, first_group;
    int *counts, *displs;
    int64_t *words;
    nbc_sched **scheds;
} hearing;

static int allocate_lists(hearing *h)
{
    const size_t size = (size_t)nbc_max(1, h->size);

    h->counts = calloc(size, sizeof *h->counts);
    h->displs = calloc(size, sizeof *h->displs);
    h->scheds = calloc(size, sizeof(nbc_sched *));
    return h->counts && h->displs && h->scheds ? NBC_OK : nbc_out_of_memory("rank 0");
}

static int allocate_words(hearing *h)
{
    int64_t total = 0;

    for (int rank = 0; rank < h->size && total <= INT_MAX; total += h->counts[rank++]) {
        if (h->counts[rank] == 0)
            return nbc_error(NBC_BAD_SCHED, "rank %d has no committed schedule", rank);
        h->displs[rank] = (int)total;
    }
    h->words = total > 0 && total <= INT_MAX ? malloc((size_t)total * sizeof *h->words) : NULL;
    return h->words ? NBC_OK : nbc_out_of_memory("rank 0");
}

static int judge(const hearing *h)
{
    char why[NBC_MESSAGE_CHARS];

    for (int rank = 0; rank < h->size; rank++)
        h->scheds[rank] = (nbc_sched *)(h->words + h->displs[rank]);

    const nbc_fault fault = nbc_check(&(nbc_job){h->scheds, h->size, h->first_group}, why);

    if (fault == NBC_FAULT_SCHEDULE)
        return nbc_error(NBC_BAD_SCHED, "%s", why);
    return fault ? nbc_error_from_fault(fault, "rank 0") : NBC_OK;
}

static int hold(hearing *h, const nbc_sched *mine)
{
    const int words = mine ? (int)(nbc_sched_size(mine) / sizeof(int64_t)) : 0;
    const bool judges = h->rank == 0;
    NBC_Handle handle;
    int result;

    if ((result = nbc_agree(h->comm, judges ? allocate_lists(h) : NBC_OK)) ||
        (result = nbc_finish(
             PNBC_Igather(&words, 1, MPI_INT, h->counts, 1, MPI_INT, 0, h->comm, &handle),
             &handle)) ||
        (result = nbc_agree(h->comm, judges ? allocate_words(h) : NBC_OK)) ||
        (result = nbc_finish(PNBC_Igatherv(mine, words, MPI_INT64_T, h->words, h->counts, h->displs,
                                           MPI_INT64_T, 0, h->comm, &handle),
                             &handle)))
        return result;
    return nbc_agree(h->comm, judges ? judge(h) : NBC_OK);
}

/* The groups of an intercommunicator are heard as one, with each still in order. */
static int convene(hearing *h, MPI_Comm comm)
{
    int inter = 0, own_size = 0, error;

    if ((error = PMPI_Comm_test_inter(comm, &inter)) || (error = PMPI_Comm_size(comm, &own_size)) ||
        (inter && (error = PMPI_Intercomm_merge(comm, 0, &h->comm))) ||
        (error = PMPI_Comm_rank(h->comm, &h->rank)) || (error = PMPI_Comm_size(h->comm, &h->size)))
        return nbc_error_from_mpi(error, "a call on comm");
    h->first_group = inter ? own_size : 0; /* right on rank 0, which alone reads it */
    return NBC_OK;
}

int NBC_Sched_check(NBC_Sched sched, MPI_Comm comm)
{
    hearing h = {comm};
    NBC_Handle handle;

    /* After the barrier, no peer needs our progress while MPI blocks us. */
    int result = nbc_finish(PNBC_Ibarrier(comm, &handle), &handle);

    if (!result && !(result = convene(&h, comm)))
        result = hold(&h, sched ? sched->sealed : NULL);
    if (h.comm != comm)
        PMPI_Comm_free(&h.comm);
    free(h.counts);
    free(h.displs);
    free(h.words);
    free(h.scheds);
    return nbc_return("NBC_Sched_check", result);
}
