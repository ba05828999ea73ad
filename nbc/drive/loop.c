/* Progress from the program's event loop. */
#include "nbc/core/engine.h"
#include "nbc/drive/progress.h"

static nbc_backoff backoff;
static uint64_t operations; /* as of the last turn */

static void (*programs_wake)(void *arg);
static _Thread_local bool waking; /* and so this thread holds the lock */

static void wake_loop(void *arg)
{
    waking = true;
    programs_wake(arg);
    waking = false;
}

int NBC_Loop_attach(void (*wake)(void *arg), void *arg)
{
    int result = NBC_OK;

    nbc_enter();
    if (!wake) {
        result = nbc_error(NBC_INVALID_PARAM, "wake is NULL");
    } else if (nbc_loop_driver.wake) {
        result = nbc_error(NBC_INVALID_PARAM, "a loop is attached already");
    } else {
        programs_wake = wake;
        nbc_loop_driver = (nbc_driver){wake_loop, arg, .resting = true};
        if (nbc_has_work(NBC_FROM_LOOP))
            nbc_rouse(&nbc_loop_driver);
    }
    nbc_leave();
    return nbc_return("NBC_Loop_attach", result);
}

int NBC_Loop_detach(void)
{
    if (!waking)
        nbc_enter();

    const int result =
        nbc_loop_driver.wake ? NBC_OK : nbc_error(NBC_INVALID_PARAM, "no loop is attached");

    nbc_loop_driver = (nbc_driver){0};
    nbc_rouse(&nbc_thread_driver); /* callbacks that are due are its job again */
    if (!waking)
        nbc_leave();
    return nbc_return("NBC_Loop_detach", result);
}

int NBC_Loop_turn(void)
{
    nbc_enter();
    if (operations != nbc_engine.operations)
        backoff = (nbc_backoff){0};
    operations = nbc_engine.operations;
    nbc_loop_driver.resting = false;

    const int64_t nap = nbc_paced_pass(&backoff, NBC_FROM_LOOP);
    const int delay = nbc_has_work(NBC_FROM_LOOP) ? (int)nbc_ceil_div(nap, NBC_MILLISECOND) : -1;

    nbc_loop_driver.resting = delay != 0 && nbc_loop_driver.wake;
    nbc_leave();
    return delay;
}
