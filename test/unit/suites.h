#ifndef NBC_TEST_SUITES_H
#define NBC_TEST_SUITES_H

#include "test/random.h"

#include <check.h>

#define SUITES(X) \
    X(record) X(checker) X(algorithms) X(cache) X(kernels) X(links) X(numbers) X(rulebook)

#define DECLARE_SUITE(name) void add_##name##_tests(TCase *tests);
SUITES(DECLARE_SUITE)

/* Check writes to a pipe for every assertion that holds, which is too slow for inner loops. */
#define require(condition, ...)        \
    do {                               \
        if (!(condition))              \
            ck_abort_msg(__VA_ARGS__); \
    } while (0)

#endif
