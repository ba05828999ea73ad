#include "nbc/util/allocator.h"

#include "nbc/api/runtime.h"

#include <nbc_util.h>
#include <stdlib.h>

int NBC_Set_allocator(const NBC_Allocator *allocator)
{
    if (allocator && (!allocator->allocate || !allocator->release))
        return nbc_error_null(__func__, allocator->allocate ? "release" : "allocate");
    nbc_enter()->worker.env.pool.allocator =
        allocator ? (nbc_allocator){allocator->allocate, allocator->release, allocator->user}
                  : (nbc_allocator){0};
    nbc_leave();
    return NBC_OK;
}

static void *allocate_aloud(const char *label, size_t size, void *stream)
{
    void *memory = malloc(size);

    fprintf(stream, "nbc: allocate %zu bytes for %s at %p\n", size, label, memory);
    return memory;
}

static void release_aloud(void *memory, const char *label, size_t size, void *stream)
{
    fprintf(stream, "nbc: release %zu bytes for %s at %p\n", size, label, memory);
    free(memory);
}

NBC_Allocator NBC_Logging_allocator(FILE *stream)
{
    return (NBC_Allocator){allocate_aloud, release_aloud, stream ? stream : stderr};
}

void NBC_Free(void *memory)
{
    nbc_deallocate(memory);
}

int nbc_check_allocatable(const nbc_layout *layout)
{
    return layout->size > 0 && layout->true_lb >= 0 && layout->extent > 0
               ? NBC_OK
               : nbc_error(
                     NBC_DATATYPE_NOT_SUPPORTED, "datatype %s, so no array of it can be allocated",
                     layout->size ? "reaches below its address, or has no extent" : "is empty");
}

int nbc_bind_result(nbc_op *op, const char *label, nbc_layout *layout, int64_t bytes, void **array)
{
    const int64_t count = nbc_ceil_div(bytes, layout->size);
    const int64_t last = nbc_max(layout->extent, layout->true_lb + layout->true_extent);
    size_t span = 0;

    if (count > 0 && (__builtin_mul_overflow(count - 1, layout->extent, &span) ||
                      __builtin_add_overflow(span, last, &span)))
        span = SIZE_MAX;
    *array = nbc_allocate(&op->engine->worker.env.pool.allocator, label, span);
    if (!*array)
        return nbc_out_of_memory(label);
    nbc_op_bind(op, nbc_slot_at((uintptr_t)*array, layout, bytes));
    return NBC_OK;
}
