/* nbc-run: preloads the drop-in layer, and replaces itself with the program. */
#include "sched/base.h"
#include "tools/run/find.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As env has them. */
enum { OWN_FAILURE = 125, CANNOT_RUN = 126, NOT_FOUND = 127 };

typedef struct {
    const char *name;
    int has_argument;
    const char *variable, *implied; /* the value if none is given */
    const char *synopsis, *help;
} setting;

static const setting settings[] = {
    {"report", optional_argument, "NBC_REPORT", "nbc-report.json", "[=FILE]",
     "print the time in each collective at the end, and write it to FILE as JSON "
     "(nbc-report.json)"},
    {"leave-to-mpi", required_argument, "NBC_LEAVE_TO_MPI", NULL, "=LIST",
     "hand back these collectives, such as bcast,alltoallv, or all"},
    {"stats", no_argument, "NBC_STATS", "1", "", "print counters at the end"},
    {"check", no_argument, "NBC_CHECK", "1", "", "compare each call's arguments across ranks"},
    {"reproducible", no_argument, "NBC_REPRODUCIBLE", "1", "",
     "make a sum's bits depend only on the values and the number of ranks"},
    {"progress", required_argument, "NBC_PROGRESS", NULL, "=MODE",
     "poll, or thread to advance collectives in the background"},
    {"progress-core", required_argument, "NBC_PROGRESS_CORE", NULL, "=CORES",
     "pin that thread: auto, or a core for each rank of a node, such as 4-7"},
    {"tuning-file", required_argument, "NBC_TUNING_FILE", NULL, "=FILE",
     "choose algorithms by the rules that nbc-tune wrote"},
    {"trace", required_argument, "NBC_TRACE", NULL, "=PREFIX",
     "write PREFIX.RANK.json for Perfetto"},
};

enum { NSETTINGS = NBC_COUNT(settings), LAYER = NSETTINGS, HELP, VERSION_OPTION, NOPTIONS };

static void print_help(void)
{
    puts("Usage: nbc-run [OPTION]... PROGRAM [ARGUMENT]...\n"
         "Runs an unmodified MPI program, in C or Fortran, with the collectives of nbc.\n"
         "It preloads the libnbc-mpi.so that suits the program's MPI, ahead of what\n"
         "LD_PRELOAD already has, and replaces itself with the program.\n\nOptions:");
    for (const setting *s = settings; s < settings + NSETTINGS; s++)
        printf("  --%s%s\n                    %s; sets %s\n", s->name, s->synopsis, s->help,
               s->variable);
    puts("  --layer=FILE      preload this layer, and look for no other\n"
         "  -h, --help        print this help\n"
         "  --version         print the version\n\n"
         "It looks for layers in its own installation, in those of other nbc-run commands\n"
         "in PATH, and in LD_LIBRARY_PATH. If none suits, it says so and runs the program\n"
         "as it is. Its exit status is the program's, or 125 for a bad command line, 126\n"
         "if the program cannot be run, and 127 if it is not found.\n\n"
         "Examples:\n"
         "  mpiexec -n 4 nbc-run ./program\n\n"
         "  mpiexec -n 4 nbc-run --report ./program\n\n"
         "  mpiexec -n 4 nbc-run --report=mpi.json --leave-to-mpi=all ./program");
}

static void set(const char *variable, const char *value)
{
    if (setenv(variable, value, 1))
        err(OWN_FAILURE, "cannot set %s", variable);
}

/* Returns the argument of --layer, or NULL. */
static const char *read_options(int argc, char **argv)
{
    struct option options[NOPTIONS + 1] = {
        [LAYER] = {"layer", required_argument, NULL, LAYER},
        [HELP] = {"help", no_argument, NULL, 'h'},
        [VERSION_OPTION] = {"version", no_argument, NULL, 'V'},
    };
    const char *layer = NULL;

    for (int i = 0; i < NSETTINGS; i++)
        options[i] = (struct option){settings[i].name, settings[i].has_argument, NULL, i};
    for (int option; (option = getopt_long(argc, argv, "+h", options, NULL)) != -1;) {
        if (option == 'h') {
            print_help();
            exit(EXIT_SUCCESS);
        }
        if (option == 'V')
            exit(puts("nbc-run (nbc) " PACKAGE_VERSION) < 0);
        if (option == '?')
            errx(OWN_FAILURE, "see nbc-run --help");
        if (optarg && !optarg[0])
            errx(OWN_FAILURE, "--%s has an empty value", options[option].name);
        if (option == LAYER)
            layer = optarg;
        else
            set(settings[option].variable, optarg ? optarg : settings[option].implied);
    }
    if (optind == argc)
        errx(OWN_FAILURE, "no program is given; see nbc-run --help");
    return layer;
}

/* The layer goes first, as a tool ahead of it would take the collectives. Only AddressSanitizer
 * insists on that place. An earlier layer makes way, since two would serve each other. */
static void preload(const char *layer)
{
    const char *before = getenv("LD_PRELOAD");
    char *entries = strdup(before ? before : ""), *rest = entries, *value = NULL;
    size_t length;
    FILE *out = open_memstream(&value, &length);
    bool is_placed = false;

    if (!entries || !out)
        err(OWN_FAILURE, "cannot set LD_PRELOAD");
    if (strpbrk(layer, ": "))
        errx(OWN_FAILURE, "%s cannot be preloaded, because its path has a space or a colon", layer);
    for (const char *entry; (entry = strsep(&rest, ": "));) {
        const char *file = basename(entry);

        if (!is_placed && !strstr(file, "asan")) {
            fprintf(out, ":%s", layer);
            is_placed = true;
        }
        if (entry[0] && !strstr(file, "libnbc-mpi."))
            fprintf(out, ":%s", entry);
    }
    if (!is_placed)
        fprintf(out, ":%s", layer);
    if (fclose(out))
        err(OWN_FAILURE, "cannot set LD_PRELOAD");
    set("LD_PRELOAD", value + 1);
    free(value);
    free(entries);
}

int main(int argc, char **argv)
{
    setlinebuf(stderr); /* warnx() and errx() write in pieces, which ranks would mix */

    const char *given = read_options(argc, argv), *program = argv[optind];
    char path[PATH_MAX];

    if (given && !realpath(given, path))
        err(OWN_FAILURE, "--layer=%s", given);

    const char *layer = given ? path : find_layer(program);

    if (layer)
        preload(layer);
    execvp(program, argv + optind);
    err(errno == ENOENT ? NOT_FOUND : CANNOT_RUN, "cannot run %s", program);
}
