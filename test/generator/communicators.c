/* Communicators of every origin, with an attribute and an error handler. */
#include "sched/mpi/abi.h"
#include "test/generator/generator.h"

static int keyval = MPI_KEYVAL_INVALID;
static MPI_Errhandler handler;
static _Thread_local int handled, copies;

static void on_error(MPI_Comm *comm, int *error, ...)
{
    (void)comm;
    MPI_Error_class(*error, &handled);
}

int take_handled_error(void)
{
    const int last = handled;

    handled = MPI_SUCCESS;
    return last;
}

static int on_copy(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)extra, (void)value;
    *(void **)copy = NULL;
    *copied = 1;
    copies++;
    return MPI_SUCCESS;
}

/* A value is the size that a last sum is to find. */
static int on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    int sum = 1;

    (void)key, (void)extra;
    if (value && *(int *)value) {
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        EXPECT(sum == *(int *)value);
    }
    return MPI_SUCCESS;
}

void communicators_open(program *p, MPI_Comm parent)
{
    group *g = &p->groups[p->ngroups++];

    if (keyval == MPI_KEYVAL_INVALID) {
        MPI_Comm_create_keyval(on_copy, on_delete, &keyval, NULL);
        MPI_Comm_create_errhandler(on_error, &handler);
        /* Open MPI crashes if two threads make its first topologies at once. */
        MPI_Cart_create(parent, 1, &world_size, &(int){0}, 0, &g->comm);
        MPI_Comm_free(&g->comm);
    }
    *g = (group){.size = world_size, .rank = world_rank};
    for (int i = 0; i < world_size; i++)
        g->members[i] = i;
    MPI_Comm_dup(parent, &g->comm);
    MPI_Comm_set_attr(g->comm, keyval, NULL);
    MPI_Comm_set_errhandler(g->comm, handler);
}

void communicators_close(program *p)
{
    while (p->ngroups > 0)
        if (p->groups[--p->ngroups].rank >= 0)
            MPI_Comm_free(&p->groups[p->ngroups].comm);
}

/* MPICH deletes attributes only when the last operation has gone, which is not at one point of the
 * program on all ranks. So only a communicator that has had none makes a call in its callback. */
void free_communicator(program *p, group *g)
{
    int size = 0;

    if (g == p->groups)
        return;
    if (g->rank >= 0) {
        if (NBC_IS_OPEN_MPI) /* whose own collectives crash if their communicator is freed */
            complete_pending(p, 0);
        if (!g->was_busy && !g->first_group)
            MPI_Comm_set_attr(g->comm, keyval, &size);
        size = g->size;
        MPI_Comm_free(&g->comm);
    }
    *g = p->groups[--p->ngroups];
}

/* ---- Constructors. Each is given a copy of the parent as `made`, and corrects it. ---- */

typedef void constructor(program *p, const group *parent, group *made);

/* Keeps a random part of the members, at least one, in a random order. */
static void choose_members(program *p, group *g, int chosen[MOST_RANKS])
{
    const group all = *g;

    for (int i = 0; i < all.size; i++) {
        const int other = choose(p, i + 1);

        chosen[i] = i;
        chosen[i] = chosen[other];
        chosen[other] = i;
    }
    g->size = 1 + choose(p, all.size);
    g->size = choose(p, 2) ? g->size : all.size;
    g->rank = -1;
    g->is_ring = false;
    for (int i = 0; i < g->size; i++) {
        g->members[i] = all.members[chosen[i]];
        g->rank = g->members[i] == world_rank ? i : g->rank;
    }
}

static void duplicate(program *p, const group *parent, group *made)
{
    const int way = choose(p, p->among_threads ? 2 : 3), before = copies;
    MPI_Request request;

    if (parent->rank < 0)
        return;
    if (way == 0)
        MPI_Comm_dup(parent->comm, &made->comm);
    else if (way == 1)
        MPI_Comm_dup_with_info(parent->comm, MPI_INFO_NULL, &made->comm);
    else if (MPI_Comm_idup(parent->comm, &made->comm, &request) == MPI_SUCCESS)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    note(p, copies - before);
}

