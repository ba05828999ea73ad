/* nbc: nonblocking collectives for MPI programs.
 *
 * Every function returns NBC_OK or one of the results below, unless it says otherwise, and then
 * NBC_Last_error() tells why. A refused call sends nothing, writes to no buffer and leaves its
 * handle inactive, but keeps its place in the communicator's order of calls.
 *
 * There is nothing to initialise. Without the progress thread or the drop-in layer, operations
 * advance only inside NBC_ calls and an attached event loop. */
#ifndef NBC_H
#define NBC_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NBC_PUBLIC __attribute__((visibility("default")))

/* Declares NBC_name, and PNBC_name for a profiler that replaces the former. */
#define NBC_TWINS(name, parameters)       \
    NBC_PUBLIC int NBC_##name parameters; \
    NBC_PUBLIC int PNBC_##name parameters

/* Open MPI exports functions of its own under these names, and ours would take their place. */
#define NBC_Progress NBC_Progress_all
#define NBC_Start NBC_Start_one
#define NBC_Comm_neighbors NBC_Comm_list_neighbors
#define NBC_Comm_neighbors_count NBC_Comm_count_neighbors

/* ---- Version ---- */

#define NBC_VERSION_MAJOR 0
#define NBC_VERSION_MINOR 1
#define NBC_VERSION_PATCH 0

/* For comparing, in #if too: 1.2.3 is 10203. */
#define NBC_VERSION (NBC_VERSION_MAJOR * 10000 + NBC_VERSION_MINOR * 100 + NBC_VERSION_PATCH)

/* Returns the NBC_VERSION of the library that is running. It needs no MPI. */
NBC_PUBLIC int NBC_Get_version(void);

/* ---- Results ---- */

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
    X(NBC_PEER_FAILED, 12, "the operation failed on another rank")

#define NBC_RESULT_CODE(name, code, text) name = (code),
enum { NBC_RESULTS(NBC_RESULT_CODE) NBC_SUCCESS = NBC_OK };
#undef NBC_RESULT_CODE

NBC_PUBLIC const char *NBC_Error_string(int code);

/* The message of the last error that was returned to this thread, or "". */
NBC_PUBLIC const char *NBC_Last_error(void);

/* For libraries built on this one: makes "call: message" the last error, and returns `code`. */
NBC_PUBLIC int NBC_Set_error(int code, const char *call, const char *message);

/* ---- Handles ---- */

/* May be copied and moved. A handle that is zero, or whose operation has been completed, is
 * inactive, and waiting for it succeeds at once. A persistent one is valid until it is freed. */
typedef uint64_t NBC_Handle;
typedef NBC_Handle NBC_Request;

#define NBC_REQUEST_NULL ((NBC_Handle)0)

/* As in MPI. Each advances every operation. A status gets the operation's result in MPI_ERROR;
 * the calls on arrays complete all that they can, and return the first error. */
NBC_TWINS(Wait, (NBC_Handle * handle, MPI_Status *status));
NBC_TWINS(Test, (NBC_Handle * handle, int *flag, MPI_Status *status));
NBC_TWINS(Waitall, (int count, NBC_Handle handles[], MPI_Status *statuses));
NBC_TWINS(Testall, (int count, NBC_Handle handles[], int *flag, MPI_Status *statuses));
NBC_TWINS(Waitany, (int count, NBC_Handle handles[], int *index, MPI_Status *status));
NBC_TWINS(Testany, (int count, NBC_Handle handles[], int *index, int *flag, MPI_Status *status));

/* Returns NBC_CONTINUE until the operation has finished, and then its result. */
NBC_TWINS(Testold, (NBC_Handle * handle));

/* One pass over all operations. */
NBC_PUBLIC int NBC_Progress(void);
NBC_PUBLIC int PNBC_Progress(void);

/* Takes the operation over, and leaves the handle inactive. `done` runs exactly once, from a later
 * pass, with no lock held. It may start, test and wait; other callbacks run after it returns. */
NBC_TWINS(On_complete, (NBC_Handle * handle, void (*done)(int result, void *arg), void *arg));

/* Collective. They start persistent operations, in any order on different ranks. */
NBC_PUBLIC int NBC_Start(NBC_Handle *handle);
NBC_PUBLIC int PNBC_Start(NBC_Handle *handle);
NBC_TWINS(Startall, (int count, NBC_Handle handles[]));

/* An operation that is still running goes on to its end unobserved. */
NBC_TWINS(Request_free, (NBC_Handle * handle));

/* To and from the INTEGER request of Fortran. */
NBC_PUBLIC MPI_Fint NBC_Handle_c2f(NBC_Handle handle);
NBC_PUBLIC NBC_Handle NBC_Handle_f2c(MPI_Fint request);

