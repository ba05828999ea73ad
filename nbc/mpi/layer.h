/* libnbc-mpi: MPI's collectives on this engine, through MPI's profiling interface. */
#ifndef NBC_MPI_LAYER_H
#define NBC_MPI_LAYER_H

#include "nbc/api/layer.h"

/* Constant between MPI_Init and MPI_Finalize. While the layer is off, every call goes straight on.
 */
extern bool layer_on, layer_threaded;

/* Whether a call that may block must keep our operations going. */
static inline bool layer_busy(void)
{
    return layer_on && NBC_Layer_busy();
}

static inline void layer_advance(void)
{
    if (layer_busy())
        PNBC_Progress();
}

/* Guards the layer's tables. No call into MPI or nbc that can block is made under it. */
void layer_lock(void);
void layer_unlock(void);

/* ---- startup.c ---- */

/* For a communicator that was just made, or MPI_COMM_NULL. Collective over it. */
void layer_adopt(MPI_Comm comm);

/* A copy that runs no attribute callback, or MPI_COMM_NULL on all ranks if any is not `willing`. */
MPI_Comm layer_twin(MPI_Comm comm, bool willing);

/* ---- fortran.c ---- */

/* Whether any loaded code uses the module mpi_f08. */
bool layer_finds_f08(void);

/* ---- errors.c ---- */

/* Calls the communicator's error handler for an nbc result that is an error; returns MPI's code. */
int layer_raise(MPI_Comm comm, int result);

/* ---- tokens.c ---- */

/* The program holds `request`, a persistent request of MPI's that is never started. MPI treats it
 * as inactive, so it may stand in any array, and the wrappers see to the operation behind it. */
typedef struct {
    MPI_Request request;
    NBC_Handle handle;
    bool persistent, active;
    MPI_Comm comm;
    MPI_Op op;
    MPI_Datatype type;
} token;

/* Gives an operation its request. If that fails, the operation goes on unobserved. */
int token_issue(NBC_Handle handle, bool persistent, MPI_Comm comm, const nbc_call *call,
                MPI_Request *request);

/* NULL for a request that is MPI's own. */
token *token_of(MPI_Request request);
bool tokens_in_use(void);

void token_return(token *t);

/* Errors of its operations then go to MPI_COMM_WORLD. */
void tokens_forget_comm(MPI_Comm comm);

void tokens_release(void);

/* ---- requests.c ---- */

/* PMPI_Wait for one of MPI's own requests, unless starting it has failed with `error`. */
int layer_wait(int error, MPI_Request *request, MPI_Status *status);

/* ---- Wrappers from a list of types: the parameters are called a1, a2 and so on. ---- */

// clang-format off
#define PARAMETERS_1(t1) t1 a1
#define PARAMETERS_2(t1, t2) t1 a1, t2 a2
#define PARAMETERS_3(t1, t2, t3) PARAMETERS_2(t1, t2), t3 a3
#define PARAMETERS_4(t1, t2, t3, t4) PARAMETERS_3(t1, t2, t3), t4 a4
#define PARAMETERS_5(t1, t2, t3, t4, t5) PARAMETERS_4(t1, t2, t3, t4), t5 a5
#define PARAMETERS_6(t1, t2, t3, t4, t5, t6) PARAMETERS_5(t1, t2, t3, t4, t5), t6 a6
#define PARAMETERS_9(t1, t2, t3, t4, t5, t6, t7, t8, t9) \
    PARAMETERS_6(t1, t2, t3, t4, t5, t6), t7 a7, t8 a8, t9 a9
#define PARAMETERS_10(t1, t2, t3, t4, t5, t6, t7, t8, t9, t10) \
    PARAMETERS_9(t1, t2, t3, t4, t5, t6, t7, t8, t9), t10 a10
#define ARGUMENTS_1 a1
#define ARGUMENTS_2 a1, a2
#define ARGUMENTS_3 a1, a2, a3
#define ARGUMENTS_4 a1, a2, a3, a4
#define ARGUMENTS_5 a1, a2, a3, a4, a5
#define ARGUMENTS_6 a1, a2, a3, a4, a5, a6
#define ARGUMENTS_9 a1, a2, a3, a4, a5, a6, a7, a8, a9
#define ARGUMENTS_10 a1, a2, a3, a4, a5, a6, a7, a8, a9, a10
// clang-format on

/* MPI_name runs `before`, then MPI's own, and then `after` if that has succeeded. */
#define AROUND(name, before, after, n, ...)                \
    NBC_PUBLIC int MPI_##name(PARAMETERS_##n(__VA_ARGS__)) \
    {                                                      \
        if (layer_on)                                      \
            before;                                        \
        const int error = PMPI_##name(ARGUMENTS_##n);      \
        if (layer_on && error == MPI_SUCCESS)              \
            after;                                         \
        return error;                                      \
    }

#define NOTHING (void)0

#endif
