/* The checker. Given every rank's schedule, it proves without MPI that each send meets a receive
 * of the same size, that all ranks finish even if no send is buffered, and that no step touches
 * memory that an unfinished step uses. It takes different slots to be different memory. */
#pragma once

#include "sched/sched.h"

/* Is shown the steps in an order in which they could really happen. */
typedef struct {
    void (*local)(void *context, int rank, const nbc_step *step);
    void (*message)(void *context, int from, const nbc_step *send, int to, const nbc_step *recv);
    void *context;
} nbc_witness;

typedef struct {
    nbc_sched *const *scheds;
    int size;
    int first_group; /* of an intercommunicator, whose second group follows in `scheds`; or 0 */
    const nbc_witness *witness; /* or NULL */
} nbc_job;

/* On NBC_FAULT_SCHEDULE, `why` names the rank, round and step at fault. */
nbc_fault nbc_check(const nbc_job *job, char why[NBC_MESSAGE_CHARS]);

/* The part of the proof that needs one schedule only: its use of memory. */
nbc_fault nbc_check_memory(const nbc_sched *sched, int rank, char why[NBC_MESSAGE_CHARS]);

/* Writes "rank R, round N, step S: " and the text into `why`; returns NBC_FAULT_SCHEDULE. */
NBC_PRINTF(5)
nbc_fault nbc_blame(char why[NBC_MESSAGE_CHARS], int rank, const nbc_sched *sched,
                    const nbc_step *step, const char *format, ...);
