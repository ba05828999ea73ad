/* LibNBC's local reduction. */
#include "nbc/api/runtime.h"

static int operate(const void *const buffers[3], MPI_Op op, MPI_Datatype datatype, int count)
{
    static const char *const names[] = {"out", "a", "b"};
    nbc_layout *layout;
    nbc_reducer reducer;
    nbc_place places[3];
    int64_t bytes;
    int result;

    if ((result = nbc_require_mpi(&nbc_process.engine)) ||
        (result = nbc_check_type(datatype, "datatype", &layout)) ||
        (result = nbc_check_op(&reducer, op, datatype, layout)) ||
        (result = nbc_check_count(count, "count", layout, &bytes)) || bytes == 0)
        return result;
    for (int i = 0; i < 3; i++) {
        places[i] = (nbc_place){nbc_slot_at((uintptr_t)buffers[i], layout, bytes), 0};
        if (nbc_slot_is_null(places[i].slot))
            return nbc_error(NBC_INVALID_PARAM, "%s is NULL", names[i]);
    }

    nbc_env *env = &nbc_process.engine.worker.env;
    nbc_local_task task = {places[0],
                           places[1],
                           places[2],
                           bytes,
                           bytes,
                           &reducer,
                           nbc_pool_take(&env->pool, (size_t)nbc_reducer_workspace(&reducer)),
                           NBC_FAULT_MEMORY};

    if (task.workspace)
        env->run_unlocked(env, nbc_host_memory.reduce, &task);
    nbc_pool_give(&env->pool, task.workspace);
    return task.fault ? nbc_error_from_fault(task.fault, "op") : NBC_OK;
}

int NBC_Operation(void *out, const void *a, const void *b, MPI_Op op, MPI_Datatype datatype,
                  int count)
{
    nbc_enter();
    return nbc_leave_with(__func__, operate((const void *[]){out, a, b}, op, datatype, count));
}
