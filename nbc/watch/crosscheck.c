/* Two runs come before the operation's own: an alltoall in which each pair of ranks swaps claims,
 * and an allgather of the complaints that any of them then has. */
#include "nbc/watch/crosscheck.h"

#include "nbc/core/chain.h"

#include <inttypes.h>
#include <stdlib.h>

enum { COLLECTIVE, ROOT, OP, BYTES, ALGORITHM, SEGMENT, RADIX, WINDOW, FIELDS };
enum { OWN_SCHEDULE = -1, NO_OP = -1, COMPLAINT_CHARS = 240, MOST_NAMED = 8 };

typedef struct {
    int64_t call[FIELDS];
    int64_t traffic[2]; /* bytes that the schedule sends to, and receives from, the other rank */
} claim;

typedef struct {
    nbc_continuation *then; /* the operation's own */
    claim *made, *heard;
    char (*complaints)[COMPLAINT_CHARS];
    char complaint[NBC_MESSAGE_CHARS];
} inquiry;

static void make_claims(const nbc_op *op, claim *claims)
{
    claim call = {{OWN_SCHEDULE, 0, NO_OP, 0}};

    if (!op->binding) {
        const nbc_shape *shape = op->shape;
        const bool reduces =
            nbc_collectives[shape->collective]->reduces && shape->root != NBC_ROOT_BESIDE;
        const nbc_choice choice = nbc_select(shape, op->comm->placement);
        const nbc_algorithm *menu = nbc_collectives[shape->collective]->menu.algorithms;

        call = (claim){{shape->collective, shape->root,
                        reduces ? (int)op->reducer.code + !op->reducer.commutative : NO_OP,
                        nbc_shared_bytes(shape), choice.algorithm ? choice.algorithm - menu : 0,
                        choice.tuning.segment, choice.tuning.radix, choice.tuning.window}};
    }
    for (int peer = 0; peer < nbc_comm_peers(op->comm); peer++)
        claims[peer] = call;
    for (const nbc_step *step = op->sched->steps; step < op->sched->steps + op->sched->nsteps;
         step++)
        if (nbc_is_transfer(step))
            claims[step->peer].traffic[step->kind] += nbc_payload(step).bytes;
}

static void append_value(char *text, int field, const claim *c)
{
    const int64_t value = c->call[field];

    if (field == COLLECTIVE)
        nbc_append(text, "%s",
                   value == OWN_SCHEDULE ? "a user's schedule" : nbc_collectives[value]->name);
    else if (field == ALGORITHM)
        nbc_append(text, "%s", nbc_collectives[c->call[COLLECTIVE]]->menu.algorithms[value].name);
    else if (field == OP)
        nbc_append(text, "%s%s", nbc_operator_name((nbc_operator)value),
                   value > NBC_NOPERATORS ? " that does not commute" : "");
    else
        nbc_append(text, "%" PRId64, value);
}

/* A rank that holds the majority's value, if there is a majority. */
static int typical_rank(const claim *claims, int count, int field)
{
    int candidate = 0, lead = 0;

    for (int rank = 0; rank < count; rank++) {
        candidate = lead == 0 ? rank : candidate;
        lead += claims[rank].call[field] == claims[candidate].call[field] ? 1 : -1;
    }
    return candidate;
}

/* Across groups, roots differ by design, and a rank beside the root has no op. A wrong root still
 * shows there, as traffic that does not add up. */
static bool differ(const nbc_comm *comm, int field, int64_t a, int64_t b)
{
    return a != b &&
           !(comm->remote_size && (field == ROOT || (field == OP && (a == NO_OP || b == NO_OP))));
}

static bool compare_field(const nbc_comm *comm, inquiry *q, int field)
{
    static const char *const names[] = {"collective", "root",    "op",    "byte count",
                                        "algorithm",  "segment", "radix", "window"};
    const int peers = nbc_comm_peers(comm);
    const int model = comm->remote_size ? comm->rank : typical_rank(q->heard, peers, field);
    const claim *usual = comm->remote_size ? q->made : &q->heard[model];
    int named = 0;

    for (int peer = 0; peer < peers; peer++) {
        if (!differ(comm, field, q->heard[peer].call[field], usual->call[field]))
            continue;
        if (named++ == 0) {
            nbc_append(q->complaint, "the %s differs: rank %d has ", names[field], model);
            append_value(q->complaint, field, usual);
            nbc_append(q->complaint, ", but%s", comm->remote_size ? " in the other group" : "");
        }
        if (named <= MOST_NAMED) {
            nbc_append(q->complaint, "%s rank %d has ", named > 1 ? "," : "", peer);
            append_value(q->complaint, field, &q->heard[peer]);
        }
    }
    if (named > MOST_NAMED)
        nbc_append(q->complaint, ", and %d more differ", named - MOST_NAMED);
    return named > 0;
}

/* Both ends of a pair complain, so on an intercommunicator both groups hear of it. */
static void compare_traffic(const nbc_comm *comm, inquiry *q)
{
    for (int peer = 0; peer < nbc_comm_peers(comm); peer++)
        for (int way = 0; way < 2; way++) {
            const int64_t sent = (way ? q->heard : q->made)[peer].traffic[NBC_STEP_SEND];
            const int64_t expected = (way ? q->made : q->heard)[peer].traffic[NBC_STEP_RECV];

            if (sent == expected)
                continue;
            nbc_append(q->complaint,
                       "the byte count differs: rank %d sends %" PRId64
                       " bytes to rank %d, which expects %" PRId64,
                       way ? peer : comm->rank, sent, way ? comm->rank : peer, expected);
            return;
        }
}

static int hear_complaints(nbc_op *op)
{
    inquiry *q = op->inquiry;

    for (int peer = 0; peer < nbc_comm_peers(op->comm); peer++)
        if (q->complaints[peer][0])
            return nbc_error(NBC_MISMATCH, "NBC_CHECK: %.*s", COMPLAINT_CHARS, q->complaints[peer]);
    op->then = q->then;
    nbc_chain_end(op);

    const int result = nbc_op_enqueue(op, op->sched, op->slots);

    return result ? result : NBC_CONTINUE;
}

static int hear_claims(nbc_op *op)
{
    inquiry *q = op->inquiry;
    int field = 0;

    while (field < FIELDS && !compare_field(op->comm, q, field))
        field++;
    if (field == FIELDS)
        compare_traffic(op->comm, q);
    return nbc_chain_collective(op, NBC_ID_allgather, 0, q->complaint, q->complaints,
                                COMPLAINT_CHARS, hear_complaints);
}

int nbc_crosscheck_begin(nbc_op *op)
{
    const size_t peers = (size_t)nbc_comm_peers(op->comm);
    inquiry *q = op->inquiry = calloc(1, sizeof *q + peers * (2 * sizeof(claim) + COMPLAINT_CHARS));

    if (!q)
        return nbc_error_from_fault(NBC_FAULT_MEMORY, "NBC_CHECK");
    q->then = op->then;
    q->made = (claim *)(q + 1);
    q->heard = q->made + peers;
    q->complaints = (void *)(q->heard + peers);
    make_claims(op, q->made);

    const int result =
        nbc_chain_collective(op, NBC_ID_alltoall, 0, q->made, q->heard, sizeof(claim), hear_claims);

    return result == NBC_CONTINUE ? NBC_OK : result;
}
