#include "coll/parts/tree.h"

#include "coll/parts/teams.h"

/* A shape places `me` among positions 0 to size - 1, with 0 on top. */
typedef void shape_function(nbc_tree *tree, int me, int size, int radix);

static void adopt(nbc_tree *tree, int64_t child, int64_t reach)
{
    if (reach <= 0)
        return;
    tree->child_reach[tree->nchildren] = (int)reach;
    tree->child[tree->nchildren++] = (int)child;
}

static void chains(nbc_tree *tree, int me, int size, int radix)
{
    const int length = (int)nbc_max(1, nbc_ceil_div(size - 1, radix));

    if (me == 0) {
        for (int64_t head = 1; head < size; head += length)
            adopt(tree, head, nbc_min(length, size - head));
        return;
    }

    const int depth = (me - 1) % length;

    tree->parent = depth == 0 ? 0 : me - 1;
    adopt(tree, me + 1, nbc_min(length - 1 - depth, size - 1 - me));
}

static void binary(nbc_tree *tree, int me, int size, int radix)
{
    int node = 0, end = size;

    (void)radix;
    for (;;) {
        const int right = node + 1 + (end - node) / 2;

        if (node == me) {
            adopt(tree, node + 1, right - node - 1);
            adopt(tree, right, end - right);
            return;
        }
        tree->parent = node;
        end = me < right ? right : end;
        node = me < right ? node + 1 : right;
    }
}

static int middle(int first, int end)
{
    return first + (end - first) / 2;
}

static void in_order(nbc_tree *tree, int me, int size, int radix)
{
    int first = 0, node = 0, end = size;

    (void)radix;
    while (node != me) {
        tree->parent = node;
        first = me < node ? first : node + 1;
        end = me < node ? node : end;
        node = middle(first, end);
    }
    adopt(tree, middle(first, me), me - first);
    adopt(tree, middle(me + 1, end), end - me - 1);
}

/* The parent of a position has its lowest non-zero digit cleared. */
static void knomial(nbc_tree *tree, int me, int size, int radix)
{
    int64_t weight = 1;

    radix = nbc_least_radix(size, radix);
    for (; weight < size && me % (weight * radix) == 0; weight *= radix)
        for (int64_t child = me + weight; child < me + weight * radix; child += weight)
            adopt(tree, child, nbc_min(weight, size - child));
    if (me != 0)
        tree->parent = (int)(me - me % (weight * radix));
    tree->reach = (int)nbc_min(weight, size - me);
}

/* Adds a tree of `size` positions, where position i is the member i * direction from the root. */
static void grow(nbc_tree *tree, nbc_tree_shape shape, int radix, const nbc_team *team,
                 int64_t direction, int size)
{
    static shape_function *const shapes[] = {
        [NBC_TREE_CHAINS] = chains,
        [NBC_TREE_BINARY] = binary,
        [NBC_TREE_IN_ORDER] = in_order,
        [NBC_TREE_KNOMIAL] = knomial,
    };
    const nbc_task *t = &team->task;
    const int first = tree->nchildren;
    const int me = nbc_wrap(direction * (t->rank - t->root), t->size);

    shapes[shape](tree, me, size, radix);
    for (int i = first; i < tree->nchildren; i++)
        tree->child[i] = nbc_rank_map_at(team->rank_map,
                                         nbc_wrap(t->root + direction * tree->child[i], t->size));
    if (me != 0)
        tree->parent =
            nbc_rank_map_at(team->rank_map, nbc_wrap(t->root + direction * tree->parent, t->size));
}

static void add_level(nbc_tree *tree, nbc_tree_shape shape, int radix, const nbc_team *team)
{
    const nbc_task *t = &team->task;

    if (t->commutative || t->rank >= t->root)
        grow(tree, shape, radix, team, 1, t->commutative ? t->size : t->size - t->root);
    if (!t->commutative && t->rank <= t->root)
        grow(tree, shape, radix, team, -1, t->root + 1);
}

void nbc_tree_make(nbc_tree *tree, nbc_tree_shape shape, int radix, const nbc_task *t)
{
    *tree = (nbc_tree){.parent = NBC_NOBODY, .flat = shape == NBC_TREE_FLAT};
    if (shape == NBC_TREE_FLAT && nbc_is_root(t)) {
        tree->flat_top = t->remote_size ? -1 : t->rank;
        tree->nchildren = t->remote_size ? t->remote_size : t->size - 1;
    } else if (shape == NBC_TREE_FLAT) {
        tree->parent = t->root;
    } else if (t->placement) {
        const nbc_teams teams = nbc_teams_of_leaders(t);

        add_level(tree, shape, radix, &teams.node);
        if (teams.in_lane)
            add_level(tree, shape, radix, &teams.lane);
    } else {
        add_level(tree, shape, radix, &(nbc_team){*t});
    }
}

int nbc_tree_child(const nbc_tree *tree, int index)
{
    if (!tree->flat)
        return tree->child[index];
    if (index < tree->flat_top)
        return tree->flat_top - 1 - index;
    return tree->flat_top < 0 ? index : index + 1;
}
