/* The race of star forests. Each rank's leaves hang from the next rank's roots, in the same kind of
 * pattern at both ends. A broadcast copies, and a reduce adds. */
#include "tools/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef HAVE_PETSC
#include <petscsf.h>
#endif

enum { BY_HAND, PETSC, OURS, CONTESTANTS };
enum { CONTIGUOUS, BOX, RANDOM, PATTERNS };

#ifdef HAVE_PETSC
enum { ABSENT = -1 };
#else
enum { ABSENT = PETSC };
#endif

typedef struct {
    int count, length; /* edges, and entries in each array */
    int next, previous;
    bool reduces;
    int *root_indices, *leaf_indices;
    double *roots, *leaves, *outgoing, *incoming;
    NBC_Forest forest;
#ifdef HAVE_PETSC
    PetscSF sf;
#endif
} grove;

/* The box is the inside of a grid that is two points larger each way. The random entries are drawn,
 * with no repeats, from twice as many. */
static int *make_pattern(grove *g, int pattern, uint64_t seed)
{
    int width = (int)ceil(cbrt(g->count)), height;

    while (g->count % width)
        width++;
    for (height = (int)ceil(sqrt((double)g->count / width)); g->count / width % height;)
        height++;
    g->length = pattern == BOX ? (width + 2) * (height + 2) * (g->count / width / height + 2)
                               : 2 * g->count;

    int *indices = bench_allocate((size_t)g->length * sizeof(int));

    for (int i = 0; i < g->length; i++)
        indices[i] = i;
    for (int i = 0; i < g->count && pattern == BOX; i++)
        indices[i] =
            1 + i % width +
            (width + 2) * (1 + i / width % height + (height + 2) * (1 + i / width / height));
    for (int i = 0; i < g->count && pattern == RANDOM; i++) {
        const int other = i + (int)(model_hash((uint64_t)i, seed) % (uint64_t)(g->length - i)),
                  drawn = indices[other];

        indices[other] = indices[i];
        indices[i] = drawn;
    }
    return indices;
}

#ifdef HAVE_PETSC
static void open_petsc(grove *g)
{
    PetscSFNode *remote = bench_allocate((size_t)g->count * sizeof *remote);

    for (int i = 0; i < g->count; i++)
        remote[i] = (PetscSFNode){g->next, g->root_indices[i]};
    PetscSFCreate(MPI_COMM_WORLD, &g->sf);
    PetscSFSetGraph(g->sf, g->length, g->count, g->leaf_indices, PETSC_COPY_VALUES, remote,
                    PETSC_COPY_VALUES);
    PetscSFSetUp(g->sf);
    free(remote);
}

static void by_petsc(const grove *g)
{
    if (g->reduces) {
        PetscSFReduceBegin(g->sf, MPI_DOUBLE, g->leaves, g->roots, MPI_SUM);
        PetscSFReduceEnd(g->sf, MPI_DOUBLE, g->leaves, g->roots, MPI_SUM);
    } else {
        PetscSFBcastBegin(g->sf, MPI_DOUBLE, g->roots, g->leaves, MPI_REPLACE);
        PetscSFBcastEnd(g->sf, MPI_DOUBLE, g->roots, g->leaves, MPI_REPLACE);
    }
}
#define WITH_PETSC(statement) statement
#else
#define WITH_PETSC(statement) (void)0
#endif

static void open_grove(grove *g, int pattern, int count, bool reduces)
{
    int *ranks = bench_allocate((size_t)count * sizeof *ranks);

    *g = (grove){count, 0, (bench_rank + 1) % bench_size,
                 (bench_rank + bench_size - 1) % bench_size, reduces};
    g->root_indices = make_pattern(g, pattern, 1);
    g->leaf_indices = make_pattern(g, pattern, 2);
    g->roots = bench_allocate((size_t)g->length * sizeof(double));
    g->leaves = bench_allocate((size_t)g->length * sizeof(double));
    g->outgoing = bench_allocate((size_t)count * sizeof(double));
    g->incoming = bench_allocate((size_t)count * sizeof(double));
    for (int i = 0; i < count; i++)
        ranks[i] = g->next;
    bench_require(NBC_Forest_create(g->length, count, g->leaf_indices, ranks, g->root_indices,
                                    MPI_COMM_WORLD, &g->forest));
    WITH_PETSC(open_petsc(g));
    free(ranks);
}

static void close_grove(grove *g)
{
    WITH_PETSC(PetscSFDestroy(&g->sf));
    bench_require(NBC_Forest_free(&g->forest));
    free(g->root_indices);
    free(g->leaf_indices);
    free(g->roots);
    free(g->leaves);
    free(g->outgoing);
    free(g->incoming);
}

