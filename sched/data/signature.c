/* The hash is a polynomial with a coefficient for each byte, so it does not depend on how the types
 * are nested. */
#include "sched/data/signature.h"

static const uint64_t base = 0x9e3779b97f4a7c15U;

static uint64_t power(uint64_t factor, int64_t exponent)
{
    uint64_t product = 1;

    for (; exponent > 0; exponent /= 2, factor *= factor)
        product *= exponent % 2 ? factor : 1;
    return product;
}

/* 1 + ratio + ratio^2 and so on, to `terms` terms. */
static uint64_t series(uint64_t ratio, int64_t terms)
{
    if (terms == 0)
        return 0;

    const uint64_t pairs = (1 + ratio) * series(ratio * ratio, terms / 2);

    return terms % 2 ? 1 + ratio * pairs : pairs;
}

static uint64_t hash_of(nbc_signature s)
{
    return s.kind == NBC_MIXED
               ? s.hash
               : (uint64_t)(s.element_bytes * NBC_MIXED + s.kind) * series(base, s.bytes);
}

nbc_signature nbc_signature_join(nbc_signature first, nbc_signature second)
{
    const int64_t bytes = first.bytes + second.bytes;

    if (!first.bytes || !second.bytes)
        return first.bytes ? first : second;
    if (first.kind == NBC_UNTYPED || second.kind == NBC_UNTYPED)
        return (nbc_signature){bytes};
    if (first.kind != NBC_MIXED && first.kind == second.kind &&
        first.element_bytes == second.element_bytes)
        return (nbc_signature){bytes, first.kind, first.element_bytes};
    return (nbc_signature){bytes, NBC_MIXED,
                           .hash = hash_of(first) * power(base, second.bytes) + hash_of(second)};
}

nbc_signature nbc_signature_repeat(nbc_signature one, int64_t bytes)
{
    if (!one.bytes || !bytes)
        return (nbc_signature){0};
    if (one.kind == NBC_MIXED)
        one.hash *= series(power(base, one.bytes), bytes / one.bytes);
    one.bytes = bytes;
    return one;
}

bool nbc_signatures_differ(nbc_signature a, nbc_signature b)
{
    return a.bytes == b.bytes && a.kind != NBC_UNTYPED && b.kind != NBC_UNTYPED &&
           (a.kind != b.kind || a.element_bytes != b.element_bytes || a.hash != b.hash);
}
