#include "sched/transport/transport.h"

extern const nbc_transport_ops nbc_shm_transport, nbc_mpi_transport, nbc_simulated_transport;

const nbc_transport_ops *const nbc_transport_table[] = {&nbc_shm_transport, &nbc_mpi_transport,
                                                        &nbc_simulated_transport, NULL};
