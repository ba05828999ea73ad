#include "sched/mpi/adapter.h"
#include "test/unit/suites.h"

START_TEST(a_version_string_gives_the_quirks)
{
    static const struct {
        const char *version;
        nbc_mpi_quirks quirks;
    } libraries[] = {
        {"MPICH Version:\t3.4.3\nMPICH Release date:\tThu Dec 16", {true, true}},
        {"MPICH Version:\t4.0.2\n", {true, true}},
        {"MPICH Version:      4.1b1\n", {true, true, true}},
        {"MPICH Version:      5.0.0\n", {true, true, true}},
        {"Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4", {0}},
        {"Open MPI v5.0.8, package: Open MPI", {0}},
        {"SMPI Version 3.32. Copyright The SimGrid Team", {.simulated = true}},
        /* Others get the most careful set of the family that we were compiled for. */
        {"Intel(R) MPI Library 2021.9", {!NBC_IS_OPEN_MPI, !NBC_IS_OPEN_MPI, !NBC_IS_OPEN_MPI}},
        {"", {!NBC_IS_OPEN_MPI, !NBC_IS_OPEN_MPI, !NBC_IS_OPEN_MPI}},
    };

    for (int i = 0; i < NBC_COUNT(libraries); i++) {
        const nbc_mpi_quirks found = nbc_mpi_quirks_of(libraries[i].version);

        ck_assert_msg(memcmp(&found, &libraries[i].quirks, sizeof found) == 0, "%s",
                      libraries[i].version);
    }
}
END_TEST

void add_quirks_tests(TCase *tests)
{
    tcase_add_test(tests, a_version_string_gives_the_quirks);
}
