/* The tests that need no MPI. CK_RUN_SUITE=name runs one suite. */
#include "test/unit/suites.h"

#include <stdlib.h>

static void add(SRunner *runner, const char *name, void (*add_tests)(TCase *))
{
    Suite *suite = suite_create(name);
    TCase *tests = tcase_create(name);

    tcase_set_timeout(tests, 300);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    srunner_add_suite(runner, suite);
}

static void just_run(nbc_env *env, void (*work)(void *arg), void *arg)
{
    (void)env;
    work(arg);
}

nbc_env unlocked_env = {just_run};

int main(void)
{
    SRunner *runner = srunner_create(NULL);

#define ADD_SUITE(name) add(runner, #name, add_##name##_tests);
    SUITES(ADD_SUITE)
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);

    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;

    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
