/* Contexts for the communicators that the drop-in layer sees being made. Each is a hash of the
 * parent's context and of how many the parent has made before, so all ranks come to the same one
 * with no message. The parts of a split get the same, and share no pair of ranks. */
#pragma once

#include <stdint.h>

/* The communicators that have been made from one. Starts out all zero. */
typedef struct {
    uint64_t by_all;                   /* its ranks */
    struct nbc_group_count *by_groups; /* a count for each group that has made some alone */
} nbc_children;

/* `key` is 0 for a constructor that all ranks of the parent call. Any other is a hash of the ranks
 * that call it, which count for themselves. */
int nbc_context_derive(uint64_t parent, nbc_children *children, uint64_t key, uint64_t *context);

void nbc_children_free(nbc_children *children);
