/* nbc-info: lists settings and algorithms, and prints the schedule of any call. */
#include "nbc/api/tools.h"
#include "tools/common/counts.h"
#include "tools/common/option.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DOUBLE_BYTES = 8, MOST_COUNTED_RANKS = 1024 };

static const char usage[] =
    "Usage: nbc-info [settings | algorithms | rules]\n"
    "       nbc-info COLLECTIVE [OPTION]...\n"
    "Lists nbc's settings, its algorithms or the rules in NBC_TUNING_FILE, or prints the\n"
    "schedule of one call on one rank, or what it costs on all.\n"
    "The NBC_ variables apply as they would in a program. Neighbours are those on a ring.\n\n"
    "  --ranks N            size of the communicator (4)\n"
    "  --remote-ranks N     size of the other group, for an intercommunicator\n"
    "  --rank N             the rank to show, counted through both groups (0)\n"
    "  --root N             the root, counted likewise (0)\n"
    "  --bytes N            size of a block, such as 8 or 64K; whole doubles in a reduction (8)\n"
    "  --algorithm NAME     force this algorithm\n"
    "  --in-place           pass MPI_IN_PLACE\n"
    "  --non-commutative    use an op that does not commute\n"
    "  --ranks-per-node N   consecutive ranks on each node; by default all are on one\n"
    "  --shared-memory      the ranks of a node share memory, as all options below imply\n"
    "  --crowded            on one node, they outnumber their cores\n"
    "  --ranks-per-socket N consecutive ranks that are bound to each socket\n"
    "  --ranks-per-numa N   the same for NUMA nodes\n"
    "  --ranks-per-cache N  the same for last-level caches\n"
    "  --counts             print the bytes copied and reduced, and the longest chain of "
    "messages\n"
    "  --version            print the version\n";

static void print_tuning(nbc_tuning tuning)
{
    if (tuning.segment)
        printf(", segment %d", tuning.segment);
    if (tuning.radix)
        printf(", radix %d", tuning.radix);
    if (tuning.window)
        printf(", window %d", tuning.window);
}

static void print_algorithms(void)
{
    for (int id = 0; id < NBC_NCOLLECTIVES; id++) {
        const nbc_menu *menu = &nbc_collectives[id]->menu;

        puts(nbc_collectives[id]->name);
        for (const nbc_algorithm *a = menu->algorithms; a < menu->algorithms + menu->nalgorithms;
             a++) {
            printf("    %s", a->name);
            print_tuning(a->tuning);
            printf("%s%s%s%s\n", a->traits & NBC_NODE_AWARE ? ", node-aware" : "",
                   a->traits & NBC_PUBLISHES ? ", for shared memory" : "",
                   a->traits & NBC_NEEDS_COMMUTATIVE ? ", commutative ops only" : "",
                   a->traits & NBC_REPRODUCIBLE ? ", reproducible" : "");
        }
    }
    printf("kernels for this processor: %s\n", nbc_kernels->name);
}

typedef struct {
    int ranks, remote_ranks, rank, root, ranks_per_node;
    int ranks_per_domain[3]; /* sockets, NUMA nodes and caches */
    int64_t bytes;
    bool shared, crowded, counts;
} request;

