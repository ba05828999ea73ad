/* Helpers for programs with irregular data. They work on intracommunicators. What a nonblocking one
 * reports is written at completion, so it must stay where it is until then. */
#ifndef NBC_UTIL_H
#define NBC_UTIL_H

#include <nbc.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Gather and scatter without a list of counts ----
 *
 * Collective. Blocks lie one after another, by rank. If *recvbuf is NULL, the result is allocated,
 * for NBC_Free; otherwise it must have the room. At the root, `counts` gets each rank's count and
 * `total` their sum; either may be NULL. */

/* Each rank states only its own count. Away from the root, `recvbuf` is ignored. */
NBC_PUBLIC int NBC_Igather_uneven(const void *sendbuf, int count, MPI_Datatype datatype,
                                  void **recvbuf, int counts[], MPI_Count *total, int root,
                                  MPI_Comm comm, NBC_Handle *handle);

/* Each rank states how much it wants, and the root's `sendbuf` must hold it all. */
NBC_PUBLIC int NBC_Iscatter_uneven(const void *sendbuf, int count, MPI_Datatype datatype,
                                   void **recvbuf, int counts[], MPI_Count *total, int root,
                                   MPI_Comm comm, NBC_Handle *handle);

/* ---- Who has the extreme ---- */

typedef struct {
    double value;
    int rank; /* the lowest that holds it */
} NBC_Extreme;

/* Collective. A NaN counts as the infinity that loses. */
NBC_PUBLIC int NBC_Ifind_min(double value, NBC_Extreme *extreme, MPI_Comm comm, NBC_Handle *handle);
NBC_PUBLIC int NBC_Ifind_max(double value, NBC_Extreme *extreme, MPI_Comm comm, NBC_Handle *handle);

/* ---- Allocator hooks ----
 *
 * Results, and the growth of the scratch pool, go through them. They may be called from any thread
 * with the library's lock held, so they must not call the library. A block is freed by the pair
 * that made it, so a pair must keep working until MPI_Finalize, and as long as its results live. */

typedef struct {
    void *(*allocate)(const char *label, size_t size, void *user);
    void (*release)(void *memory, const char *label, size_t size, void *user);
    void *user;
} NBC_Allocator;

/* Local. NULL brings back malloc and free. */
NBC_PUBLIC int NBC_Set_allocator(const NBC_Allocator *allocator);

/* malloc and free, with a line on `stream` for each call. */
NBC_PUBLIC NBC_Allocator NBC_Logging_allocator(FILE *stream);

/* Frees a result that the library allocated. It accepts NULL. */
NBC_PUBLIC void NBC_Free(void *memory);

/* ---- Merging ranks with little data ----
 *
 * Ranks join a segment in order, and it closes after the rank that takes the sum of either size
 * above the limit. Segments are dealt to the groups evenly and in order, the first groups getting
 * any that are left over. A rank with no data stands apart: its numbers are -1 and its
 * communicators null. */

typedef struct {
    MPI_Count offset[2], total[2]; /* of each size: the sum over lower ranks, and over all */
    int segment, nsegments;
    int group, ngroups; /* never more groups than segments */
    int segment_leader; /* the rank in `comm` with the least data; the lowest on a tie */
    int group_leader;   /* and with the most; data is the two sizes together */
    MPI_Comm segment_comm, group_comm;
    MPI_Comm leaders_comm; /* null except on group leaders */
} NBC_Segmenter;

/* Collective and blocking. `second_size` is 0 where there is only one. */
NBC_PUBLIC int NBC_Segmenter_create(MPI_Count size, MPI_Count second_size, MPI_Count limit,
                                    int ngroups, MPI_Comm comm, NBC_Segmenter *segmenter);

/* Collective: frees the communicators. */
NBC_PUBLIC int NBC_Segmenter_free(NBC_Segmenter *segmenter);

#ifdef __cplusplus
}
#endif

#endif
