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

    if (shape->remote_size || !nbc_has_shared_bytes(coll))
        return 0;
    if (coll->sizes_shared) {
        const int side = coll->send.form == NBC_EVEN ? NBC_RECV : NBC_SEND;
        return shape->lists[nbc_shape_list_at(shape, side) + shape->blocks[side]] /
               shape->blocks[side];
    }

    /* The side with a block for every rank comes first: a root's own block may be mis-sized. */
    const int first = coll->send.at_root ? NBC_SEND : NBC_RECV;

    return shape->block_bytes[shape->blocks[first] ? first : !first];
}

static bool fits(int algorithm, const nbc_shape *shape, int nodes)
{
    const nbc_collective *coll = nbc_collectives[shape->collective];

    if (algorithm < 0 || algorithm >= coll->menu.nalgorithms)
        return false;

    const unsigned traits = coll->menu.algorithms[algorithm].traits;

    if (coll->reduces && shape->reproducible)
        return traits & NBC_REPRODUCIBLE;
    return (shape->commutative || !(traits & NBC_NEEDS_COMMUTATIVE)) &&
           ((nodes > 1 && nodes < shape->size) || !(traits & NBC_NODE_AWARE));
}

static bool within(nbc_range range, int64_t value)
{
    return value >= range.least && (!range.most || value <= range.most);
}

static bool wins(const nbc_rule *rule, const nbc_shape *shape, int nodes)
{
    return within(rule->bytes, nbc_shared_bytes(shape)) && within(rule->ranks, shape->size) &&
           within(rule->nodes, nodes) && (!rule->shared_memory || shape->shared_memory) &&
           fits(rule->algorithm, shape, nodes);
}

static int count_nodes(const nbc_placement *placement)
{
    return placement ? placement->nodes.count : 1;
}

void nbc_impose(nbc_shape *shape, const nbc_placement *placement, const nbc_rule rules[], int count)
{
    const int nodes = count_nodes(placement);

    for (int i = 0; i < count && !shape->remote_size && !fits(shape->forced - 1, shape, nodes); i++)
        if (wins(&rules[i], shape, nodes)) {
            shape->forced = (uint8_t)(1 + rules[i].algorithm);
            shape->tuning = layer(rules[i].tuning, shape->tuning);
        }
}

nbc_choice nbc_select(const nbc_shape *shape, const nbc_placement *placement)
{
    const nbc_menu *menu = &nbc_collectives[shape->collective]->menu;
    const int nodes = count_nodes(placement);
    const nbc_rule forced = {.algorithm = shape->forced - 1}, *rule = &forced;

    if (shape->remote_size)
        return (nbc_choice){NULL, layer(default_tuning, shape->tuning)};
    if (!wins(rule, shape, nodes))
        for (rule = menu->rules; !wins(rule, shape, nodes);)
            rule++;

    const nbc_algorithm *algorithm = &menu->algorithms[rule->algorithm];
    const nbc_tuning ours = layer(layer(default_tuning, algorithm->tuning), rule->tuning);

    return (nbc_choice){algorithm, layer(ours, shape->tuning)};
}
