/* MPI_Init, where all processes agree on what the layer serves. */
#include "nbc/mpi/requests.h"

#include <dlfcn.h>
#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

enum { JOINING_TAG = 28258, UNASKED = -1 };

bool layer_on, layer_threaded;
atomic_bool layer_was_passed_by;
pthread_mutex_t layer_mutex = PTHREAD_MUTEX_INITIALIZER;

static bool has_begun, first_rank;
static int shown_level = UNASKED; /* if MPI has a higher one than the program asked for */

/* With NBC_STATS, or `always`. */
static void report(bool always, const char *calls, const char *why)
{
    if (first_rank && (always || NBC_Layer_setting(NBC_SET_STATS)))
        fprintf(stderr, "nbc: %s left to MPI: %s\n", calls, why);
}

/* The layer is also loaded into shells and other programs that have nothing to do with MPI. */
__attribute__((destructor)) static void report_if_never_begun(void)
{
    int initialized = 0;

    if (has_begun || PMPI_Initialized(&initialized) || !(initialized || layer_was_passed_by))
        return;
    first_rank = NBC_Layer_is_first_rank();
    report(false, "every call is",
           initialized ? "MPI_Init did not pass through the layer, which must come before MPI"
                       : "the program uses sessions, and never called MPI_Init");
}

/* ---- Joining the other processes ---- */

static void *end_job_unless_posted(void *joined)
{
    const int64_t milliseconds = NBC_Layer_setting(NBC_SET_INIT_SECONDS);
    const int64_t end = nbc_now() + milliseconds * NBC_MILLISECOND;

    while (sem_clockwait(joined, CLOCK_MONOTONIC,
                         &(struct timespec){end / NBC_SECOND, end % NBC_SECOND}))
        if (errno == ETIMEDOUT) {
            fprintf(stderr,
                    "nbc: some processes of this job do not have libnbc-mpi, or have not left "
                    "MPI_Init after %g s: load the layer in all or in none, or raise "
                    "NBC_INIT_SECONDS\n",
                    (double)milliseconds / 1000);
            _exit(EXIT_FAILURE);
        }
    return NULL;
}

/* A peer without the layer may be in any call by now. Of MPI's constructors, only this one has a
 * tag that keeps it from being matched with a collective there. */
static MPI_Comm join(void)
{
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Group world;
    pthread_t watchdog;
    sem_t joined;

    sem_init(&joined, 0, 0);

    const bool watched = NBC_Layer_setting(NBC_SET_INIT_SECONDS) > 0 &&
                         pthread_create(&watchdog, NULL, end_job_unless_posted, &joined) == 0;

    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Comm_create_group(MPI_COMM_WORLD, world, JOINING_TAG, &copy);
    PMPI_Group_free(&world);
    sem_post(&joined);
    if (watched)
        pthread_join(watchdog, NULL);
    sem_destroy(&joined);
    return copy;
}

/* ---- What is safe to serve. Each field is true of the job if it is of any process. ---- */

typedef struct {
    layer_calls replaced, bypassed, not_bypassed;
    uint64_t fortran, f08, threads;
} company;

typedef struct {
    uint64_t failed, reaches_nothing, reaches_no_network;
} abilities;

static void combine(void *facts, size_t bytes, MPI_Comm comm)
{
    PMPI_Allreduce(MPI_IN_PLACE, facts, (int)(bytes / sizeof(uint64_t)), MPI_UINT64_T, MPI_BOR,
                   comm);
}

static company describe_company(const layer_symbols *symbols, bool threads)
{
    company c = {
        symbols->replaced,           symbols->bypassed, {.others = ~symbols->bypassed.others},
        .fortran = symbols->fortran, symbols->f08,      threads};

    for (int form = 0; form < NBC_FORMS; form++)
        c.not_bypassed.collectives[form] = ~c.bypassed.collectives[form];
    return c;
}

/* A collective or a constructor that all processes call past the layer is MPI's on all of them. A
 * request or an op, though, may be handed to code that passes the layer by. */
static void set_exceptions(const company *c, const abilities *a)
{
    const uint64_t lost = c->replaced.others | c->bypassed.others;
    nbc_layer_exceptions e = {.unless_shared_memory = a->reaches_no_network,
                              .user_ops = lost >> LAYER_FREES & 1};
    bool any = false;

    for (int form = 0; form < NBC_FORMS; form++) {
        e.collectives[form] = c->replaced.collectives[form] |
                              (c->bypassed.collectives[form] & c->not_bypassed.collectives[form]);
        any |= e.collectives[form] != 0;
    }
    layer_unseen_constructors = c->replaced.others | (c->bypassed.others & c->not_bypassed.others);
    if (any || layer_unseen_constructors & ((1U << LAYER_REQUESTS) - 1))
        report(false, "some collectives or communicators are",
               "another library wraps them, or only some processes call them past the layer");
    if (a->reaches_nothing || (!NBC_IS_OPEN_MPI && lost >> LAYER_GET_STATUS & 1)) {
        e.collectives[NBC_NONBLOCKING] = e.collectives[NBC_PERSISTENT] = UINT64_MAX;
        report(false, "nonblocking and persistent calls are",
               "the layer could not advance them in every call");
    } else if (lost >> LAYER_REQUESTS & 1) {
        e.collectives[NBC_PERSISTENT] = UINT64_MAX;
        report(false, "persistent calls are", "the program can start or wait past the layer");
    }
    if (e.user_ops)
        report(false, "nonblocking and persistent calls with a user's op are",
               "the program can free ops or types past the layer");
    if (NBC_IS_OPEN_MPI && c->fortran)
        report(false, "calls from Fortran are", "Open MPI's bindings pass the layer by");
    if (NBC_Layer_setting(NBC_SET_LEAVE_TO_MPI))
        report(false,
               NBC_Layer_setting(NBC_SET_LEAVE_TO_MPI) == -1 ? "every call is" : "some calls are",
               "NBC_LEAVE_TO_MPI says so");
    NBC_Layer_set_exceptions(&e);
}

