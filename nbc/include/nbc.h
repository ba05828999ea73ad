/** @file
 *  Nonblocking collectives for MPI programs. */
#ifndef NBC_H
#define NBC_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @cond */
#define NBC_PUBLIC __attribute__((visibility("default")))

/* Open MPI exports functions of its own under these names, and ours would take their place. */
#define NBC_Progress NBC_Progress_all
#define NBC_Start NBC_Start_one
#define NBC_Comm_neighbors NBC_Comm_list_neighbors
#define NBC_Comm_neighbors_count NBC_Comm_count_neighbors
/** @endcond */

/** @mainpage Function reference
 *  @copydetails nbc
 *
 *  The functions are listed [by family](modules.html) and [by name](globals_func.html). */

/** @defgroup nbc Conventions and version of nbc
 *  @details Include `<nbc.h>`, and compile with your MPI's wrapper and
 *  `pkg-config --cflags --libs nbc`. There is nothing to initialise. Without the progress thread or
 *  the drop-in layer, operations advance only inside the library's calls and an attached event
 *  loop.
 *
 *  A function returns NBC_OK or another of #NBC_RESULTS, unless it says otherwise. After an error,
 *  NBC_Last_error() tells why. A pointer may be NULL only where that is stated, or where it points
 *  to no data. A refused start touches no data buffer and leaves its handle inactive, but keeps its
 *  place in the communicator's order of calls. Where the other arguments tell which ranks wait for
 *  it, those get NBC_PEER_FAILED.
 *
 *  Each function is of one of these kinds:
 *  - Local: a rank calls it on its own.
 *  - Collective, nonblocking: all ranks of the communicator call it, in the same order as their
 *    other collective calls on it. It does not wait for them, except that the first on a
 *    communicator may do so under an MPI other than MPICH; see NBC_Comm_prepare().
 *    A refused start may wait up to a second.
 *  - Collective, blocking: the same, but it waits for the other ranks.
 *
 *  A profiler may define a collective or a completion function itself, and reach the library's
 *  under the name with a P in front, such as PNBC_Wait. The functions that have such a name are
 *  listed at the end of nbc.h.
 *  @{ */

/** The first part of this header's version. */
#define NBC_VERSION_MAJOR 0
/** The second part of this header's version. */
#define NBC_VERSION_MINOR 2
/** The third part of this header's version. */
#define NBC_VERSION_PATCH 0

/** The version as one number, which the preprocessor can compare. 1.2.3 is 10203. */
#define NBC_VERSION (NBC_VERSION_MAJOR * 10000 + NBC_VERSION_MINOR * 100 + NBC_VERSION_PATCH)

/** Returns the #NBC_VERSION of the library that is running. Local, and needs no MPI. */
NBC_PUBLIC int NBC_Get_version(void);

/** @} */

/** @defgroup nbc_errors Results and error messages
 *  @details An error is returned, unless the variable NBC_ERRORS is `abort`. An operation cannot be
 *  cancelled. A rank that alone gets an error should end the job, as NBC_Abort_on_error() does,
 *  since its peers may be waiting for it.
 *  @{ */

/** Expands to `X(name, code, text)` for each result. The names are enum constants.
 *  - NBC_OK: success. It is 0, and NBC_SUCCESS is another name for it.
 *  - NBC_OOR: out of memory, pinned or a GPU's too, or too many operations at once.
 *  - NBC_BAD_SCHED: a fault in a schedule of the program's own.
 *  - NBC_CONTINUE: not finished yet, which is no error.
 *  - NBC_DATATYPE_NOT_SUPPORTED: a predefined op on a type that mixes predefined types; a type
 *    that cannot be decoded, or of which the library cannot allocate an array; or terms of an exact
 *    sum that are neither doubles nor floats.
 *  - NBC_OP_NOT_SUPPORTED: an op that MPI leaves undefined on the type.
 *  - NBC_NOT_IMPLEMENTED: kept for LibNBC programs, and never returned.
 *  - NBC_INVALID_PARAM: a bad argument.
 *  - NBC_INVALID_TOPOLOGY_COMM: the communicator lacks the topology that the call needs.
 *  - NBC_MPI_ERROR: an MPI call failed, or MPI is not running.
 *  - NBC_TRUNCATED: a message was longer than its receive buffer.
 *  - NBC_MISMATCH: ranks have different settings, or were found to make different calls.
 *  - NBC_PEER_FAILED: the operation failed on a rank whose data this one needs.
 *  - NBC_GPU_ERROR: a call to the GPU's driver failed. */
#define NBC_RESULTS(X)                                                     \
    X(NBC_OK, 0, "success")                                                \
    X(NBC_OOR, 1, "out of resources")                                      \
    X(NBC_BAD_SCHED, 2, "bad schedule")                                    \
    X(NBC_CONTINUE, 3, "not finished yet")                                 \
    X(NBC_DATATYPE_NOT_SUPPORTED, 4, "datatype not supported")             \
    X(NBC_OP_NOT_SUPPORTED, 5, "op not supported")                         \
    X(NBC_NOT_IMPLEMENTED, 6, "not implemented")                           \
    X(NBC_INVALID_PARAM, 7, "invalid parameter")                           \
    X(NBC_INVALID_TOPOLOGY_COMM, 8, "the communicator lacks the topology") \
    X(NBC_MPI_ERROR, 9, "an MPI call failed")                              \
    X(NBC_TRUNCATED, 10, "message longer than its receive buffer")         \
    X(NBC_MISMATCH, 11, "ranks disagree")                                  \
    X(NBC_PEER_FAILED, 12, "the operation failed on another rank")         \
    X(NBC_GPU_ERROR, 13, "a call to the GPU's driver failed")

/** @cond */
#define NBC_RESULT_CODE(name, code, text) name = (code),
enum { NBC_RESULTS(NBC_RESULT_CODE) NBC_SUCCESS = NBC_OK };
#undef NBC_RESULT_CODE
/** @endcond */

/** Returns a result's name and meaning, as a static string. Local, and needs no MPI. A `code` that
 *  is no result gets a string that says so. */
NBC_PUBLIC const char *NBC_Error_string(int code);

/** Returns the message of the last error that was returned to this thread. Local. It is empty
 *  before the first. The string belongs to the library, and this thread's next error overwrites it,
 *  as does an NBC_Wait_for() that runs out of time. */
NBC_PUBLIC const char *NBC_Last_error(void);

/** Sets this thread's last error to `call`, a colon and `message`, and returns `code`. Local. It is
 *  for libraries that are built on this one. The strings are copied, and a long message is cut
 *  short. With NBC_ERRORS=abort it ends the job. */
NBC_PUBLIC int NBC_Set_error(int code, const char *call, const char *message);

/** Ends the job if `code` is an error, and otherwise returns it. Local. It writes the rank and
 *  NBC_Last_error() to stderr, and calls MPI_Abort. NBC_OK and NBC_CONTINUE are no errors. */
NBC_PUBLIC int NBC_Abort_on_error(int code);

/** @} */

/** @defgroup nbc_handles Starting, testing, waiting for and freeing operations
 *  @details Every test and wait advances all of the process's operations. One that completes an
 *  operation returns that operation's result, also in the status's MPI_ERROR, and sets the handle
 *  to #NBC_REQUEST_NULL unless it is persistent. An inactive handle counts as finished, with the
 *  result NBC_OK. A status may be NULL or MPI_STATUS_IGNORE, and an array of them NULL or
 *  MPI_STATUSES_IGNORE.
 *  @{ */

/** Names an operation, as an MPI_Request does. It may be copied and moved. A handle that is zero,
 *  or whose operation has been completed, is inactive, and so is every copy of it. A persistent one
 *  is inactive until it is started, and stays valid until NBC_Request_free(). */
typedef uint64_t NBC_Handle;

/** Another name for #NBC_Handle. */
typedef NBC_Handle NBC_Request;

/** The handle of no operation. */
#define NBC_REQUEST_NULL ((NBC_Handle)0)

/** Waits for an operation, and completes it. Local, but blocks until the operation has finished. */
NBC_PUBLIC int NBC_Wait(NBC_Handle *handle, MPI_Status *status);

/** Completes an operation if it has finished. Local. `*flag` gets 1 if so; otherwise it gets 0, and
 *  the result is NBC_OK. */
NBC_PUBLIC int NBC_Test(NBC_Handle *handle, int *flag, MPI_Status *status);

/** Waits for `count` operations, and completes them all. Local, but blocks until they have
 *  finished. If some failed, it returns the first error in the array, and `statuses` has each
 *  result. */
NBC_PUBLIC int NBC_Waitall(int count, NBC_Handle handles[], MPI_Status *statuses);

