/* Collectives of your own, on the engine and the handles of nbc.h.
 *
 * Each rank records its part as rounds of steps. Steps are issued in order. A copy or an op ends
 * before the next step; a send or a receive stays open until the next barrier, which waits for this
 * rank only. Messages between two ranks match in the order in which they were recorded.
 *
 * A schedule remembers the first step that it refused, and NBC_Sched_commit returns that error
 * again, so the results of the steps need not be checked one by one. */
#ifndef NBC_SCHED_H
#define NBC_SCHED_H

#include <nbc.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Open MPI exports functions of its own under the names on the left. */
#define NBC_Sched_create NBC_Schedule_create
#define NBC_Sched_scratch NBC_Schedule_scratch
#define NBC_Sched_send NBC_Schedule_send
#define NBC_Sched_recv NBC_Schedule_recv
#define NBC_Sched_copy NBC_Schedule_copy
#define NBC_Sched_op NBC_Schedule_op
#define NBC_Sched_barrier NBC_Schedule_barrier
#define NBC_Sched_commit NBC_Schedule_commit
#define NBC_Sched_start NBC_Schedule_start
#define NBC_Sched_init NBC_Schedule_init
#define NBC_Sched_print NBC_Schedule_print
#define NBC_Sched_check NBC_Schedule_check
#define NBC_Sched_free NBC_Schedule_free

typedef struct NBC_Sched_object *NBC_Sched;

#define NBC_SCRATCH_BUFFER (-1)

/* `count` of `type`, `offset` bytes into the buffer that a start passes at index `buffer`.
 * In NBC_SCRATCH_BUFFER they lie packed, whatever the type's layout. */
typedef struct {
    int buffer;
    MPI_Aint offset;
    int count;
    MPI_Datatype type;
} NBC_Span;

NBC_PUBLIC int NBC_Sched_create(int nbuffers, NBC_Sched *sched);

/* Sets aside room that each run of the schedule has to itself. */
NBC_PUBLIC int NBC_Sched_scratch(NBC_Sched sched, int count, MPI_Datatype type, NBC_Span *span);

/* A peer may be MPI_PROC_NULL, and a message may be empty. Types may be freed once recorded. */
NBC_PUBLIC int NBC_Sched_send(NBC_Sched sched, NBC_Span from, int dest);
NBC_PUBLIC int NBC_Sched_recv(NBC_Sched sched, NBC_Span into, int source);
NBC_PUBLIC int NBC_Sched_copy(NBC_Sched sched, NBC_Span into, NBC_Span from);

/* out = a op b, on elements of out.type; `out` may be either operand. A user's op, and out.type
 * with it, must live as long as the schedule and its runs. */
NBC_PUBLIC int NBC_Sched_op(NBC_Sched sched, NBC_Span out, NBC_Span a, NBC_Span b, MPI_Op op);

NBC_PUBLIC int NBC_Sched_barrier(NBC_Sched sched);

/* Ends the recording. Refuses a schedule in which a step touches memory that an open one uses. */
NBC_PUBLIC int NBC_Sched_commit(NBC_Sched sched);

/* Collective. They take their place in the communicator's order of calls, as NBC_Ibarrier and
 * NBC_Barrier_init do. A schedule may run many times at once, on different buffers. */
NBC_PUBLIC int NBC_Sched_start(NBC_Sched sched, void *const buffers[], MPI_Comm comm,
                               NBC_Handle *handle);
NBC_PUBLIC int NBC_Sched_init(NBC_Sched sched, void *const buffers[], MPI_Comm comm,
                              NBC_Handle *handle);

NBC_PUBLIC int NBC_Sched_print(NBC_Sched sched, FILE *stream);

/* Collective and blocking. Proves that every send meets a receive of its size, and that all ranks
 * finish even if no send is buffered. Otherwise all return NBC_BAD_SCHED, with a message that
 * names the rank, round and step. */
NBC_PUBLIC int NBC_Sched_check(NBC_Sched sched, MPI_Comm comm);

/* Runs that are in flight, and persistent handles, keep what they need. */
NBC_PUBLIC int NBC_Sched_free(NBC_Sched *sched);

#ifdef __cplusplus
}
#endif

#endif
