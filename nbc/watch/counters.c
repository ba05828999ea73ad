#include "nbc/watch/counters.h"

#include "nbc/core/engine.h"
#include "sched/exec/run.h"

#include <inttypes.h>

static const uint64_t *const counters[NBC_NCOUNTERS] = {
    [NBC_COUNT_OPERATIONS] = &nbc_engine.operations,
    [NBC_COUNT_CACHE_HITS] = &nbc_engine.cache.hits,
    [NBC_COUNT_CACHE_MISSES] = &nbc_engine.cache.misses,
    [NBC_COUNT_CACHE_EVICTIONS] = &nbc_engine.cache.evictions,
    [NBC_COUNT_MESSAGES_SENT] = &nbc_total_traffic.messages[NBC_STEP_SEND],
    [NBC_COUNT_MESSAGES_RECEIVED] = &nbc_total_traffic.messages[NBC_STEP_RECV],
    [NBC_COUNT_BYTES_SENT] = &nbc_total_traffic.bytes[NBC_STEP_SEND],
    [NBC_COUNT_BYTES_RECEIVED] = &nbc_total_traffic.bytes[NBC_STEP_RECV],
    [NBC_COUNT_SHARED_MESSAGES] = &nbc_shared_messages,
    [NBC_COUNT_MPI_SERVED] = &nbc_engine.served,
    [NBC_COUNT_MPI_HANDED_BACK] = &nbc_engine.handed_back,
};

void nbc_counters_print(FILE *stream)
{
#define LABEL(name, text) [name] = (text),
    static const char *const labels[] = {NBC_COUNTERS(LABEL)};

    for (int i = 0; i < NBC_NCOUNTERS; i++)
        fprintf(stream, "nbc: %" PRIu64 " %s\n", *counters[i], labels[i]);
}

int NBC_Get_counter(int counter, uint64_t *value)
{
    if (counter < 0 || counter >= NBC_NCOUNTERS)
        return nbc_error(NBC_INVALID_PARAM, "%s: counter is %d, but they are 0 to %d", __func__,
                         counter, NBC_NCOUNTERS - 1);
    if (!value)
        return nbc_error_null(__func__, "value");
    nbc_enter();
    *value = *counters[counter];
    nbc_leave();
    return NBC_OK;
}