/** Completes `count` operations if all have finished. Local. If so, `*flag` gets 1 and the result
 *  is that of NBC_Waitall(); otherwise it gets 0, and none is completed. */
NBC_PUBLIC int NBC_Testall(int count, NBC_Handle handles[], int *flag, MPI_Status *statuses);

/** Waits for one of `count` operations, and completes it. Local, but blocks until one has finished.
 *  `*index` gets its place in `handles`, or at once MPI_UNDEFINED if none is active. */
NBC_PUBLIC int NBC_Waitany(int count, NBC_Handle handles[], int *index, MPI_Status *status);

/** Completes one of `count` operations if any has finished. Local. `*flag` gets 1 if one has, or if
 *  none is active, and otherwise 0. `*index` gets the place of the one completed, or
 *  MPI_UNDEFINED. */
NBC_PUBLIC int NBC_Testany(int count, NBC_Handle handles[], int *index, int *flag,
                           MPI_Status *status);

/** Waits for at least one of `incount` operations, and completes all that have finished. Local, but
 *  blocks until one has. `*outcount` gets their number, or at once MPI_UNDEFINED if none is active.
 *  `indices` gets their places in `handles`, and `statuses` their results in the same order. If
 *  some failed, it returns the first error. */
NBC_PUBLIC int NBC_Waitsome(int incount, NBC_Handle handles[], int *outcount, int indices[],
                            MPI_Status *statuses);

/** Completes those of `incount` operations that have finished. Local. It is NBC_Waitsome(), except
 *  that `*outcount` may get 0. */
NBC_PUBLIC int NBC_Testsome(int incount, NBC_Handle handles[], int *outcount, int indices[],
                            MPI_Status *statuses);

/** Waits at most `seconds` for an operation, and completes it if it finishes. Local. `*flag` gets 1
 *  if so. Otherwise it gets 0, the result is NBC_OK, the operation goes on, and NBC_Last_error()
 *  says what it is waiting for. `seconds` may be 0 or infinite, but not negative. */
NBC_PUBLIC int NBC_Wait_for(NBC_Handle *handle, double seconds, int *flag, MPI_Status *status);

/** Completes an operation if it has finished, and returns its result. Local. Until then it returns
 *  NBC_CONTINUE. */
NBC_PUBLIC int NBC_Testold(NBC_Handle *handle);

/** Advances all operations once, without waiting. Local. It runs the callbacks that are due, unless
 *  an event loop is attached, and always returns NBC_OK. */
NBC_PUBLIC int NBC_Progress(void);

/** Hands an operation over to a callback. Local. `done(result, arg)` runs exactly once, with no
 *  lock held, after the operation has finished. It is run by the attached event loop, or else by a
 *  later test, wait or NBC_Progress(), or by the progress thread. It may start, test and wait; the
 *  thread's other callbacks run after it returns.
 *
 *  The handle becomes inactive: #NBC_REQUEST_NULL, unless it is persistent. A persistent one can be
 *  started again from the callback on, and until then a second callback is refused. If the handle
 *  was inactive already, `done` gets NBC_OK. */
NBC_PUBLIC int NBC_On_complete(NBC_Handle *handle, void (*done)(int result, void *arg), void *arg);

/** Starts a persistent operation. Collective over the operation's communicator, nonblocking. Ranks
 *  may start their persistent operations in different orders. A handle that is active or not
 *  persistent is refused. A refused start has not happened, and can be repeated. */
NBC_PUBLIC int NBC_Start(NBC_Handle *handle);

/** Starts `count` persistent operations, as NBC_Start() does. Collective over each operation's
 *  communicator, nonblocking. If a handle is active or not persistent, none is started. After any
 *  other error, such as a handle listed twice, those before it are running. */
NBC_PUBLIC int NBC_Startall(int count, NBC_Handle handles[]);

/** Frees a handle, and sets it to #NBC_REQUEST_NULL. Local. An operation that is still running goes
 *  on to its end unobserved, and needs its buffers until then. A handle that is null, freed, or
 *  completed and not persistent, gives NBC_INVALID_PARAM. */
NBC_PUBLIC int NBC_Request_free(NBC_Handle *handle);

/** Returns the INTEGER request that stands for `handle` in Fortran. Local. */
NBC_PUBLIC MPI_Fint NBC_Handle_c2f(NBC_Handle handle);

/** Returns the handle for an INTEGER request of Fortran. Local. A request that names no operation
 *  gives #NBC_REQUEST_NULL. */
NBC_PUBLIC NBC_Handle NBC_Handle_f2c(MPI_Fint request);

/** @} */

/** @defgroup nbc_collectives Nonblocking and persistent collectives
 *  @details Each takes the arguments of the corresponding MPI function, with an #NBC_Handle in the
 *  place of the request. Complete it with NBC_Wait() or the like. Until then, do not write to the
 *  send buffer or touch the receive buffer. Intercommunicators work, except in the scans; as in
 *  MPI, MPI_IN_PLACE does not work on them.
 *
 *  Beyond MPI's rules:
 *  - Arrays of counts, displacements and types may be changed, and datatypes and the communicator
 *    freed, once the call returns. Only a user's op, and the datatype passed with it, must live as
 *    long as the operation.
 *  - If `sendbuf` equals `recvbuf`, all input is read before any output is written.
 *  - A predefined op accepts a derived type that is built from one predefined type.
 *
 *  A function whose name ends in `_init` moves no data. It makes an inactive handle, which
 *  NBC_Start() runs any number of times, and NBC_Request_free() frees. Each run uses the buffers
 *  given to the `_init` call, and reads them anew. `info` may be MPI_INFO_NULL, and may be freed
 *  once the call returns; its keys override those of NBC_Comm_set_info().
 *  @{ */

/** Starts a barrier, which finishes on no rank before all have started it. Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Ibarrier(MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Ibarrier(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Barrier_init(MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a broadcast of `buffer` from `root` to every rank. Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                          NBC_Handle *handle);

/** Makes a persistent NBC_Ibcast(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Bcast_init(void *buffer, int count, MPI_Datatype datatype, int root,
                              MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a reduction whose result `root` receives. Collective over `comm`, nonblocking. At the
 *  root, `sendbuf` may be MPI_IN_PLACE; elsewhere `recvbuf` is ignored. */
NBC_PUBLIC int NBC_Ireduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                           MPI_Op op, int root, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Ireduce(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Reduce_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                               MPI_Op op, int root, MPI_Comm comm, MPI_Info info,
                               NBC_Handle *handle);

/** Starts a reduction whose result every rank receives. Collective over `comm`, nonblocking.
 *  `sendbuf` may be MPI_IN_PLACE. */
