/* LibNBC's local reduction. */
#include "nbc/core/arguments.h"
#include "nbc/core/engine.h"
#include "sched/exec/pool.h"

static int operate(const void *const buffers[3], MPI_Op op, MPI_Datatype datatype, int count)
{
    static const char *const names[] = {"out", "a", "b"};
    nbc_layout *layout;
    nbc_reducer reducer;
    nbc_place places[3];
    int64_t bytes;
    int result;

    if ((result = nbc_require_mpi()) || (result = nbc_check_type(datatype, "datatype", &layout)) ||
        (result = nbc_check_op(&reducer, op, datatype, layout)) ||
        (result = nbc_check_count(count, "count", layout, &bytes)) || bytes == 0)
        return result;
    for (int i = 0; i < 3; i++) {
        places[i] = (nbc_place){nbc_slot_at((uintptr_t)buffers[i], layout, bytes), 0};
        if (nbc_slot_is_null(places[i].slot))
            return nbc_error(NBC_INVALID_PARAM, "%s is NULL", names[i]);
    }

    void *workspace = nbc_pool_take((size_t)nbc_reducer_workspace(&reducer));
    nbc_fault fault = NBC_FAULT_MEMORY;

    nbc_unlock();
    if (workspace)
        fault = nbc_reduce(&reducer, places[0], places[1], places[2], bytes, workspace);
    nbc_lock();
    nbc_pool_give(workspace);
    return fault ? nbc_error_from_fault(fault, "op") : NBC_OK;
}

int NBC_Operation(void *out, const void *a, const void *b, MPI_Op op, MPI_Datatype datatype,
                  int count)
{
    nbc_enter();

    const int result = operate((const void *[]){out, a, b}, op, datatype, count);

    nbc_leave();
    return nbc_return(__func__, result);
}
