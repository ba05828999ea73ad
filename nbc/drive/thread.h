/* The progress thread. Neither call may be made with the engine lock held. */
#ifndef NBC_NBC_THREAD_H
#define NBC_NBC_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Starts it if the settings ask for it and MPI allows it. */
void nbc_thread_start(bool allowed);

void nbc_thread_stop(void);

/* pthread_create for any thread of the library's, which takes none of the program's signals. */
int nbc_thread_create(pthread_t *created, const char *name, void *(*work)(void *), void *arg);

#endif