NBC_PUBLIC int NBC_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                              MPI_Op op, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Iallreduce(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Allreduce_init(const void *sendbuf, void *recvbuf, int count,
                                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                  NBC_Handle *handle);

/** Starts a reduction of whose result rank i receives the next `recvcounts[i]` elements. Collective
 *  over `comm`, nonblocking. `sendbuf` may be MPI_IN_PLACE, and then `recvbuf` holds the whole
 *  input. */
NBC_PUBLIC int NBC_Ireduce_scatter(const void *sendbuf, void *recvbuf, const int recvcounts[],
                                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                   NBC_Handle *handle);

/** Makes a persistent NBC_Ireduce_scatter(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Reduce_scatter_init(const void *sendbuf, void *recvbuf, const int recvcounts[],
                                       MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                       MPI_Info info, NBC_Handle *handle);

/** Starts a reduction of whose result each rank receives the next `count` elements. Collective over
 *  `comm`, nonblocking. `sendbuf` may be MPI_IN_PLACE, and then `recvbuf` holds the whole input. */
NBC_PUBLIC int NBC_Ireduce_scatter_block(const void *sendbuf, void *recvbuf, int count,
                                         MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                         NBC_Handle *handle);

/** Makes a persistent NBC_Ireduce_scatter_block(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Reduce_scatter_block_init(const void *sendbuf, void *recvbuf, int count,
                                             MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                             MPI_Info info, NBC_Handle *handle);

/** Starts a prefix reduction, in which rank i receives the result for ranks 0 to i. Collective over
 *  `comm`, nonblocking. `sendbuf` may be MPI_IN_PLACE. An intercommunicator is refused. */
NBC_PUBLIC int NBC_Iscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                         MPI_Op op, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Iscan(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Scan_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                             MPI_Op op, MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a prefix reduction, in which rank i receives the result for ranks 0 to i - 1. Collective
 *  over `comm`, nonblocking. `sendbuf` may be MPI_IN_PLACE. Rank 0 receives nothing, so its
 *  `recvbuf` may be NULL unless it holds the input. An intercommunicator is refused. */
NBC_PUBLIC int NBC_Iexscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                           MPI_Op op, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Iexscan(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Exscan_init(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                               MPI_Op op, MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a gather of one block from every rank to `root`, in rank order. Collective over `comm`,
 *  nonblocking. At the root, `sendbuf` may be MPI_IN_PLACE; elsewhere the receive arguments are
 *  ignored. */
NBC_PUBLIC int NBC_Igather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                           int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                           NBC_Handle *handle);

/** Makes a persistent NBC_Igather(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Gather_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                               void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
                               MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a gather to `root` of blocks that differ in size. Collective over `comm`, nonblocking.
 *  `rdispls` counts extents of `recvtype`. At the root, `sendbuf` may be MPI_IN_PLACE; elsewhere
 *  the receive arguments are ignored. */
NBC_PUBLIC int NBC_Igatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                            void *recvbuf, const int recvcounts[], const int rdispls[],
                            MPI_Datatype recvtype, int root, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Igatherv(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Gatherv_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                void *recvbuf, const int recvcounts[], const int rdispls[],
                                MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                                NBC_Handle *handle);

/** Starts a scatter of one block from `root` to every rank, in rank order. Collective over `comm`,
 *  nonblocking. At the root, `recvbuf` may be MPI_IN_PLACE; elsewhere the send arguments are
 *  ignored. */
NBC_PUBLIC int NBC_Iscatter(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                            void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
                            MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Iscatter(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Scatter_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
                                MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a scatter from `root` of blocks that differ in size. Collective over `comm`, nonblocking.
 *  `sdispls` counts extents of `sendtype`. At the root, `recvbuf` may be MPI_IN_PLACE; elsewhere
 *  the send arguments are ignored. */
NBC_PUBLIC int NBC_Iscatterv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                             MPI_Datatype sendtype, void *recvbuf, int recvcount,
                             MPI_Datatype recvtype, int root, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Iscatterv(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Scatterv_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                                 MPI_Datatype sendtype, void *recvbuf, int recvcount,
                                 MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                                 NBC_Handle *handle);

/** Starts a gather whose result every rank receives. Collective over `comm`, nonblocking. `sendbuf`
 *  may be MPI_IN_PLACE, and then the rank's own block is at its place in `recvbuf`. */
NBC_PUBLIC int NBC_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                              void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                              NBC_Handle *handle);

/** Makes a persistent NBC_Iallgather(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Allgather_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                  void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                  MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a gather to every rank of blocks that differ in size. Collective over `comm`,
 *  nonblocking. `rdispls` counts extents of `recvtype`. `sendbuf` may be MPI_IN_PLACE, and then the
 *  rank's own block is at its place in `recvbuf`. */
NBC_PUBLIC int NBC_Iallgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                               void *recvbuf, const int recvcounts[], const int rdispls[],
                               MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Iallgatherv(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Allgatherv_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                   void *recvbuf, const int recvcounts[], const int rdispls[],
                                   MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                   NBC_Handle *handle);

/** Starts an exchange in which block j of rank i becomes block i of rank j. Collective over `comm`,
 *  nonblocking. `sendbuf` may be MPI_IN_PLACE, and then the blocks of `recvbuf` are sent and
 *  replaced. */
NBC_PUBLIC int NBC_Ialltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                             void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                             NBC_Handle *handle);

/** Makes a persistent NBC_Ialltoall(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Alltoall_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                 void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                                 MPI_Info info, NBC_Handle *handle);

/** Starts an all-to-all exchange of blocks that differ in size. Collective over `comm`,
 *  nonblocking. Displacements count extents of their side's type. `sendbuf` may be MPI_IN_PLACE,
 *  and then the blocks of `recvbuf` are sent and replaced. */
NBC_PUBLIC int NBC_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                              MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                              const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                              NBC_Handle *handle);

/** Makes a persistent NBC_Ialltoallv(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Alltoallv_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                                  MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                                  const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                                  MPI_Info info, NBC_Handle *handle);

/** Starts an all-to-all exchange of blocks that differ in size and type. Collective over `comm`,
 *  nonblocking. Displacements count bytes, and the type of an empty block is ignored. `sendbuf` may
 *  be MPI_IN_PLACE, and then the blocks of `recvbuf` are sent and replaced. */
NBC_PUBLIC int NBC_Ialltoallw(const void *sendbuf, const int sendcounts[], const int sdispls[],
                              const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                              const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                              NBC_Handle *handle);

/** Makes a persistent NBC_Ialltoallw(), for NBC_Start(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Alltoallw_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                                  const MPI_Datatype sendtypes[], void *recvbuf,
                                  const int recvcounts[], const int rdispls[],
                                  const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
                                  NBC_Handle *handle);

/** @} */

/** @defgroup nbc_neighbors Neighbour collectives
 *  @details Exchanges along the edges of a Cartesian, graph or distributed graph topology.
 *
 *  The rules of @ref nbc_collectives "nbc_collectives(3)" hold. A communicator with no topology
 *  gives NBC_INVALID_TOPOLOGY_COMM. Blocks are in the order of NBC_Comm_neighbors(), and that of a
 *  missing Cartesian neighbour stays as it is.
 *
 *  Beyond MPI's rules, `sendbuf` may be MPI_IN_PLACE. The send arguments are then ignored, and what
 *  `recvbuf` holds is sent: its first block in the two allgathers, and otherwise block i to
 *  destination i. So it must hold every block that is sent; where there are `recvcounts`, a rank
 *  that would send more blocks than it has sources is refused.
 *  @{ */

/** Starts sending one block to all destinations, and receiving one from each source. Collective
 *  over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                       void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                       MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Ineighbor_allgather(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Neighbor_allgather_init(const void *sendbuf, int sendcount,
                                           MPI_Datatype sendtype, void *recvbuf, int recvcount,
                                           MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                           NBC_Handle *handle);

/** Starts a neighbour allgather of blocks that differ in size. Collective over `comm`, nonblocking.
 *  `rdispls` counts extents of `recvtype`. */
NBC_PUBLIC int NBC_Ineighbor_allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                        void *recvbuf, const int recvcounts[], const int rdispls[],
                                        MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Ineighbor_allgatherv(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Neighbor_allgatherv_init(const void *sendbuf, int sendcount,
                                            MPI_Datatype sendtype, void *recvbuf,
                                            const int recvcounts[], const int rdispls[],
                                            MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                            NBC_Handle *handle);

/** Starts sending block i to destination i, and receiving block i from source i. Collective over
 *  `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                      void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                      MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Ineighbor_alltoall(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Neighbor_alltoall_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                          void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                          MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a neighbour all-to-all of blocks that differ in size. Collective over `comm`,
 *  nonblocking. Displacements count extents of their side's type. */
NBC_PUBLIC int NBC_Ineighbor_alltoallv(const void *sendbuf, const int sendcounts[],
                                       const int sdispls[], MPI_Datatype sendtype, void *recvbuf,
                                       const int recvcounts[], const int rdispls[],
                                       MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Ineighbor_alltoallv(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Neighbor_alltoallv_init(const void *sendbuf, const int sendcounts[],
                                           const int sdispls[], MPI_Datatype sendtype,
                                           void *recvbuf, const int recvcounts[],
                                           const int rdispls[], MPI_Datatype recvtype,
                                           MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a neighbour all-to-all of blocks that differ in size and type. Collective over `comm`,
 *  nonblocking. Displacements count bytes, and the type of an empty block is ignored. */
NBC_PUBLIC int NBC_Ineighbor_alltoallw(const void *sendbuf, const int sendcounts[],
                                       const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                       void *recvbuf, const int recvcounts[],
                                       const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                                       MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Ineighbor_alltoallw(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Neighbor_alltoallw_init(const void *sendbuf, const int sendcounts[],
                                           const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                           void *recvbuf, const int recvcounts[],
                                           const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                                           MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** Starts a shift along one dimension of a Cartesian communicator. Collective over `comm`,
 *  nonblocking. It sends to the rank `disp` further along dimension `direction`, and receives from
 *  the rank `disp` back; `disp` may be negative. Nothing crosses a non-periodic edge, and a rank
 *  with no source keeps `recvbuf` as it is. */
NBC_PUBLIC int NBC_Icart_shift_xchg(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                    void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                    int direction, int disp, MPI_Comm comm, NBC_Handle *handle);

/** Makes a persistent NBC_Icart_shift_xchg(), for NBC_Start(). Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Cart_shift_xchg_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                        void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                        int direction, int disp, MPI_Comm comm, MPI_Info info,
                                        NBC_Handle *handle);

/** @} */

/** @defgroup nbc_large_counts Large-count forms
 *  @details As in MPI 4, a name that ends in `_c` takes counts as MPI_Count and displacements as
 *  MPI_Aint. These work on every MPI. One rank may call such a form while another calls the plain
 *  one.
 *  @{ */

/** NBC_Ibcast() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ibcast_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root,
                            MPI_Comm comm, NBC_Handle *handle);

/** NBC_Bcast_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Bcast_init_c(void *buffer, MPI_Count count, MPI_Datatype datatype, int root,
                                MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Ireduce() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ireduce_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                             MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm,
                             NBC_Handle *handle);

/** NBC_Reduce_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Reduce_init_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                                 MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm,
                                 MPI_Info info, NBC_Handle *handle);

/** NBC_Iallreduce() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Iallreduce_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                                MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                NBC_Handle *handle);

/** NBC_Allreduce_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Allreduce_init_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                                    MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                    NBC_Handle *handle);

/** NBC_Ireduce_scatter() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ireduce_scatter_c(const void *sendbuf, void *recvbuf,
                                     const MPI_Count recvcounts[], MPI_Datatype datatype, MPI_Op op,
                                     MPI_Comm comm, NBC_Handle *handle);

/** NBC_Reduce_scatter_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Reduce_scatter_init_c(const void *sendbuf, void *recvbuf,
                                         const MPI_Count recvcounts[], MPI_Datatype datatype,
                                         MPI_Op op, MPI_Comm comm, MPI_Info info,
                                         NBC_Handle *handle);

/** NBC_Ireduce_scatter_block() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ireduce_scatter_block_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                                           MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                           NBC_Handle *handle);

/** NBC_Reduce_scatter_block_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Reduce_scatter_block_init_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                                               MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                                               MPI_Info info, NBC_Handle *handle);

/** NBC_Iscan() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Iscan_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                           MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, NBC_Handle *handle);

/** NBC_Scan_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Scan_init_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                               MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                               NBC_Handle *handle);

/** NBC_Iexscan() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Iexscan_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                             MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, NBC_Handle *handle);

/** NBC_Exscan_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Exscan_init_c(const void *sendbuf, void *recvbuf, MPI_Count count,
                                 MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                                 NBC_Handle *handle);

/** NBC_Igather() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Igather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                             void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                             MPI_Comm comm, NBC_Handle *handle);

/** NBC_Gather_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Gather_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                 void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                                 int root, MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Igatherv() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Igatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                              void *recvbuf, const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                              MPI_Datatype recvtype, int root, MPI_Comm comm, NBC_Handle *handle);

/** NBC_Gatherv_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Gatherv_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                  void *recvbuf, const MPI_Count recvcounts[],
                                  const MPI_Aint rdispls[], MPI_Datatype recvtype, int root,
                                  MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Iscatter() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Iscatter_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                              void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int root,
                              MPI_Comm comm, NBC_Handle *handle);

/** NBC_Scatter_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Scatter_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                  void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                                  int root, MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Iscatterv() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Iscatterv_c(const void *sendbuf, const MPI_Count sendcounts[],
                               const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                               MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                               NBC_Handle *handle);

/** NBC_Scatterv_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Scatterv_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                                   const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                                   MPI_Count recvcount, MPI_Datatype recvtype, int root,
                                   MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Iallgather() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Iallgather_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                                MPI_Comm comm, NBC_Handle *handle);

/** NBC_Allgather_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Allgather_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                    void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                                    MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Iallgatherv() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Iallgatherv_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                 void *recvbuf, const MPI_Count recvcounts[],
                                 const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                                 NBC_Handle *handle);

/** NBC_Allgatherv_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Allgatherv_init_c(const void *sendbuf, MPI_Count sendcount,
                                     MPI_Datatype sendtype, void *recvbuf,
                                     const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                                     MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                     NBC_Handle *handle);

/** NBC_Ialltoall() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ialltoall_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                               void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                               MPI_Comm comm, NBC_Handle *handle);

/** NBC_Alltoall_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Alltoall_init_c(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                                   void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                                   MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Ialltoallv() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ialltoallv_c(const void *sendbuf, const MPI_Count sendcounts[],
                                const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                                const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                                MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle);

/** NBC_Alltoallv_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Alltoallv_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                                    const MPI_Aint sdispls[], MPI_Datatype sendtype, void *recvbuf,
                                    const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                                    MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                                    NBC_Handle *handle);

/** NBC_Ialltoallw() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ialltoallw_c(const void *sendbuf, const MPI_Count sendcounts[],
                                const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                void *recvbuf, const MPI_Count recvcounts[],
                                const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                                MPI_Comm comm, NBC_Handle *handle);

/** NBC_Alltoallw_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Alltoallw_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                                    const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                    void *recvbuf, const MPI_Count recvcounts[],
                                    const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                                    MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Ineighbor_allgather() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_allgather_c(const void *sendbuf, MPI_Count sendcount,
                                         MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                                         MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle);

/** NBC_Neighbor_allgather_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Neighbor_allgather_init_c(const void *sendbuf, MPI_Count sendcount,
                                             MPI_Datatype sendtype, void *recvbuf,
                                             MPI_Count recvcount, MPI_Datatype recvtype,
                                             MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Ineighbor_allgatherv() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_allgatherv_c(const void *sendbuf, MPI_Count sendcount,
                                          MPI_Datatype sendtype, void *recvbuf,
                                          const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                                          MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle);

/** NBC_Neighbor_allgatherv_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Neighbor_allgatherv_init_c(const void *sendbuf, MPI_Count sendcount,
                                              MPI_Datatype sendtype, void *recvbuf,
                                              const MPI_Count recvcounts[],
                                              const MPI_Aint rdispls[], MPI_Datatype recvtype,
                                              MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Ineighbor_alltoall() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_alltoall_c(const void *sendbuf, MPI_Count sendcount,
                                        MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount,
                                        MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle);

/** NBC_Neighbor_alltoall_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Neighbor_alltoall_init_c(const void *sendbuf, MPI_Count sendcount,
                                            MPI_Datatype sendtype, void *recvbuf,
                                            MPI_Count recvcount, MPI_Datatype recvtype,
                                            MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Ineighbor_alltoallv() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_alltoallv_c(const void *sendbuf, const MPI_Count sendcounts[],
                                         const MPI_Aint sdispls[], MPI_Datatype sendtype,
                                         void *recvbuf, const MPI_Count recvcounts[],
                                         const MPI_Aint rdispls[], MPI_Datatype recvtype,
                                         MPI_Comm comm, NBC_Handle *handle);

/** NBC_Neighbor_alltoallv_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Neighbor_alltoallv_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                                             const MPI_Aint sdispls[], MPI_Datatype sendtype,
                                             void *recvbuf, const MPI_Count recvcounts[],
                                             const MPI_Aint rdispls[], MPI_Datatype recvtype,
                                             MPI_Comm comm, MPI_Info info, NBC_Handle *handle);

/** NBC_Ineighbor_alltoallw() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_alltoallw_c(const void *sendbuf, const MPI_Count sendcounts[],
                                         const MPI_Aint sdispls[], const MPI_Datatype sendtypes[],
                                         void *recvbuf, const MPI_Count recvcounts[],
                                         const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
                                         MPI_Comm comm, NBC_Handle *handle);

/** NBC_Neighbor_alltoallw_init() with large counts. Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Neighbor_alltoallw_init_c(const void *sendbuf, const MPI_Count sendcounts[],
                                             const MPI_Aint sdispls[],
                                             const MPI_Datatype sendtypes[], void *recvbuf,
                                             const MPI_Count recvcounts[], const MPI_Aint rdispls[],
                                             const MPI_Datatype recvtypes[], MPI_Comm comm,
                                             MPI_Info info, NBC_Handle *handle);

/** @} */

/** @defgroup nbc_communicators Set-up, options and neighbours of a communicator
 *  @details The first collective on a communicator sets it up, and MPI_Comm_free releases its
 *  state.
 *  @{ */

/** Does now the set-up that the first operation would do. Collective over `comm`, blocking. It is
 *  optional, and returns at once if the set-up is done. A program that runs on several nodes and
 *  has many communicators should begin with it on MPI_COMM_WORLD, so that the others need no
 *  duplicate of their own. */
NBC_PUBLIC int NBC_Comm_prepare(MPI_Comm comm);

/** Replaces the options for later calls on a communicator. Local, but all ranks must set the same.
 *  The keys are the names, in lower case, of the variables that `nbc-info settings` marks as
 *  options; other keys are ignored. An option that `info` lacks goes back to the environment's
 *  value, so MPI_INFO_NULL resets all. `info` is copied. A bad value gives NBC_INVALID_PARAM and
 *  changes nothing. */
NBC_PUBLIC int NBC_Comm_set_info(MPI_Comm comm, MPI_Info info);

/** Gets the info that NBC_Comm_set_info() last set, and returns whether there is one. Local. It
 *  returns 1 and the library's own copy, which the caller must not free, and which lives until the
 *  info is replaced or `comm` freed. If there is none, or on an error, it returns 0 and
 *  MPI_INFO_NULL. `info` may be NULL. */
NBC_PUBLIC int NBC_Comm_get_info(MPI_Comm comm, MPI_Info *info);

/** Counts this rank's sources and destinations in any topology. Local. Missing Cartesian neighbours
 *  count too. `*weighted` is true only for a distributed graph with weights. With no topology the
 *  result is NBC_INVALID_TOPOLOGY_COMM. */
NBC_PUBLIC int NBC_Comm_neighbors_count(MPI_Comm comm, int *indegree, int *outdegree,
                                        int *weighted);

/** Lists this rank's sources and destinations in any topology, in MPI's order. Local. It writes at
 *  most `maxindegree` and `maxoutdegree` entries. A missing Cartesian neighbour is MPI_PROC_NULL.
 *  The weights are filled only for a weighted graph, and may be NULL or MPI_UNWEIGHTED. With no
 *  topology the result is NBC_INVALID_TOPOLOGY_COMM. */
NBC_PUBLIC int NBC_Comm_neighbors(MPI_Comm comm, int maxindegree, int sources[], int *sourceweights,
                                  int maxoutdegree, int destinations[], int *destweights);

/** @} */

/** @defgroup nbc_forests Star forests
 *  @details Repeated exchanges along a fixed graph, as with PETSc's PetscSF.
 *
 *  Each rank of an intracommunicator owns some roots and some leaves, and each leaf hangs from one
 *  root of any rank. A unit is the datatype of one entry of the root or leaf array. The two units
 *  must have one type signature, and may differ in layout. `op` may be any reduction op, or
 *  MPI_REPLACE.
 *
 *  Entries with no edge are never touched, so `roots` and `leaves` may be the same array; an entry
 *  that is both is read before it is written. An array in which this rank has no edge may be NULL,
 *  and none may be MPI_IN_PLACE. The arrays are in use until the handle completes, and so are a
 *  user's op and the unit that it is given.
 *
 *  Operations take their place in the communicator's order of calls, and several may be in flight
 *  at once. The communicator may be freed before the forest.
 *  @{ */

/** A star forest. NULL is none. */
typedef struct NBC_Forest_object *NBC_Forest;

/** Makes a forest from each rank's list of leaves. Collective over `comm`, blocking. This rank owns
 *  `nroots` roots. Its leaf i sits at `leaf_index[i]` of the leaf array, or at i if `leaf_index` is
 *  NULL, and hangs from root `root_index[i]` of rank `root_rank[i]`. The lists are copied. A rank
 *  or root out of range, or two leaves in one place, makes it fail on all ranks, with `*forest`
 *  NULL. */
NBC_PUBLIC int NBC_Forest_create(int nroots, int nleaves, const int leaf_index[],
                                 const int root_rank[], const int root_index[], MPI_Comm comm,
                                 NBC_Forest *forest);

/** Makes a forest whose roots are numbered through all ranks. Collective over `comm`, blocking. The
 *  numbers begin at 0 and follow rank order, as a distributed matrix numbers its rows, and leaf i
 *  hangs from `global_root[i]`. The rest is as in NBC_Forest_create(). */
NBC_PUBLIC int NBC_Forest_create_global(int nroots, int nleaves, const int leaf_index[],
                                        const int64_t global_root[], MPI_Comm comm,
                                        NBC_Forest *forest);

/** Makes a forest from lists of rows to send and to receive. Collective over `comm`, blocking.
 *  `peers[i]` gets the next `sendcounts[i]` of `send_rows`, which are roots below `nrows`, and
 *  fills the next `recvcounts[i]` of `recv_rows`, which are leaves and must all differ. The lists
 *  are copied. A bad entry makes it fail on all ranks, with `*forest` NULL; counts on which two
 *  ranks disagree give NBC_MISMATCH. */
NBC_PUBLIC int NBC_Forest_create_rows(int nrows, int npeers, const int peers[],
                                      const int sendcounts[], const int send_rows[],
                                      const int recvcounts[], const int recv_rows[], MPI_Comm comm,
                                      NBC_Forest *forest);

/** Starts `leaf = leaf op root` for every leaf. Collective over the forest's communicator,
 *  nonblocking. MPI_REPLACE copies. A user's op is given `leaf_unit`. */
NBC_PUBLIC int NBC_Iforest_bcast(const void *roots, MPI_Datatype root_unit, void *leaves,
                                 MPI_Datatype leaf_unit, MPI_Op op, NBC_Forest forest,
                                 NBC_Handle *handle);

/** Starts `root = root op leaf` for every leaf. Collective over the forest's communicator,
 *  nonblocking. A root takes its leaves by ascending rank, and then in the order in which they were
 *  listed. A user's op is given `root_unit`. */
NBC_PUBLIC int NBC_Iforest_reduce(const void *leaves, MPI_Datatype leaf_unit, void *roots,
                                  MPI_Datatype root_unit, MPI_Op op, NBC_Forest forest,
                                  NBC_Handle *handle);

/** Starts NBC_Iforest_reduce(), and fetches what each leaf's root held just before its turn.
 *  Collective over the forest's communicator, nonblocking. `fetched` is laid out as `leaves` is. */
NBC_PUBLIC int NBC_Iforest_fetch_and_op(const void *leaves, void *fetched, MPI_Datatype leaf_unit,
                                        void *roots, MPI_Datatype root_unit, MPI_Op op,
                                        NBC_Forest forest, NBC_Handle *handle);

/** Starts copying the rows of one dense matrix that are roots to the rows of another that are
 *  leaves. Collective over the forest's communicator, nonblocking. A row has `ncolumns` of
 *  `element`. `order` is MPI_ORDER_C or MPI_ORDER_FORTRAN, for both matrices. The leading
 *  dimensions count elements, and must be at least `ncolumns` in C order, or the matrix's number of
 *  rows in Fortran order. */
NBC_PUBLIC int NBC_Iforest_gather_rows(const void *roots, int root_ld, void *leaves, int leaf_ld,
                                       int ncolumns, MPI_Datatype element, int order,
                                       NBC_Forest forest, NBC_Handle *handle);

/** Frees a forest, and sets `*forest` to NULL. Local. Operations in flight keep what they need. A
 *  forest that is NULL already is refused. */
NBC_PUBLIC int NBC_Forest_free(NBC_Forest *forest);

/** Counts the leaves, of all ranks, that hang from each of this rank's roots. Local. `degrees`
 *  needs an entry for every root. */
NBC_PUBLIC int NBC_Forest_degrees(NBC_Forest forest, int degrees[]);

/** Counts the ranks in the two lists of NBC_Forest_neighbors(). Local. */
NBC_PUBLIC int NBC_Forest_neighbors_count(NBC_Forest forest, int *nroot_ranks, int *nleaf_ranks);

/** Lists the other ranks with which this one shares edges, in rank order. Local. `root_ranks` gets
 *  those that own roots of our leaves, and `leaf_ranks` those that have leaves on our roots. Either
 *  may be NULL. */
NBC_PUBLIC int NBC_Forest_neighbors(NBC_Forest forest, int root_ranks[], int leaf_ranks[]);

/** Reads this rank's traffic in the operations started on a forest, finished or not. Local.
 *  `counter` is NBC_COUNT_MESSAGES_SENT, NBC_COUNT_MESSAGES_RECEIVED, NBC_COUNT_BYTES_SENT or
 *  NBC_COUNT_BYTES_RECEIVED. */
NBC_PUBLIC int NBC_Forest_get_counter(NBC_Forest forest, int counter, uint64_t *value);

/** @} */

/** @defgroup nbc_sparse Sparse exchange
 *  @details An exchange in which ranks know their destinations, but not their sources.
 *  @{ */

/** How ranks find their sources. All ranks must pass the same. */
enum {
    NBC_EXCHANGE_AUTO,   /**< Dense if more than half of all pairs talk, as an allreduce finds. */
    NBC_EXCHANGE_SPARSE, /**< At a cost that follows the rank's neighbours and log p. */
    NBC_EXCHANGE_DENSE   /**< By an all-to-all of the sizes. */
};

/** The blocks that a sparse exchange received, by ascending rank. */
typedef struct {
    int nsources;    /**< How many ranks sent a block, even an empty one. */
    int *sources;    /**< Those ranks. */
    int *counts;     /**< The number of elements from each. */
    MPI_Count total; /**< The sum of the counts. */
    void *data;      /**< The blocks, one after another, as an array of the call's datatype. */
} NBC_Received;

/** Starts sending a block to each of `ndests` ranks, and receiving all that are sent to this one.
 *  Collective over the intracommunicator `comm`, nonblocking. `dests[i]`, which must all differ,
 *  gets `counts[i]` elements, even none, from element `displs[i]` of `sendbuf` on. `policy` is
 *  NBC_EXCHANGE_AUTO, NBC_EXCHANGE_SPARSE or NBC_EXCHANGE_DENSE.
 *
 *  The three lists may be changed once the call returns. `sendbuf` and `received` must stay until
 *  the handle completes. `*received` is emptied at the start, without freeing what it held, and
 *  filled on success; free it with NBC_Received_free(). A `datatype` that is empty, has no positive
 *  extent, or reaches below its address gives NBC_DATATYPE_NOT_SUPPORTED. */
NBC_PUBLIC int NBC_Isparse_exchange(const void *sendbuf, int ndests, const int dests[],
                                    const int counts[], const int displs[], MPI_Datatype datatype,
                                    NBC_Received *received, int policy, MPI_Comm comm,
                                    NBC_Handle *handle);

/** Frees the lists and data of a sparse exchange. Local. It leaves `*received` empty, as a failed
 *  exchange does, and accepts one that is empty already. */
NBC_PUBLIC int NBC_Received_free(NBC_Received *received);

/** @} */

/** @defgroup nbc_exact Exact sums
 *  @details The result is the true sum of all terms, rounded once to the nearest double, ties to
 *  even. So its bits do not depend on the number of ranks, on how the terms are spread or ordered,
 *  on the processor, or on the caller's rounding mode.
 *
 *  `type` is MPI_DOUBLE or MPI_FLOAT, or a Fortran name of either. Subnormals count, and nothing
 *  overflows on the way. A total beyond the range is an infinity. A NaN, or infinities of both
 *  signs, give one fixed NaN. An exact zero is +0. Inputs are read before a call returns, so with
 *  terms in GPU memory it waits for the thread's stream.
 *  @{ */

/** A sum of at least 2^62 terms, with no rounding. It is a plain value in host memory, and all zero
 *  bytes are the empty sum. */
typedef struct {
    int64_t words[72]; /**< Private. */
} NBC_Exact;

/** Adds `n` terms to `sum`. Local. After an error the sum is as it was. */
NBC_PUBLIC int NBC_Exact_add(NBC_Exact *sum, const void *terms, MPI_Count n, MPI_Datatype type);

/** Adds `n` products to `sum`. Local. Each is the double `(double)x[i] * (double)y[i]`, rounded to
 *  nearest and never fused. */
NBC_PUBLIC int NBC_Exact_add_products(NBC_Exact *sum, const void *x, const void *y, MPI_Count n,
                                      MPI_Datatype type);

/** Adds `other`, which may be `sum` itself, to `sum`. Local. */
NBC_PUBLIC int NBC_Exact_merge(NBC_Exact *sum, const NBC_Exact *other);

/** Yields the nearest double, in host memory. Local. The sum can be added to afterwards. */
NBC_PUBLIC int NBC_Exact_round(const NBC_Exact *sum, double *result);

/** Starts adding all ranks' `sums[i]` into every rank's `results[i]`. Collective over `comm`,
 *  nonblocking. `count` is the same on all ranks. On an intercommunicator each group gets the
 *  other's totals. `results` may not be touched until `handle` completes. */
NBC_PUBLIC int NBC_Iexact_sum(const NBC_Exact sums[], double results[], int count, MPI_Comm comm,
                              NBC_Handle *handle);

/** Starts adding all ranks' terms into every rank's `*result`. Collective over `comm`, nonblocking.
 *  It is NBC_Exact_add() and NBC_Iexact_sum() in one. `n` may differ between ranks, and may be 0.
 */
NBC_PUBLIC int NBC_Isum(const void *terms, MPI_Count n, MPI_Datatype type, double *result,
                        MPI_Comm comm, NBC_Handle *handle);

/** Starts a dot product over all ranks. Collective over `comm`, nonblocking. It is NBC_Isum() of
 *  the products that NBC_Exact_add_products() takes. */
NBC_PUBLIC int NBC_Idot(const void *x, const void *y, MPI_Count n, MPI_Datatype type,
                        double *result, MPI_Comm comm, NBC_Handle *handle);

/** @} */

/** @defgroup nbc_gpu Buffers in GPU memory, and 16-bit floats
 *  @details Any data buffer of any call may be CUDA device or managed memory, whatever the other
 *  buffers and the other ranks use. Arrays of counts, displacements and indices stay on the host,
 *  and so does memory that the library allocates for a result.
 *  @{ */

/** Sets the stream that this thread's operations wait for. Local, and needs no MPI. `stream` is a
 *  CUstream or a cudaStream_t. It is NULL at first, which is the legacy default stream.
 *
 *  An operation touches its GPU buffers only after the work that was in that stream when it
 *  started, and the start does not wait for that work. At completion its results are visible to
 *  every stream. The stream must exist, and must not be capturing a graph, whenever the thread
 *  starts an operation with such buffers. */
NBC_PUBLIC int NBC_Set_stream(void *stream);

/** The MPI_Datatype of IEEE binary16 numbers, such as CUDA's `__half`. It can be used between
 *  MPI_Init and MPI_Finalize, on the host too, and inside derived types. MPI_SUM, MPI_PROD, MPI_MIN
 *  and MPI_MAX take it: each step is computed in `float`, and rounded to nearest even. MPI's own
 *  calls can move it, but not reduce it. The program must not free it. */
#define NBC_FLOAT16 NBC_Float16_type()

/** The MPI_Datatype of bfloat16 numbers, which are the upper halves of floats. It is used like
 *  #NBC_FLOAT16. */
#define NBC_BFLOAT16 NBC_Bfloat16_type()

/** Returns #NBC_FLOAT16, or MPI_DATATYPE_NULL after an error. Local. */
NBC_PUBLIC MPI_Datatype NBC_Float16_type(void);

/** Returns #NBC_BFLOAT16, or MPI_DATATYPE_NULL after an error. Local. */
NBC_PUBLIC MPI_Datatype NBC_Bfloat16_type(void);

/** @} */

/** @defgroup nbc_statistics Counters
 *  @details Totals of what this process has done.
 *  @{ */

/** Expands to `X(name, text)` for each counter. The names are enum constants, from 0 on, and
 *  NBC_NCOUNTERS is their number.
 *  - NBC_COUNT_OPERATIONS: operations started.
 *  - NBC_COUNT_CACHE_HITS, NBC_COUNT_CACHE_MISSES, NBC_COUNT_CACHE_EVICTIONS: schedules found in
 *    the cache, not found, and dropped from it. A persistent start looks none up.
 *  - NBC_COUNT_MESSAGES_SENT, NBC_COUNT_MESSAGES_RECEIVED, NBC_COUNT_BYTES_SENT,
 *    NBC_COUNT_BYTES_RECEIVED: the traffic that operations have issued.
 *  - NBC_COUNT_SHARED_MESSAGES: sends and receives that went through shared memory.
 *  - NBC_COUNT_MPI_SERVED, NBC_COUNT_MPI_HANDED_BACK: collectives that the drop-in layer ran, and
 *    that it left to MPI. */
#define NBC_COUNTERS(X)                                                             \
    X(NBC_COUNT_OPERATIONS, "operations")                                           \
    X(NBC_COUNT_CACHE_HITS, "cache hits")                                           \
    X(NBC_COUNT_CACHE_MISSES, "cache misses")                                       \
    X(NBC_COUNT_CACHE_EVICTIONS, "cache evictions")                                 \
    X(NBC_COUNT_MESSAGES_SENT, "messages sent")                                     \
    X(NBC_COUNT_MESSAGES_RECEIVED, "messages received")                             \
    X(NBC_COUNT_BYTES_SENT, "bytes sent")                                           \
    X(NBC_COUNT_BYTES_RECEIVED, "bytes received")                                   \
    X(NBC_COUNT_SHARED_MESSAGES, "messages sent or received through shared memory") \
    X(NBC_COUNT_MPI_SERVED, "MPI calls served")                                     \
    X(NBC_COUNT_MPI_HANDED_BACK, "MPI calls handed back")

/** @cond */
#define NBC_COUNTER_CODE(name, text) name,
enum { NBC_COUNTERS(NBC_COUNTER_CODE) NBC_NCOUNTERS };
#undef NBC_COUNTER_CODE
/** @endcond */

/** Reads one of #NBC_COUNTERS, as this process's total since it began. Local. */
NBC_PUBLIC int NBC_Get_counter(int counter, uint64_t *value);

/** @} */

/** @defgroup nbc_loops Progress and callbacks from an event loop
 *  @details NBC_Uv_attach() is built on these. While a loop is attached, callbacks run only inside
 *  NBC_Loop_turn(), and in MPI_Finalize.
 *  @{ */

/** Attaches the program's event loop. Local. `wake(arg)` asks for a turn when the last one did not
 *  ask for another at once. It is called from any thread, even inside this call, with the library's
 *  lock held, so it must not call the library, except for NBC_Loop_detach(). A second loop is
 *  refused. */
NBC_PUBLIC int NBC_Loop_attach(void (*wake)(void *arg), void *arg);

/** Detaches the event loop, so that tests, waits and the progress thread run callbacks again.
 *  Local. With no loop attached, the result is NBC_INVALID_PARAM. */
NBC_PUBLIC int NBC_Loop_detach(void);

/** Yields a descriptor that becomes readable when a peer in shared memory has written while the
 *  loop waits for its next turn. Local. Read 8 bytes from it then, and take the turn at once. A
 *  loop that does not poll it notices such a peer up to a millisecond later. It is the same in each
 *  call, and must not be closed. */
NBC_PUBLIC int NBC_Loop_descriptor(int *descriptor);

/** Advances all operations once, and runs the callbacks that are due. Local. It returns the
 *  milliseconds until the next turn is due, which may be 0, or -1 if no operation or callback is
 *  left. */
NBC_PUBLIC int NBC_Loop_turn(void);

/** @} */

/** @defgroup nbc_legacy Names from LibNBC 1.1
 *  @details All of these are always declared. Defining NBC_LEGACY before including nbc.h also turns
 *  NBC_Test into NBC_Test_legacy(), and NBC_Ineighbor_alltoallw into
 *  NBC_Ineighbor_alltoallw_legacy().
 *  @{ */

/** The info key that chooses the algorithm of a broadcast, for NBC_Comm_set_info(). */
#define NBC_BCAST_ALG_INFO_KEY "nbc_bcast_alg"
/** A broadcast in which the root sends to every rank. */
#define NBC_BCAST_ALG_LINEAR "0"
/** A broadcast down a binomial tree. */
#define NBC_BCAST_ALG_BINOMIAL "1"
/** A broadcast along a chain. */
#define NBC_BCAST_ALG_CHAIN "2"
/** The info key that chooses the algorithm of an allreduce, for NBC_Comm_set_info(). */
#define NBC_ALLREDUCE_ALG_INFO_KEY "nbc_allreduce_alg"
/** An allreduce up and down a binomial tree. */
#define NBC_ALLREDUCE_ALG_BINOMIAL "0"
/** An allreduce round a ring. */
#define NBC_ALLREDUCE_ALG_RING "1"

/** Another name for NBC_Ineighbor_alltoall(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_xchg(const void *sendbuf, int sendcount, MPI_Datatype sendtype,
                                  void *recvbuf, int recvcount, MPI_Datatype recvtype,
                                  MPI_Comm comm, NBC_Handle *handle);

/** Another name for NBC_Ineighbor_alltoallv(). Collective over `comm`, nonblocking. */
NBC_PUBLIC int NBC_Ineighbor_xchgv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                                   NBC_Handle *handle);

/** Another name for NBC_Ibcast(), which takes intercommunicators too. Collective over `comm`,
 *  nonblocking. */
NBC_PUBLIC int NBC_Ibcast_inter(void *buffer, int count, MPI_Datatype datatype, int root,
                                MPI_Comm comm, NBC_Handle *handle);

/** Computes `out[i] = a[i] op b[i]` for `count` elements. Local. `out` may be either input. */
NBC_PUBLIC int NBC_Operation(void *out, const void *a, const void *b, MPI_Op op,
                             MPI_Datatype datatype, int count);

/** NBC_Test() with LibNBC's flag. Local. `*flag` gets NBC_OK, which is 0, if the operation has
 *  finished, and otherwise NBC_CONTINUE. */
NBC_PUBLIC int NBC_Test_legacy(NBC_Handle *handle, int *flag, MPI_Status *status);

/** NBC_Ineighbor_alltoallw() without displacements. Collective over `comm`, nonblocking. Blocks
 *  follow one another, and each takes its count times the extent of its type. */
NBC_PUBLIC int NBC_Ineighbor_alltoallw_legacy(const void *sendbuf, const int sendcounts[],
                                              const MPI_Datatype sendtypes[], void *recvbuf,
                                              const int recvcounts[],
                                              const MPI_Datatype recvtypes[], MPI_Comm comm,
                                              NBC_Handle *handle);

/** @} */

/** @cond */
/* The names by which a profiler that replaces a function reaches the library's. */
NBC_PUBLIC __typeof__(NBC_Wait) PNBC_Wait;
NBC_PUBLIC __typeof__(NBC_Test) PNBC_Test;
NBC_PUBLIC __typeof__(NBC_Waitall) PNBC_Waitall;
NBC_PUBLIC __typeof__(NBC_Testall) PNBC_Testall;
NBC_PUBLIC __typeof__(NBC_Waitany) PNBC_Waitany;
NBC_PUBLIC __typeof__(NBC_Testany) PNBC_Testany;
NBC_PUBLIC __typeof__(NBC_Waitsome) PNBC_Waitsome;
NBC_PUBLIC __typeof__(NBC_Testsome) PNBC_Testsome;
NBC_PUBLIC __typeof__(NBC_Wait_for) PNBC_Wait_for;
NBC_PUBLIC __typeof__(NBC_Testold) PNBC_Testold;
NBC_PUBLIC __typeof__(NBC_Progress) PNBC_Progress;
NBC_PUBLIC __typeof__(NBC_On_complete) PNBC_On_complete;
NBC_PUBLIC __typeof__(NBC_Start) PNBC_Start;
NBC_PUBLIC __typeof__(NBC_Startall) PNBC_Startall;
NBC_PUBLIC __typeof__(NBC_Request_free) PNBC_Request_free;
NBC_PUBLIC __typeof__(NBC_Ibarrier) PNBC_Ibarrier;
NBC_PUBLIC __typeof__(NBC_Barrier_init) PNBC_Barrier_init;
NBC_PUBLIC __typeof__(NBC_Ibcast) PNBC_Ibcast;
NBC_PUBLIC __typeof__(NBC_Bcast_init) PNBC_Bcast_init;
NBC_PUBLIC __typeof__(NBC_Ireduce) PNBC_Ireduce;
NBC_PUBLIC __typeof__(NBC_Reduce_init) PNBC_Reduce_init;
NBC_PUBLIC __typeof__(NBC_Iallreduce) PNBC_Iallreduce;
NBC_PUBLIC __typeof__(NBC_Allreduce_init) PNBC_Allreduce_init;
NBC_PUBLIC __typeof__(NBC_Ireduce_scatter) PNBC_Ireduce_scatter;
NBC_PUBLIC __typeof__(NBC_Reduce_scatter_init) PNBC_Reduce_scatter_init;
NBC_PUBLIC __typeof__(NBC_Ireduce_scatter_block) PNBC_Ireduce_scatter_block;
NBC_PUBLIC __typeof__(NBC_Reduce_scatter_block_init) PNBC_Reduce_scatter_block_init;
NBC_PUBLIC __typeof__(NBC_Iscan) PNBC_Iscan;
NBC_PUBLIC __typeof__(NBC_Scan_init) PNBC_Scan_init;
NBC_PUBLIC __typeof__(NBC_Iexscan) PNBC_Iexscan;
NBC_PUBLIC __typeof__(NBC_Exscan_init) PNBC_Exscan_init;
NBC_PUBLIC __typeof__(NBC_Igather) PNBC_Igather;
NBC_PUBLIC __typeof__(NBC_Gather_init) PNBC_Gather_init;
NBC_PUBLIC __typeof__(NBC_Igatherv) PNBC_Igatherv;
NBC_PUBLIC __typeof__(NBC_Gatherv_init) PNBC_Gatherv_init;
NBC_PUBLIC __typeof__(NBC_Iscatter) PNBC_Iscatter;
NBC_PUBLIC __typeof__(NBC_Scatter_init) PNBC_Scatter_init;
NBC_PUBLIC __typeof__(NBC_Iscatterv) PNBC_Iscatterv;
NBC_PUBLIC __typeof__(NBC_Scatterv_init) PNBC_Scatterv_init;
NBC_PUBLIC __typeof__(NBC_Iallgather) PNBC_Iallgather;
NBC_PUBLIC __typeof__(NBC_Allgather_init) PNBC_Allgather_init;
NBC_PUBLIC __typeof__(NBC_Iallgatherv) PNBC_Iallgatherv;
NBC_PUBLIC __typeof__(NBC_Allgatherv_init) PNBC_Allgatherv_init;
NBC_PUBLIC __typeof__(NBC_Ialltoall) PNBC_Ialltoall;
NBC_PUBLIC __typeof__(NBC_Alltoall_init) PNBC_Alltoall_init;
NBC_PUBLIC __typeof__(NBC_Ialltoallv) PNBC_Ialltoallv;
NBC_PUBLIC __typeof__(NBC_Alltoallv_init) PNBC_Alltoallv_init;
NBC_PUBLIC __typeof__(NBC_Ialltoallw) PNBC_Ialltoallw;
NBC_PUBLIC __typeof__(NBC_Alltoallw_init) PNBC_Alltoallw_init;
NBC_PUBLIC __typeof__(NBC_Ineighbor_allgather) PNBC_Ineighbor_allgather;
NBC_PUBLIC __typeof__(NBC_Neighbor_allgather_init) PNBC_Neighbor_allgather_init;
NBC_PUBLIC __typeof__(NBC_Ineighbor_allgatherv) PNBC_Ineighbor_allgatherv;
NBC_PUBLIC __typeof__(NBC_Neighbor_allgatherv_init) PNBC_Neighbor_allgatherv_init;
NBC_PUBLIC __typeof__(NBC_Ineighbor_alltoall) PNBC_Ineighbor_alltoall;
NBC_PUBLIC __typeof__(NBC_Neighbor_alltoall_init) PNBC_Neighbor_alltoall_init;
NBC_PUBLIC __typeof__(NBC_Ineighbor_alltoallv) PNBC_Ineighbor_alltoallv;
NBC_PUBLIC __typeof__(NBC_Neighbor_alltoallv_init) PNBC_Neighbor_alltoallv_init;
NBC_PUBLIC __typeof__(NBC_Ineighbor_alltoallw) PNBC_Ineighbor_alltoallw;
NBC_PUBLIC __typeof__(NBC_Neighbor_alltoallw_init) PNBC_Neighbor_alltoallw_init;
NBC_PUBLIC __typeof__(NBC_Icart_shift_xchg) PNBC_Icart_shift_xchg;
NBC_PUBLIC __typeof__(NBC_Cart_shift_xchg_init) PNBC_Cart_shift_xchg_init;
NBC_PUBLIC __typeof__(NBC_Ibcast_c) PNBC_Ibcast_c;
NBC_PUBLIC __typeof__(NBC_Bcast_init_c) PNBC_Bcast_init_c;
NBC_PUBLIC __typeof__(NBC_Ireduce_c) PNBC_Ireduce_c;
NBC_PUBLIC __typeof__(NBC_Reduce_init_c) PNBC_Reduce_init_c;
NBC_PUBLIC __typeof__(NBC_Iallreduce_c) PNBC_Iallreduce_c;
NBC_PUBLIC __typeof__(NBC_Allreduce_init_c) PNBC_Allreduce_init_c;
NBC_PUBLIC __typeof__(NBC_Ireduce_scatter_c) PNBC_Ireduce_scatter_c;
NBC_PUBLIC __typeof__(NBC_Reduce_scatter_init_c) PNBC_Reduce_scatter_init_c;
NBC_PUBLIC __typeof__(NBC_Ireduce_scatter_block_c) PNBC_Ireduce_scatter_block_c;
NBC_PUBLIC __typeof__(NBC_Reduce_scatter_block_init_c) PNBC_Reduce_scatter_block_init_c;
NBC_PUBLIC __typeof__(NBC_Iscan_c) PNBC_Iscan_c;
NBC_PUBLIC __typeof__(NBC_Scan_init_c) PNBC_Scan_init_c;
NBC_PUBLIC __typeof__(NBC_Iexscan_c) PNBC_Iexscan_c;
NBC_PUBLIC __typeof__(NBC_Exscan_init_c) PNBC_Exscan_init_c;
NBC_PUBLIC __typeof__(NBC_Igather_c) PNBC_Igather_c;
NBC_PUBLIC __typeof__(NBC_Gather_init_c) PNBC_Gather_init_c;
NBC_PUBLIC __typeof__(NBC_Igatherv_c) PNBC_Igatherv_c;
NBC_PUBLIC __typeof__(NBC_Gatherv_init_c) PNBC_Gatherv_init_c;
NBC_PUBLIC __typeof__(NBC_Iscatter_c) PNBC_Iscatter_c;
NBC_PUBLIC __typeof__(NBC_Scatter_init_c) PNBC_Scatter_init_c;
NBC_PUBLIC __typeof__(NBC_Iscatterv_c) PNBC_Iscatterv_c;
NBC_PUBLIC __typeof__(NBC_Scatterv_init_c) PNBC_Scatterv_init_c;
NBC_PUBLIC __typeof__(NBC_Iallgather_c) PNBC_Iallgather_c;
NBC_PUBLIC __typeof__(NBC_Allgather_init_c) PNBC_Allgather_init_c;
NBC_PUBLIC __typeof__(NBC_Iallgatherv_c) PNBC_Iallgatherv_c;
NBC_PUBLIC __typeof__(NBC_Allgatherv_init_c) PNBC_Allgatherv_init_c;
NBC_PUBLIC __typeof__(NBC_Ialltoall_c) PNBC_Ialltoall_c;
NBC_PUBLIC __typeof__(NBC_Alltoall_init_c) PNBC_Alltoall_init_c;
NBC_PUBLIC __typeof__(NBC_Ialltoallv_c) PNBC_Ialltoallv_c;
NBC_PUBLIC __typeof__(NBC_Alltoallv_init_c) PNBC_Alltoallv_init_c;
NBC_PUBLIC __typeof__(NBC_Ialltoallw_c) PNBC_Ialltoallw_c;
NBC_PUBLIC __typeof__(NBC_Alltoallw_init_c) PNBC_Alltoallw_init_c;
NBC_PUBLIC __typeof__(NBC_Ineighbor_allgather_c) PNBC_Ineighbor_allgather_c;
NBC_PUBLIC __typeof__(NBC_Neighbor_allgather_init_c) PNBC_Neighbor_allgather_init_c;
NBC_PUBLIC __typeof__(NBC_Ineighbor_allgatherv_c) PNBC_Ineighbor_allgatherv_c;
NBC_PUBLIC __typeof__(NBC_Neighbor_allgatherv_init_c) PNBC_Neighbor_allgatherv_init_c;
NBC_PUBLIC __typeof__(NBC_Ineighbor_alltoall_c) PNBC_Ineighbor_alltoall_c;
NBC_PUBLIC __typeof__(NBC_Neighbor_alltoall_init_c) PNBC_Neighbor_alltoall_init_c;
NBC_PUBLIC __typeof__(NBC_Ineighbor_alltoallv_c) PNBC_Ineighbor_alltoallv_c;
NBC_PUBLIC __typeof__(NBC_Neighbor_alltoallv_init_c) PNBC_Neighbor_alltoallv_init_c;
NBC_PUBLIC __typeof__(NBC_Ineighbor_alltoallw_c) PNBC_Ineighbor_alltoallw_c;
NBC_PUBLIC __typeof__(NBC_Neighbor_alltoallw_init_c) PNBC_Neighbor_alltoallw_init_c;
NBC_PUBLIC __typeof__(NBC_Iforest_bcast) PNBC_Iforest_bcast;
NBC_PUBLIC __typeof__(NBC_Iforest_reduce) PNBC_Iforest_reduce;
NBC_PUBLIC __typeof__(NBC_Iforest_fetch_and_op) PNBC_Iforest_fetch_and_op;
NBC_PUBLIC __typeof__(NBC_Iforest_gather_rows) PNBC_Iforest_gather_rows;
NBC_PUBLIC __typeof__(NBC_Iexact_sum) PNBC_Iexact_sum;
NBC_PUBLIC __typeof__(NBC_Isum) PNBC_Isum;
NBC_PUBLIC __typeof__(NBC_Idot) PNBC_Idot;
NBC_PUBLIC __typeof__(NBC_Isparse_exchange) PNBC_Isparse_exchange;
NBC_PUBLIC __typeof__(NBC_Ineighbor_xchg) PNBC_Ineighbor_xchg;
NBC_PUBLIC __typeof__(NBC_Ineighbor_xchgv) PNBC_Ineighbor_xchgv;
NBC_PUBLIC __typeof__(NBC_Ibcast_inter) PNBC_Ibcast_inter;
NBC_PUBLIC __typeof__(NBC_Test_legacy) PNBC_Test_legacy;
NBC_PUBLIC __typeof__(NBC_Ineighbor_alltoallw_legacy) PNBC_Ineighbor_alltoallw_legacy;

#ifdef NBC_LEGACY
#define NBC_Test NBC_Test_legacy
#define PNBC_Test PNBC_Test_legacy
#define NBC_Ineighbor_alltoallw NBC_Ineighbor_alltoallw_legacy
#define PNBC_Ineighbor_alltoallw PNBC_Ineighbor_alltoallw_legacy
#endif
/** @endcond */

#ifdef __cplusplus
}
#endif

#endif
