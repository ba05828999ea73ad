#include "sched/lock.h"

bool nbc_threaded;
pthread_mutex_t nbc_mutex = PTHREAD_MUTEX_INITIALIZER;
