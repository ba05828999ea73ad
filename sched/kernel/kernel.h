/* Reduction kernels for the predefined types and ops, compiled once per instruction set. */
#pragma once

#include "sched/base.h"

/* Fortran's REAL*16. */
#ifdef __SIZEOF_FLOAT128__
__extension__ typedef __float128 nbc_quad;
#else
typedef long double nbc_quad;
#endif

/* out[i] = a[i] op b[i] over `bytes` of packed elements, at any alignment. `out` may be exactly
 * either operand. */
typedef void nbc_kernel(void *out, const void *a, const void *b, size_t bytes);

typedef enum {
    NBC_INT8,
    NBC_INT16,
    NBC_INT32,
    NBC_INT64,
    NBC_UINT8,
    NBC_UINT16,
    NBC_UINT32,
    NBC_UINT64,
    NBC_FLOAT,
    NBC_DOUBLE,
    NBC_LONG_DOUBLE,
    NBC_QUAD,
    NBC_FLOAT_COMPLEX,
    NBC_DOUBLE_COMPLEX,
    NBC_LONG_DOUBLE_COMPLEX,
    NBC_QUAD_COMPLEX,
    NBC_SHORT_INT,
    NBC_INT_INT,
    NBC_LONG_INT,
    NBC_FLOAT_INT,
    NBC_DOUBLE_INT,
    NBC_LONG_DOUBLE_INT,
    NBC_FLOAT_FLOAT,
    NBC_DOUBLE_DOUBLE,
    NBC_NELEMENTS
} nbc_element;

typedef enum {
    NBC_SUM,
    NBC_MAX,
    NBC_MIN,
    NBC_PROD,
    NBC_LAND,
    NBC_LOR,
    NBC_LXOR,
    NBC_BAND,
    NBC_BOR,
    NBC_BXOR,
    NBC_MAXLOC,
    NBC_MINLOC,
    NBC_NOPERATORS
} nbc_operator;

typedef struct {
    const char *name;
    void (*copy)(void *out, const void *in, size_t bytes); /* for memory that another core shares */
    nbc_kernel *reduce[NBC_NELEMENTS][NBC_NOPERATORS];     /* NULL where the op is undefined */
} nbc_kernel_set;

/* A copy whose output goes straight to memory, for more data than the caches would keep. */
void nbc_copy_past_caches(void *out, const void *in, size_t bytes);

/* The sets that this processor can run, fastest first; NULL past the last. */
const nbc_kernel_set *nbc_kernels_supported(int index);

/* The fastest of them. */
extern const nbc_kernel_set *nbc_kernels;
