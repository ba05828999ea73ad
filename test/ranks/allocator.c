/* Counts the library's allocations. The test program holds its own copy of the library, and the
 * linker sends that copy's calls through here; MPI's are not affected. */
#include "test/ranks/harness.h"

#include <stdatomic.h>

static atomic_long calls;

#define COUNT_CALLS(name, parameters, arguments) \
    void *__real_##name parameters;              \
    void *__wrap_##name parameters;              \
    void *__wrap_##name parameters               \
    {                                            \
        calls++;                                 \
        return __real_##name arguments;          \
    }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
COUNT_CALLS(malloc, (size_t size), (size))
COUNT_CALLS(calloc, (size_t count, size_t size), (count, size))
COUNT_CALLS(realloc, (void *memory, size_t size), (memory, size))
COUNT_CALLS(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
// NOLINTEND(bugprone-reserved-identifier)

long allocations(void)
{
    return calls;
}
