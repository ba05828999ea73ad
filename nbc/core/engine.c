#include "nbc/core/engine.h"

#include "nbc/core/launcher.h"
#include "nbc/core/op.h"
#include "nbc/drive/progress.h"
#include "nbc/drive/rescue.h"
#include "nbc/drive/thread.h"
#include "nbc/watch/counters.h"
#include "nbc/watch/trace.h"
#include "sched/data/datatype.h"
#include "sched/exec/credit.h"
#include "sched/exec/pool.h"
#include "sched/shm/node.h"

#include <sys/random.h>
#include <unistd.h>

nbc_engine_state nbc_engine = {.never = MPI_REQUEST_NULL};

static pthread_mutex_t start_mutex = PTHREAD_MUTEX_INITIALIZER;
static enum age { UNBORN, ALIVE, CLOSING, GONE } age; /* guarded by start_mutex */

static void set_age(enum age next)
{
    pthread_mutex_lock(&start_mutex);
    age = next;
    atomic_store(&nbc_engine.calm, false);
    pthread_mutex_unlock(&start_mutex);
}

static bool mpi_is_usable(void)
{
    int initialized = 0, finalized = 1;

    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    return initialized && !finalized;
}

static void write_reports(void)
{
    if (nbc_settings[NBC_SET_STATS] && nbc_engine.world_rank == 0)
        nbc_counters_print(stderr);
    nbc_trace_close();
}

void nbc_release_mpi_objects(void)
{
    nbc_datatypes_release();
    nbc_checkpoints_abandon();
    if (nbc_engine.never != MPI_REQUEST_NULL) {
        PMPI_Grequest_complete(nbc_engine.never);
        PMPI_Request_free(&nbc_engine.never);
    }
}

/* MPI_Finalize begins with the attributes of MPI_COMM_SELF. Another library's may come after ours
 * and still call collectives, so this gives up only what can be made again without a peer. */
int nbc_wind_down(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    nbc_thread_stop();
    nbc_rescue_stop();
    nbc_enter();
    nbc_drain();
    write_reports();
    nbc_cache_clear(&nbc_engine.cache);
    nbc_pool_drain();
    nbc_leave();
    set_age(CLOSING);
    return MPI_SUCCESS;
}

/* The attributes of MPI_COMM_WORLD go last. An MPI that skips them leaves the rest to the exit. */
int nbc_shut_down(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    nbc_enter();
    if (nbc_engine.running && !nbc_has_work(NBC_FROM_CALLER) && !nbc_has_work(NBC_FROM_LOOP)) {
        nbc_ops_release();
        nbc_comms_release();
        nbc_release_mpi_objects();
        nbc_cache_clear(&nbc_engine.cache);
        nbc_pool_drain();
        nbc_node_close();
    }
    nbc_leave();
    set_age(GONE);
    return MPI_SUCCESS;
}

static int on_finalize(MPI_Comm comm, MPI_Comm_delete_attr_function *callback)
{
    int key, error = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);

    if (error)
        return error;
    error = PMPI_Comm_set_attr(comm, key, NULL);
    PMPI_Comm_free_keyval(&key);
    return error;
}

static void start_up(int level)
{
    nbc_settings_load();
    /* Sessions may differ in their level. */
    if (!nbc_engine.sessions &&
        (level != MPI_THREAD_MULTIPLE || nbc_engine.level_raised || NBC_SIMULATED))
        nbc_threaded = false;
    getentropy(&nbc_engine.identity, sizeof nbc_engine.identity);
    nbc_engine.cache.limit = (size_t)nbc_settings[NBC_SET_CACHE_BYTES];
    nbc_engine.empty_status.MPI_SOURCE = MPI_ANY_SOURCE;
    nbc_engine.empty_status.MPI_TAG = MPI_ANY_TAG;

    nbc_trace_open();
    nbc_thread_start(nbc_threaded && level == MPI_THREAD_MULTIPLE);
    age = ALIVE;
}

static void start_up_in_world(void)
{
    int level;

    if (!PMPI_Query_thread(&level) && !PMPI_Comm_rank(MPI_COMM_WORLD, &nbc_engine.world_rank) &&
        !on_finalize(MPI_COMM_WORLD, nbc_shut_down) && !on_finalize(MPI_COMM_SELF, nbc_wind_down))
        start_up(level);
}

/* The end of a session runs no callback. */
static void write_reports_at_exit(int status, void *process)
{
    (void)status;
    if ((intptr_t)process != getpid()) /* a forked child */
        return;
    nbc_lock();
    write_reports();
    nbc_unlock();
}

static void start_up_in_session(MPI_Comm user)
{
    int initialized = 1, level, rank;

    pthread_mutex_lock(&start_mutex);
    if (age == UNBORN && !PMPI_Initialized(&initialized) && !initialized &&
        !PMPI_Comm_rank(user, &rank) && !PMPI_Query_thread(&level)) {
        nbc_engine.sessions = true;
        nbc_engine.world_rank = nbc_job_rank(rank);
        on_exit(write_reports_at_exit, (void *)(intptr_t)getpid());
        start_up(level);
    }
    pthread_mutex_unlock(&start_mutex);
}

static int report_nothing(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    return report_nothing(state, NULL);
}

static int cancel_nothing(void *state, int complete)
{
    (void)complete;
    return free_nothing(state);
}

int nbc_require_mpi_for(MPI_Comm user)
{
    if (NBC_HAS_SESSIONS && !nbc_engine.running && user && user != MPI_COMM_NULL &&
        user != MPI_COMM_WORLD && user != MPI_COMM_SELF) {
        nbc_leave();
        start_up_in_session(user);
        nbc_enter();
    }

    const int result = nbc_require_mpi();
    int size = 0;

    if (result || nbc_engine.never != MPI_REQUEST_NULL || NBC_SIMULATED)
        return result;
    /* In a session, MPICH 4.0 crashes if it is advanced before it has a communicator of several. */
    if (nbc_engine.sessions && (user == MPI_COMM_NULL || PMPI_Comm_size(user, &size) || size == 1))
        return NBC_OK;

    const int error =
        PMPI_Grequest_start(report_nothing, free_nothing, cancel_nothing, NULL, &nbc_engine.never);

    return error ? nbc_error_from_mpi(error, "MPI_Grequest_start") : NBC_OK;
}

static void do_chores(bool alive)
{
    atomic_store(&nbc_engine.calm, alive); /* before the chores, so that no request is lost */
    nbc_comms_note_freed();
}

void nbc_enter_slowly(void)
{
    pthread_mutex_lock(&start_mutex);
    if (age == UNBORN && !nbc_threaded) /* until the level is known */
        nbc_threaded = true;
    if (age == UNBORN && mpi_is_usable())
        start_up_in_world();

    const bool alive = age == ALIVE, running = alive || (age == CLOSING && mpi_is_usable());

    pthread_mutex_unlock(&start_mutex);
    nbc_lock();
    nbc_engine.running = running;
    do_chores(alive);
}

void nbc_leave_slowly(void)
{
    nbc_comm *retired = nbc_engine.retired;

    nbc_engine.retired = NULL;
    nbc_unlock();
    nbc_comms_free(retired);
}

void nbc_request_chores(void)
{
    const bool was_calm = atomic_exchange(&nbc_engine.calm, false);

    if (nbc_try_lock()) {
        do_chores(was_calm);
        nbc_leave();
    }
}
