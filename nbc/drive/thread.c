#include "nbc/drive/thread.h"

#include "nbc/core/engine.h"
#include "nbc/drive/progress.h"

#include <signal.h>
#include <string.h>
#include <time.h>

/* Waking a thread costs more than a small collective does. So while calls keep coming, the thread
 * only dozes and looks for itself; a start has to wake it only after a quiet spell. Each look
 * interrupts the caller, so they grow rarer while it is found to do its own waiting. */
enum {
    SHORTEST_DOZE = 250 * NBC_MICROSECOND,
    LONGEST_DOZE = NBC_MILLISECOND,
    QUIET_SPELL = 10 * NBC_MILLISECOND,
};

static pthread_t thread;
static pthread_cond_t alarm_bell = PTHREAD_COND_INITIALIZER;
static bool started, stopping;

static void wake(void *unused)
{
    (void)unused;
    pthread_cond_signal(&alarm_bell);
}

static void doze(int64_t nanoseconds)
{
    nbc_leave();
    nbc_sleep(nanoseconds);
    nbc_enter();
}

static void rest(void)
{
    for (nbc_thread_driver.resting = true; nbc_thread_driver.resting;)
        pthread_cond_wait(&alarm_bell, &nbc_mutex);
}

static void *serve(void *unused)
{
    nbc_backoff backoff = {0};
    uint64_t operations = 0;
    int64_t interval = SHORTEST_DOZE, quiet = 0;

    (void)unused;
    nbc_enter();
    while (!stopping) {
        if (operations != nbc_engine.operations) {
            operations = nbc_engine.operations;
            backoff = (nbc_backoff){0};
            quiet = 0;
        }
        if (nbc_waiters > 0) {
            doze(interval);
            interval = nbc_min(2 * interval, LONGEST_DOZE);
        } else if (nbc_has_work(NBC_FROM_CALLER)) {
            const int64_t nap = nbc_paced_pass(&backoff, NBC_FROM_CALLER);

            interval = SHORTEST_DOZE;
            if (nap > 0) {
                doze(nap);
            } else { /* a caller may be waiting for the lock */
                nbc_leave();
                nbc_enter();
            }
        } else if (quiet < QUIET_SPELL) {
            quiet += interval;
            doze(interval);
        } else {
            rest();
        }
    }
    nbc_leave();
    return NULL;
}

static void pin(int64_t core)
{
    cpu_set_t cores;

    CPU_ZERO(&cores);
    CPU_SET((size_t)core, &cores);

    const int error = pthread_setaffinity_np(thread, sizeof cores, &cores);

    if (error)
        nbc_warn("NBC_PROGRESS_CORE is %d, but the thread cannot run there (%s); it is not pinned",
                 (int)core, strerror(error));
}

int nbc_thread_create(pthread_t *created, const char *name, void *(*work)(void *), void *arg)
{
    sigset_t all, callers;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);

    const int error = pthread_create(created, NULL, work, arg);

    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (!error)
        pthread_setname_np(*created, name);
    return error;
}

void nbc_thread_start(bool allowed)
{
    if (nbc_settings[NBC_SET_PROGRESS] != NBC_PROGRESS_THREAD)
        return;
    if (!allowed) {
        nbc_warn(
            "NBC_PROGRESS=thread needs MPI_Init_thread with MPI_THREAD_MULTIPLE; polling instead");
        return;
    }
    nbc_thread_driver.wake = wake;

    const int error = nbc_thread_create(&thread, "nbc-progress", serve, NULL);

    if (error) {
        nbc_thread_driver.wake = NULL;
        nbc_warn("the progress thread cannot start (%s); polling instead", strerror(error));
        return;
    }
    started = true;
    if (nbc_settings[NBC_SET_PROGRESS_CORE] >= 0)
        pin(nbc_settings[NBC_SET_PROGRESS_CORE]);
}

void nbc_thread_stop(void)
{
    if (!started)
        return;
    nbc_lock();
    stopping = true;
    nbc_rouse(&nbc_thread_driver);
    nbc_unlock();
    pthread_join(thread, NULL);
    started = false;
}
