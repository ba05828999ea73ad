/* nbc-bench: the command line. */
#include "tools/bench/bench.h"
#include "tools/common/option.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: mpiexec -n 2 -bind-to core nbc-bench [MODE] [OPTION]...\n"
    "Measures nbc on doubles with MPI_SUM, and checks every contestant's result.\n\n"
    "  race       against MPI's blocking, nonblocking and persistent calls (the default)\n"
    "  crowded    against MPI's blocking calls, on more ranks than cores; sizes are per rank\n"
    "  exact      exact sums, against a plain loop and MPI_Allreduce; sizes are per rank\n"
    "  forest     star forests, against a hand-written loop and, if built with it, PETSc\n"
    "  packing    derived types, against hand-written loops; and the cost of decoding them\n"
    "  gpu        GPU buffers, against copying to the host, calling MPI and copying back\n"
    "  drop-in    MPI_ calls against PMPI_ calls; preload libnbc-mpi.so\n"
    "  every-call the same with new counts, derived types, fresh communicators and more\n"
    "  wrappers   the time of MPI_ calls over NBC_ calls; try nbc-run with and without --report\n"
    "  overlap    how much of a call is hidden from a sleeping caller; try NBC_PROGRESS=thread\n"
    "  building   the time and the room that schedules take at up to a million ranks\n"
    "  in-flight  the cost of a call with 100 and with 1000 in flight\n"
    "  scaling    the cost of an item among n and among 10 n; --sizes gives n\n"
    "  waiting    the processor time and the delay of waiting for a late peer\n"
    "  loop       the same in a libuv loop, and how late its timers come during a call\n\n"
    "  --collectives LIST  names with commas between; or four, eight or all\n"
    "  --sizes LIST        bytes per peer, such as 8,4K,1M\n"
    "  --runs N            (5)\n"
    "  --batches N         in each run (9)\n"
    "  --rewrite           race: write the send buffer before each call, inside the timing\n"
    "  --csv               race: print comma-separated values\n"
    "  --only TEXT         every-call and scaling: only the cases whose names contain it\n"
    "  --threads           ask for MPI_THREAD_MULTIPLE, as NBC_PROGRESS=thread needs\n"
    "  --version           print the version\n";

static const struct mode {
    const char *name;
    bool (*run)(const bench_options *options);
    const char *collectives, *sizes;
    bool threads;
} modes[] = {
    {"race", bench_race, "eight", "8,256,4K,64K,1M,8M"},
    {"crowded", bench_crowded, "bcast,allreduce,reduce,allgather,alltoall,barrier", "8,4K,128K,4M"},
    {"exact", bench_exact, "allreduce", "80,800,8000,80000,800000,8000000,80000000"},
    {"forest", bench_forest, "bcast", "80,800,8000,80000,800000,8000000"},
    {"packing", bench_packing, "bcast", "256,4K,64K,4M"},
    {"gpu", bench_gpu, "eight", "8,4K,64K,1M,8M,64M"},
    {"drop-in", bench_layer, "eight", "8,256,4K,64K,1M,8M"},
    {"every-call", bench_every_call, "all", "32,4800,240000"},
    {"wrappers", bench_wrappers, "allreduce,bcast,reduce,gather,allgather,alltoallv,barrier",
     "8,256,4K"},
    {"overlap", bench_overlap, "allreduce", "8M", true},
    {"in-flight", bench_in_flight, "allreduce", "8"},
    {"scaling", bench_scaling, "allreduce", "10000"},
    {"building", bench_building, "barrier", "8"},
    {"waiting", bench_waiting, "bcast", "8"},
#ifdef HAVE_LIBUV
    {"loop", bench_loop, "allreduce", "64M"},
#endif
};

static struct mode mode_named(const char *name)
{
    for (int i = 0; i < NBC_COUNT(modes); i++)
        if (strcmp(name, modes[i].name) == 0)
            return modes[i];
    errx(USAGE_ERROR, "\"%s\" is no mode of this build; see nbc-bench --help", name);
}

static struct mode read_options(int argc, char **argv, bench_options *o)
{
    static const struct option options[] = {{"collectives", 1, NULL, 'c'},
                                            {"sizes", 1, NULL, 's'},
                                            {"runs", 1, NULL, 'r'},
                                            {"batches", 1, NULL, 'b'},
                                            {"rewrite", 0, NULL, 'w'},
                                            {"csv", 0, NULL, 'v'},
                                            {"threads", 0, NULL, 't'},
                                            {"only", 1, NULL, 'o'},
                                            {"help", 0, NULL, 'h'},
                                            {"version", 0, NULL, 'V'},
                                            {NULL}};
    const char *collectives = NULL, *sizes = NULL;
    bool threads = false;

    for (int key, at = 0; (key = getopt_long(argc, argv, "h", options, &at)) != -1;) {
        if (key == 'c' || key == 's')
            *(key == 'c' ? &collectives : &sizes) = optarg;
        else if (key == 'r' || key == 'b')
            *(key == 'r' ? &o->runs : &o->batches) =
                (int)option_number(options[at].name, optarg, 1, BENCH_MOST_SAMPLES);
        else if (key == 'o')
            o->only = optarg;
        else if (key == 'h' || key == 'V')
            option_answer("nbc-bench", usage, key == 'V');
        else if (key == '?')
            errx(USAGE_ERROR, "see nbc-bench --help");
        o->rewrite |= key == 'w';
        o->csv |= key == 'v';
        threads |= key == 't';
    }
    if (argc - optind > 1)
        errx(USAGE_ERROR, "\"%s\" is a second mode; see nbc-bench --help", argv[optind + 1]);

    struct mode mode = optind < argc ? mode_named(argv[optind]) : modes[0];

    mode.threads |= threads;
    bench_read_lists(o, collectives ? collectives : mode.collectives, sizes ? sizes : mode.sizes);
    return mode;
}

int main(int argc, char **argv)
{
    setlinebuf(stderr); /* warnx() and errx() write in pieces, which ranks would mix */

    bench_options options = {.runs = 5, .batches = 9};
    const struct mode mode = read_options(argc, argv, &options);
    int provided;

    MPI_Init_thread(&argc, &argv, mode.threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &bench_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &bench_size);

    const bool right = mode.run(&options);

    if (!right)
        warnx("nbc gave a wrong result on rank %d", bench_rank);
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
