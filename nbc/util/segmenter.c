/* Every rank gathers all sizes, and works out the same division. */
#include "nbc/api/blocking.h"
#include "sched/mpi/adapter.h"

#include <nbc_util.h>
#include <stdlib.h>

enum { APART = -1 };

typedef struct {
    int64_t sizes[2], limit, ngroups;
    int segment, group; /* worked out after the gather */
} member;

static const NBC_Segmenter standing_apart = {.segment = APART,
                                             .group = APART,
                                             .segment_leader = APART,
                                             .group_leader = APART,
                                             .segment_comm = MPI_COMM_NULL,
                                             .group_comm = MPI_COMM_NULL,
                                             .leaders_comm = MPI_COMM_NULL};

static int64_t data_of(const member *m)
{
    return m->sizes[0] + m->sizes[1];
}

static int check(const member *all, int size)
{
    int64_t sum = 0;

    for (int rank = 0; rank < size; rank++) {
        const member *m = &all[rank];
        int result;

        if ((result = nbc_check_not_negative(m->sizes[0], "size")) ||
            (result = nbc_check_not_negative(m->sizes[1], "second_size")) ||
            (result = nbc_check_not_negative(m->limit, "limit")))
            return nbc_prefix_error(result, "rank %d: ", rank);
        if (m->ngroups < 1)
            return nbc_error(NBC_INVALID_PARAM, "rank %d: ngroups is %d, and must be at least 1",
                             rank, (int)m->ngroups);
        if (m->limit != all->limit || m->ngroups != all->ngroups)
            return nbc_error(NBC_MISMATCH, "rank %d has another limit or ngroups than rank 0",
                             rank);
        if (__builtin_add_overflow(sum, m->sizes[0], &sum) ||
            __builtin_add_overflow(sum, m->sizes[1], &sum))
            return nbc_error(NBC_INVALID_PARAM,
                             "the sizes up to rank %d add up to more than 64 bits hold", rank);
    }
    return NBC_OK;
}

/* Returns the number of segments. */
static int form_segments(member *all, int size)
{
    int64_t sums[2] = {0, 0};
    int count = 0;

    for (member *m = all; m < all + size; m++) {
        count += data_of(m) > 0 && sums[0] + sums[1] == 0;
        m->segment = data_of(m) > 0 ? count - 1 : APART;
        sums[0] += m->sizes[0];
        sums[1] += m->sizes[1];
        if (sums[0] > m->limit || sums[1] > m->limit)
            sums[0] = sums[1] = 0;
    }
    return count;
}

static int group_of(int segment, int nsegments, int ngroups)
{
    const int share = nsegments / ngroups, larger = nsegments % ngroups;

    return segment < larger * (share + 1) ? segment / (share + 1) : (segment - larger) / share;
}

static NBC_Segmenter divide(member *all, int size, int me)
{
    NBC_Segmenter s = standing_apart;

    s.nsegments = form_segments(all, size);
    s.ngroups = (int)nbc_min(all->ngroups, s.nsegments);
    for (int rank = 0; rank < size; rank++) {
        all[rank].group = all[rank].segment == APART || s.ngroups < 1
                              ? APART
                              : group_of(all[rank].segment, s.nsegments, s.ngroups);
        for (int i = 0; i < 2; i++) {
            s.offset[i] += rank < me ? all[rank].sizes[i] : 0;
            s.total[i] += all[rank].sizes[i];
        }
    }
    s.segment = all[me].segment;
    s.group = all[me].group;
    for (int rank = 0; rank < size && s.segment != APART; rank++) {
        const int64_t data = data_of(&all[rank]);

        if (all[rank].segment == s.segment &&
            (s.segment_leader == APART || data < data_of(&all[s.segment_leader])))
            s.segment_leader = rank;
        if (all[rank].group == s.group &&
            (s.group_leader == APART || data > data_of(&all[s.group_leader])))
            s.group_leader = rank;
    }
    return s;
}

static int split(MPI_Comm comm, int colour, MPI_Comm *part)
{
    const int error = PMPI_Comm_split(comm, colour == APART ? MPI_UNDEFINED : colour, 0, part);

    return error ? nbc_error_from_mpi(error, "MPI_Comm_split") : NBC_OK;
}

static int create(member own, MPI_Comm comm, NBC_Segmenter *s)
{
    NBC_Handle handle;
    int rank = 0, size = 1, result = nbc_rank_and_size(comm, &rank, &size);

    if (result)
        return result;

    member *all = calloc((size_t)size, sizeof *all);

    result =
        nbc_agree(comm, all ? nbc_check_not_null(s, "segmenter") : nbc_out_of_memory("the sizes"));
    if (!result && all && s &&
        !(result = nbc_finish(
              PNBC_Iallgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, comm, &handle),
              &handle)) &&
        !(result = check(all, size))) {
        *s = divide(all, size, rank);
        if ((result = split(comm, s->segment, &s->segment_comm)) ||
            (result = split(comm, s->group, &s->group_comm)) ||
            (result = split(comm, s->group_leader == rank ? 0 : APART, &s->leaders_comm)))
            NBC_Segmenter_free(s);
    }
    free(all);
    return result;
}

int NBC_Segmenter_create(MPI_Count size, MPI_Count second_size, MPI_Count limit, int ngroups,
                         MPI_Comm comm, NBC_Segmenter *segmenter)
{
    if (segmenter)
        *segmenter = standing_apart;
    return nbc_return(__func__,
                      create((member){{size, second_size}, limit, ngroups}, comm, segmenter));
}

int NBC_Segmenter_free(NBC_Segmenter *segmenter)
{
    if (!segmenter)
        return nbc_error_null(__func__, "segmenter");

    MPI_Comm *const comms[] = {&segmenter->segment_comm, &segmenter->group_comm,
                               &segmenter->leaders_comm};

    for (int i = 0; i < NBC_COUNT(comms); i++)
        if (*comms[i] != MPI_COMM_NULL)
            PMPI_Comm_free(comms[i]);
    return NBC_OK;
}
