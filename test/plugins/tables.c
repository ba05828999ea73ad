/* The library's two tables, each with one more row. The linker then leaves its own out. The rows
 * are absent unless TEST_PLUGINS names them. */
#include "test/plugins/plugins.h"

extern const nbc_transport_ops nbc_shm_transport, nbc_mpi_transport;

const nbc_transport_ops *const nbc_transport_table[] = {&nbc_shm_transport, &nbc_mpi_transport,
                                                        &delaying_transport, NULL};
const nbc_memory_kind *const nbc_memory_kinds[] = {&nbc_host_memory, &late_memory, NULL};
