#include "coll/parts/pipeline.h"

void nbc_send_paced(nbc_recorder *r, const nbc_task *t, nbc_span span, int peer, int index,
                    int count)
{
    const bool ends_window = (index + 1) % t->tuning.window == 0 && index + 1 < count;

    (ends_window ? nbc_rec_ssend : nbc_rec_send)(r, span, peer);
}

nbc_span nbc_alternate(const nbc_span pair[2], int64_t turn, int64_t bytes)
{
    return nbc_slice(pair[turn % 2], 0, bytes);
}

enum { BATCH_BYTES = 16 * MIB };

/* An inner rank takes its children in batches: one segment from up to `window` of them, and from
 * fewer if segments are so long that a batch would exceed BATCH_BYTES. */
typedef struct {
    const nbc_task *task;
    nbc_tree tree;
    nbc_blocks in, out;
    int batch_size, batches_per_segment;
    int64_t segment_bytes;
    nbc_span landing[2], partial[2];
} ascent;

typedef struct {
    int segment, first_child, end_child;
    int64_t number, bytes;
} batch;

static batch batch_at(const ascent *up, int64_t number)
{
    const int segment = (int)(number / up->batches_per_segment);
    const int first = (int)(number % up->batches_per_segment) * up->batch_size;

    return (batch){segment, first, (int)nbc_min(first + up->batch_size, up->tree.nchildren), number,
                   nbc_block(&up->in, segment).bytes};
}

static nbc_span landing_of(const ascent *up, batch b, int child)
{
    return nbc_slice(up->landing[b.number % 2], (child - b.first_child) * up->segment_bytes,
                     b.bytes);
}

static void receive_batch(nbc_recorder *r, const ascent *up, batch b)
{
    for (int i = b.first_child; i < b.end_child; i++)
        nbc_rec_recv(r, landing_of(up, b, i), nbc_tree_child(&up->tree, i));
}

/* Children on each side come nearest first, so `sum` always covers the ranks next to the child's,
 * and joining them on the child's side keeps operand order. */
static void reduce_batch(nbc_recorder *r, const ascent *up, batch b)
{
    const nbc_task *t = up->task;
    const nbc_span sum = nbc_is_root(t) ? nbc_block(&up->out, b.segment)
                                        : nbc_alternate(up->partial, b.segment, b.bytes);

    for (int i = b.first_child; i < b.end_child; i++) {
        const nbc_span mine = i == 0 ? nbc_block(&up->in, b.segment) : sum;
        const nbc_span theirs = landing_of(up, b, i);

        if (t->remote_size && i == 0) /* the root of an intercommunicator has no input */
            nbc_rec_copy(r, sum, theirs);
        else if (!t->remote_size && nbc_tree_child(&up->tree, i) < t->rank)
            nbc_rec_reduce(r, sum, theirs, mine);
        else
            nbc_rec_reduce(r, sum, mine, theirs);
    }
    if (b.end_child == up->tree.nchildren)
        nbc_send_paced(r, t, sum, up->tree.parent, b.segment, up->in.count);
}

/* Each round receives one batch while it reduces, and sends on, the one before. */
static void reduce_children(nbc_recorder *r, ascent *up)
{
    up->segment_bytes = nbc_block(&up->in, 0).bytes;

    const int64_t fitting = nbc_max(1, BATCH_BYTES / nbc_max(1, up->segment_bytes));

    up->batch_size = (int)nbc_min(nbc_min(up->tree.nchildren, up->task->tuning.window), fitting);
    up->batches_per_segment = (int)nbc_ceil_div(up->tree.nchildren, up->batch_size);

    const int64_t nbatches = (int64_t)up->in.count * up->batches_per_segment;

    for (int i = 0; i < 2 && i < nbatches; i++)
        up->landing[i] = nbc_rec_scratch(r, up->batch_size * up->segment_bytes);
    for (int i = 0; i < 2 && i < up->in.count && !nbc_is_root(up->task); i++)
        up->partial[i] = nbc_rec_scratch(r, up->segment_bytes);
    for (int64_t b = 0; b <= nbatches; b++) {
        if (b < nbatches)
            receive_batch(r, up, batch_at(up, b));
        if (b > 0)
            reduce_batch(r, up, batch_at(up, b - 1));
        nbc_rec_barrier(r);
    }
}

void nbc_reduce_up(nbc_recorder *r, const nbc_task *t, nbc_tree_shape shape, int radix)
{
    const nbc_span in = t->root == NBC_ROOT_HERE ? t->out.all : t->in.all;
    ascent up = {.task = t,
                 .in = nbc_segments(in, t->tuning.segment, t->unit),
                 .out = nbc_segments(t->out.all, t->tuning.segment, t->unit)};

    nbc_tree_make(&up.tree, shape, radix, t);
    if (up.tree.nchildren > 0) {
        reduce_children(r, &up);
    } else if (nbc_is_root(t)) {
        nbc_rec_copy(r, t->out.all, in);
    } else {
        for (int k = 0; k < up.in.count; k++) {
            nbc_send_paced(r, t, nbc_block(&up.in, k), up.tree.parent, k, up.in.count);
            nbc_rec_throttle(r, t->tuning.window);
        }
    }
    nbc_rec_barrier(r);
}

void nbc_reduce_canonical(nbc_recorder *r, const nbc_task *t, nbc_span sum)
{
    nbc_task to_first = *t;

    to_first.root = 0;
    to_first.out = nbc_split(sum, 1, t->unit);
    nbc_reduce_up(r, &to_first, NBC_TREE_KNOMIAL, 2);
}

/* Each round receives one segment while it passes on the one before, largest subtree first. */
void nbc_bcast_down(nbc_recorder *r, const nbc_task *t, nbc_tree_shape shape, int radix)
{
    const nbc_blocks segments = nbc_segments(t->out.all, t->tuning.segment, t->unit);
    nbc_task any_order = *t;
    nbc_tree tree;

    any_order.commutative = true;
    nbc_tree_make(&tree, shape, radix, &any_order);
    for (int k = 0; k <= segments.count; k++) {
        if (k < segments.count)
            nbc_rec_recv(r, nbc_block(&segments, k), tree.parent);
        for (int i = tree.nchildren - 1; k > 0 && i >= 0; i--) {
            nbc_send_paced(r, t, nbc_block(&segments, k - 1), nbc_tree_child(&tree, i), k - 1,
                           segments.count);
            if (tree.flat)
                nbc_rec_throttle(r, t->tuning.window);
        }
        if (k > 0 || tree.parent != NBC_NOBODY)
            nbc_rec_barrier(r);
    }
}
