/* The open transports as a whole, and the routes that they make together. */
#pragma once

#include "sched/transport/transport.h"

/* Opens those of the table that are present, into a list by falling priority. It does nothing if
 * the list is not empty, and leaves it empty if it fails. */
nbc_fault nbc_transports_open(nbc_transport **transports, nbc_env *env);
void nbc_transports_close(nbc_transport **transports);

/* Fills in the addresses. Returns whether one of them is in shared memory. */
bool nbc_transports_advertise(nbc_transport *transports, nbc_card *card);

/* Whether all pairs of the peers share memory. */
nbc_reach nbc_transports_reach(nbc_transport *transports, const nbc_peer_list *peers);

/* Once that is known, and the route has its channel if it needs one: finds a path to each peer. */
nbc_fault nbc_route_connect(nbc_transport *transports, nbc_route *route,
                            const nbc_peer_list *peers);

/* Drops what has arrived for the route. Its memory stays, for the caller to free. */
void nbc_route_disconnect(nbc_transport *transports, const nbc_route *route);

/* As a transport's `probe`. */
int nbc_route_probe(nbc_transport *transports, const nbc_route *route, int tag, int *error);
