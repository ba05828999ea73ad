/* Sorting edges into bundles, and finding the shape of each. */
#include "nbc/forest/forest.h"

#include <stdlib.h>

static int by_rank(const void *left, const void *right)
{
    const nbc_edge *a = left, *b = right;

    return a->rank != b->rank ? a->rank - b->rank : a->order - b->order;
}

static int by_far_index(const void *left, const void *right)
{
    const nbc_edge *a = left, *b = right;

    return a->far_index != b->far_index ? (a->far_index > b->far_index ? 1 : -1)
                                        : a->order - b->order;
}

static int by_index(const void *left, const void *right)
{
    const nbc_edge *a = left, *b = right;

    return a->index != b->index ? a->index - b->index : a->order - b->order;
}

const nbc_edge *nbc_edges_find_repeat(nbc_edge *edges, int count)
{
    qsort(edges, (size_t)count, sizeof *edges, by_index);
    for (int i = 1; i < count; i++)
        if (edges[i].index == edges[i - 1].index)
            return &edges[i];
    return NULL;
}

bool nbc_edges_share_index(const nbc_edge *a, int na, const nbc_edge *b, int nb)
{
    int i = 0, j = 0;

    while (i < na && j < nb && a[i].index != b[j].index)
        *(a[i].index < b[j].index ? &i : &j) += 1;
    return i < na && j < nb;
}

/* How many of the indices `step` apart in the list are `stride` apart in the array. */
static int count_even(const nbc_bundle *b, int step, int stride)
{
    int count = 1;

    while ((int64_t)count * step < b->count &&
           b->indices[(size_t)count * (size_t)step] - b->indices[0] == (int64_t)count * stride)
        count++;
    return count;
}

/* The first row and the first plane propose a box, which every index must then confirm. */
static void find_box(nbc_bundle *b)
{
    const int *at = b->indices, width = count_even(b, 1, 1);
    const int row = width < b->count ? at[width] - at[0] : width;
    const int height = count_even(b, width, row);
    const int64_t area = (int64_t)width * height;
    const int plane = area < b->count ? at[area] - at[0] : 0;

    if (b->count % area)
        return;
    for (int i = 0; i < b->count; i++)
        if (at[i] - at[0] != i % width + (int64_t)(i / width % height) * row + i / area * plane)
            return;
    *b = (nbc_bundle){b->rank, b->count, at, {width, height, (int)(b->count / area)}, {row, plane}};
}

/* A box's rows must not overlap: only an indexed layout is reduced one entry at a time. */
static bool ascends(const nbc_bundle *b)
{
    int i = 1;

    while (i < b->count && b->indices[i] > b->indices[i - 1])
        i++;
    return i == b->count;
}

static void classify(nbc_bundle *bundle, int *indices, const nbc_edge *edges)
{
    for (int i = 0; i < bundle->count; i++)
        indices[i] = edges[i].index;
    if (ascends(bundle))
        find_box(bundle);
}

int nbc_side_make(nbc_forest_side *side, nbc_edge *edges, int count)
{
    size_t nbundles = 0;

    qsort(edges, (size_t)count, sizeof *edges, by_rank);
    for (int i = 0; i < count; i++)
        nbundles += i == 0 || edges[i].rank != edges[i - 1].rank;
    *side = (nbc_forest_side){0, count, 0, calloc(nbundles + 1, sizeof(nbc_bundle)),
                              calloc((size_t)count + 1, sizeof(int))};
    if (!side->bundles || !side->indices)
        return nbc_out_of_memory("the edges");
    for (int i = 0; i < count; i++) {
        if (i == 0 || edges[i].rank != edges[i - 1].rank)
            side->bundles[side->nbundles++] = (nbc_bundle){edges[i].rank, 0, side->indices + i};
        side->bundles[side->nbundles - 1].count++;
        side->length = (int)nbc_max(side->length, edges[i].index + 1);
    }
    for (nbc_bundle *b = side->bundles; b < side->bundles + side->nbundles; b++) {
        const ptrdiff_t first = b->indices - side->indices;

        classify(b, side->indices + first, edges + first);
        if (b->box[0])
            continue;
        qsort(edges + first, (size_t)b->count, sizeof *edges, by_far_index);
        classify(b, side->indices + first, edges + first);
    }
    return NBC_OK;
}

static nbc_layout *box_layout(const nbc_bundle *b, nbc_layout *unit)
{
    nbc_layout *layout = nbc_layout_retain(unit);

    for (int d = 0; d < 3; d++) {
        nbc_layout *larger =
            nbc_layout_repeat(layout, b->box[d], (d ? b->strides[d - 1] : 1) * unit->extent, 0);

        nbc_layout_release(layout);
        layout = larger;
    }
    return layout;
}

bool nbc_bundle_slot(const nbc_bundle *bundle, nbc_layout *unit, nbc_slot *slot)
{
    nbc_layout *layout =
        bundle->box[0] ? box_layout(bundle, unit) : nbc_layout_index(unit, bundle->indices);

    if (!layout)
        return false;
    *slot = bundle->box[0]
                ? nbc_slot_at((uintptr_t)(bundle->indices[0] * unit->extent), layout, layout->size)
                : (nbc_slot){0, layout};
    if (!slot->layout)
        nbc_layout_release(layout);
    return true;
}
