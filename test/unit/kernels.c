/* Every kernel of every set that this processor runs, against arithmetic done here. */
#include "sched/kernel/kernel.h"
#include "test/unit/suites.h"

#include <string.h>

enum { LONGEST = 140, WIDEST = 32, GUARD = 64 };

typedef enum { SIGNED, UNSIGNED, REAL, QUAD } number_kind;
typedef struct {
    number_kind kind;
    int bytes;
} field;

/* An element is a number, or a number and then an imaginary part or an index. */
static const struct {
    field first, second;
} elements[NBC_NELEMENTS] = {
    [NBC_INT8] = {{SIGNED, 1}},
    [NBC_INT16] = {{SIGNED, 2}},
    [NBC_INT32] = {{SIGNED, 4}},
    [NBC_INT64] = {{SIGNED, 8}},
    [NBC_UINT8] = {{UNSIGNED, 1}},
    [NBC_UINT16] = {{UNSIGNED, 2}},
    [NBC_UINT32] = {{UNSIGNED, 4}},
    [NBC_UINT64] = {{UNSIGNED, 8}},
    [NBC_FLOAT] = {{REAL, 4}},
    [NBC_DOUBLE] = {{REAL, 8}},
    [NBC_LONG_DOUBLE] = {{REAL, 16}},
    [NBC_QUAD] = {{QUAD, 16}},
    [NBC_FLOAT_COMPLEX] = {{REAL, 4}, {REAL, 4}},
    [NBC_DOUBLE_COMPLEX] = {{REAL, 8}, {REAL, 8}},
    [NBC_LONG_DOUBLE_COMPLEX] = {{REAL, 16}, {REAL, 16}},
    [NBC_QUAD_COMPLEX] = {{QUAD, 16}, {QUAD, 16}},
    [NBC_SHORT_INT] = {{SIGNED, 2}, {SIGNED, 4}},
    [NBC_INT_INT] = {{SIGNED, 4}, {SIGNED, 4}},
    [NBC_LONG_INT] = {{SIGNED, 8}, {SIGNED, 4}},
    [NBC_FLOAT_INT] = {{REAL, 4}, {SIGNED, 4}},
    [NBC_DOUBLE_INT] = {{REAL, 8}, {SIGNED, 4}},
    [NBC_LONG_DOUBLE_INT] = {{REAL, 16}, {SIGNED, 4}},
    [NBC_FLOAT_FLOAT] = {{REAL, 4}, {REAL, 4}},
    [NBC_DOUBLE_DOUBLE] = {{REAL, 8}, {REAL, 8}},
};

/* Every value here is a whole number, and this holds all 64-bit ones of either sign. */
__extension__ typedef __int128 wide;

typedef union {
    uint64_t bits;
    float f;
    double d;
    long double l;
    nbc_quad q;
} storage;

static void put(field f, char *at, wide value)
{
    storage s = {(uint64_t)value};

    if (f.kind == QUAD)
        s.q = (nbc_quad)value;
    else if (f.kind == REAL && f.bytes == 4)
        s.f = (float)value;
    else if (f.kind == REAL && f.bytes == 8)
        s.d = (double)value;
    else if (f.kind == REAL)
        s.l = (long double)value;
    memcpy(at, &s, (size_t)f.bytes);
}

static wide get(field f, const char *at)
{
    const int unused = 64 - 8 * f.bytes;
    storage s = {0};

    memcpy(&s, at, (size_t)f.bytes);
    if (f.kind == QUAD)
        return (wide)s.q;
    if (f.kind == REAL)
        return (wide)(f.bytes == 4 ? s.f : f.bytes == 8 ? s.d : s.l);
    return f.kind == SIGNED && f.bytes ? (int64_t)(s.bits << unused) >> unused : (wide)s.bits;
}

/* Small values give ties and zeros; integers also get their whole range. */
static wide random_value(field f, uint64_t *seed)
{
    const int small = random_below(seed, 5) - 2;

    return f.kind <= UNSIGNED && random_below(seed, 2) ? (wide)*seed : small;
}

static void expect(nbc_element e, nbc_operator op, char *out, const char *left, const char *right)
{
    const field f = elements[e].first, g = elements[e].second;
    const wide a = get(f, left), b = get(f, right), ai = get(g, left + f.bytes),
               bi = get(g, right + f.bytes);
    const wide product = f.kind <= UNSIGNED ? (wide)((uint64_t)a * (uint64_t)b) : a * b - ai * bi;
    const wide larger = a > b ? a : b, smaller = a < b ? a : b;
    const wide first[NBC_NOPERATORS] = {a + b,    larger, smaller, product, a && b, a || b,
                                        !a != !b, a & b,  a | b,   a ^ b,   larger, smaller};
    wide second = op == NBC_SUM ? ai + bi : op == NBC_PROD ? a * bi + ai * b : 0;

    if (op >= NBC_MAXLOC)
        second = a == b ? (ai < bi ? ai : bi) : first[op] == a ? ai : bi;
    put(f, out, first[op]);
    put(g, out + f.bytes, second);
}