static void read_options(int argc, char **argv, const nbc_collective *coll, request *q,
                         nbc_shape *choices)
{
    static const struct option options[] = {{"ranks", 1, NULL, 'n'},
                                            {"remote-ranks", 1, NULL, 'm'},
                                            {"rank", 1, NULL, 'r'},
                                            {"root", 1, NULL, 'o'},
                                            {"bytes", 1, NULL, 'b'},
                                            {"algorithm", 1, NULL, 'a'},
                                            {"in-place", 0, NULL, 'i'},
                                            {"non-commutative", 0, NULL, 'c'},
                                            {"shared-memory", 0, NULL, 's'},
                                            {"ranks-per-node", 1, NULL, 'p'},
                                            {"crowded", 0, NULL, 'w'},
                                            {"counts", 0, NULL, 't'},
                                            {"ranks-per-socket", 1, NULL, '0'},
                                            {"ranks-per-numa", 1, NULL, '1'},
                                            {"ranks-per-cache", 1, NULL, '2'},
                                            {NULL}};

    optind = 2;
    for (int key, at = 0; (key = getopt_long(argc, argv, "", options, &at)) != -1;) {
        const char *name = options[at].name;

        if (key == 'n' || key == 'm')
            *(key == 'n' ? &q->ranks : &q->remote_ranks) =
                (int)option_number(name, optarg, 1, INT_MAX / 2);
        else if (key == 'r' || key == 'o')
            *(key == 'r' ? &q->rank : &q->root) = (int)option_number(name, optarg, 0, INT_MAX);
        else if (key == 'p')
            q->ranks_per_node = (int)option_number(name, optarg, 1, INT_MAX);
        else if (key >= '0' && key <= '2')
            q->ranks_per_domain[key - '0'] = (int)option_number(name, optarg, 1, INT_MAX);
        else if (key == 'b')
            q->bytes = option_number(name, optarg, 0, INT_MAX);
        else if (key == 'a' &&
                 !(choices->forced = (uint8_t)(1 + nbc_algorithm_named(coll, optarg))))
            errx(USAGE_ERROR, "%s has no algorithm \"%s\"; see nbc-info algorithms", coll->name,
                 optarg);
        else if (key == '?')
            errx(USAGE_ERROR, "see nbc-info --help");
        choices->overlap |= key == 'i' ? NBC_IN_PLACE : 0;
        choices->commutative &= key != 'c' || !coll->reduces;
        q->crowded |= key == 'w';
        q->counts |= key == 't';
        q->shared |= strchr("swt012", key) != NULL;
    }
    if (optind < argc)
        errx(USAGE_ERROR, "\"%s\" is no option; see nbc-info --help", argv[optind]);
}

static void check_request(const nbc_collective *coll, const request *q, const nbc_shape *choices)
{
    const int size = q->ranks + q->remote_ranks;

    if (q->rank >= size || q->root >= size)
        errx(USAGE_ERROR, "--%s is %d, but the ranks are 0 to %d",
             q->rank >= size ? "rank" : "root", q->rank >= size ? q->rank : q->root, size - 1);
    if (q->bytes % choices->unit)
        errx(USAGE_ERROR, "--bytes is %" PRId64 ", which is no whole number of doubles", q->bytes);
    if (q->counts && size > MOST_COUNTED_RANKS)
        errx(USAGE_ERROR, "--counts takes at most %d ranks", MOST_COUNTED_RANKS);
    if (q->remote_ranks && !coll->inter)
        errx(USAGE_ERROR, "an intercommunicator has no %s", coll->name);
    if (choices->overlap && (q->remote_ranks || coll->in_place == NBC_IN_PLACE_NEVER))
        errx(USAGE_ERROR, "MPI does not allow this %s in place", coll->name);
}

/* Finds what set-up would. */
static nbc_placement *place(const request *q, nbc_shape *choices)
{
    const bool spread = q->ranks_per_node < q->ranks;
    bool has_domains = false;

    for (int level = 0; level < NBC_COUNT(q->ranks_per_domain); level++)
        has_domains |= q->ranks_per_domain[level] < q->ranks && q->ranks > 2;
    if (q->shared && !spread)
        choices->conditions = NBC_SHARED | (q->crowded && q->ranks > 2 ? NBC_CROWDED : 0);
    if (q->remote_ranks || !(spread || has_domains))
        return NULL;

    nbc_placement *placement =
        q->shared ? model_shared_placement(q->ranks, q->ranks_per_node, q->ranks_per_domain)
                  : model_placement(q->ranks, q->ranks_per_node);

    if (!placement)
        errx(EXIT_FAILURE, "out of memory");
    choices->conditions |= placement->domains && !spread ? NBC_DOMAINS : 0;
    return placement;
}

