#include "sched/record.h"
#include "test/unit/suites.h"

#include <stdlib.h>

enum { MOST_STEPS = 400 };

static nbc_sched *seal(nbc_recorder *r)
{
    nbc_sched *sched;

    ck_assert_int_eq(nbc_rec_seal(r, &sched), NBC_FAULT_NONE);
    return sched;
}

/* Makes a random call. Returns the step that it should leave, whose `peer` is -1 for none. */
static nbc_step record_at_random(nbc_recorder *r, uint64_t *seed)
{
    const nbc_step_kind kind = (nbc_step_kind)random_below(seed, 5);
    const int peer = random_below(seed, 5) - 1;
    const nbc_span out = {random_below(seed, 2), random_below(seed, 4), 1};
    const nbc_span a = {random_below(seed, 2), out.bytes, 1};
    const int keep = out.bytes > 0 ? 0 : -1;

    switch (kind) {
    case NBC_STEP_SEND:
        nbc_rec_send(r, a, peer);
        return (nbc_step){kind, keep ? keep : peer, .a = a};
    case NBC_STEP_RECV:
        nbc_rec_recv(r, out, peer);
        return (nbc_step){kind, keep ? keep : peer, .out = out};
    case NBC_STEP_COPY:
        nbc_rec_copy(r, out, a);
        return (nbc_step){kind, out.offset == a.offset ? -1 : keep, .out = out, .a = a};
    case NBC_STEP_REDUCE:
        nbc_rec_reduce(r, out, a, out);
        return (nbc_step){kind, keep, .out = out, .a = a, .b = out};
    default:
        nbc_rec_barrier(r);
        return (nbc_step){kind};
    }
}

static bool same_span(nbc_span a, nbc_span b)
{
    return nbc_same_place(a, b) && a.bytes == b.bytes;
}

START_TEST(keeps_exactly_the_steps_that_do_something)
{
    for (uint64_t trial = 0; trial < 300; trial++) {
        uint64_t seed = trial;
        nbc_step expected[MOST_STEPS + 1];
        nbc_recorder r = {0};
        int count = 0, open = 0, width = 0;

        for (int left = random_below(&seed, MOST_STEPS); left >= 0; left--) {
            const nbc_step step = left ? record_at_random(&r, &seed) : (nbc_step){NBC_STEP_BARRIER};
            const bool empty_round =
                step.kind == NBC_STEP_BARRIER && (!count || expected[count - 1].kind == step.kind);

            if (step.peer < 0 || empty_round)
                continue;
            expected[count++] = step;
            open = step.kind == NBC_STEP_BARRIER ? 0 : open + nbc_is_transfer(&step);
            width = (int)nbc_max(width, open);
        }

        nbc_sched *sched = seal(&r);

        ck_assert_int_eq(sched->nsteps, count);
        ck_assert_int_eq(sched->width, width);
        for (int i = 0; i < count; i++) {
            const nbc_step *a = &sched->steps[i], *b = &expected[i];

            require(a->kind == b->kind && a->peer == b->peer && same_span(a->out, b->out) &&
                        same_span(a->a, b->a) && same_span(a->b, b->b),
                    "step %d of trial %d", i, (int)trial);
        }
        nbc_sched_release(sched);
    }
}
END_TEST

START_TEST(scratch_is_aligned_disjoint_and_reused)
{
    nbc_recorder r = {0};
    const nbc_span first = nbc_rec_scratch(&r, 1);
    const int64_t mark = r.scratch_top;
    const nbc_span second = nbc_rec_scratch(&r, 65);

    ck_assert_int_eq(first.offset, 0);
    ck_assert_int_eq(second.offset, 64);
    nbc_rec_rewind(&r, mark);
    ck_assert_int_eq(nbc_rec_scratch(&r, 8).offset, 64);

    nbc_sched *sched = seal(&r);

    ck_assert_int_eq(sched->scratch_bytes, 192);
    nbc_sched_release(sched);
}
END_TEST