/* ---- Collectives ----
 *
 * Each takes the arguments of its namesake in MPI. Arrays of counts, displacements and types may be
 * changed, and datatypes and the communicator freed, once the call returns. Only a user's op, and
 * the datatype passed with it, must live as long as the operation. If sendbuf == recvbuf, all input
 * is read before any output is written. */

/* Declares NBC_Iname(..., comm, handle) and the persistent NBC_Name_init(..., comm, info, handle).
 */
#define NBC_COLLECTIVE(name, Name, ...)                     \
    NBC_TWINS(I##name, (__VA_ARGS__, NBC_Handle * handle)); \
    NBC_TWINS(Name##_init, (__VA_ARGS__, MPI_Info info, NBC_Handle * handle))

NBC_COLLECTIVE(barrier, Barrier, MPI_Comm comm);
NBC_COLLECTIVE(bcast, Bcast, void *buffer, int count, MPI_Datatype datatype, int root,
               MPI_Comm comm);
NBC_COLLECTIVE(reduce, Reduce, const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
               MPI_Op op, int root, MPI_Comm comm);
NBC_COLLECTIVE(allreduce, Allreduce, const void *sendbuf, void *recvbuf, int count,
               MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);
NBC_COLLECTIVE(reduce_scatter, Reduce_scatter, const void *sendbuf, void *recvbuf,
               const int recvcounts[], MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);
NBC_COLLECTIVE(reduce_scatter_block, Reduce_scatter_block, const void *sendbuf, void *recvbuf,
               int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm);
NBC_COLLECTIVE(scan, Scan, const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
               MPI_Op op, MPI_Comm comm);
NBC_COLLECTIVE(exscan, Exscan, const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
               MPI_Op op, MPI_Comm comm);
NBC_COLLECTIVE(gather, Gather, const void *sendbuf, int sendcount, MPI_Datatype sendtype,
               void *recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm);
NBC_COLLECTIVE(gatherv, Gatherv, const void *sendbuf, int sendcount, MPI_Datatype sendtype,
               void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
               int root, MPI_Comm comm);
NBC_COLLECTIVE(scatter, Scatter, const void *sendbuf, int sendcount, MPI_Datatype sendtype,
               void *recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm);
NBC_COLLECTIVE(scatterv, Scatterv, const void *sendbuf, const int sendcounts[], const int sdispls[],
               MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype, int root,
               MPI_Comm comm);
NBC_COLLECTIVE(allgather, Allgather, const void *sendbuf, int sendcount, MPI_Datatype sendtype,
               void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm);
NBC_COLLECTIVE(allgatherv, Allgatherv, const void *sendbuf, int sendcount, MPI_Datatype sendtype,
               void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
               MPI_Comm comm);
NBC_COLLECTIVE(alltoall, Alltoall, const void *sendbuf, int sendcount, MPI_Datatype sendtype,
               void *recvbuf, int recvcount, MPI_Datatype recvtype, MPI_Comm comm);
NBC_COLLECTIVE(alltoallv, Alltoallv, const void *sendbuf, const int sendcounts[],
               const int sdispls[], MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
               const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm);
NBC_COLLECTIVE(alltoallw, Alltoallw, const void *sendbuf, const int sendcounts[],
               const int sdispls[], const MPI_Datatype sendtypes[], void *recvbuf,
               const int recvcounts[], const int rdispls[], const MPI_Datatype recvtypes[],
               MPI_Comm comm);

/* With MPI_IN_PLACE as sendbuf, the neighbour collectives and the shift ignore the send arguments
 * and send what recvbuf holds: block by block, or its first block in the two allgathers. */
NBC_COLLECTIVE(neighbor_allgather, Neighbor_allgather, const void *sendbuf, int sendcount,
               MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
               MPI_Comm comm);
NBC_COLLECTIVE(neighbor_allgatherv, Neighbor_allgatherv, const void *sendbuf, int sendcount,
               MPI_Datatype sendtype, void *recvbuf, const int recvcounts[], const int rdispls[],
               MPI_Datatype recvtype, MPI_Comm comm);
NBC_COLLECTIVE(neighbor_alltoall, Neighbor_alltoall, const void *sendbuf, int sendcount,
               MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
               MPI_Comm comm);
NBC_COLLECTIVE(neighbor_alltoallv, Neighbor_alltoallv, const void *sendbuf, const int sendcounts[],
               const int sdispls[], MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
               const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm);
NBC_COLLECTIVE(neighbor_alltoallw, Neighbor_alltoallw, const void *sendbuf, const int sendcounts[],
               const MPI_Aint sdispls[], const MPI_Datatype sendtypes[], void *recvbuf,
               const int recvcounts[], const MPI_Aint rdispls[], const MPI_Datatype recvtypes[],
               MPI_Comm comm);

/* Sends to the rank `disp` further along dimension `direction` of a Cartesian communicator, and
 * receives from the rank `disp` back. Beyond an edge nothing is sent, and recvbuf stays as it is.
 */
NBC_COLLECTIVE(cart_shift_xchg, Cart_shift_xchg, const void *sendbuf, int sendcount,
               MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
               int direction, int disp, MPI_Comm comm);

#undef NBC_COLLECTIVE

/* ---- Communicators ---- */

/* Collective, blocking and optional: does now the set-up that the first operation would do. */
NBC_PUBLIC int NBC_Comm_prepare(MPI_Comm comm);

/* Replaces the communicator's options; all ranks must set the same. The keys are the names, in
 * lower case, of the variables that nbc-info marks as options. Other keys are ignored. */
NBC_PUBLIC int NBC_Comm_set_info(MPI_Comm comm, MPI_Info info);

/* Returns 1 and the library's own copy, which the caller must not free; or 0 if none was set. */
NBC_PUBLIC int NBC_Comm_get_info(MPI_Comm comm, MPI_Info *info);

/* Local, for any topology, in MPI's order. A missing Cartesian neighbour is MPI_PROC_NULL. The
 * weights are filled only for a weighted graph, and may be NULL or MPI_UNWEIGHTED. */
NBC_PUBLIC int NBC_Comm_neighbors_count(MPI_Comm comm, int *indegree, int *outdegree,
                                        int *weighted);
NBC_PUBLIC int NBC_Comm_neighbors(MPI_Comm comm, int maxindegree, int sources[], int *sourceweights,
                                  int maxoutdegree, int destinations[], int *destweights);

/* ---- Star forests ----
 *
 * Each rank owns `nroots` roots and some leaves. Leaf i sits at leaf_index[i] of the leaf array (at
 * i if that is NULL), and hangs from root root_index[i] of rank root_rank[i]. A unit is the type of
 * one entry; the two units have one signature, and may differ in layout. Entries with no edge are
 * never touched, so roots and leaves may share an array. A root takes its leaves by ascending rank,
 * and then in the order given. The calls take their place in the communicator's order. */

typedef struct NBC_Forest_object *NBC_Forest;

/* Collective and blocking. A bad entry on any rank makes it fail on all. */
NBC_PUBLIC int NBC_Forest_create(int nroots, int nleaves, const int leaf_index[],
                                 const int root_rank[], const int root_index[], MPI_Comm comm,
                                 NBC_Forest *forest);

/* The same, where both sides are known. peers[i] gets the next sendcounts[i] of send_rows, which
 * are roots below `nrows`, and fills the next recvcounts[i] of recv_rows, which are leaves. */
NBC_PUBLIC int NBC_Forest_create_rows(int nrows, int npeers, const int peers[],
                                      const int sendcounts[], const int send_rows[],
                                      const int recvcounts[], const int recv_rows[], MPI_Comm comm,
                                      NBC_Forest *forest);

/* leaf = leaf op root; MPI_REPLACE copies. A user's op is given leaf_unit. */
NBC_TWINS(Iforest_bcast,
          (const void *roots, MPI_Datatype root_unit, void *leaves, MPI_Datatype leaf_unit,
           MPI_Op op, NBC_Forest forest, NBC_Handle *handle));

/* root = root op each of its leaves. A user's op is given root_unit. */
NBC_TWINS(Iforest_reduce,
          (const void *leaves, MPI_Datatype leaf_unit, void *roots, MPI_Datatype root_unit,
           MPI_Op op, NBC_Forest forest, NBC_Handle *handle));

/* The reduce; and each leaf's entry of `fetched` gets what its root held just before its turn. */
NBC_TWINS(Iforest_fetch_and_op,
          (const void *leaves, void *fetched, MPI_Datatype leaf_unit, void *roots,
           MPI_Datatype root_unit, MPI_Op op, NBC_Forest forest, NBC_Handle *handle));

/* Copies the rows of a dense matrix that are roots to the rows of another that are leaves. `order`
 * is MPI_ORDER_C or MPI_ORDER_FORTRAN, and the leading dimensions count elements. */
NBC_TWINS(Iforest_gather_rows,
          (const void *roots, int root_ld, void *leaves, int leaf_ld, int ncolumns,
           MPI_Datatype element, int order, NBC_Forest forest, NBC_Handle *handle));

/* Local, like the queries below. Operations in flight keep what they need. */
NBC_PUBLIC int NBC_Forest_free(NBC_Forest *forest);

/* The number of leaves that hang from each of the `nroots` roots. */
NBC_PUBLIC int NBC_Forest_degrees(NBC_Forest forest, int degrees[]);

/* The other ranks that own roots of our leaves, and those that have leaves on our roots, in rank
 * order. Either list may be NULL. */
NBC_PUBLIC int NBC_Forest_neighbors_count(NBC_Forest forest, int *nroot_ranks, int *nleaf_ranks);
NBC_PUBLIC int NBC_Forest_neighbors(NBC_Forest forest, int root_ranks[], int leaf_ranks[]);

/* One of the four counters of messages and bytes below, for the operations started on this forest.
 */
NBC_PUBLIC int NBC_Forest_get_counter(NBC_Forest forest, int counter, uint64_t *value);

/* ---- Sparse exchange ---- */

/* How ranks find their senders: at a cost that follows their neighbours and log p; by an alltoall;
 * or by whichever suits the number of pairs that talk. All ranks pass the same. */
enum { NBC_EXCHANGE_AUTO, NBC_EXCHANGE_SPARSE, NBC_EXCHANGE_DENSE };

/* The blocks that came, by ascending rank. `data` holds them one after another, as an array of the
 * call's datatype. */
typedef struct {
    int nsources;
    int *sources, *counts;
    MPI_Count total;
    void *data;
} NBC_Received;

/* Collective. dests[i], which must all differ, gets counts[i] elements from displs[i] on, even
 * none. `received` is filled at completion, and must stay where it is until then. */
NBC_TWINS(Isparse_exchange, (const void *sendbuf, int ndests, const int dests[], const int counts[],
                             const int displs[], MPI_Datatype datatype, NBC_Received *received,
                             int policy, MPI_Comm comm, NBC_Handle *handle));

/* Local. It leaves `received` empty, as a failed exchange does. */
NBC_PUBLIC int NBC_Received_free(NBC_Received *received);

/* ---- Counters ---- */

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

#define NBC_COUNTER_CODE(name, text) name,
enum { NBC_COUNTERS(NBC_COUNTER_CODE) NBC_NCOUNTERS };
#undef NBC_COUNTER_CODE

/* Local: this process's total since it began. */
NBC_PUBLIC int NBC_Get_counter(int counter, uint64_t *value);

/* ---- Event loops ----
 *
 * nbc_uv.h is built on these, and any other loop can be. While a loop is attached, callbacks run
 * only inside NBC_Loop_turn. */

/* `wake` asks for a turn when the last one did not ask for another at once. It is called from any
 * thread with the library's lock held, so it must not call the library, but for NBC_Loop_detach.
 * A second loop is refused. */
NBC_PUBLIC int NBC_Loop_attach(void (*wake)(void *arg), void *arg);
NBC_PUBLIC int NBC_Loop_detach(void);

/* One pass. Returns the milliseconds until the next is due, or -1 if nothing is in flight. */
NBC_PUBLIC int NBC_Loop_turn(void);

/* ---- From LibNBC 1.1 ---- */

#define NBC_BCAST_ALG_INFO_KEY "nbc_bcast_alg"
#define NBC_BCAST_ALG_LINEAR "0"
#define NBC_BCAST_ALG_BINOMIAL "1"
#define NBC_BCAST_ALG_CHAIN "2"
#define NBC_ALLREDUCE_ALG_INFO_KEY "nbc_allreduce_alg"
#define NBC_ALLREDUCE_ALG_BINOMIAL "0"
#define NBC_ALLREDUCE_ALG_RING "1"

/* Other names for NBC_Ineighbor_alltoall, NBC_Ineighbor_alltoallv and NBC_Ibcast. */
NBC_TWINS(Ineighbor_xchg,
          (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
           MPI_Datatype recvtype, MPI_Comm comm, NBC_Handle *handle));
NBC_TWINS(Ineighbor_xchgv,
          (const void *sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype,
           void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
           MPI_Comm comm, NBC_Handle *handle));
NBC_TWINS(Ibcast_inter, (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                         NBC_Handle *handle));

/* Local: out[i] = a[i] op b[i], where `out` may be either input. */
NBC_PUBLIC int NBC_Operation(void *out, const void *a, const void *b, MPI_Op op,
                             MPI_Datatype datatype, int count);

/* NBC_LEGACY brings back two quirks: a flag that is NBC_OK or NBC_CONTINUE, and blocks that follow
 * one another with no displacements. */
NBC_TWINS(Test_legacy, (NBC_Handle * handle, int *flag, MPI_Status *status));
NBC_TWINS(Ineighbor_alltoallw_legacy,
          (const void *sendbuf, const int sendcounts[], const MPI_Datatype sendtypes[],
           void *recvbuf, const int recvcounts[], const MPI_Datatype recvtypes[], MPI_Comm comm,
           NBC_Handle *handle));

#ifdef NBC_LEGACY
#define NBC_Test NBC_Test_legacy
#define PNBC_Test PNBC_Test_legacy
#define NBC_Ineighbor_alltoallw NBC_Ineighbor_alltoallw_legacy
#define PNBC_Ineighbor_alltoallw PNBC_Ineighbor_alltoallw_legacy
#endif

#ifdef __cplusplus
}
#endif

#endif
