/** @file
 *  Helpers for programs with irregular data. */
#ifndef NBC_UTIL_H
#define NBC_UTIL_H

#include <nbc.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup nbc_uneven Gather and scatter without a list of counts
 *  @details Include `<nbc_util.h>`. `comm` must be an intracommunicator, and no buffer may be
 *  MPI_IN_PLACE. At the root, the blocks lie one after another, by rank; `counts` gets each rank's
 *  count and `total` their sum, and either may be NULL. Elsewhere those two are ignored.
 *
 *  If `*recvbuf` is not NULL, it must have room for the result. Otherwise the result is allocated,
 *  for NBC_Free(); a `datatype` that is empty, has no positive extent, or reaches below its address
 *  then gives NBC_DATATYPE_NOT_SUPPORTED. `*recvbuf`, `counts` and `total` are written when the
 *  operation finishes, so they must stay until the handle completes, as must the buffers.
 *  @{ */

/** Starts a gather to `root` of this rank's `count` elements. Collective over `comm`, nonblocking.
 *  Away from the root, `recvbuf` is ignored. */
NBC_PUBLIC int NBC_Igather_uneven(const void *sendbuf, int count, MPI_Datatype datatype,
                                  void **recvbuf, int counts[], MPI_Count *total, int root,
                                  MPI_Comm comm, NBC_Handle *handle);

/** Starts a scatter from `root` in which this rank asks for `count` elements. Collective over
 *  `comm`, nonblocking. The root's `sendbuf` must hold all that the ranks ask for; elsewhere it is
 *  ignored. */
NBC_PUBLIC int NBC_Iscatter_uneven(const void *sendbuf, int count, MPI_Datatype datatype,
                                   void **recvbuf, int counts[], MPI_Count *total, int root,
                                   MPI_Comm comm, NBC_Handle *handle);

/** @} */

/** @defgroup nbc_extremes The minimum or maximum, and the rank that has it
 *  @details Include `<nbc_util.h>`. `comm` must be an intracommunicator. `*extreme` is overwritten
 *  by the call, even a refused one, and is in use until the handle completes. It then holds the
 *  result on every rank.
 *  @{ */

/** A minimum or maximum. */
typedef struct {
    double value; /**< The extreme value. */
    int rank;     /**< The lowest rank that holds it. */
} NBC_Extreme;

/** Starts finding the least `value` of all ranks. Collective over `comm`, nonblocking. A NaN counts
 *  as positive infinity. */
NBC_PUBLIC int NBC_Ifind_min(double value, NBC_Extreme *extreme, MPI_Comm comm, NBC_Handle *handle);

/** Starts finding the greatest `value` of all ranks. Collective over `comm`, nonblocking. A NaN
 *  counts as negative infinity. */
NBC_PUBLIC int NBC_Ifind_max(double value, NBC_Extreme *extreme, MPI_Comm comm, NBC_Handle *handle);

/** @} */

/** @defgroup nbc_allocation Allocator hooks
 *  @details Include `<nbc_util.h>`. Results, and the growth of the scratch pool, go through the
 *  hooks. They may be called from any thread with the library's lock held, so they must not call
 *  the library. A block is freed by the pair that made it, so a pair must keep working until
 *  MPI_Finalize, and as long as its results live.
 *  @{ */

/** A pair of hooks. */
typedef struct {
    /** Returns `size` bytes at any alignment, or NULL. `label` says what they are for. */
    void *(*allocate)(const char *label, size_t size, void *user);
    /** Frees a block, and is given the label and size with which it was allocated. */
    void (*release)(void *memory, const char *label, size_t size, void *user);
    /** Passed to both. */
    void *user;
} NBC_Allocator;

/** Sets the hooks for this process's later allocations. Local. `*allocator` is copied, and must
 *  have both functions. NULL brings back malloc and free. */
NBC_PUBLIC int NBC_Set_allocator(const NBC_Allocator *allocator);

/** Returns hooks that use malloc and free, and write a line to `stream` for each call. Local. NULL
 *  stands for stderr. Pass them to NBC_Set_allocator(), and keep the stream open while they
 *  work. */
NBC_PUBLIC NBC_Allocator NBC_Logging_allocator(FILE *stream);

/** Frees the result that NBC_Igather_uneven() or NBC_Iscatter_uneven() allocated. Local. It accepts
 *  NULL. */
NBC_PUBLIC void NBC_Free(void *memory);

/** @} */

/** @defgroup nbc_segments Merging ranks with little data
 *  @details Include `<nbc_util.h>`. Ranks join a segment in order, and it closes after the rank
 *  that takes the sum of either size above the limit. Segments are dealt to the groups evenly and
 *  in order, the first groups getting any that are left over. A rank's data is its two sizes
 *  together. One with no data stands apart: its segment, group and leaders are -1, and its
 *  communicators MPI_COMM_NULL.
 *  @{ */

/** One rank's view of the division. Leaders are ranks in `comm`, and the lowest wins a tie. */
typedef struct {
    MPI_Count offset[2];   /**< For each size, its sum over the lower ranks. */
    MPI_Count total[2];    /**< For each size, its sum over all ranks. */
    int segment;           /**< This rank's segment, from 0. */
    int nsegments;         /**< The number of segments. */
    int group;             /**< This rank's group, from 0. */
    int ngroups;           /**< The number of groups, which is at most that of segments. */
    int segment_leader;    /**< The rank of this segment with the least data. */
    int group_leader;      /**< The rank of this group with the most data. */
    MPI_Comm segment_comm; /**< The ranks of this segment. */
    MPI_Comm group_comm;   /**< The ranks of this group. */
    MPI_Comm leaders_comm; /**< The group leaders; MPI_COMM_NULL on other ranks. */
} NBC_Segmenter;

/** Divides the ranks into segments, and those into at most `ngroups` groups. Collective over the
 *  intracommunicator `comm`, blocking. `second_size` is 0 where there is only one size. A negative
 *  size or `limit`, or `ngroups` below 1, makes it fail on all ranks. If they differ in `limit` or
 *  `ngroups`, the result is NBC_MISMATCH. */
NBC_PUBLIC int NBC_Segmenter_create(MPI_Count size, MPI_Count second_size, MPI_Count limit,
                                    int ngroups, MPI_Comm comm, NBC_Segmenter *segmenter);

/** Frees a segmenter's communicators, and sets them to MPI_COMM_NULL. Collective over those
 *  communicators, and may block, as MPI_Comm_free may. The other fields keep their values. */
NBC_PUBLIC int NBC_Segmenter_free(NBC_Segmenter *segmenter);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
