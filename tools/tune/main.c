/* nbc-tune: the command line, and the time budget. */
#include "tools/tune/tune.h"

#include "nbc/api/tools.h"
#include "tools/common/option.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "Usage: mpiexec -n RANKS nbc-tune [OPTION]...\n"
    "Races nbc's algorithms, radices and segment sizes, and writes the rules that beat the\n"
    "built-in ones to a file for NBC_TUNING_FILE. Launch it as you launch your program.\n\n"
    "  --output FILE       it must not exist, unless --force is given (nbc.tuning)\n"
    "  --force             replace the file, once the new rules are complete\n"
    "  --seconds N         the time to spend, at most (60)\n"
    "  --collectives LIST  names with commas between; or all (all)\n"
    "  --sizes LIST        bytes per peer, rising (8,128,2K,32K,512K,8M)\n"
    "  --version           print the version\n";

/* A collective with a block for each peer is measured only while its buffers fit this. */
enum { LARGEST_BUFFER = 256 * MIB };

typedef struct {
    bench_options what;
    const char *output;
    int64_t seconds;
    bool force;
} request;

static void read_options(int argc, char **argv, request *q)
{
    static const struct option options[] = {
        {"output", 1, NULL, 'o'},  {"force", 0, NULL, 'f'},
        {"seconds", 1, NULL, 't'}, {"collectives", 1, NULL, 'c'},
        {"sizes", 1, NULL, 's'},   {"help", 0, NULL, 'h'},
        {"version", 0, NULL, 'V'}, {NULL}};
    const char *collectives = "all", *sizes = "8,128,2K,32K,512K,8M";

    for (int key; (key = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (key == 'c' || key == 's' || key == 'o')
            *(key == 'c' ? &collectives : key == 's' ? &sizes : &q->output) = optarg;
        else if (key == 't')
            q->seconds = option_number("seconds", optarg, 1, INT32_MAX);
        else if (key == 'h' || key == 'V')
            option_answer("nbc-tune", usage, key == 'V');
        else if (key == '?')
            errx(USAGE_ERROR, "see nbc-tune --help");
        q->force |= key == 'f';
    }
    if (optind < argc)
        errx(USAGE_ERROR, "\"%s\" is no option; see nbc-tune --help", argv[optind]);
    bench_read_lists(&q->what, collectives, sizes);
    for (int i = 1; i < q->what.nsizes; i++)
        if (q->what.sizes[i] <= q->what.sizes[i - 1])
            errx(USAGE_ERROR, "--sizes is \"%s\", which does not rise", sizes);
}

/* Where no size is known to all ranks, no rule could follow from a race at some size. */
static int list_cells(const bench_options *what, tune_cell cells[])
{
    int count = 0;

    for (int i = 0; i < what->ncollectives; i++) {
        const nbc_collective_id id = what->collectives[i];
        const nbc_collective *coll = nbc_collectives[id];
        const int blocks = nbc_has_many_blocks(coll) ? bench_size : 1;

        if (id == NBC_ID_barrier)
            cells[count++] = (tune_cell){id};
        for (int s = 0; nbc_has_shared_bytes(coll) && s < what->nsizes; s++)
            if (what->sizes[s] * blocks <= LARGEST_BUFFER)
                cells[count++] = (tune_cell){id, what->sizes[s]};
    }
    return count;
}

static void report(const tune_cell *cell, int number, int count)
{
    const nbc_collective *coll = nbc_collectives[cell->id];

    fprintf(stderr, "[%d/%d] %s, %" PRId64 " bytes: ", number, count, coll->name, cell->bytes);
    if (!cell->is_measured && cell->gain == 0)
        fputs("not measured, as no time was left; raise --seconds\n", stderr);
    else if (cell->gain > 0)
        fprintf(stderr, "%s is %.2f times as fast (%d of %d ways tried)\n",
                coll->menu.algorithms[cell->winner.algorithm].name, cell->gain, cell->tried,
                cell->offered);
    else
        fprintf(stderr, "the built-in choice stands (%d of %d ways tried)\n", cell->tried,
                cell->offered);
}

static void tune(const request *q, FILE *stream)
{
    tune_cell *cells = bench_allocate(sizeof *cells * NBC_NCOLLECTIVES * BENCH_MOST_SIZES);
    const int count = list_cells(&q->what, cells);
    const double end = MPI_Wtime() + (double)q->seconds;

    for (int i = 0; i < count; i++) {
        tune_search(&cells[i], MPI_Wtime() + (end - MPI_Wtime()) / (count - i));
        if (stream)
            report(&cells[i], i + 1, count);
    }

    if (stream)
        tune_write(stream, cells, count, bench_size, nbc_nodes_of(MPI_COMM_WORLD));
    free(cells);
}

/* The rules go to a draft beside the file, so that a run that is cut short loses nothing. */
static FILE *open_draft(const request *q, const char *draft)
{
    if (!q->force && access(q->output, F_OK) == 0) {
        warnx("%s exists; name another with --output, or pass --force", q->output);
        return NULL;
    }

    FILE *stream = fopen(draft, "w");

    if (!stream)
        warn("%s cannot be written", draft);
    return stream;
}

int main(int argc, char **argv)
{
    request q = {.output = "nbc.tuning", .seconds = 60};
    char draft[PATH_MAX];

    setlinebuf(stderr); /* warnx() and errx() write in pieces, which ranks would mix */
    read_options(argc, argv, &q);
    snprintf(draft, sizeof draft, "%s.draft", q.output);
    unsetenv("NBC_TUNING_FILE"); /* the race is against the built-in rules */
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &bench_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &bench_size);

    FILE *stream = bench_rank == 0 ? open_draft(&q, draft) : NULL;
    bool failed = bench_max_over_ranks(bench_rank == 0 && !stream) > 0;

    if (!failed)
        tune(&q, stream);
    if (stream && (failed = fclose(stream) || rename(draft, q.output)))
        warn("%s cannot be written", q.output);
    else if (stream)
        fprintf(stderr, "wrote %s; set NBC_TUNING_FILE to its path\n", q.output);
    MPI_Finalize();
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
