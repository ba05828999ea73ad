#include "sched/data/decode.h"

#include "sched/data/basic.h"

#include <stdlib.h>

typedef struct {
    MPI_Count nints, naddresses, nlarge, ntypes;
    int combiner;
} envelope;

/* The arguments of the call that made a type: its numbers in order, and its types. */
typedef struct {
    int64_t *numbers;
    nbc_layout **inner;
} recipe;

/* Since MPI 4, a type made with large counts answers only to the large-count queries. */
static int read_envelope(MPI_Datatype type, envelope *e)
{
#if NBC_HAS_LARGE_COUNTS
    return PMPI_Type_get_envelope_c(type, &e->nints, &e->naddresses, &e->nlarge, &e->ntypes,
                                    &e->combiner);
#else
    int nints = 0, naddresses = 0, ntypes = 0;
    const int error = PMPI_Type_get_envelope(type, &nints, &naddresses, &ntypes, &e->combiner);

    *e = (envelope){nints, naddresses, 0, ntypes, e->combiner};
    return error;
#endif
}

static int read_contents(MPI_Datatype type, const envelope *e, int *ints, MPI_Aint *addresses,
                         MPI_Count *large, MPI_Datatype *types)
{
#if NBC_HAS_LARGE_COUNTS
    return PMPI_Type_get_contents_c(type, e->nints, e->naddresses, e->nlarge, e->ntypes, ints,
                                    addresses, large, types);
#else
    (void)large;
    return PMPI_Type_get_contents(type, (int)e->nints, (int)e->naddresses, (int)e->ntypes, ints,
                                  addresses, types);
#endif
}

static bool is_kind(int combiner)
{
    return combiner == MPI_COMBINER_F90_INTEGER || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX;
}

static void merge_numbers(int64_t *numbers, const envelope *e, const int *ints,
                          const MPI_Aint *addresses, const MPI_Count *large)
{
    const int ints_before_large = e->combiner == MPI_COMBINER_SUBARRAY ? 1
                                  : e->combiner == MPI_COMBINER_DARRAY ? 3
                                                                       : 0;

    for (MPI_Count i = 0; i < e->nints; i++)
        numbers[i < ints_before_large ? i : i + e->nlarge] = ints[i];
    for (MPI_Count i = 0; i < e->nlarge; i++)
        numbers[ints_before_large + i] = large[i];
    for (MPI_Count i = 0; i < e->naddresses; i++)
        numbers[e->nints + e->nlarge + i] = addresses[i];
}

/* Those that MPI makes for a Fortran kind or for a value with an index count as predefined. */
static bool is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || is_kind(combiner) ||
           combiner == NBC_COMBINER_VALUE_INDEX;
}

/* MPI hands out a reference to each derived type, so every one is visited even after a failure. */
static nbc_fault decode_inner(MPI_Datatype *types, MPI_Count count, nbc_layout **inner)
{
    nbc_fault first = NBC_FAULT_NONE;

    for (MPI_Count i = 0; i < count; i++) {
        int combiner;
        const nbc_fault fault = nbc_decode(types[i], &inner[i], &combiner);

        first = first ? first : fault;
        if (!is_predefined(combiner))
            PMPI_Type_free(&types[i]);
    }
    return first;
}

static void *array_of(MPI_Count count, size_t size)
{
    return calloc((size_t)count + 1, size);
}

static nbc_fault read_recipe(MPI_Datatype type, const envelope *e, recipe *r)
{
    int *ints = array_of(e->nints, sizeof *ints);
    MPI_Aint *addresses = array_of(e->naddresses, sizeof *addresses);
    MPI_Count *large = array_of(e->nlarge, sizeof *large);
    MPI_Datatype *types = array_of(e->ntypes, sizeof(MPI_Datatype));
    nbc_fault fault = NBC_FAULT_MEMORY;

    r->numbers = array_of(e->nints + e->naddresses + e->nlarge, sizeof *r->numbers);
    r->inner = array_of(e->ntypes, sizeof(nbc_layout *));
    if (ints && addresses && large && types && r->numbers && r->inner)
        fault =
            read_contents(type, e, ints, addresses, large, types) ? NBC_FAULT_MPI : NBC_FAULT_NONE;
    if (!fault) {
        merge_numbers(r->numbers, e, ints, addresses, large);
        fault = decode_inner(types, e->ntypes, r->inner);
    }
    free(types);
    free(large);
    free(addresses);
    free(ints);
    return fault;
}

