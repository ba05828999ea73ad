/* The race against MPI's own calls. Contestants take turns in short batches. A run takes the median
 * of its batches and forms its ratios, and the table gives the median of the runs. */
#include "tools/bench/contestants.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { OVER_NONBLOCKING = CONTESTANTS, OVER_FASTER, FIGURES };

typedef struct {
    nbc_collective_id id;
    int64_t bytes;
    double samples[FIGURES][BENCH_MOST_SAMPLES]; /* by run; 0 for a contestant that is absent */
    bool wrong[CONTESTANTS];
} cell;

static void call(void *x, int who, int turn)
{
    arena_call(x, (contestant)who, turn);
}

static void rewrite_and_call(void *x, int who, int turn)
{
    workload_rewrite(&((arena *)x)->work, turn);
    call(x, who, turn);
}

static void run_cell(const bench_options *o, cell *c, int run)
{
    double median[CONTESTANTS];
    arena x;

    arena_open(&x, c->id, c->bytes);
    bench_contest(o, CONTESTANTS, x.nrequests ? -1 : MPI_PERSISTENT,
                  o->rewrite ? rewrite_and_call : call, &x, median);
    for (contestant who = 0; who < CONTESTANTS; who++) {
        c->samples[who][run] = median[who] * 1e6;
        c->wrong[who] |= median[who] > 0 && !arena_is_right(&x, who);
    }
    c->samples[OVER_NONBLOCKING][run] = median[MPI_NONBLOCKING] / median[OURS];
    c->samples[OVER_FASTER][run] =
        fmin(median[MPI_NONBLOCKING], median[MPI_BLOCKING]) / median[OURS];
    arena_close(&x);
}

static void print_cell(const bench_options *o, cell *c)
{
    printf(o->csv ? "%s,%lld" : "%-20s %8lld", nbc_collectives[c->id]->name, (long long)c->bytes);
    for (int figure = 0; figure < FIGURES; figure++) {
        const double median = bench_median(c->samples[figure], o->runs);

        if (figure < CONTESTANTS && (c->wrong[figure] || median == 0))
            printf(o->csv ? ",%s" : " %10s", c->wrong[figure] ? "wrong" : "-");
        else
            printf(o->csv ? ",%.3f" : " %10.2f", median);
    }
    putchar('\n');
}

static void print_summary(const bench_options *o, cell *cells, int ncells, int figure,
                          const char *peer)
{
    bench_tally tallies[2] = {{0}};

    for (cell *c = cells; c < cells + ncells; c++)
        bench_tally_add(&tallies[c->bytes >= BENCH_LARGE_FROM],
                        bench_median(c->samples[figure], o->runs));
    bench_print_speed_ups(peer, tallies);
}

static void print_table(const bench_options *o, cell *cells, int ncells)
{
    if (o->csv)
        puts("collective,bytes,mpi_blocking_us,mpi_nonblocking_us,mpi_persistent_us,nbc_us,"
             "nbc_persistent_us,over_nonblocking,over_faster");
    else
        printf("%d ranks; microseconds per call, and speed-ups of nbc\n"
               "%-20s %8s %10s %10s %10s %10s %10s %10s %10s\n",
               bench_size, "collective", "bytes", "MPI", "MPI_I", "MPI_init", "NBC_I", "NBC_init",
               "over MPI_I", "over both");
    for (int i = 0; i < ncells; i++)
        print_cell(o, &cells[i]);
    if (!o->csv) {
        print_summary(o, cells, ncells, OVER_NONBLOCKING, "MPI's nonblocking calls");
        print_summary(o, cells, ncells, OVER_FASTER,
                      "the faster of MPI's blocking and nonblocking");
    }
}

bool bench_race(const bench_options *o)
{
    cell *cells = bench_allocate((size_t)o->ncollectives * (size_t)o->nsizes * sizeof *cells);
    int ncells = 0;
    bool right = true;

    for (int i = 0; i < o->ncollectives; i++) {
        const bool sized = o->collectives[i] != NBC_ID_barrier;

        for (int s = 0; s < (sized ? o->nsizes : 1); s++)
            cells[ncells++] = (cell){o->collectives[i], sized ? o->sizes[s] : 0};
    }
    for (int run = 0; run < o->runs; run++)
        for (int i = 0; i < ncells; i++)
            run_cell(o, &cells[i], run);
    if (bench_rank == 0)
        print_table(o, cells, ncells);
    for (int i = 0; i < ncells; i++)
        right &= !cells[i].wrong[OURS] && !cells[i].wrong[OURS_PERSISTENT];
    free(cells);
    return right;
}
