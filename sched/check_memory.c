/* The checker's rules for one rank's use of memory. */
#include "sched/check.h"

#include <stdarg.h>
#include <stdlib.h>

typedef struct {
    nbc_span span;
    const nbc_step *step;
    bool writes;
} touch;

nbc_fault nbc_blame(char why[NBC_MESSAGE_CHARS], int rank, const nbc_sched *sched,
                    const nbc_step *step, const char *format, ...)
{
    const nbc_position at = nbc_sched_position(sched, step);
    const int used =
        snprintf(why, NBC_MESSAGE_CHARS, "rank %d, round %d, step %d: ", rank, at.round, at.step);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why + used, (size_t)(NBC_MESSAGE_CHARS - used), format, arguments);
    va_end(arguments);
    return NBC_FAULT_SCHEDULE;
}

static int by_address(const void *left, const void *right)
{
    const nbc_span *a = &((const touch *)left)->span, *b = &((const touch *)right)->span;

    return a->slot != b->slot ? a->slot - b->slot
                              : (a->offset > b->offset) - (a->offset < b->offset);
}

/* `first` is issued no later than `second`, and they overlap. */
static bool clash(const touch *first, const touch *second)
{
    if (!first->writes && !second->writes)
        return false;
    if (first->step != second->step)
        return nbc_is_transfer(first->step);
    return !nbc_same_place(first->span, second->span);
}

static nbc_fault check_round(const nbc_sched *sched, int rank, touch *touches, int count, char *why)
{
    qsort(touches, (size_t)count, sizeof *touches, by_address);
    for (int i = 0; i < count; i++) {
        const nbc_span span = touches[i].span;

        if (span.slot == NBC_SCRATCH && span.offset + span.bytes > sched->scratch_bytes)
            return nbc_blame(why, rank, sched, touches[i].step, "reaches past the scratch");
        for (int j = i + 1; j < count && nbc_overlap(span, touches[j].span); j++) {
            const bool in_order = touches[i].step <= touches[j].step;
            const touch *first = &touches[in_order ? i : j], *second = &touches[in_order ? j : i];

            if (!clash(first, second))
                continue;
            if (first->step == second->step)
                return nbc_blame(why, rank, sched, first->step, "output partly overlaps input");
            return nbc_blame(why, rank, sched, second->step,
                             "touches memory that step %d uses until the next barrier",
                             nbc_sched_position(sched, first->step).step);
        }
    }
    return NBC_FAULT_NONE;
}

nbc_fault nbc_check_memory(const nbc_sched *sched, int rank, char why[NBC_MESSAGE_CHARS])
{
    touch *touches = malloc((3 * (size_t)sched->nsteps + 1) * sizeof *touches);
    nbc_fault fault = touches ? NBC_FAULT_NONE : NBC_FAULT_MEMORY;
    int count = 0;

    for (const nbc_step *step = sched->steps; !fault && step < sched->steps + sched->nsteps;
         step++) {
        const touch all[] = {
            {step->out, step, true}, {step->a, step, false}, {step->b, step, false}};

        for (int i = 0; i < NBC_COUNT(all); i++)
            if (all[i].span.bytes > 0)
                touches[count++] = all[i];
        if (step->kind == NBC_STEP_BARRIER) {
            fault = check_round(sched, rank, touches, count, why);
            count = 0;
        }
    }
    free(touches);
    return fault;
}
