/* Events stream through stdio's buffer, so memory stays flat. There is one on each line, and every
 * line between the first and the last ends in a comma, which nbc-trace-merge relies on. */
#include "nbc/watch/trace.h"

#include "nbc/core/engine.h"
#include "nbc/drive/progress.h"
#include "sched/file_limit.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio_ext.h>
#include <string.h>
#include <time.h>

/* Times are the wall clock's, so that ranks line up. They count from the last multiple of this
 * many seconds, which keeps nanoseconds within the precision of a viewer's doubles. */
enum { EPOCH_SECONDS = 1 << 22 };

enum { LONGEST_EVENTS = 8 * KIB }; /* one with a name, and the closing one */

FILE *nbc_tracing;
static int64_t clock_offset;
static uint64_t most_bytes;

/* The length of the well-formed UTF-8 sequence at `c`, or 0. */
static int sequence_length(const unsigned char *c)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const int length = *c >= 0xf8 ? 0 : *c >= 0xf0 ? 4 : *c >= 0xe0 ? 3 : *c >= 0xc0 ? 2 : 0;
    uint32_t code = *c & (0x7fU >> length);

    for (int i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3fU);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

/* A byte that is no part of UTF-8 is taken for Latin-1. */
static void put_text(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        const bool plain = *c >= ' ' && *c < 0x7f && *c != '"' && *c != '\\';
        const int length = plain ? 1 : sequence_length(c);

        if (length)
            fwrite(c, 1, (size_t)length, nbc_tracing);
        else
            fprintf(nbc_tracing, "\\u%04x", *c);
        c += length ? length : 1;
    }
}

/* Operations overlap, so they are asynchronous events, which nest by their id. */
static void open_event(const nbc_op *op, char phase, const char *name)
{
    const int64_t now = nbc_now() + clock_offset;

    fprintf(nbc_tracing,
            "{\"ph\":\"%c\",\"cat\":\"nbc\",\"name\":\"%s\",\"id\":\"%d:%" PRIu64
            "\",\"pid\":%d,\"tid\":0,"
            "\"ts\":%" PRId64 ".%03d,\"args\":{",
            phase, name, nbc_engine.world_rank, op->handle % (1U << NBC_INDEX_BITS),
            nbc_engine.world_rank, now / 1000, (int)(now % 1000));
}

static void close_event(void)
{
    fputs("}},\n", nbc_tracing);
    if (most_bytes != RLIM_INFINITY &&
        (uint64_t)ftello(nbc_tracing) + LONGEST_EVENTS > most_bytes) {
        nbc_warn("the trace of rank %d ends here, at the limit on the size of files",
                 nbc_engine.world_rank);
        nbc_trace_close();
    }
}

static void mark(const nbc_op *op, char phase, const char *name)
{
    open_event(op, phase, name);
    close_event();
}

static void observe(const nbc_run *run, nbc_run_event event)
{
    nbc_op *op = NBC_OWNER(run, nbc_op, run);

    if (event == NBC_ROUND_ENDS) {
        mark(op, 'e', "round");
        return;
    }
    if (event == NBC_ROUND_BEGINS) {
        open_event(op, 'b', "round");
        fprintf(nbc_tracing, "\"round\":%d", op->traced_rounds++);
    } else {
        open_event(op, 'n', run->step->kind == NBC_STEP_SEND ? "send" : "recv");
        fprintf(nbc_tracing, "\"peer\":%d,\"bytes\":%" PRId64, run->step->peer,
                nbc_payload(run->step).bytes);
    }
    close_event();
}

void nbc_trace_begin(nbc_op *op)
{
    if (!nbc_threaded) /* or another thread might be freeing the communicator */
        nbc_comm_read_name(op->comm);
    op->traced_rounds = 0;
    open_event(op, 'b', op->call);
    fprintf(nbc_tracing, "\"sequence\":%" PRIu64 ",\"communicator\":\"", op->number);
    put_text(op->comm->name);
    fputc('"', nbc_tracing);
    close_event();
}

void nbc_trace_end(const nbc_op *op)
{
    mark(op, 'e', op->call);
}

/* A child has a copy of the buffer, which its exit would write to the parent's file. */
static void leave_to_parent(void)
{
    if (nbc_tracing)
        __fpurge(nbc_tracing);
    nbc_tracing = NULL;
    nbc_run_observer = NULL;
}

void nbc_trace_open(void)
{
    char path[PATH_MAX + 32];
    struct timespec wall;

    if (!nbc_settings[NBC_SET_TRACE])
        return;
    snprintf(path, sizeof path, "%s.%d.json", nbc_setting_text(NBC_SET_TRACE),
             nbc_engine.world_rank);
    most_bytes = nbc_file_limit();
    errno = EFBIG;
    nbc_tracing = most_bytes >= LONGEST_EVENTS ? fopen(path, "we") : NULL;
    if (!nbc_tracing) {
        nbc_warn("NBC_TRACE accepts a path that can be written, but %.200s: %s; no trace is kept",
                 path, strerror(errno));
        return;
    }
    clock_gettime(CLOCK_REALTIME, &wall);
    clock_offset = wall.tv_sec % EPOCH_SECONDS * NBC_SECOND + wall.tv_nsec - nbc_now();
    nbc_run_observer = observe;
    pthread_atfork(NULL, NULL, leave_to_parent);
    fprintf(
        nbc_tracing,
        "[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"rank %d\"}},\n",
        nbc_engine.world_rank, nbc_engine.world_rank);
}

void nbc_trace_close(void)
{
    if (!nbc_tracing)
        return;
    fprintf(
        nbc_tracing,
        "{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":%d,\"args\":{\"sort_index\":%d}}]\n",
        nbc_engine.world_rank, nbc_engine.world_rank);
    if (ferror(nbc_tracing) | fclose(nbc_tracing))
        nbc_warn("the trace of rank %d is incomplete: %s", nbc_engine.world_rank, strerror(errno));
    nbc_tracing = NULL;
    nbc_run_observer = NULL;
}
