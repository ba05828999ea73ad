/* The body of one kernel set. The file that includes it defines SET (its name), TARGET (a function
 * attribute) and VECTOR_BYTES. */
#include "sched/kernel/kernel.h"

#include <string.h>

/* Some types, such as long double, have no vector form. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define LOOP(type, value)                                                       \
    typedef type loose __attribute__((aligned(1)));                             \
    _Pragma("omp simd") for (size_t i = 0; i < bytes / sizeof(type); i++)       \
    {                                                                           \
        const type a = ((const loose *)left)[i], b = ((const loose *)right)[i]; \
        ((loose *)out)[i] = value;                                              \
    }

#define KERNEL(name, type, value)                                                         \
    TARGET static void name(void *out, const void *left, const void *right, size_t bytes) \
    {                                                                                     \
        LOOP(type, value)                                                                 \
    }

/* Whatever -ffp-contract says, gcc fuses a difference of products beside a sum of them in the
 * vector body, which changes the last bits. So the difference is a sum, with a sign that it cannot
 * see. */
#define COMPLEX_PRODUCT(name, type, part)                                                   \
    TARGET static void name(void *out, const void *left, const void *right, size_t bytes)   \
    {                                                                                       \
        static const volatile part unseen = -1;                                             \
        const part sign = unseen;                                                           \
        LOOP(type, ((type){a.re * b.re + sign * (a.im * b.im), a.re * b.im + a.im * b.re})) \
    }

#define ORDERED(id, type)                 \
    KERNEL(max_##id, type, a > b ? a : b) \
    KERNEL(min_##id, type, a < b ? a : b)

/* But for their order, signed integers behave as unsigned ones, which may overflow. */
#define INTEGER(bits)                                                 \
    ORDERED(int##bits, int##bits##_t)                                 \
    ORDERED(uint##bits, uint##bits##_t)                               \
    KERNEL(sum_##bits, uint##bits##_t, (uint##bits##_t)(a + b))       \
    KERNEL(prod_##bits, uint##bits##_t, (uint##bits##_t)(1U * a * b)) \
    KERNEL(land_##bits, uint##bits##_t, (a != 0) & (b != 0))          \
    KERNEL(lor_##bits, uint##bits##_t, (a != 0) | (b != 0))           \
    KERNEL(lxor_##bits, uint##bits##_t, (a != 0) ^ (b != 0))          \
    KERNEL(band_##bits, uint##bits##_t, (a) & (b))                    \
    KERNEL(bor_##bits, uint##bits##_t, a | b)                         \
    KERNEL(bxor_##bits, uint##bits##_t, a ^ b)

#define FLOATING(id, type)                   \
    typedef struct __attribute__((packed)) { \
        type re, im;                         \
    } id##_complex;                          \
    ORDERED(id, type)                        \
    KERNEL(sum_##id, type, a + b)            \
    KERNEL(prod_##id, type, (a) * (b))       \
    COMPLEX_PRODUCT(prod_##id##_complex, id##_complex, type)

/* On a tie the lower index wins. */
#define PAIR(id, value_type, index_type)                                           \
    typedef struct __attribute__((packed)) {                                       \
        value_type value;                                                          \
        index_type index;                                                          \
    } id;                                                                          \
    KERNEL(maxloc_##id, id,                                                        \
           a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b) \
    KERNEL(minloc_##id, id, a.value < b.value || (a.value == b.value && a.index < b.index) ? a : b)

// clang-format off
INTEGER(8) INTEGER(16) INTEGER(32) INTEGER(64)
FLOATING(float, float) FLOATING(double, double) FLOATING(extended, long double)
FLOATING(quad, nbc_quad)
PAIR(short_int, short, int) PAIR(int_int, int, int) PAIR(long_int, long, int)
PAIR(float_int, float, int) PAIR(double_int, double, int) PAIR(extended_int, long double, int)
PAIR(float_float, float, float) PAIR(double_double, double, double)
    // clang-format on

    /* Plain vector moves. The C library would use string instructions at these sizes, which are
     * slow on lines that another core holds. */
    TARGET static void copy(void *out, const void *in, size_t bytes)
{
    typedef char vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
    const vector *from = in;
    vector *to = out;

    for (; bytes >= 4 * sizeof *to; bytes -= 4 * sizeof *to, from += 4, to += 4) {
        const vector a = from[0], b = from[1], c = from[2], d = from[3];

        to[0] = a;
        to[1] = b;
        to[2] = c;
        to[3] = d;
    }
    memcpy(to, from, bytes);
}

#define INTEGER_ROW(id, bits)                                                             \
    {                                                                                     \
        sum_##bits, max_##id##bits, min_##id##bits, prod_##bits, land_##bits, lor_##bits, \
            lxor_##bits, band_##bits, bor_##bits, bxor_##bits                             \
    }
#define REAL_ROW(id)                            \
    {                                           \
        sum_##id, max_##id, min_##id, prod_##id \
    }
#define COMPLEX_ROW(id)                                        \
    {                                                          \
        [NBC_SUM] = sum_##id, [NBC_PROD] = prod_##id##_complex \
    }
#define PAIR_ROW(id)                                           \
    {                                                          \
        [NBC_MAXLOC] = maxloc_##id, [NBC_MINLOC] = minloc_##id \
    }
#define NAMED(id) const nbc_kernel_set nbc_kernels_##id = {#id, copy, TABLE}
#define DEFINE_SET(id) NAMED(id)

// clang-format off
#define TABLE { \
    INTEGER_ROW(int, 8), INTEGER_ROW(int, 16), INTEGER_ROW(int, 32), INTEGER_ROW(int, 64), \
    INTEGER_ROW(uint, 8), INTEGER_ROW(uint, 16), INTEGER_ROW(uint, 32), INTEGER_ROW(uint, 64), \
    REAL_ROW(float), REAL_ROW(double), REAL_ROW(extended), REAL_ROW(quad), \
    COMPLEX_ROW(float), COMPLEX_ROW(double), COMPLEX_ROW(extended), COMPLEX_ROW(quad), \
    PAIR_ROW(short_int), PAIR_ROW(int_int), PAIR_ROW(long_int), \
    PAIR_ROW(float_int), PAIR_ROW(double_int), PAIR_ROW(extended_int), \
    PAIR_ROW(float_float), PAIR_ROW(double_double)}
// clang-format on

DEFINE_SET(SET);
