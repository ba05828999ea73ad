#include "nbc/base/launcher.h"

#include "nbc/base/number.h"
#include "nbc/base/settings.h"
#include "sched/file_limit.h"
#include "sched/transport/shm/queue.h"

#include <stdlib.h>

enum { RANK, SIZE, SIZE_ON_NODE, FACTS };

static const char *const variables[][FACTS] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"}, /* a list, on several */
};

static bool read_facts(int64_t facts[FACTS])
{
    for (int launcher = 0; launcher < NBC_COUNT(variables); launcher++) {
        int known = 0;

        for (const char *text; known < FACTS && (text = getenv(variables[launcher][known])) &&
                               nbc_parse_number(text, &facts[known]);)
            known++;
        if (known > SIZE) {
            facts[SIZE_ON_NODE] = known == FACTS ? facts[SIZE_ON_NODE] : 0;
            return true;
        }
    }
    return false;
}

bool nbc_job_should_share_memory(void)
{
    const int64_t pretended = nbc_settings[NBC_SET_RANKS_PER_NODE];
    int64_t facts[FACTS];

    if (!read_facts(facts) || facts[SIZE] != facts[SIZE_ON_NODE])
        return false;
    return facts[SIZE] == 1 ||
           (nbc_settings[NBC_SET_SHM] && facts[SIZE] <= NBC_SHM_PEERS + 1 &&
            (!pretended || pretended >= facts[SIZE]) && nbc_file_limit() >= sizeof(nbc_segment));
}

int nbc_job_rank(int otherwise)
{
    int64_t facts[FACTS];

    return read_facts(facts) ? (int)facts[RANK] : otherwise;
}