/* The rest of the ranks make a communicator too, and give it up. */
static void split(program *p, const group *parent, group *made)
{
    int chosen[MOST_RANKS] = {0};

    choose_members(p, made, chosen);

    const int others = choose(p, 2) ? MPI_UNDEFINED : 1;

    if (parent->rank < 0)
        return;
    MPI_Comm_split(parent->comm, made->rank >= 0 ? 0 : others, made->rank, &made->comm);
    if (made->rank < 0 && others != MPI_UNDEFINED) {
        MPI_Barrier(made->comm);
        MPI_Comm_free(&made->comm);
    }
}

static void create(program *p, const group *parent, group *made)
{
    int chosen[MOST_RANKS] = {0};
    MPI_Group all, some;

    choose_members(p, made, chosen);

    const bool alone = choose(p, 2);

    if (parent->rank < 0 || (alone && made->rank < 0))
        return;
    MPI_Comm_group(parent->comm, &all);
    MPI_Group_incl(all, made->size, chosen, &some);
    if (alone)
        MPI_Comm_create_group(parent->comm, some, 100 + choose(p, 2), &made->comm);
    else
        MPI_Comm_create(parent->comm, some, &made->comm);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
}

static void give_topology(program *p, const group *parent, group *made)
{
    const int way = choose(p, 6), n = parent->size;
    const int next = (parent->rank + 1) % n, previous = (parent->rank + n - 1) % n, one = 1;
    int index[MOST_RANKS], edges[MOST_RANKS];
    MPI_Comm grid;

    made->is_ring = way < 2;
    for (int i = 0; i < n; i++) {
        index[i] = i + 1;
        edges[i] = i;
    }
    if (parent->rank < 0)
        return;
    if (way == 0) {
        MPI_Cart_create(parent->comm, 1, &n, &one, 0, &made->comm);
    } else if (way == 1) {
        MPI_Cart_create(parent->comm, 2, (int[]){n, 1}, (int[]){1, 0}, 0, &grid);
        MPI_Cart_sub(grid, (int[]){1, 0}, &made->comm);
        MPI_Comm_free(&grid);
    } else if (way == 2) {
        MPI_Graph_create(parent->comm, n, index, edges, 0, &made->comm);
    } else if (way == 3) {
        MPI_Dist_graph_create_adjacent(parent->comm, 1, &previous, &one, 1, &next, &one,
                                       MPI_INFO_NULL, 0, &made->comm);
    } else if (way == 4) {
        MPI_Dist_graph_create(parent->comm, 1, &parent->rank, &one, &next, &one, MPI_INFO_NULL, 0,
                              &made->comm);
    } else {
        MPI_Comm_split_type(parent->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made->comm);
    }
}

static void face_each_other(program *p, const group *parent, group *made)
{
    MPI_Comm own;

    made->is_ring = false;
    made->first_group = parent->size > 1 ? 1 + choose(p, parent->size - 1) : 0;
    if (!made->first_group) {
        made->is_ring = parent->is_ring;
        duplicate(p, parent, made);
    } else if (parent->rank >= 0) {
        const bool first = parent->rank < made->first_group;

        MPI_Comm_split(parent->comm, first, 0, &own);
        MPI_Intercomm_create(own, 0, parent->comm, first ? made->first_group : 0, 99, &made->comm);
        MPI_Comm_free(&own);
    }
}

static void merge(program *p, const group *parent, group *made)
{
    (void)p;
    made->first_group = 0;
    if (parent->rank >= 0)
        MPI_Intercomm_merge(parent->comm, parent->rank >= parent->first_group, &made->comm);
}

void make_communicator(program *p, group *g)
{
    static constructor *const constructors[] = {
        duplicate, duplicate, split, create, give_topology, give_topology, face_each_other};
    group made = *g;
    int rank;

    if (p->ngroups == MOST_COMMS)
        return;
    made.comm = MPI_COMM_NULL;
    made.was_busy = false;
    if (g->first_group)
        merge(p, g, &made);
    else
        constructors[choose(p, NBC_COUNT(constructors))](p, g, &made);
    p->groups[p->ngroups++] = made;
    if (made.rank < 0)
        return;
    MPI_Comm_rank(made.comm, &rank);
    EXPECT(rank ==
           made.rank - (made.first_group && made.rank >= made.first_group ? made.first_group : 0));
    MPI_Comm_set_errhandler(made.comm, handler);
}
