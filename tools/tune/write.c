/* From the winners to a tuning file. */
#include "tools/tune/tune.h"

#include "nbc/api/tools.h"

#include <math.h>
#include <string.h>

static bool same_rule(const tune_cell *a, const tune_cell *b)
{
    return a->id == b->id && b->gain > 0 && a->winner.algorithm == b->winner.algorithm &&
           memcmp(&a->winner.tuning, &b->winner.tuning, sizeof(nbc_tuning)) == 0;
}

/* Halfway between two measured sizes, on a logarithmic scale; or 0 if there is no next one. */
static int64_t border(const tune_cell *below, const tune_cell *above)
{
    return below->id == above->id ? llround(sqrt((double)below->bytes * (double)above->bytes)) : 0;
}

void tune_write(FILE *stream, const tune_cell cells[], int count, int ranks, int nodes)
{
    fprintf(stream,
            "# Rules for NBC_TUNING_FILE, measured by nbc-tune on %d ranks and %d node%s.\n"
            "# The first rule that matches a call wins; other calls keep the built-in choice.\n"
            "#   COLLECTIVE ALGORITHM [ranks=A..B] [nodes=A..B] [bytes=A..B] [segment=N] [radix=N] "
            "[window=N]\n"
            "format %d\n",
            ranks, nodes, nodes > 1 ? "s" : "", NBC_RULESET_FORMAT);
    for (const tune_cell *first = cells, *last; first < cells + count; first = last + 1) {
        nbc_rule rule = first->winner;
        double gain = first->gain;

        for (last = first; gain > 0 && last + 1 < cells + count && same_rule(first, last + 1);)
            gain = fmin(gain, (++last)->gain);
        if (gain == 0)
            continue;

        const int64_t below = first > cells ? border(first - 1, first) : 0;
        const int64_t above = last + 1 < cells + count ? border(last, last + 1) : 0;

        rule.ranks = (nbc_range){ranks, ranks};
        rule.nodes = (nbc_range){nodes, nodes};
        rule.bytes = (nbc_range){below, above ? above - 1 : 0};
        nbc_rule_print(stream, first->id, &rule);
        fprintf(stream, "  # %.2f times as fast\n", gain);
    }
}