static void print_counts(const model *m, const nbc_shape *choices, const nbc_placement *placement,
                         int64_t block_bytes)
{
    const double blocks = (double)nbc_max(1, block_bytes);
    char why[NBC_MESSAGE_CHARS] = "out of memory";
    call_counts c;

    if (count_call(m, choices, placement, &c, why))
        errx(EXIT_FAILURE, "%s", why);
    printf("bytes copied: %" PRId64 " (%.2f blocks)\n", c.bytes_copied,
           (double)c.bytes_copied / blocks);
    printf("bytes reduced: %" PRId64 " (%.2f blocks)\n", c.bytes_reduced,
           (double)c.bytes_reduced / blocks);
    printf("most ranks that write one cache line: %d\n", c.most_writers);
    printf("longest chain of messages: %d\n", c.longest_chain);
    printf("most crossings between sockets or nodes on a chain: %d\n", c.most_crossings);
}

static void print_schedule(const nbc_shape *shape, const nbc_placement *placement)
{
    nbc_sched *sched;

    if (nbc_compile(shape, placement, &sched))
        errx(EXIT_FAILURE, "out of memory");
    printf("slots below %d are the send buffer; those from there on, the receive buffer\n",
           1 + nbc_shape_slots(shape, NBC_SEND));
    nbc_sched_print(sched, stdout);
    nbc_sched_release(sched);
}

static void print_call(int argc, char **argv, nbc_collective_id id)
{
    const nbc_collective *coll = nbc_collectives[id];
    const nbc_options options = nbc_default_options();
    nbc_shape choices = {
        .unit = coll->reduces ? DOUBLE_BYTES : 1, .collective = (uint8_t)id, .commutative = true};
    request q = {.ranks = 4, .ranks_per_node = INT_MAX, {INT_MAX, INT_MAX, INT_MAX}, DOUBLE_BYTES};

    nbc_options_apply(&options, &choices);
    read_options(argc, argv, coll, &q, &choices);
    check_request(coll, &q, &choices);

    const model m = {id,
                     q.ranks + q.remote_ranks,
                     q.remote_ranks ? q.ranks : 0,
                     q.root,
                     (int)(q.bytes / choices.unit),
                     .ndims = 1,
                     {q.ranks},
                     {1},
                     .disp = 1};
    nbc_placement *placement = place(&q, &choices);
    nbc_shape *shape = model_shape(&m, q.rank, &choices);

    if (!shape)
        errx(EXIT_FAILURE, "out of memory");
    nbc_impose(shape, placement, nbc_user_rules.rules[id], nbc_user_rules.count[id]);
    choices.forced = shape->forced;
    choices.tuning = shape->tuning;

    const nbc_choice choice = nbc_select(shape, placement);

    if (shape->forced && choice.algorithm != &coll->menu.algorithms[shape->forced - 1])
        warnx("%s cannot serve this call, and is passed over; see nbc-info algorithms",
              coll->menu.algorithms[shape->forced - 1].name);
    if (q.counts)
        printf("%s on %d ranks: ", coll->name, m.size);
    else
        printf("%s on rank %d of %d: ", coll->name, q.rank, m.size);
    fputs(choice.algorithm ? choice.algorithm->name : "between groups", stdout);
    print_tuning(choice.tuning);
    putchar('\n');
    if (q.counts)
        print_counts(&m, &choices, placement, q.bytes);
    else
        print_schedule(shape, placement);
    free(placement);
    free(shape);
}

int main(int argc, char **argv)
{
    const char *topic = argc > 1 ? argv[1] : "";
    const bool settings = argc == 1 || strcmp(topic, "settings") == 0;
    const bool algorithms = argc == 1 || strcmp(topic, "algorithms") == 0;
    const bool rules = strcmp(topic, "rules") == 0;

    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0 ||
            strcmp(argv[i], "--version") == 0)
            option_answer("nbc-info", usage, argv[i][2] == 'v');
    nbc_settings_load();
    if (settings)
        nbc_settings_print(stdout);
    if (algorithms)
        print_algorithms();
    if (rules)
        nbc_ruleset_print(&nbc_user_rules, stdout);
    if (settings || algorithms || rules)
        return EXIT_SUCCESS;
    if (nbc_collective_named(topic) < 0)
        errx(USAGE_ERROR, "\"%s\" is no collective; see nbc-info algorithms", topic);
    print_call(argc, argv, (nbc_collective_id)nbc_collective_named(topic));
    return EXIT_SUCCESS;
}
