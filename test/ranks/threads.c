/* Under MPI_THREAD_MULTIPLE. */
#define SUITE "threads"
#include "test/ranks/exercise.h"

#include <nbc_sched.h>
#include <pthread.h>
#include <semaphore.h>

enum { THREADS = 3 };

static void in_threads(void *(*work)(void *), MPI_Comm comms[THREADS])
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        comms[i] = duplicate_world(NULL, NULL);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, &comms[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static MPI_Comm comms[THREADS];

/* Threads end at different times, so each frees its communicator while others are at work. */
static void *run_at_random(void *own)
{
    MPI_Comm *comm = own;
    uint64_t seed = (uint64_t)(comm - comms);

    for (int turn = 0; turn < 60 * (1 + comm - comms); turn++) {
        const nbc_collective_id id =
            (nbc_collective_id)random_below(&seed, NBC_ID_neighbor_allgather);
        const int count = 1 << random_below(&seed, 14);
        const item_layout layout = (item_layout)random_below(&seed, LAYOUTS);

        exercise_run(
            (scenario){
                {id, world_size, 0, turn % world_size, count}, *comm, layout, SEPARATE, turn % 2},
            turn % 5 == 0);
    }
    MPI_Comm_free(comm);
    return NULL;
}

TEST(each_thread_on_its_own_communicator, 1)
{
    exercise_run((scenario){{NBC_ID_barrier, world_size}, MPI_COMM_WORLD},
                 false); /* makes the types */
    in_threads(run_at_random, comms);
}

static void *make_and_use(void *own)
{
    MPI_Comm *parent = own;
    uint64_t seed = (uint64_t)(parent - comms);

    for (int turn = 0; turn < 40; turn++) {
        const int way = random_below(&seed, 3);
        MPI_Comm made;

        if (way == 0)
            MPI_Comm_dup(*parent, &made);
        else
            MPI_Comm_split(*parent, way == 1 ? world_rank : 0, 0, &made);
        RUN(NBC_Ibarrier, made);
        MPI_Comm_free(&made);
    }
    MPI_Comm_free(parent);
    return NULL;
}

TEST(set_up_goes_on_beside_other_threads_constructors, 2)
{
    OK(NBC_Comm_prepare(MPI_COMM_WORLD));
    in_threads(make_and_use, comms);
}

static void *wait_for(void *handle)
{
    OK(NBC_Wait(handle, MPI_STATUS_IGNORE));
    return NULL;
}

static sem_t op_entered, op_released;

static void add_when_released(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    sem_post(&op_entered);
    sem_wait(&op_released);
    *(int *)inout += *(int *)in;
}

static void *reduce_slowly(void *op)
{
    int a = 1, b = 2;
    NBC_Span span = {0, 0, 1, MPI_INT}, other = {1, 0, 1, MPI_INT};
    NBC_Handle handle;
    NBC_Sched s;

    OK(NBC_Sched_create(2, &s));
    OK(NBC_Sched_op(s, span, span, other, *(MPI_Op *)op));
    OK(NBC_Sched_commit(s));
    OK(NBC_Sched_start(s, (void *[]){&a, &b}, MPI_COMM_SELF, &handle));
    wait_for(&handle);
    EXPECT(a == 3);
    OK(NBC_Sched_free(&s));
    return NULL;
}

/* The op cannot end until another thread's collective has. That one needs no MPI call over shared
 * memory, which matters because MPICH holds a lock of its own around a user's op. */
TEST(a_slow_reduction_holds_no_other_thread_up, 1)
{
    pthread_t thread;
    MPI_Op op;
    int sum = 1;

    MPI_Op_create(add_when_released, 1, &op);
    sem_init(&op_entered, 0, 0);
    sem_init(&op_released, 0, 0);
    expect_healthy(MPI_COMM_WORLD);
    EXPECT(pthread_create(&thread, NULL, reduce_slowly, &op) == 0);
    sem_wait(&op_entered);
    RUN(NBC_Iallreduce, MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    sem_post(&op_released);
    pthread_join(thread, NULL);
    EXPECT(sum == world_size);
    MPI_Op_free(&op);
}

TEST(one_thread_starts_and_another_waits, 1)
{
    for (int turn = 0; turn < 50; turn++) {
        NBC_Handle handle;
        pthread_t thread;
        int sum = turn;

        OK(NBC_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &handle));
        EXPECT(pthread_create(&thread, NULL, wait_for, &handle) == 0);
        OK(NBC_Progress());
        pthread_join(thread, NULL);
        EXPECT(sum == turn * world_size);
    }
}
