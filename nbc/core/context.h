/* Contexts for the communicators that the drop-in layer sees being made. Each is a hash of the
 * parent's context and of how many the parent has made before, so all ranks come to the same one
 * with no message. The parts of a split get the same, and share no pair of ranks. It needs the
 * engine lock. */
#ifndef NBC_NBC_CONTEXT_H
#define NBC_NBC_CONTEXT_H

#include "nbc/core/comm.h"

/* `key` is 0 for a constructor that all ranks of the parent call. Any other is a hash of the ranks
 * that call it, which count for themselves. */
int nbc_context_derive(nbc_comm *parent, uint64_t key, uint64_t *context);

void nbc_lineages_free(struct nbc_lineage *lineages);

#endif
