#include "sched/data/datatype.h"

#include "sched/data/decode.h"

/* Named types' handles are never reused, so they get a table, which is faster than an attribute.
 * MPI has fewer than half as many as it holds. */
enum { TABLE_BITS = 8, TABLE_SIZE = 1 << TABLE_BITS };

typedef struct {
    MPI_Datatype type;
    nbc_layout *layout;
} known_type;

static known_type predefined[TABLE_SIZE];
static int keyval = MPI_KEYVAL_INVALID;

static known_type *entry_for(MPI_Datatype type)
{
    size_t i = nbc_hash_bits((uintptr_t)type, TABLE_BITS);

    while (predefined[i].layout && predefined[i].type != type)
        i = (i + 1) % TABLE_SIZE;
    return &predefined[i];
}

static int forget(MPI_Datatype type, int key, void *layout, void *extra)
{
    (void)type, (void)key, (void)extra;
    nbc_layout_release(layout);
    return MPI_SUCCESS;
}

NBC_OUTLINED static nbc_fault look_up_or_decode(MPI_Datatype type, nbc_layout **layout)
{
    int found = 0, combiner;

    if (keyval == MPI_KEYVAL_INVALID &&
        PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, NULL))
        return NBC_FAULT_MPI;
    if (PMPI_Type_get_attr(type, keyval, layout, &found))
        return NBC_FAULT_MPI;
    if (found)
        return NBC_FAULT_NONE;

    const nbc_fault fault = nbc_decode(type, layout, &combiner);

    if (fault)
        return fault;
    if (combiner == MPI_COMBINER_NAMED) {
        *entry_for(type) = (known_type){type, *layout};
    } else if (PMPI_Type_set_attr(type, keyval, *layout)) {
        nbc_layout_release(*layout);
        return NBC_FAULT_MPI;
    }
    return NBC_FAULT_NONE;
}

nbc_fault nbc_layout_of(MPI_Datatype type, nbc_layout **layout)
{
    *layout = entry_for(type)->layout;
    return *layout ? NBC_FAULT_NONE : look_up_or_decode(type, layout);
}

int64_t nbc_plain_size(MPI_Datatype type)
{
    const nbc_layout *layout = entry_for(type)->layout;

    return layout && layout->size == layout->extent ? layout->size : 0;
}

void nbc_datatypes_release(void)
{
    for (int i = 0; i < TABLE_SIZE; i++) {
        nbc_layout_release(predefined[i].layout);
        predefined[i].layout = NULL;
    }
    if (keyval != MPI_KEYVAL_INVALID)
        PMPI_Type_free_keyval(&keyval);
}
