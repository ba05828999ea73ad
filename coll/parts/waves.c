/* A wave is as many of a node's members as have one segment of blocks together. It crosses the
 * network as one message, while its neighbour is inside the node. */
#include "coll/parts/waves.h"

typedef struct {
    nbc_teams teams;
    nbc_fan_direction direction;
    const nbc_sorted *blocks;
    nbc_span mine;
    int64_t block_bytes;
    int length; /* members in a full wave */
} pipeline_state;

/* The first member of a wave. Waves before a node's first and after its last are empty. */
static int edge(const pipeline_state *x, int node, int64_t wave)
{
    return (int)nbc_min(nbc_max(0, wave) * x->length, nbc_group_size(x->teams.groups, node));
}

static int64_t bytes_in(const pipeline_state *x, int node, int64_t wave)
{
    return (edge(x, node, wave + 1) - edge(x, node, wave)) * x->block_bytes;
}

static void inside_node(nbc_recorder *r, pipeline_state *x, int64_t wave, const nbc_blocks *held)
{
    const int node = x->teams.lane.task.rank;

    nbc_fan_among(r, nbc_among(r, &x->teams.node), x->direction, held, x->mine, edge(x, node, wave),
                  edge(x, node, wave + 1));
}

static void at_root(nbc_recorder *r, pipeline_state *x)
{
    nbc_move *const move = x->direction == NBC_GATHER ? nbc_rec_recv : nbc_rec_send;

    for (int64_t wave = 0; wave * x->length < x->teams.groups->largest; wave++) {
        const nbc_task *lane = nbc_among(r, &x->teams.lane);

        for (int distance = 1; distance < lane->size; distance++) {
            const int node = nbc_ahead(lane, distance);
            const nbc_span all = nbc_block(&x->blocks->by_node, node);

            nbc_rec_throttle(r, lane->tuning.window);
            move(r, nbc_slice(all, edge(x, node, wave) * x->block_bytes, bytes_in(x, node, wave)),
                 node);
        }
        inside_node(r, x, wave, &x->blocks->members);
    }
}

static void at_leader(nbc_recorder *r, pipeline_state *x)
{
    const int node = x->teams.lane.task.rank;
    const bool gathers = x->direction == NBC_GATHER;
    nbc_move *const move = gathers ? nbc_rec_send : nbc_rec_recv;
    const nbc_span rooms[] = {nbc_rec_scratch(r, bytes_in(x, node, 0)),
                              nbc_rec_scratch(r, bytes_in(x, node, 1))};

    for (int64_t round = 0; round <= nbc_ceil_div(x->teams.node.task.size, x->length); round++) {
        const int64_t across = round - gathers, inside = round - !gathers;
        const nbc_blocks held =
            nbc_blocks_in(&x->blocks->members, edge(x, node, inside), rooms[nbc_wrap(inside, 2)]);

        move(r, nbc_slice(rooms[nbc_wrap(across, 2)], 0, bytes_in(x, node, across)),
             nbc_among(r, &x->teams.lane)->root);
        inside_node(r, x, inside, &held);
        nbc_rec_barrier(r);
    }
}

void nbc_fan_in_waves(nbc_recorder *r, const nbc_task *t, nbc_fan_direction direction,
                      const nbc_sorted *blocks, nbc_span mine)
{
    pipeline_state x = {nbc_teams_of_leaders(t), direction, blocks, mine,
                        blocks->all.all.bytes / t->size};

    x.length = (int)nbc_max(1, t->tuning.segment / nbc_max(1, x.block_bytes));
    if (nbc_is_root(t))
        at_root(r, &x);
    else if (x.teams.in_lane)
        at_leader(r, &x);
    else
        nbc_fan_linear(r, nbc_among(r, &x.teams.node), direction, NULL, mine);
}