static void by_hand(const grove *g)
{
    const double *from = g->reduces ? g->leaves : g->roots;
    const int count = g->count, *sources = g->reduces ? g->leaf_indices : g->root_indices;
    MPI_Request requests[2];
    MPI_Status statuses[2];

    MPI_Irecv(g->incoming, count, MPI_DOUBLE, g->reduces ? g->previous : g->next, 0, MPI_COMM_WORLD,
              &requests[0]);
    for (int i = 0; i < count; i++)
        g->outgoing[i] = from[sources[i]];
    MPI_Isend(g->outgoing, count, MPI_DOUBLE, g->reduces ? g->next : g->previous, 0, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Waitall(2, requests, statuses);
    if (g->reduces)
        for (int i = 0; i < count; i++)
            g->roots[g->root_indices[i]] += g->incoming[i];
    else
        for (int i = 0; i < count; i++)
            g->leaves[g->leaf_indices[i]] = g->incoming[i];
}

static void call(void *context, int who, int turn)
{
    const grove *g = context;
    NBC_Handle handle;

    (void)turn;
    if (who == BY_HAND) {
        by_hand(g);
    } else if (who == PETSC) {
        WITH_PETSC(by_petsc(g));
    } else {
        bench_require(g->reduces ? NBC_Iforest_reduce(g->leaves, MPI_DOUBLE, g->roots, MPI_DOUBLE,
                                                      MPI_SUM, g->forest, &handle)
                                 : NBC_Iforest_bcast(g->roots, MPI_DOUBLE, g->leaves, MPI_DOUBLE,
                                                     MPI_REPLACE, g->forest, &handle));
        bench_require(NBC_Wait(&handle, MPI_STATUS_IGNORE));
    }
}

static bool is_right(grove *g, int who)
{
    bool wrong = false;

    for (int i = 0; i < g->length; i++)
        g->roots[i] = g->leaves[i] = i + 0.5 * bench_rank;
    call(g, who, 0);
    for (int i = 0; i < g->count; i++) {
        const int root = g->root_indices[i], leaf = g->leaf_indices[i];

        wrong |= g->reduces ? g->roots[root] != root + leaf + 0.5 * (bench_rank + g->previous)
                            : g->leaves[leaf] != root + 0.5 * g->next;
    }
    return bench_max_over_ranks(wrong) == 0;
}

static bool run_cell(const bench_options *o, grove *g, const char *pattern,
                     bench_tally tallies[OURS])
{
    double times[CONTESTANTS][BENCH_MOST_SAMPLES], ratios[OURS][BENCH_MOST_SAMPLES],
        seconds[CONTESTANTS];
    char line[NBC_MESSAGE_CHARS];
    int used = snprintf(line, sizeof line, "%-7s %-11s %8d", g->reduces ? "reduce" : "bcast",
                        pattern, g->count);
    bool right = true;

    for (int run = 0; run < o->runs; run++) {
        bench_contest(o, CONTESTANTS, ABSENT, call, g, seconds);
        for (int who = 0; who < CONTESTANTS; who++)
            times[who][run] = 1e6 * seconds[who];
        for (int who = 0; who < OURS; who++)
            ratios[who][run] = seconds[who] / seconds[OURS];
    }
    for (int column = 0; column < CONTESTANTS + OURS; column++) {
        const int who = column % CONTESTANTS;
        const double figure =
            bench_median(column < CONTESTANTS ? times[who] : ratios[who], o->runs);

        used += snprintf(line + used, sizeof line - (size_t)used,
                         who == ABSENT ? "          -" : " %10.2f", figure);
        if (who != ABSENT && column < CONTESTANTS)
            right &= is_right(g, who);
        else if (who != ABSENT)
            bench_tally_add(&tallies[who], figure);
    }
    if (bench_rank == 0)
        printf("%s%s\n", line, right ? "" : " wrong");
    return right;
}

bool bench_forest(const bench_options *o)
{
    static const char *const patterns[] = {"contiguous", "box", "random"},
                             *const peers[] = {"a hand-written loop", "PetscSF"};
    bench_tally tallies[OURS] = {{0}};
    bool right = true;

    WITH_PETSC(PetscInitializeNoArguments());
    if (bench_rank == 0)
        printf("%d ranks; microseconds per call, and speed-ups of nbc\n%-7s %-11s %8s %10s %10s "
               "%10s %10s %10s\n",
               bench_size, "call", "pattern", "doubles", "by hand", "PetscSF", "nbc", "over hand",
               "over PETSc");
    for (int kind = 0; kind < 2 * PATTERNS; kind++)
        for (int s = 0; s < o->nsizes; s++) {
            grove g;

            open_grove(&g, kind % PATTERNS, (int)(o->sizes[s] / (int64_t)sizeof(double)),
                       kind >= PATTERNS);
            right &= run_cell(o, &g, patterns[kind % PATTERNS], tallies);
            close_grove(&g);
        }
    for (int who = 0; who < OURS && bench_rank == 0; who++)
        if (who != ABSENT)
            printf("speed-up over %s: %.2f (lowest cell %.2f)\n", peers[who],
                   bench_tally_mean(&tallies[who]), tallies[who].least);
    WITH_PETSC(PetscFinalize());
    return right;
}
