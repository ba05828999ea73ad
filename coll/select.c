/* The choice of an algorithm and its tuning. */
#include "coll/shape.h"

static const nbc_tuning default_tuning = {.radix = 2, .window = 32};

static nbc_tuning layer(nbc_tuning below, nbc_tuning above)
{
    return (nbc_tuning){above.segment ? above.segment : below.segment,
                        (int16_t)(above.radix ? above.radix : below.radix),
                        (int16_t)(above.window ? above.window : below.window)};
}

int64_t nbc_shared_bytes(const nbc_shape *shape)
{
    const nbc_collective *coll = nbc_collectives[shape->collective];

    if (shape->remote_size)
        return 0;
    if (coll->sizes_shared) {
        const int side = coll->send.form == NBC_EVEN ? NBC_RECV : NBC_SEND;
        const int first = side == NBC_SEND ? 0 : nbc_shape_listed(shape, NBC_SEND);

        return shape->lists[first + shape->blocks[side]] / shape->blocks[side];
    }
    if (coll->send.form != NBC_EVEN || coll->recv.form != NBC_EVEN || nbc_is_neighborly(coll))
        return 0;

    /* The side with a block for every rank comes first: a root's own block may be mis-sized. */
    const int first = coll->send.at_root ? NBC_SEND : NBC_RECV;

    return shape->block_bytes[shape->blocks[first] ? first : !first];
}

static bool fits(const nbc_collective *coll, const nbc_algorithm *algorithm, const nbc_shape *shape)
{
    if (coll->reduces && shape->reproducible)
        return algorithm->traits & NBC_REPRODUCIBLE;
    return shape->commutative || !(algorithm->traits & NBC_NEEDS_COMMUTATIVE);
}

static bool matches(const nbc_rule *rule, const nbc_shape *shape, int64_t bytes)
{
    return bytes >= rule->min_bytes && (!rule->max_ranks || shape->size <= rule->max_ranks) &&
           (!rule->shared_memory || shape->shared_memory);
}

nbc_choice nbc_select(const nbc_shape *shape)
{
    const nbc_collective *coll = nbc_collectives[shape->collective];
    const nbc_algorithm *algorithms = coll->menu.algorithms;

    if (shape->remote_size)
        return (nbc_choice){"intercommunicator", coll->inter, layer(default_tuning, shape->tuning)};

    const int64_t bytes = nbc_shared_bytes(shape);
    const nbc_rule forced = {.algorithm = shape->forced - 1}, *rule = &forced;

    if (!shape->forced || !fits(coll, &algorithms[forced.algorithm], shape))
        for (rule = coll->menu.rules;
             !matches(rule, shape, bytes) || !fits(coll, &algorithms[rule->algorithm], shape);)
            rule++;

    const nbc_algorithm *algorithm = &algorithms[rule->algorithm];
    const nbc_tuning ours = layer(layer(default_tuning, algorithm->tuning), rule->tuning);

    return (nbc_choice){algorithm->name, algorithm->build, layer(ours, shape->tuning)};
}
