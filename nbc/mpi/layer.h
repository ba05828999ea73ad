/* libnbc-mpi: MPI's collectives on this engine, through MPI's profiling interface. */
#ifndef NBC_MPI_LAYER_H
#define NBC_MPI_LAYER_H

#include "nbc/api/layer.h"

#include <pthread.h>

/* ---- startup.c ---- */

/* Constant between MPI_Init and MPI_Finalize. While the layer is off, every call goes straight on.
 */
extern bool layer_on, layer_threaded;
extern pthread_mutex_t layer_mutex;

/* Guards the layer's tables. No call into MPI is made under it. */
static inline void layer_lock(void)
{
    if (layer_threaded)
        pthread_mutex_lock(&layer_mutex);
}

static inline void layer_unlock(void)
{
    if (layer_threaded)
        pthread_mutex_unlock(&layer_mutex);
}

/* A collective has found the layer off. */
extern atomic_bool layer_was_passed_by;

/* Whether a call that may block should advance our operations first, as MPI will not. */
static inline bool layer_must_advance(void)
{
    return !NBC_IS_OPEN_MPI && layer_on && NBC_Layer_busy();
}

/* ---- symbols.c ---- */

// clang-format off
#define LAYER_CONSTRUCTORS(X) \
    X(Comm_dup) X(Comm_dup_with_info) X(Comm_idup) X(Comm_idup_with_info) X(Comm_create) \
    X(Comm_create_group) X(Comm_split) X(Comm_split_type) X(Cart_create) X(Cart_sub) \
    X(Graph_create) X(Dist_graph_create) X(Dist_graph_create_adjacent) X(Intercomm_create) \
    X(Intercomm_merge)
// clang-format on

#define LAYER_ENUMERATE(name) LAYER_##name,
typedef enum {
    LAYER_CONSTRUCTORS(LAYER_ENUMERATE) LAYER_REQUESTS, /* any call that takes a request */
    LAYER_GET_STATUS,
    LAYER_FREES, /* of ops and types */
} layer_other_call;
#undef LAYER_ENUMERATE

/* A set of the calls that the layer wraps. */
typedef struct {
    uint64_t collectives[NBC_FORMS], others;
} layer_calls;

typedef struct {
    layer_calls replaced; /* defined ahead of the layer */
    layer_calls bypassed; /* called by a name that does not lead through it */
    bool fortran, f08;
    const char *other_mpi; /* the path of an MPI of the other family, or NULL */
} layer_symbols;

/* Reads the dynamic symbols of all that is loaded. It makes no MPI call. */
layer_symbols layer_read_symbols(void);

/* ---- other_mpi.c ---- */

/* Ends the process, with the reason. */
_Noreturn void layer_refuse_other_mpi(const char *path);

/* ---- communicators.c ---- */

/* A bit for each constructor whose communicators cannot be registered on all ranks. */
extern uint64_t layer_unseen_constructors;

/* Whether any process may call MPI from several threads at once. */
extern bool layer_job_has_threads;

/* ---- errors.c ---- */

/* MPI's class for an nbc result, which this thread has just been given. If the communicator's
 * errors are fatal it prints the message, since MPI's last words name only the class. */
NBC_COLD int layer_error_class(MPI_Comm comm, int result);

/* Calls the error handler, which is MPI_COMM_WORLD's if `comm` has been freed. Returns `class`. */
NBC_COLD int layer_raise_class(MPI_Comm comm, int class);

/* Both, for any result. */
static inline int layer_raise(MPI_Comm comm, int result)
{
    return result ? layer_raise_class(comm, layer_error_class(comm, result)) : MPI_SUCCESS;
}

/* ---- completion.c ---- */

/* PMPI_Wait for one of MPI's own requests, which advances our operations if MPI will not. */
int layer_wait(MPI_Request *request, MPI_Status *status);

/* ---- operands.c ---- */

/* A user's op and its type, which the program may free while an operation needs them. */
typedef struct {
    struct held *op, *type;
} layer_operands;

/* Returns whether there was memory. */
bool layer_hold_operands(layer_operands *operands, MPI_Op op, MPI_Datatype type);

/* Makes the frees that were put off. It accepts operands that are zero, and leaves them so. */
void layer_release_operands(layer_operands *operands);

#endif
