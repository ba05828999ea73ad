#include "sched/data/basic.h"

#include <float.h>
#include <limits.h>

#define BIT(code) (1U << NBC_##code)
#define ARITHMETIC (BIT(SUM) | BIT(PROD))
#define ORDERING (BIT(MAX) | BIT(MIN))
#define LOGIC (BIT(LAND) | BIT(LOR) | BIT(LXOR))
#define BITWISE (BIT(BAND) | BIT(BOR) | BIT(BXOR))
#define INTEGRAL (ARITHMETIC | ORDERING | LOGIC | BITWISE)
#define LOCATING (BIT(MAXLOC) | BIT(MINLOC))

/* Types of one family differ in size alone, and sizes are the platform's business. */
typedef enum {
    SIGNED,
    UNSIGNED,
    LOGICAL,
    BYTE,
    REAL,
    EXTENDED,
    COMPLEX,
    EXTENDED_COMPLEX,
    INTEGER_PAIR,
    REAL_INT_PAIR,
    REAL_PAIR
} family;

static const struct {
    family family;
    nbc_basic basic;
} members[] = {
    {SIGNED, {NBC_INT8, 1, INTEGRAL}},
    {SIGNED, {NBC_INT16, 2, INTEGRAL}},
    {SIGNED, {NBC_INT32, 4, INTEGRAL}},
    {SIGNED, {NBC_INT64, 8, INTEGRAL}},
    {UNSIGNED, {NBC_UINT8, 1, INTEGRAL}},
    {UNSIGNED, {NBC_UINT16, 2, INTEGRAL}},
    {UNSIGNED, {NBC_UINT32, 4, INTEGRAL}},
    {UNSIGNED, {NBC_UINT64, 8, INTEGRAL}},
    {LOGICAL, {NBC_UINT8, 1, LOGIC}},
    {LOGICAL, {NBC_UINT16, 2, LOGIC}},
    {LOGICAL, {NBC_UINT32, 4, LOGIC}},
    {LOGICAL, {NBC_UINT64, 8, LOGIC}},
    {BYTE, {NBC_UINT8, 1, BITWISE}},
    {REAL, {NBC_FLOAT, 4, ARITHMETIC | ORDERING}},
    {REAL, {NBC_DOUBLE, 8, ARITHMETIC | ORDERING}},
    {REAL, {NBC_QUAD, 16, ARITHMETIC | ORDERING}},
    {EXTENDED, {NBC_LONG_DOUBLE, sizeof(long double), ARITHMETIC | ORDERING}},
    {COMPLEX, {NBC_FLOAT_COMPLEX, 8, ARITHMETIC}},
    {COMPLEX, {NBC_DOUBLE_COMPLEX, 16, ARITHMETIC}},
    {COMPLEX, {NBC_QUAD_COMPLEX, 32, ARITHMETIC}},
    {EXTENDED_COMPLEX, {NBC_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double), ARITHMETIC}},
    {INTEGER_PAIR, {NBC_SHORT_INT, sizeof(short) + sizeof(int), LOCATING}},
    {INTEGER_PAIR, {NBC_INT_INT, 2 * sizeof(int), LOCATING}},
    {INTEGER_PAIR, {NBC_LONG_INT, sizeof(long) + sizeof(int), LOCATING}},
    {REAL_INT_PAIR, {NBC_FLOAT_INT, sizeof(float) + sizeof(int), LOCATING}},
    {REAL_INT_PAIR, {NBC_DOUBLE_INT, sizeof(double) + sizeof(int), LOCATING}},
    {REAL_INT_PAIR, {NBC_LONG_DOUBLE_INT, sizeof(long double) + sizeof(int), LOCATING}},
    {REAL_PAIR, {NBC_FLOAT_FLOAT, 8, LOCATING}},
    {REAL_PAIR, {NBC_DOUBLE_DOUBLE, 16, LOCATING}},
};

