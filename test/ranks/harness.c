/* Runs the suites that the command line names, and reports in TAP. */
#include "test/ranks/harness.h"

#include <sched.h>
#include <stdio.h>
#include <strings.h>

enum { SIGNAL_TAG = 77 };

int world_rank, world_size;
char doing[NBC_MESSAGE_CHARS];

static test_case *first, **last = &first;
static const test_case *current;
static char skipped[NBC_MESSAGE_CHARS]; /* the reason, if the current one was */

void test_register(test_case *test)
{
    *last = test;
    last = &test->next;
}

void test_fail(const char *file, int line, const char *what)
{
    printf("not ok - %s on rank %d of %d: %s:%d: %s; doing: %s; last error: %s\n",
           current ? current->name : "the end", world_rank, world_size, file, line, what, doing,
           NBC_Last_error());
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

void *test_allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    EXPECT(memory);
    return memory;
}

uint64_t counter(int which)
{
    uint64_t value;

    OK(NBC_Get_counter(which, &value));
    return value;
}

bool setting_is(const char *variable, const char *value)
{
    const char *set = getenv(variable);

    return set && (!value || strcasecmp(set, value) == 0);
}

void mpi_wait(MPI_Request *request)
{
    for (int done = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        sched_yield();
}

void set_option(MPI_Comm comm, const char *key, const char *value)
{
    MPI_Info info;

    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    OK(NBC_Comm_set_info(comm, info));
    MPI_Info_free(&info);
}

MPI_Comm duplicate_world(const char *key, const char *value)
{
    MPI_Request request;
    MPI_Comm comm;

    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    mpi_wait(&request);
    if (key)
        set_option(comm, key, value);
    return comm;
}

MPI_Comm line_of_ranks(bool periodic)
{
    MPI_Comm comm;

    MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, &(int){periodic}, 0, &comm);
    return comm;
}

MPI_Comm split_in_two(int first_group)
{
    const bool in_first = world_rank < first_group;
    MPI_Comm own, both;

    MPI_Comm_split(MPI_COMM_WORLD, in_first, world_rank, &own);
    MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, in_first ? first_group : 0, 0, &both);
    MPI_Comm_free(&own);
    return both;
}

void tell(int rank)
{
    MPI_Request request;

    MPI_Issend(NULL, 0, MPI_INT, rank, SIGNAL_TAG, MPI_COMM_WORLD, &request);
    mpi_wait(&request);
}

void hear(int rank)
{
    MPI_Request request;

    MPI_Irecv(NULL, 0, MPI_INT, rank, SIGNAL_TAG, MPI_COMM_WORLD, &request);
    mpi_wait(&request);
}

int sum_of_ranks(void)
{
    return world_size * (world_size - 1) / 2;
}

void expect_healthy(MPI_Comm comm)
{
    int sum = -1;

    RUN(NBC_Iallreduce, &world_rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    EXPECT(sum == sum_of_ranks());
}

static bool is_named(const test_case *test, const char *name)
{
    return strcmp(name, test->suite) == 0 || strcmp(name, test->name) == 0;
}

static bool is_chosen(const test_case *test, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (is_named(test, argv[i]))
            return true;
    return false;
}

static bool exists(const char *name)
{
    const test_case *test = first;

    snprintf(doing, sizeof doing, "looking for the test %s", name);
    while (test && !is_named(test, name))
        test = test->next;
    return test;
}

void test_skip(const char *reason)
{
    snprintf(skipped, sizeof skipped, "%s", reason);
}

int main(int argc, char **argv)
{
    const bool threads = setting_is("NBC_PROGRESS", "thread") || setting_is("TEST_THREADS", "1");
    int provided;

    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    EXPECT(argc > 1);
    for (int i = 1; i < argc; i++)
        EXPECT(exists(argv[i]));
    for (const test_case *test = first; test; test = test->next) {
        const double start = MPI_Wtime();

        if (!is_chosen(test, argc, argv))
            continue;
        current = test;
        doing[0] = skipped[0] = '\0';
        if (world_size < test->least_ranks) {
            snprintf(skipped, sizeof skipped, "it needs %d ranks", test->least_ranks);
        } else {
            test->run();
            RUN(NBC_Ibarrier, MPI_COMM_WORLD);
        }
        if (world_rank == 0 && skipped[0])
            printf("ok - %s: %s # SKIP %s\n", test->suite, test->name, skipped);
        else if (world_rank == 0)
            printf("ok - %s: %s (%.2f s)\n", test->suite, test->name, MPI_Wtime() - start);
        fflush(stdout);
    }
    current = NULL;
    MPI_Finalize();
    return EXIT_SUCCESS;
}
