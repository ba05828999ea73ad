/* The lists of collectives and sizes on a command line. */
#include "tools/bench/bench.h"
#include "tools/common/option.h"

#include <stdio.h>
#include <string.h>

enum { LARGEST = 256 * MIB };

#define FOUR "cart_shift_xchg,reduce,alltoallv,gather"
#define EIGHT FOUR ",allreduce,bcast,allgather,barrier"
#define WITH_COMMA(name, Name) #name ","

static void add_collective(bench_options *o, const char *name)
{
    const int id = nbc_collective_named(strcmp(name, "shift") == 0 ? "cart_shift_xchg" : name);

    if (id < 0 || o->ncollectives == NBC_NCOLLECTIVES)
        errx(USAGE_ERROR, "--collectives has \"%s\", which is %s", name,
             id < 0 ? "no collective" : "one too many");
    o->collectives[o->ncollectives++] = (nbc_collective_id)id;
}

static void add_size(bench_options *o, const char *text)
{
    const int64_t bytes = option_number("sizes", text, sizeof(double), LARGEST);

    if (bytes % (int64_t)sizeof(double) || o->nsizes == BENCH_MOST_SIZES)
        errx(USAGE_ERROR, "--sizes has \"%s\", which is %s", text,
             o->nsizes == BENCH_MOST_SIZES ? "one too many" : "no whole number of doubles");
    o->sizes[o->nsizes++] = bytes;
}

static void add_each(bench_options *o, const char *list, void (*add)(bench_options *, const char *))
{
    char item[64];

    do {
        const int length = (int)strcspn(list, ",");

        snprintf(item, sizeof item, "%.*s", length, list);
        add(o, item);
        list += length + (list[length] == ',');
    } while (*list);
}

static const char *expand(const char *collectives)
{
    if (strcmp(collectives, "all") == 0)
        return NBC_CALLS(WITH_COMMA);
    return strcmp(collectives, "four") == 0    ? FOUR
           : strcmp(collectives, "eight") == 0 ? EIGHT
                                               : collectives;
}

void bench_read_lists(bench_options *o, const char *collectives, const char *sizes)
{
    add_each(o, expand(collectives), add_collective);
    add_each(o, sizes, add_size);
}
