#include "nbc/watch/stall.h"

#include "nbc/core/engine.h"
#include "nbc/drive/progress.h"

#include <inttypes.h>
#include <time.h>
#include <utlist.h>

enum { LOOKS_PER_LIMIT = 8, MOST_NAMED = 12, MOST_REPORTS_PER_LOOK = 8 };

static void name_peers(char *text, const nbc_run *run, nbc_step_kind kind, const char *label)
{
    int named = 0, last = NBC_NOBODY;

    for (const nbc_transfer *t = run->transfers; t < run->transfers + run->issued; t++) {
        if (t->step->kind != kind || t->step->peer == last || !nbc_transfer_is_pending(t))
            continue;
        last = t->step->peer;
        if (named++ == 0)
            nbc_append(text, "%s %s rank %d", text[0] ? " and" : "", label, last);
        else if (named <= MOST_NAMED)
            nbc_append(text, ", %d", last);
    }
    if (named > MOST_NAMED)
        nbc_append(text, " and %d more", named - MOST_NAMED);
}

static void report(const nbc_op *op, int64_t milliseconds)
{
    nbc_comm *comm = op->comm;
    char peers[NBC_MESSAGE_CHARS] = "", cause[NBC_MESSAGE_CHARS] = "";

    if (op->state == NBC_OP_RUNNING) {
        name_peers(peers, &op->run, NBC_STEP_RECV, "to receive from");
        name_peers(peers, &op->run, NBC_STEP_SEND, "to send to");
        nbc_append(cause, "round %d%s is waiting%s",
                   nbc_sched_position(op->run.sched, op->run.step).round,
                   op->inquiry ? " of NBC_CHECK's comparison" : "",
                   peers[0] ? peers : " for its peers to take part");
    } else if (comm->phase == NBC_READY) {
        nbc_append(cause, "it is waiting for an earlier operation that has its tag");
    } else {
        nbc_append(
            cause,
            "set-up, before round 0, is waiting for every rank's first call on the communicator");
    }
    if (!nbc_threaded) /* another thread could be freeing it */
        nbc_comm_read_name(comm);
    nbc_warn("rank %d: %s on communicator \"%s\" (rank %d of %d), sequence number %" PRIu64
             ", has not moved for %.1f s: %s",
             nbc_engine.world_rank, op->call, comm->name, comm->rank, comm->size, op->number,
             (double)milliseconds / 1000, cause);
}

/* Returns whether it reported. */
static bool look_at(nbc_op *op, int64_t now, bool may_report)
{
    if (op->state != NBC_OP_WAITING && op->state != NBC_OP_RUNNING)
        return false;

    const uint64_t fingerprint =
        op->state == NBC_OP_RUNNING ? nbc_run_fingerprint(&op->run) : UINT64_MAX;

    if (op->stall.since == 0 || op->stall.fingerprint != fingerprint) {
        op->stall.fingerprint = fingerprint;
        op->stall.since = now;
        op->stall.reported = false;
    }
    if (op->stall.reported || now - op->stall.since < nbc_settings[NBC_SET_STALL_SECONDS])
        return false;
    op->stall.reported = true;
    if (may_report)
        report(op, now - op->stall.since);
    return true;
}

void nbc_stall_watch(void)
{
    static int64_t next_look;
    struct timespec clock;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);

    const int64_t now = clock.tv_sec * 1000 + clock.tv_nsec / NBC_MILLISECOND;
    int reports = 0;
    nbc_comm *comm;
    nbc_op *op;

    if (now < next_look || nbc_settings[NBC_SET_STALL_SECONDS] == 0)
        return;
    next_look = now + nbc_settings[NBC_SET_STALL_SECONDS] / LOOKS_PER_LIMIT;
    DL_FOREACH (nbc_all_comms, comm)
        for (int persistent = 0; persistent < 2; persistent++)
            DL_FOREACH (comm->sequence[persistent].ops, op)
                reports += look_at(op, now, reports < MOST_REPORTS_PER_LOOK);
    if (reports > MOST_REPORTS_PER_LOOK)
        nbc_warn("rank %d: %d later operations stand still too", nbc_engine.world_rank,
                 reports - MOST_REPORTS_PER_LOOK);
}
