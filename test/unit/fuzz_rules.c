/* Whatever a tuning file holds, the rules taken from it must compile, and must read back the same
 * once printed. Both the unit tests and libFuzzer, in make fuzz, come in here. */
#include "test/unit/fuzz_rules.h"

#include "tools/common/model.h"

#include <stdlib.h>
#include <string.h>

static void note(void *context, int line, const char *why)
{
    reading *r = context;

    r->complaints++;
    snprintf(r->why, sizeof r->why, "%d: %s", line, why);
}

reading read_rules(const char *text, size_t length)
{
    reading r = {0};
    FILE *stream = fmemopen((void *)text, length, "r");

    if (!stream)
        abort();
    nbc_ruleset_read(&r.set, stream, note, &r);
    fclose(stream);
    return r;
}

char *print_rules(const nbc_ruleset *set)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);

    nbc_ruleset_print(set, stream);
    fclose(stream);
    return text;
}

static bool compiles(const nbc_ruleset *set, nbc_collective_id id)
{
    const model m = {id, 5, .count = 64, .ndims = 1, {5}};
    nbc_shape *shape = model_shape(&m, 1, &(nbc_shape){.unit = 8, .commutative = true});
    nbc_placement *placement = model_placement(m.size, 2);
    nbc_sched *sched = NULL;

    nbc_impose(shape, placement, set->rules[id], set->count[id]);

    const nbc_fault fault = nbc_compile(shape, placement, &sched);

    nbc_sched_release(sched);
    free(placement);
    free(shape);
    return !fault;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    reading first = read_rules((const char *)data, size);
    char *printed = print_rules(&first.set);
    reading second = read_rules(printed, strlen(printed));

    if (second.complaints || second.set.digest != first.set.digest)
        abort();
    for (nbc_collective_id id = 0; id < NBC_NCOLLECTIVES; id++)
        if (first.set.count[id] && !compiles(&first.set, id))
            abort();
    free(printed);
    nbc_ruleset_clear(&first.set);
    nbc_ruleset_clear(&second.set);
    return 0;
}