/* The attributes of MPI_COMM_SELF go in reverse order, so the program's have gone by now. */
static int switch_off(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    layer_on = false;
    layer_requests_close();
    return MPI_SUCCESS;
}

static void switch_on(const layer_symbols *symbols)
{
    int rank = 0, level = MPI_THREAD_SINGLE, key;

    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Query_thread(&level);
    first_rank = rank == 0;
    layer_threaded = level == MPI_THREAD_MULTIPLE;

    MPI_Comm copy = join();
    company c = describe_company(symbols, layer_threaded && shown_level == UNASKED);

    combine(&c, sizeof c, copy);
    layer_job_has_threads = c.threads;
    if (c.f08) { /* which of its calls pass the layer by differs among MPIs and their versions */
        report(false, "every call is", "the program uses mpi_f08");
        PMPI_Comm_free(&copy);
        return;
    }

    const int result = NBC_Layer_start(copy);

    if (result == NBC_MISMATCH) { /* which all ranks have found */
        report(true, "every call is", NBC_Last_error());
        return;
    }

    const bool hooked = !result && layer_requests_open();
    const nbc_layer_reach reach = result ? NBC_REACHES_NOTHING : NBC_Layer_start_thread(hooked);
    abilities a = {result != NBC_OK, reach == NBC_REACHES_NOTHING || (NBC_IS_OPEN_MPI && !hooked),
                   reach != NBC_REACHES_ALL};

    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, switch_off, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
    combine(&a, sizeof a, copy);
    if (a.failed)
        report(true, "every call is",
               result ? NBC_Last_error() : "another rank has failed to start");
    else
        set_exceptions(&c, &a);
    layer_on = !a.failed;
}

/* ---- Entry points ---- */

typedef int init_function(int *, char ***);
typedef int init_thread_function(int *, char ***, int, int *);

/* The shared library takes the place of PMPI_Init too. Otherwise a profiler ahead of it, or a
 * Fortran binding, would keep one process from joining the others. */
#ifdef PIC
#define MPIS_OWN(type, name) ((type *)(uintptr_t)dlsym(RTLD_NEXT, #name))
#else
#define MPIS_OWN(type, name) name
#endif

/* `required` is UNASKED for MPI_Init. */
static int init(int *argc, char ***argv, int required, int *provided)
{
    const layer_symbols symbols = layer_read_symbols();

    if (symbols.other_mpi)
        layer_refuse_other_mpi(symbols.other_mpi);

    const bool wants_thread = NBC_Layer_setting(NBC_SET_PROGRESS) == NBC_PROGRESS_THREAD;
    const bool has_own_level = required == UNASKED && (getenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL") ||
                                                       getenv("MPICH_DEFAULT_THREAD_LEVEL"));
    const bool raises = !NBC_IS_OPEN_MPI && !wants_thread && !has_own_level && !symbols.f08 &&
                        provided && required < MPI_THREAD_MULTIPLE && NBC_Layer_raise_level();
    const int level = wants_thread || raises ? MPI_THREAD_MULTIPLE : required;
    const int error = level == UNASKED ? MPIS_OWN(init_function, PMPI_Init)(argc, argv)
                                       : MPIS_OWN(init_thread_function,
                                                  PMPI_Init_thread)(argc, argv, level, provided);

    if (error || has_begun)
        return error;
    has_begun = true;
    if (raises)
        *provided = shown_level = (int)nbc_min(*provided, nbc_max(required, MPI_THREAD_SINGLE));
    switch_on(&symbols);
    return MPI_SUCCESS;
}

NBC_PUBLIC int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return init(argc, argv, required, provided);
}

NBC_PUBLIC int MPI_Init(int *argc, char ***argv)
{
    return init(argc, argv, UNASKED, &(int){0});
}

#ifndef OPEN_MPI
NBC_PUBLIC int MPI_Query_thread(int *provided)
{
    const int error = PMPI_Query_thread(provided);

    if (!error && shown_level != UNASKED)
        *provided = shown_level;
    return error;
}
#endif

#ifdef PIC
NBC_PUBLIC int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return init(argc, argv, required, provided);
}

NBC_PUBLIC int PMPI_Init(int *argc, char ***argv)
{
    return init(argc, argv, UNASKED, &(int){0});
}
#endif