static void add_run(nbc_layout *layout, int64_t offset, nbc_layout *inner, int64_t count)
{
    nbc_layout_add(layout, offset, inner, count, inner ? inner->extent : 0);
}

static void add_vector(nbc_layout *layout, int64_t offset, nbc_layout *inner, int64_t count,
                       int64_t length, int64_t stride)
{
    nbc_layout *block = nbc_layout_repeat(inner, length, inner->extent, 0);

    nbc_layout_add(layout, offset, block, count, stride);
    nbc_layout_release(block);
}

/* The indexed family and struct: a count, one length or one each, then the displacements. */
static void add_blocks(nbc_layout *layout, const recipe *r, bool one_length, bool one_type,
                       int64_t scale)
{
    const int64_t count = r->numbers[0], *lengths = r->numbers + 1;
    const int64_t *displacements = lengths + (one_length ? 1 : count);

    for (int64_t i = 0; i < count; i++)
        add_run(layout, displacements[i] * scale, r->inner[one_type ? 0 : i],
                lengths[one_length ? 0 : i]);
}

/* Along one dimension of `size`: runs of `length` indices, from `start` on, `period` apart. */
typedef struct {
    int64_t size, start, length, period;
} axis;

static axis subarray_axis(const int64_t *numbers, int64_t d)
{
    const int64_t ndims = numbers[0], *sizes = numbers + 1;

    return (axis){sizes[d], sizes[2 * ndims + d], sizes[ndims + d], sizes[d]};
}

static axis darray_axis(const int64_t *numbers, int64_t d)
{
    const int64_t ndims = numbers[2], *sizes = numbers + 3, *grid = sizes + 3 * ndims;
    const int64_t distribution = sizes[ndims + d], argument = sizes[2 * ndims + d];
    int64_t coordinate = numbers[1], length = argument;

    for (int64_t later = d + 1; later < ndims; later++) /* the process grid is always row-major */
        coordinate /= grid[later];
    if (distribution == MPI_DISTRIBUTE_NONE)
        return (axis){sizes[d], 0, sizes[d], sizes[d]};
    if (argument == MPI_DISTRIBUTE_DFLT_DARG)
        length = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : nbc_ceil_div(sizes[d], grid[d]);
    return (axis){sizes[d], coordinate % grid[d] * length, length, grid[d] * length};
}

static nbc_layout *along(axis a, nbc_layout *inner)
{
    nbc_layout *row = nbc_layout_new();
    const int64_t room = a.size - a.start - a.length;
    const int64_t whole = room < 0 ? 0 : 1 + room / nbc_max(1, a.period);
    const int64_t last = a.start + whole * a.period;

    add_vector(row, a.start * inner->extent, inner, whole, a.length, a.period * inner->extent);
    add_run(row, last * inner->extent, inner, nbc_max(0, a.size - last));
    return nbc_layout_finish(row, a.size * inner->extent);
}

static void add_array(nbc_layout *layout, const recipe *r,
                      axis (*axis_of)(const int64_t *, int64_t), int64_t ndims, int64_t order)
{
    nbc_layout *part = nbc_layout_retain(r->inner[0]);

    for (int64_t i = 0; i < ndims && part; i++) {
        nbc_layout *larger =
            along(axis_of(r->numbers, order == MPI_ORDER_C ? ndims - 1 - i : i), part);

        nbc_layout_release(part);
        part = larger;
    }
    add_run(layout, 0, part, 1);
    nbc_layout_release(part);
}

static void add_value_and_index(nbc_layout *layout, const recipe *r)
{
    nbc_layout_add_bytes(layout, 0, r->inner[0]->size);
    nbc_layout_add_bytes(layout, layout->true_extent - r->inner[1]->size, r->inner[1]->size);
}

