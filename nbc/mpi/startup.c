/* MPI_Init and MPI_Finalize, and the adoption of communicators. Set-up happens where a communicator
 * is made, which blocks anyway, so that no start call has to. */
#include "nbc/mpi/layer.h"

#include <pthread.h>

/* Each adopted communicator takes one more of MPI's contexts, of which MPICH has about 2000. */
enum { MOST_ADOPTED = 256 };

bool layer_on, layer_threaded;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void layer_lock(void)
{
    if (layer_threaded)
        pthread_mutex_lock(&mutex);
}

void layer_unlock(void)
{
    if (layer_threaded)
        pthread_mutex_unlock(&mutex);
}

MPI_Comm layer_twin(MPI_Comm comm, bool willing)
{
    MPI_Comm twin = MPI_COMM_NULL;
    int size = 0, twin_size = 0;

    if (PMPI_Comm_split(comm, willing ? 0 : MPI_UNDEFINED, 0, &twin) || twin == MPI_COMM_NULL)
        return MPI_COMM_NULL;
    PMPI_Comm_size(comm, &size);
    PMPI_Comm_size(twin, &twin_size);
    if (twin_size < size)
        PMPI_Comm_free(&twin);
    return twin;
}

static int adopt(MPI_Comm comm, bool willing)
{
    MPI_Comm twin = layer_twin(comm, willing);

    return twin == MPI_COMM_NULL ? NBC_NOT_IMPLEMENTED : NBC_Layer_adopt(comm, twin);
}

/* MPI has a communicator for each group of an intercommunicator, and so better algorithms there. */
void layer_adopt(MPI_Comm comm)
{
    int inter = 1;

    if (comm != MPI_COMM_NULL && PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS && !inter)
        adopt(comm, NBC_Layer_adopted() < MOST_ADOPTED);
}

/* mpi_f08 can start a collective through the wrappers and then wait past them, so a job in which
 * any rank has such code is left wholly to MPI. */
static int switch_on(int error)
{
    if (error)
        return error;

    const int result = adopt(MPI_COMM_WORLD, !layer_finds_f08());
    int rank = 0, level = MPI_THREAD_SINGLE;

    PMPI_Query_thread(&level);
    layer_threaded = level == MPI_THREAD_MULTIPLE;
    layer_on = result == NBC_OK;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (layer_on)
        adopt(MPI_COMM_SELF, true);
    else if (rank == 0)
        fprintf(stderr, "nbc: every call is left to MPI: %s\n",
                result == NBC_NOT_IMPLEMENTED ? "the program uses mpi_f08" : NBC_Last_error());
    return MPI_SUCCESS;
}

NBC_PUBLIC int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return switch_on(PMPI_Init_thread(
        argc, argv, NBC_Layer_wants_thread() ? MPI_THREAD_MULTIPLE : required, provided));
}

NBC_PUBLIC int MPI_Init(int *argc, char ***argv)
{
    return NBC_Layer_wants_thread() ? MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &(int){0})
                                    : switch_on(PMPI_Init(argc, argv));
}

NBC_PUBLIC int MPI_Finalize(void)
{
    tokens_release();

    const int error = PMPI_Finalize();

    layer_on = false;
    return error;
}