// clang-format off
static const struct {
    MPI_Datatype type;
    family family;
} types[] = {
    {MPI_CHAR, CHAR_MIN < 0 ? SIGNED : UNSIGNED}, {MPI_SIGNED_CHAR, SIGNED}, {MPI_SHORT, SIGNED},
    {MPI_INT, SIGNED}, {MPI_LONG, SIGNED}, {MPI_LONG_LONG, SIGNED},
    {MPI_INT8_T, SIGNED}, {MPI_INT16_T, SIGNED}, {MPI_INT32_T, SIGNED}, {MPI_INT64_T, SIGNED},
    {MPI_AINT, SIGNED}, {MPI_OFFSET, SIGNED}, {MPI_COUNT, SIGNED}, {MPI_INTEGER, SIGNED},
    {MPI_UNSIGNED_CHAR, UNSIGNED}, {MPI_UNSIGNED_SHORT, UNSIGNED}, {MPI_UNSIGNED, UNSIGNED},
    {MPI_UNSIGNED_LONG, UNSIGNED}, {MPI_UNSIGNED_LONG_LONG, UNSIGNED},
    {MPI_UINT8_T, UNSIGNED}, {MPI_UINT16_T, UNSIGNED}, {MPI_UINT32_T, UNSIGNED},
    {MPI_UINT64_T, UNSIGNED},
    {MPI_C_BOOL, LOGICAL}, {MPI_CXX_BOOL, LOGICAL}, {MPI_LOGICAL, LOGICAL}, {MPI_BYTE, BYTE},
    {MPI_FLOAT, REAL}, {MPI_DOUBLE, REAL}, {MPI_REAL, REAL}, {MPI_DOUBLE_PRECISION, REAL},
    {MPI_LONG_DOUBLE, EXTENDED},
    {MPI_C_FLOAT_COMPLEX, COMPLEX}, {MPI_C_COMPLEX, COMPLEX}, {MPI_C_DOUBLE_COMPLEX, COMPLEX},
    {MPI_CXX_FLOAT_COMPLEX, COMPLEX}, {MPI_CXX_DOUBLE_COMPLEX, COMPLEX},
    {MPI_COMPLEX, COMPLEX}, {MPI_DOUBLE_COMPLEX, COMPLEX},
    {MPI_C_LONG_DOUBLE_COMPLEX, EXTENDED_COMPLEX}, {MPI_CXX_LONG_DOUBLE_COMPLEX, EXTENDED_COMPLEX},
    {MPI_SHORT_INT, INTEGER_PAIR}, {MPI_2INT, INTEGER_PAIR}, {MPI_LONG_INT, INTEGER_PAIR},
    {MPI_2INTEGER, INTEGER_PAIR},
    {MPI_FLOAT_INT, REAL_INT_PAIR}, {MPI_DOUBLE_INT, REAL_INT_PAIR},
    {MPI_LONG_DOUBLE_INT, REAL_INT_PAIR},
    {MPI_2REAL, REAL_PAIR}, {MPI_2DOUBLE_PRECISION, REAL_PAIR},
#ifdef MPI_INTEGER8 /* the sized Fortran types are optional */
    {MPI_INTEGER1, SIGNED}, {MPI_INTEGER2, SIGNED}, {MPI_INTEGER4, SIGNED}, {MPI_INTEGER8, SIGNED},
    {MPI_REAL4, REAL}, {MPI_REAL8, REAL}, {MPI_COMPLEX8, COMPLEX}, {MPI_COMPLEX16, COMPLEX},
#endif
#if defined MPI_LOGICAL1 && defined MPI_LOGICAL2 && defined MPI_LOGICAL4 && defined MPI_LOGICAL8
    {MPI_LOGICAL1, LOGICAL}, {MPI_LOGICAL2, LOGICAL}, {MPI_LOGICAL4, LOGICAL},
    {MPI_LOGICAL8, LOGICAL},
#endif
#if defined MPI_REAL16 && defined MPI_COMPLEX32
    {MPI_REAL16, REAL}, {MPI_COMPLEX32, COMPLEX},
#endif
};

#define OPERATOR(code) [NBC_##code] = {MPI_##code, "MPI_" #code}
static const struct {
    MPI_Op op;
    const char *name;
} operators[NBC_NOPERATORS] = {
    OPERATOR(SUM), OPERATOR(MAX), OPERATOR(MIN), OPERATOR(PROD), OPERATOR(LAND), OPERATOR(LOR),
    OPERATOR(LXOR), OPERATOR(BAND), OPERATOR(BOR), OPERATOR(BXOR), OPERATOR(MAXLOC),
    OPERATOR(MINLOC),
};
// clang-format on

const nbc_basic *nbc_basic_of(MPI_Datatype type, int64_t bytes)
{
    for (int t = 0; t < NBC_COUNT(types); t++)
        for (int m = 0; types[t].type == type && m < NBC_COUNT(members); m++)
            if (members[m].family == types[t].family && members[m].basic.bytes == bytes)
                return &members[m].basic;
    return NULL;
}

nbc_signature nbc_signature_of(MPI_Datatype type, int64_t bytes)
{
    static const struct {
        nbc_signature_kind kind;
        int parts;      /* of that kind */
        bool has_index; /* an int after them */
    } made_of[] = {
        [SIGNED] = {NBC_SIGNED, 1},
        [UNSIGNED] = {NBC_UNSIGNED, 1},
        [LOGICAL] = {NBC_LOGICAL, 1},
        [BYTE] = {NBC_UNTYPED, 1},
        [REAL] = {NBC_REAL, 1},
        [EXTENDED] = {NBC_REAL, 1},
        [COMPLEX] = {NBC_REAL, 2},
        [EXTENDED_COMPLEX] = {NBC_REAL, 2},
        [INTEGER_PAIR] = {NBC_SIGNED, 1, true},
        [REAL_INT_PAIR] = {NBC_REAL, 1, true},
        [REAL_PAIR] = {NBC_REAL, 2},
    };
    family f = BYTE;

    for (int t = 0; t < NBC_COUNT(types); t++)
        f = types[t].type == type ? types[t].family : f;

    const nbc_signature index = {made_of[f].has_index * (int64_t)sizeof(int), NBC_SIGNED,
                                 sizeof(int)};
    const int64_t value_bytes = bytes - index.bytes;

    return nbc_signature_join((nbc_signature){value_bytes, (int32_t)made_of[f].kind,
                                              (int32_t)value_bytes / made_of[f].parts},
                              index);
}

MPI_Datatype nbc_basic_for_kind(int combiner, int64_t precision, int64_t bytes)
{
    const bool real = combiner == MPI_COMBINER_F90_REAL;
    const bool extended = bytes / (real ? 1 : 2) > 8 && precision <= LDBL_DIG;

    if (combiner == MPI_COMBINER_F90_INTEGER)
        return MPI_INTEGER;
    if (extended)
        return real ? MPI_LONG_DOUBLE : MPI_C_LONG_DOUBLE_COMPLEX;
    return real ? MPI_REAL : MPI_COMPLEX;
}

nbc_operator nbc_operator_of(MPI_Op op)
{
    nbc_operator code = 0;

    while (code < NBC_NOPERATORS && operators[code].op != op)
        code++;
    return code;
}

const char *nbc_operator_name(nbc_operator code)
{
    return code < NBC_NOPERATORS ? operators[code].name : "a user's op";
}
