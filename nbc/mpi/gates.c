/* Collective calls that have no nonblocking form. Each is preceded by a barrier that keeps our
 * operations going. Once that ends all ranks have arrived, so none of them still needs ours. */
#include "nbc/mpi/layer.h"

#include <stdlib.h>
#include <utlist.h>

/* A window or a file, and the communicator for its barriers. */
typedef struct member {
    uintptr_t handle;
    bool is_file;
    MPI_Comm comm;
    struct member *next;
} member;

static member *members;

static void gate(MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;

    if (comm != MPI_COMM_NULL)
        layer_wait(PMPI_Ibarrier(comm, &request), &request, MPI_STATUS_IGNORE);
}

static void enrol(uintptr_t handle, bool is_file, MPI_Comm comm)
{
    member *m = malloc(sizeof *m);
    MPI_Comm twin = layer_twin(comm, m != NULL);

    if (!m)
        return;
    *m = (member){handle, is_file, twin};
    layer_lock();
    LL_PREPEND(members, m);
    layer_unlock();
}

static void gate_member(uintptr_t handle, bool is_file, bool last_time)
{
    member **link = &members;

    layer_lock();
    while (*link && ((*link)->handle != handle || (*link)->is_file != is_file))
        link = &(*link)->next;

    member *m = *link;

    if (m && last_time)
        *link = m->next;
    layer_unlock();
    if (!m)
        return;
    gate(m->comm);
    if (last_time && m->comm != MPI_COMM_NULL)
        PMPI_Comm_free(&m->comm);
    if (last_time)
        free(m);
}

#define INTS const int *

/* ---- Communicators ---- */

#define MAKES_COMM(name, n, ...) AROUND(name, gate(a1), layer_adopt(*a##n), n, __VA_ARGS__)

MAKES_COMM(Comm_dup, 2, MPI_Comm, MPI_Comm *)
MAKES_COMM(Comm_dup_with_info, 3, MPI_Comm, MPI_Info, MPI_Comm *)
MAKES_COMM(Comm_create, 3, MPI_Comm, MPI_Group, MPI_Comm *)
MAKES_COMM(Comm_split, 4, MPI_Comm, int, int, MPI_Comm *)
MAKES_COMM(Comm_split_type, 5, MPI_Comm, int, int, MPI_Info, MPI_Comm *)
MAKES_COMM(Cart_create, 6, MPI_Comm, int, INTS, INTS, int, MPI_Comm *)
MAKES_COMM(Cart_sub, 3, MPI_Comm, INTS, MPI_Comm *)
MAKES_COMM(Graph_create, 6, MPI_Comm, int, INTS, INTS, int, MPI_Comm *)
MAKES_COMM(Dist_graph_create, 9, MPI_Comm, int, INTS, INTS, INTS, INTS, MPI_Info, int, MPI_Comm *)
MAKES_COMM(Dist_graph_create_adjacent, 10, MPI_Comm, int, INTS, INTS, int, INTS, INTS, MPI_Info,
           int, MPI_Comm *)
MAKES_COMM(Intercomm_create, 6, MPI_Comm, int, MPI_Comm, int, int, MPI_Comm *)
MAKES_COMM(Intercomm_merge, 3, MPI_Comm, int, MPI_Comm *)
AROUND(Comm_create_group, NOTHING, layer_adopt(*a4), 4, MPI_Comm, MPI_Group, int, MPI_Comm *)
AROUND(Comm_free, tokens_forget_comm(a1 ? *a1 : MPI_COMM_NULL), NOTHING, 1, MPI_Comm *)

/* ---- Windows ---- */

#define MAKES_WINDOW(name, comm, n, ...) \
    AROUND(name, gate(comm), enrol((uintptr_t)*a##n, false, comm), n, __VA_ARGS__)
#define WINDOWS(suffix, unit_type)                                                             \
    MAKES_WINDOW(Win_create##suffix, a5, 6, void *, MPI_Aint, unit_type, MPI_Info, MPI_Comm,   \
                 MPI_Win *)                                                                    \
    MAKES_WINDOW(Win_allocate##suffix, a4, 6, MPI_Aint, unit_type, MPI_Info, MPI_Comm, void *, \
                 MPI_Win *)                                                                    \
    MAKES_WINDOW(Win_allocate_shared##suffix, a4, 6, MPI_Aint, unit_type, MPI_Info, MPI_Comm,  \
                 void *, MPI_Win *)

WINDOWS(, int)
MAKES_WINDOW(Win_create_dynamic, a2, 3, MPI_Info, MPI_Comm, MPI_Win *)
AROUND(Win_fence, gate_member((uintptr_t)a2, false, false), NOTHING, 2, int, MPI_Win)
AROUND(Win_free, gate_member(a1 ? (uintptr_t)*a1 : 0, false, true), NOTHING, 1, MPI_Win *)

/* ---- Files ---- */

#define ON_FILE(name, n, ...) \
    AROUND(File_##name, gate_member((uintptr_t)a1, true, false), NOTHING, n, __VA_ARGS__)
#define TRANSFERS(verb, suffix, buffer_type, count_type)                                           \
    ON_FILE(verb##_all##suffix, 5, MPI_File, buffer_type, count_type, MPI_Datatype, MPI_Status *)  \
    ON_FILE(verb##_ordered##suffix, 5, MPI_File, buffer_type, count_type, MPI_Datatype,            \
            MPI_Status *)                                                                          \
    ON_FILE(verb##_at_all##suffix, 6, MPI_File, MPI_Offset, buffer_type, count_type, MPI_Datatype, \
            MPI_Status *)                                                                          \
    ON_FILE(verb##_all_begin##suffix, 4, MPI_File, buffer_type, count_type, MPI_Datatype)          \
    ON_FILE(verb##_ordered_begin##suffix, 4, MPI_File, buffer_type, count_type, MPI_Datatype)      \
    ON_FILE(verb##_at_all_begin##suffix, 5, MPI_File, MPI_Offset, buffer_type, count_type,         \
            MPI_Datatype)

AROUND(File_open, gate(a1), enrol((uintptr_t)*a5, true, a1), 5, MPI_Comm, const char *, int,
       MPI_Info, MPI_File *)
AROUND(File_close, gate_member(a1 ? (uintptr_t)*a1 : 0, true, true), NOTHING, 1, MPI_File *)
ON_FILE(set_size, 2, MPI_File, MPI_Offset)
ON_FILE(preallocate, 2, MPI_File, MPI_Offset)
ON_FILE(set_info, 2, MPI_File, MPI_Info)
ON_FILE(set_view, 6, MPI_File, MPI_Offset, MPI_Datatype, MPI_Datatype, const char *, MPI_Info)
ON_FILE(set_atomicity, 2, MPI_File, int)
ON_FILE(seek_shared, 3, MPI_File, MPI_Offset, int)
ON_FILE(sync, 1, MPI_File)
TRANSFERS(read, , void *, int)
TRANSFERS(write, , const void *, int)

#if MPI_VERSION >= 4
WINDOWS(_c, MPI_Aint)
TRANSFERS(read, _c, void *, MPI_Count)
TRANSFERS(write, _c, const void *, MPI_Count)
#endif
