/* The parts of the transport over MPI's point-to-point calls that the simulator's shares. */
#pragma once

#include "sched/transport/mpi/credit.h"

nbc_issue_status nbc_mpi_send(nbc_path *path, nbc_message *message);
nbc_issue_status nbc_mpi_recv(nbc_path *path, nbc_message *message);

/* Whether only the data's request, if there is one, remains to be tested. */
NBC_OUTLINED bool nbc_mpi_test_envelope(nbc_mpi_message *message);

/* For a message whose request has ended. */
void nbc_mpi_ended(nbc_mpi_message *message, int error, const MPI_Status *status);

nbc_fault nbc_mpi_connect(nbc_transport *transport, nbc_route *route, const nbc_peer_list *peers);