static nbc_fault follow(nbc_layout *layout, int combiner, const recipe *r)
{
    const int64_t *n = r->numbers, extent = r->inner[0] ? r->inner[0]->extent : 0;

    if (!r->inner[0]) /* a struct of nothing */
        return NBC_FAULT_NONE;
    if (combiner == MPI_COMBINER_DUP || combiner == MPI_COMBINER_RESIZED)
        add_run(layout, 0, r->inner[0], 1);
    else if (combiner == MPI_COMBINER_CONTIGUOUS)
        add_run(layout, 0, r->inner[0], n[0]);
    else if (combiner == MPI_COMBINER_VECTOR)
        add_vector(layout, 0, r->inner[0], n[0], n[1], n[2] * extent);
    else if (combiner == MPI_COMBINER_HVECTOR)
        add_vector(layout, 0, r->inner[0], n[0], n[1], n[2]);
    else if (combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK)
        add_blocks(layout, r, combiner == MPI_COMBINER_INDEXED_BLOCK, true, extent);
    else if (combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK)
        add_blocks(layout, r, combiner == MPI_COMBINER_HINDEXED_BLOCK, true, 1);
    else if (combiner == MPI_COMBINER_STRUCT)
        add_blocks(layout, r, false, false, 1);
    else if (combiner == NBC_COMBINER_VALUE_INDEX)
        add_value_and_index(layout, r);
    else if (combiner == MPI_COMBINER_SUBARRAY)
        add_array(layout, r, subarray_axis, n[0], n[1 + 3 * n[0]]);
    else if (combiner == MPI_COMBINER_DARRAY)
        add_array(layout, r, darray_axis, n[2], n[3 + 4 * n[2]]);
    else
        return NBC_FAULT_TYPE;
    return NBC_FAULT_NONE;
}

/* Of the predefined types only the pairs can have a hole: before their closing int. */
static void add_predefined(nbc_layout *layout, MPI_Datatype family, int64_t size)
{
    const int64_t index_bytes = layout->true_extent > size ? (int64_t)sizeof(int) : 0;

    nbc_layout_add_bytes(layout, 0, size - index_bytes);
    nbc_layout_add_bytes(layout, layout->true_extent - index_bytes, index_bytes);
    layout->basic = nbc_basic_of(family, size);
    layout->signature = nbc_signature_of(family, size);
}

static nbc_signature signature_of(const envelope *e, const recipe *r, int64_t size)
{
    nbc_signature whole = {0};

    if (e->ntypes == 1)
        return nbc_signature_repeat(r->inner[0]->signature, size);
    for (MPI_Count i = 0; i < e->ntypes; i++) {
        const int64_t length = e->combiner == MPI_COMBINER_STRUCT ? r->numbers[1 + i] : 1;

        whole = nbc_signature_join(
            whole, nbc_signature_repeat(r->inner[i]->signature, length * r->inner[i]->size));
    }
    return whole;
}

static nbc_fault fill(nbc_layout *layout, MPI_Datatype type, const envelope *e, int64_t size)
{
    if (e->combiner == MPI_COMBINER_NAMED) {
        add_predefined(layout, type, size);
        return NBC_FAULT_NONE;
    }

    recipe r;
    nbc_fault fault = read_recipe(type, e, &r);

    if (!fault && is_kind(e->combiner)) {
        add_predefined(layout, nbc_basic_for_kind(e->combiner, r.numbers[0], size), size);
    } else if (!fault && size > 0) {
        layout->signature = signature_of(e, &r, size);
        fault = follow(layout, e->combiner, &r);
    }
    for (MPI_Count i = 0; r.inner && i < e->ntypes; i++)
        nbc_layout_release(r.inner[i]);
    free(r.inner);
    free(r.numbers);
    return fault;
}

nbc_fault nbc_decode(MPI_Datatype type, nbc_layout **layout, int *combiner)
{
    MPI_Count size, lb, extent, true_lb, true_extent;
    envelope e = {.combiner = MPI_COMBINER_NAMED};
    const bool unreadable = read_envelope(type, &e) || PMPI_Type_size_x(type, &size) ||
                            PMPI_Type_get_extent_x(type, &lb, &extent) ||
                            PMPI_Type_get_true_extent_x(type, &true_lb, &true_extent);

    *combiner = e.combiner;
    *layout = unreadable ? NULL : nbc_layout_new();
    if (!*layout)
        return unreadable ? NBC_FAULT_MPI : NBC_FAULT_MEMORY;
    (*layout)->true_lb = true_lb;
    (*layout)->true_extent = true_extent;

    nbc_fault fault = fill(*layout, type, &e, size);

    /* If MPI reads a recipe differently, refusing is better than moving the wrong bytes. */
    if (!fault && !(*layout)->failed && (*layout)->size != size)
        fault = NBC_FAULT_TYPE;
    (*layout)->failed |= fault != NBC_FAULT_NONE;
    *layout = nbc_layout_finish(*layout, extent);
    return *layout || fault ? fault : NBC_FAULT_MEMORY;
}
