/* The table behind handles. */
#include "nbc/core/engine.h"
#include "nbc/core/op.h"

#include <stdlib.h>
#include <utlist.h>

/* A Fortran request is a positive INTEGER: the index, and the low bits of the generation. */
enum { MOST_OPS = 1 << NBC_INDEX_BITS, FORTRAN_NULL = -1, FORTRAN_GENERATIONS = 511 };

nbc_op **nbc_op_table;
uint32_t nbc_op_count;

static nbc_op *spare;

NBC_COLD static int add_spare(void)
{
    if (nbc_op_count == MOST_OPS)
        return nbc_error(NBC_OOR, "%d operations exist already", MOST_OPS);
    if ((nbc_op_count & (nbc_op_count - 1)) == 0) {
        nbc_op **table =
            realloc(nbc_op_table, (size_t)nbc_max(1, 2LL * nbc_op_count) * sizeof(nbc_op *));

        if (!table)
            return nbc_error_from_fault(NBC_FAULT_MEMORY, "a new operation");
        nbc_op_table = table;
    }
    spare = aligned_alloc(alignof(nbc_op), sizeof *spare);
    if (!spare)
        return nbc_error_from_fault(NBC_FAULT_MEMORY, "a new operation");
    *spare = (nbc_op){.handle = nbc_op_count};
    nbc_op_renew_handle(spare); /* so that no handle is 0 */
    nbc_op_table[nbc_op_count++] = spare;
    return NBC_OK;
}

int nbc_op_new(const char *call, nbc_op **op)
{
    const int result = spare ? NBC_OK : add_spare();

    if (result)
        return result;
    *op = spare;
    spare = spare->next_in_line;
    (*op)->call = call;
    return NBC_OK;
}

int nbc_op_grow(nbc_op *op, size_t shape_bytes, size_t nslots)
{
    if (shape_bytes > op->shape_room) {
        nbc_shape *shape = realloc(op->shape, shape_bytes);

        if (!shape)
            return nbc_error_from_fault(NBC_FAULT_MEMORY, "a copy of the arguments");
        op->shape = shape;
        op->shape_room = shape_bytes;
    }
    if (nslots > op->slots_room) {
        nbc_slot *slots = realloc(op->slots, nslots * sizeof *slots);

        if (!slots)
            return nbc_error_from_fault(NBC_FAULT_MEMORY, "a copy of the arguments");
        op->slots = slots;
        if (nbc_settings[NBC_SET_CHECK]) {
            free(op->signatures);
            op->slots_room = 0;
            if (!(op->signatures = malloc(nslots * sizeof *op->signatures)))
                return nbc_error_from_fault(NBC_FAULT_MEMORY, "NBC_CHECK");
        }
        op->slots_room = nslots;
    }
    return NBC_OK;
}

void nbc_op_release(nbc_op *op)
{
    for (int i = 1; i < op->nslots; i++)
        if (op->slots[i].layout)
            nbc_layout_release(op->slots[i].layout);
    nbc_sched_release(op->sched);
    nbc_binding_release(op->binding);
    if (op->persistent)
        DL_DELETE(op->comm->sequence[true].ops, op);
    if (op->comm)
        nbc_comm_release(op->comm);
    op->state = NBC_OP_IDLE;
    op->persistent = op->taken_over = op->unwanted = false;
    op->comm = NULL;
    op->sched = NULL;
    op->binding = NULL;
    op->then = NULL;
    op->nslots = 0;
    nbc_op_renew_handle(op);
    LL_PREPEND2(spare, op, next_in_line);
}

void nbc_ops_release(void)
{
    for (uint32_t i = 0; i < nbc_op_count; i++)
        if (nbc_op_table[i]->comm)
            nbc_op_release(nbc_op_table[i]);
    for (uint32_t i = 0; i < nbc_op_count; i++) {
        free(nbc_op_table[i]->shape);
        free(nbc_op_table[i]->slots);
        free(nbc_op_table[i]->signatures);
        free(nbc_op_table[i]);
    }
    free(nbc_op_table);
    nbc_op_table = NULL;
    nbc_op_count = 0;
    spare = NULL;
}

MPI_Fint NBC_Handle_c2f(NBC_Handle handle)
{
    const uint64_t generation = 1 + (handle >> NBC_INDEX_BITS) % FORTRAN_GENERATIONS;

    return handle ? (MPI_Fint)(generation << NBC_INDEX_BITS | handle % MOST_OPS) : FORTRAN_NULL;
}

NBC_Handle NBC_Handle_f2c(MPI_Fint request)
{
    const uint32_t index = (uint32_t)request % MOST_OPS;

    nbc_enter();

    const NBC_Handle handle = index < nbc_op_count && nbc_op_table[index]->comm
                                  ? nbc_op_table[index]->handle
                                  : NBC_REQUEST_NULL;

    nbc_leave();
    return NBC_Handle_c2f(handle) == request ? handle : NBC_REQUEST_NULL;
}
