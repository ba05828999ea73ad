#include "tools/common/invoke.h"

#define START(name, Name) \
    case NBC_ID_##name:   \
        return NBC_I##name(NBC_ARGS_##name(INVOKE_ARGUMENT) a->comm, handle);

#define INIT(name, Name) \
    case NBC_ID_##name:  \
        return NBC_##Name##_init(NBC_ARGS_##name(INVOKE_ARGUMENT) a->comm, info, handle);

int invoke_start(nbc_collective_id id, const invoke_args *a, NBC_Handle *handle)
{
    switch (id) {
        NBC_CALLS(START)
    default:
        return NBC_NOT_IMPLEMENTED;
    }
}

int invoke_init(nbc_collective_id id, const invoke_args *a, MPI_Info info, NBC_Handle *handle)
{
    switch (id) {
        NBC_CALLS(INIT)
    default:
        return NBC_NOT_IMPLEMENTED;
    }
}
