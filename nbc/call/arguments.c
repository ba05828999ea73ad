#include "nbc/call/arguments.h"

#include "sched/data/datatype.h"

int nbc_check_type(MPI_Datatype type, const char *name, nbc_layout **layout)
{
    if (type == MPI_DATATYPE_NULL || !type)
        return nbc_refuse(NBC_ARG_TYPE, "%s is %s", name, type ? "MPI_DATATYPE_NULL" : "0");

    const nbc_fault fault = nbc_layout_of(type, layout);

    return fault ? nbc_error_from_fault(fault, name) : NBC_OK;
}

NBC_COLD static int refuse_op(nbc_fault fault, const nbc_reducer *reducer)
{
    char type[MPI_MAX_OBJECT_NAME] = "";
    const char *op = nbc_operator_name(reducer->code);
    int length;

    PMPI_Type_get_name(reducer->type, type, &length);
    if (fault == NBC_FAULT_TYPE)
        return nbc_error(
            NBC_DATATYPE_NOT_SUPPORTED,
            "op is %s, but datatype %s is not made of one predefined type that it can reduce", op,
            type[0] ? type : "(unnamed)");
    if (fault != NBC_FAULT_OP)
        return nbc_error_from_fault(fault, "op");
    if (reducer->code < NBC_NOPERATORS)
        return nbc_error(NBC_OP_NOT_SUPPORTED, "op is %s, which is undefined on datatype %s", op,
                         type[0] ? type : "(unnamed)");
    return nbc_error(NBC_OP_NOT_SUPPORTED, "op is %s, which is not for reductions",
                     reducer->op == MPI_REPLACE ? "MPI_REPLACE" : "MPI_NO_OP");
}

int nbc_check_op(nbc_reducer *reducer, MPI_Op op, MPI_Datatype type, nbc_layout *layout)
{
    if (op == MPI_OP_NULL || !op)
        return nbc_refuse(NBC_ARG_OP, "op is %s", op ? "MPI_OP_NULL" : "0");

    const nbc_fault fault = nbc_reducer_bind(reducer, op, type, layout);

    return fault ? refuse_op(fault, reducer) : NBC_OK;
}

int nbc_check_count(int64_t count, const char *name, const nbc_layout *layout, int64_t *bytes)
{
    if (count < 0)
        return nbc_check_not_negative(count, name);
    if (__builtin_mul_overflow(count, layout->size, bytes) || *bytes > NBC_MOST_BYTES)
        return nbc_refuse(NBC_ARG_COUNT, "%s is %lld, which is more data than memory holds", name,
                          (long long)count);
    return NBC_OK;
}

int nbc_bind_buffer(nbc_op *op, const void *buffer, const char *name, nbc_layout *layout,
                    int64_t bytes)
{
    const nbc_slot slot = nbc_slot_at((uintptr_t)buffer, layout, bytes);

    if (bytes > 0 && (buffer == MPI_IN_PLACE || nbc_slot_is_null(slot)))
        return nbc_refuse(NBC_ARG_BUFFER, "%s is %s", name,
                          buffer == MPI_IN_PLACE ? "MPI_IN_PLACE" : "NULL");
    nbc_op_bind(op, slot);
    return NBC_OK;
}