START_TEST(a_message_past_2_gib_goes_in_pieces)
{
    nbc_recorder r = {0};

    nbc_rec_send(&r, (nbc_span){8, 4L * GIB + 3, 1}, 1);

    nbc_sched *sched = seal(&r);

    ck_assert_int_eq(sched->width, 5);
    ck_assert(same_span(sched->steps[4].a, (nbc_span){4L * GIB + 8, 3, 1}));
    nbc_sched_release(sched);
}
END_TEST

START_TEST(sealing_reports_the_first_failure)
{
    const nbc_span span = {0, 8, 1};
    nbc_recorder r = {0};
    nbc_sched *sched;

    nbc_rec_send(&r, span, 1);
    if (_i == 0)
        nbc_rec_send(&r, span, -7);
    else if (_i == 1)
        nbc_rec_recv(&r, nbc_slice(span, 0, -8), 1);
    else
        nbc_rec_reduce(&r, span, span, nbc_slice(span, 0, 4));
    nbc_rec_scratch(&r, INT64_MAX);
    ck_assert_int_eq(nbc_rec_seal(&r, &sched), NBC_FAULT_SCHEDULE);
    ck_assert_ptr_null(sched);
}
END_TEST

START_TEST(a_receive_is_fused_only_where_that_is_safe)
{
    enum { PLAIN, OUTPUT_BEING_SENT, READ_AGAIN, CALLER_SEES_IT, OPERAND_ARRIVING };
    const nbc_span in = {0, 8, 1}, out = {0, 8, 2};
    nbc_recorder r = {0};
    const nbc_span landing = _i == CALLER_SEES_IT ? (nbc_span){8, 8, 2} : nbc_rec_scratch(&r, 8);

    nbc_rec_recv(&r, landing, 1);
    (_i == OPERAND_ARRIVING ? nbc_rec_recv : nbc_rec_send)(&r, _i == OUTPUT_BEING_SENT ? out : in,
                                                           1);
    nbc_rec_barrier(&r);
    nbc_rec_reduce(&r, out, in, landing);
    nbc_rec_send(&r, _i == READ_AGAIN ? landing : out, 1);

    nbc_sched *sched = seal(&r);

    ck_assert_int_eq(sched->steps[0].fused, _i == PLAIN ? 3 : 0);
    nbc_sched_release(sched);
}
END_TEST

START_TEST(the_printer_shows_every_step)
{
    nbc_recorder r = {0};
    const nbc_span in = {0, 8, 1}, scratch = nbc_rec_scratch(&r, 8);
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);

    nbc_rec_ssend(&r, in, 2);
    nbc_rec_await(&r, 3);
    nbc_rec_barrier(&r);
    nbc_rec_copy(&r, scratch, in);
    nbc_rec_reduce(&r, in, scratch, in);

    nbc_sched *sched = seal(&r);

    nbc_sched_print(sched, stream);
    fclose(stream);
    ck_assert_str_eq(text, "round 0\n"
                           "  0: send slot1[0:8] to 2, synchronous\n"
                           "  1: recv nothing from 3\n"
                           "round 1\n"
                           "  0: copy scratch[0:8] = slot1[0:8]\n"
                           "  1: reduce slot1[0:8] = scratch[0:8] op slot1[0:8]\n"
                           "rounds: 2, scratch bytes: 64\n");
    free(text);
    nbc_sched_release(sched);
}
END_TEST

void add_record_tests(TCase *tests)
{
    tcase_add_test(tests, keeps_exactly_the_steps_that_do_something);
    tcase_add_test(tests, scratch_is_aligned_disjoint_and_reused);
    tcase_add_test(tests, a_message_past_2_gib_goes_in_pieces);
    tcase_add_loop_test(tests, sealing_reports_the_first_failure, 0, 3);
    tcase_add_loop_test(tests, a_receive_is_fused_only_where_that_is_safe, 0, 5);
    tcase_add_test(tests, the_printer_shows_every_step);
}
