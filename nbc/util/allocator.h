/* Results that the library allocates for its caller. */
#pragma once

#include "nbc/engine/op.h"

/* Refuses a type whose array would not lie after its address. */
int nbc_check_allocatable(const nbc_layout *layout);

/* Allocates an array that holds `bytes` of packed data, and adds its slot. */
int nbc_bind_result(nbc_op *op, const char *label, nbc_layout *layout, int64_t bytes, void **array);