static void try_kernel(nbc_kernel *kernel, nbc_element e, nbc_operator op, int count,
                       uint64_t *seed)
{
    static char memory[3][LONGEST * WIDEST + 2 * GUARD], expected[LONGEST * WIDEST], zeros[GUARD];
    const field f = elements[e].first, g = elements[e].second;
    const int width = f.bytes + g.bytes, bytes = count * width;
    char *buffers[3];

    memset(memory, 0, sizeof memory);
    for (int b = 0; b < 3; b++) {
        buffers[b] = memory[b] + random_below(seed, GUARD);
        for (char *at = buffers[b]; at < buffers[b] + bytes; at += width) {
            put(f, at, random_value(f, seed));
            put(g, at + f.bytes, random_value(g, seed));
        }
    }
    for (int at = 0; at < bytes; at += width)
        expect(e, op, expected + at, buffers[0] + at, buffers[1] + at);

    char *out = buffers[count % 3];

    kernel(out, buffers[0], buffers[1], (size_t)bytes);
    for (int at = 0; at < bytes; at += width)
        require(get(f, out + at) == get(f, expected + at) &&
                    get(g, out + at + f.bytes) == get(g, expected + at + f.bytes),
                "element type %d, op %d, item %d of %d", e, op, at / width, count);
    require(memcmp(out + bytes, zeros, GUARD) == 0, "element type %d, op %d writes past %d items",
            e, op, count);
}

START_TEST(reduce_at_every_length_and_alignment)
{
    const nbc_element e = (nbc_element)_i;
    const int defined = e <= NBC_UINT64 ? 10 : e <= NBC_QUAD ? 4 : 2;
    uint64_t seed = e;

    for (int s = 0; nbc_kernels_supported(s); s++) {
        int found = 0;

        for (nbc_operator op = 0; op < NBC_NOPERATORS; op++) {
            nbc_kernel *kernel = nbc_kernels_supported(s)->reduce[e][op];

            found += kernel != NULL;
            for (int count = 0; kernel && count <= LONGEST; count++)
                try_kernel(kernel, e, op, count, &seed);
        }
        ck_assert_int_eq(found, defined);
    }
}
END_TEST

/* A fused multiply-add, in the vector body or in one set alone, would change the last bits. */
START_TEST(complex_products_have_the_same_bits_everywhere)
{
    enum { COUNT = 64 };
    const nbc_element e = _i ? NBC_DOUBLE_COMPLEX : NBC_FLOAT_COMPLEX;
    const size_t part = _i ? sizeof(double) : sizeof(float), width = 2 * part;
    char in[2][COUNT * 16], out[COUNT * 16], expected[COUNT * 16];
    uint64_t seed = 5;

    for (size_t i = 0; i < 4 * COUNT; i++) {
        const double value = random_below(&seed, 1 << 30) / 7e8;

        memcpy(in[i % 2] + i / 2 * part, _i ? (const void *)&value : &(float){(float)value}, part);
    }
    for (size_t at = 0; at < COUNT * width; at += width)
        nbc_kernels->reduce[e][NBC_PROD](expected + at, in[0] + at, in[1] + at, width);
    for (int s = 0; nbc_kernels_supported(s); s++)
        for (size_t bytes = width; bytes <= COUNT * width; bytes += width) {
            nbc_kernels_supported(s)->reduce[e][NBC_PROD](out, in[0], in[1], bytes);
            require(!memcmp(out, expected, bytes), "set %d, %zu bytes", s, bytes);
        }
}
END_TEST

START_TEST(copy_at_every_length)
{
    char from[1100], into[sizeof from];

    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(1 + i % 101);
    ck_assert_ptr_eq(nbc_kernels, nbc_kernels_supported(0));
    for (int s = 0; nbc_kernels_supported(s); s++)
        for (size_t bytes = 0; bytes < 1000; bytes++) {
            memset(into, 0, sizeof into);
            nbc_kernels_supported(s)->copy(into + bytes % 61, from + bytes % 7, bytes);
            require(!memcmp(into + bytes % 61, from + bytes % 7, bytes) &&
                        !into[bytes % 61 + bytes],
                    "%zu bytes", bytes);
            memset(into, 0, sizeof into);
            nbc_copy_past_caches(into + bytes % 61, from + bytes % 7, bytes);
            require(!memcmp(into + bytes % 61, from + bytes % 7, bytes) &&
                        !into[bytes % 61 + bytes],
                    "%zu bytes", bytes);
        }
}
END_TEST

void add_kernels_tests(TCase *tests)
{
    tcase_add_loop_test(tests, reduce_at_every_length_and_alignment, 0, NBC_NELEMENTS);
    tcase_add_loop_test(tests, complex_products_have_the_same_bits_everywhere, 0, 2);
    tcase_add_test(tests, copy_at_every_length);
}
