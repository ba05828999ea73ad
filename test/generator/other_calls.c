/* What a program does beside its collectives: messages, windows, files and mistakes. In each, some
 * ranks first finish their pending collectives, which the others must advance while they block. */
#include "test/generator/generator.h"

#include <stdio.h>

static void finish_first_on_some(program *p)
{
    if (random_below(&p->own_seed, 3) == 0)
        complete_pending(p, 0);
}

static void note_status(program *p, const MPI_Status *status)
{
    int count;

    MPI_Get_count(status, MPI_INT, &count);
    note(p, status->MPI_SOURCE);
    note(p, status->MPI_TAG);
    note(p, status->MPI_ERROR);
    note(p, count);
}

static void receive(int way, int *data, int count, int from, MPI_Comm comm, MPI_Status *status)
{
    MPI_Message message;
    MPI_Request request;

    if (way == 0) {
        MPI_Recv(data, count, MPI_INT, from, MPI_ANY_TAG, comm, status);
    } else if (way == 1) {
        MPI_Probe(from, MPI_ANY_TAG, comm, status);
        MPI_Recv(data, count, MPI_INT, from, status->MPI_TAG, comm, status);
    } else if (way == 2) {
        MPI_Mprobe(from, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(data, count, MPI_INT, &message, status);
    } else {
        MPI_Irecv(data, count, MPI_INT, from, MPI_ANY_TAG, comm, &request);
        if (way == 3)
            MPI_Wait(&request, status);
        else
            MPI_Waitany(1, &request, &(int){0}, status);
    }
    status->MPI_ERROR = way == 3 ? status->MPI_ERROR : 0;
}

/* Round a ring, whose first rank receives last. */
void exchange_messages(program *p, group *g)
{
    const int count = choose(p, 2) ? 2 : 30000, tag = choose(p, 50), way = choose(p, 7);
    const int next = (g->rank + 1) % g->size, previous = (g->rank + g->size - 1) % g->size;
    MPI_Status status = {.MPI_ERROR = -1};

    if (g->first_group)
        return;

    int *out = calloc(2 * (size_t)count, sizeof *out), *in = out + count;

    EXPECT(out);
    out[count - 1] = in[count - 1] = tag + g->rank;
    finish_first_on_some(p);
    if (way == 5 || g->size == 1) {
        MPI_Sendrecv(out, count, MPI_INT, next, tag, in, count, MPI_INT, previous, tag, g->comm,
                     &status);
    } else if (way == 6) {
        MPI_Sendrecv_replace(in, count, MPI_INT, next, tag, previous, tag, g->comm, &status);
    } else {
        if (g->rank > 0)
            receive(way, in, count, previous, g->comm, &status);
        (tag % 2 ? MPI_Ssend : MPI_Send)(out, count, MPI_INT, next, tag, g->comm);
        if (g->rank == 0)
            receive(way, in, count, previous, g->comm, &status);
    }
    EXPECT(in[count - 1] == tag + previous);
    note_status(p, &status);
    free(out);
}

void access_window(program *p, group *g)
{
    const int next = (g->rank + 1) % g->size, value = choose(p, 1000), mine = value + g->rank;
    const bool passive = choose(p, 2);
    MPI_Win window;
    int *memory;

    if (g->first_group)
        return;
    finish_first_on_some(p);
    MPI_Win_allocate(4 * sizeof(int), sizeof(int), MPI_INFO_NULL, g->comm, &memory, &window);
    *memory = 0;
    if (passive) {
        MPI_Barrier(g->comm);
        finish_first_on_some(p);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
        MPI_Accumulate(&mine, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock(next, window);
        MPI_Barrier(g->comm);
        MPI_Win_lock(MPI_LOCK_SHARED, g->rank, 0, window);
    } else {
        MPI_Win_fence(0, window);
        MPI_Put(&mine, 1, MPI_INT, next, 0, 1, MPI_INT, window);
        finish_first_on_some(p);
        MPI_Win_fence(0, window);
    }
    EXPECT(*memory == value + (g->rank + g->size - 1) % g->size);
    if (passive)
        MPI_Win_unlock(g->rank, window);
    MPI_Win_free(&window);
}

void use_file(program *p, group *g)
{
    const int value = choose(p, 1000), mine = value + g->rank, next = (g->rank + 1) % g->size;
    char name[4096];
    MPI_Status status;
    MPI_File file;
    int theirs = -1;

    if (g->first_group)
        return;
    snprintf(name, sizeof name, "%s.%llx", getenv("GENERATOR_FILE"), (unsigned long long)p->seed);
    finish_first_on_some(p);
    EXPECT(MPI_File_open(g->comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                         MPI_INFO_NULL, &file) == MPI_SUCCESS);
    finish_first_on_some(p);
    MPI_File_write_at_all(file, g->rank * (MPI_Offset)sizeof mine, &mine, 1, MPI_INT, &status);
    MPI_Barrier(g->comm);
    MPI_File_read_at_all(file, next * (MPI_Offset)sizeof mine, &theirs, 1, MPI_INT, &status);
    EXPECT(theirs == value + next);
    MPI_File_close(&file);
}

static void note_error(program *p, int returned)
{
    const int handled = take_handled_error();

    EXPECT(handled != MPI_SUCCESS);
    note(p, handled);
    MPI_Error_class(returned, &returned);
    note(p, returned);
}

/* The communicator's handler must hear of each once. The predefined ones' are fatal. */
void provoke_errors(program *p, group *g)
{
    int data[2] = {0};

    if (g->first_group || g->size < 2)
        return;
    finish_first_on_some(p);
    if (g->rank == 0) {
        MPI_Send(data, 2, MPI_INT, 1, 0, g->comm);
        note_error(p, MPI_Recv(data, 1, MPI_INT, g->size, 0, g->comm, MPI_STATUS_IGNORE));
    } else if (g->rank == 1) {
        note_error(p, MPI_Recv(data, 1, MPI_INT, 0, 0, g->comm, MPI_STATUS_IGNORE));
    }
}
