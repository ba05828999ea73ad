#pragma once

#include <pthread.h>
#include <signal.h>

/* pthread_create for any thread of the library's, which takes none of the program's signals. */
static inline int nbc_thread_create(pthread_t *created, const char *name, void *(*work)(void *),
                                    void *arg)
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
