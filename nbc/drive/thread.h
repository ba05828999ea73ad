/* The progress thread. Neither call may be made with the engine lock held. */
#ifndef NBC_NBC_THREAD_H
#define NBC_NBC_THREAD_H

/* Starts it if the settings ask for it and MPI allows it. */
void nbc_thread_start(void);

void nbc_thread_stop(void);

#endif
