#include "nbc/drive/rescue.h"

#include "nbc/core/engine.h"
#include "nbc/core/setup.h"
#include "nbc/drive/progress.h"
#include "nbc/drive/thread.h"

#include <semaphore.h>

/* The thread shares a core with its rank, so its looks grow rarer until one finds work. */
enum {
    SHORTEST_DOZE = 30 * NBC_MICROSECOND,
    LONGEST_DOZE = 4 * NBC_MILLISECOND,
    LONGEST_SPIN = 30 * NBC_MICROSECOND, /* for a peer's reply, after something has moved */
    QUIET_SPELL = 20 * NBC_MILLISECOND,
    USER_OP_DELAY = NBC_SECOND,
};

static pthread_t thread;
static sem_t wakeup;
static atomic_bool stopping;
static bool started, mpi_has_hook;

static void wake(void *unused)
{
    (void)unused;
    sem_post(&wakeup);
}

/* A program without threads may have an op that is not ready for them. Where MPI has no hook that
 * could run it on the program's own, it is run here after all, as the last way out of a hang. That
 * takes MPI_Reduce_local, which in MPICH touches nothing that another call would. */
static void reconsider_user_ops(void)
{
    static int64_t due_since;

    due_since = !nbc_banned.user_op_was_due ? 0 : due_since ? due_since : nbc_now();
    if (due_since && !mpi_has_hook && nbc_now() - due_since >= USER_OP_DELAY)
        nbc_banned.user_ops = false;
    nbc_banned.user_op_was_due = false;
}

/* Advances until nothing moves or the program is back, and lets go of the lock. Returns whether
 * anything moved. */
static bool advance(void)
{
    const uint64_t passes = nbc_passes;
    int64_t moved_at = 0;

    for (bool more = true; more;) {
        const bool set_up = nbc_setups && !nbc_banned.mpi && nbc_setups_advance();

        if (nbc_background_pass() || set_up)
            moved_at = nbc_now();
        more = nbc_busy() && nbc_now() - moved_at < LONGEST_SPIN && nbc_passes == passes;
        nbc_unlock();
        more = more && nbc_try_lock();
    }
    return moved_at;
}

static void *rescue(void *unused)
{
    uint64_t passes = 0, operations = 0;
    int64_t doze = SHORTEST_DOZE, quiet = 0;

    (void)unused;
    nbc_banned = (nbc_run_bans){!nbc_threaded && !nbc_engine.level_raised, !nbc_threaded, true};
    while (!stopping) {
        nbc_sleep(doze);
        doze = nbc_min(2 * doze, LONGEST_DOZE);
        if (!nbc_try_lock())
            continue;

        const bool unattended = nbc_busy() && passes == nbc_passes && !nbc_waiters;

        quiet = nbc_busy() || operations != nbc_engine.operations ? 0 : quiet + doze;
        passes = nbc_passes;
        operations = nbc_engine.operations;
        nbc_thread_driver.resting = quiet >= QUIET_SPELL;
        if (!unattended)
            nbc_unlock();
        else if (advance())
            doze = SHORTEST_DOZE;
        reconsider_user_ops();
        if (quiet >= QUIET_SPELL) {
            sem_wait(&wakeup);
            doze = 8 * SHORTEST_DOZE;
            quiet = 0;
        }
    }
    return NULL;
}

bool nbc_rescue_start(bool hooked)
{
    if (nbc_thread_driver.wake)
        return true;
    sem_init(&wakeup, 0, 0);
    mpi_has_hook = hooked;
    nbc_flag_is_shared = true;
    nbc_thread_driver.wake = wake;
    started = nbc_thread_create(&thread, "nbc-rescue", rescue, NULL) == 0;
    return started;
}

void nbc_rescue_stop(void)
{
    if (!started)
        return;
    stopping = true;
    wake(NULL);
    pthread_join(thread, NULL);
    started = false;
}
