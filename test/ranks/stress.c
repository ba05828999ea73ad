/* Random calls, many at once, against the model. TEST_SEED and TEST_OPERATIONS vary the run. */
#define SUITE "stress"
#include "test/ranks/exercise.h"

#include "nbc/api/runtime.h"

#include <malloc.h>
#include <stdio.h>

enum { FLIGHTS = 12, OPERATIONS_PER_ERA = 400, MOST_VENUES = 5 };

/* A communicator, with what the model needs to know of it. */
typedef struct {
    MPI_Comm comm;
    int rank;
    model model;
} venue;

typedef struct {
    const venue *venue;
    exercise x;
    NBC_Handle handle;
    bool persistent, active;
} flight;

static flight flights[FLIGHTS];

/* All ranks draw alike from the first, which decides the calls. The second decides the waits. */
static uint64_t shared_seed, own_seed;

static int64_t number_from(const char *variable, int64_t otherwise)
{
    const char *text = getenv(variable);

    return text ? strtoll(text, NULL, 10) : otherwise;
}

static void sow(void)
{
    shared_seed = (uint64_t)number_from("TEST_SEED", 1);
    own_seed = model_hash(shared_seed, (uint64_t)world_rank + 1);
}

static void land(flight *f, bool wait)
{
    int done = 1;

    if (!f->active)
        return;
    OK(wait ? NBC_Wait(&f->handle, MPI_STATUS_IGNORE)
            : NBC_Test(&f->handle, &done, MPI_STATUS_IGNORE));
    if (done)
        exercise_verify(&f->x);
    f->active = !done;
}

static void retire(flight *f)
{
    land(f, true);
    if (f->persistent)
        OK(NBC_Request_free(&f->handle));
    if (f->venue)
        exercise_close(&f->x);
    *f = (flight){0};
}

static bool is_defined(nbc_collective_id id, const model *m)
{
    if (m->first_group)
        return nbc_collectives[id]->inter;
    return !nbc_is_neighborly(nbc_collectives[id]) || m->ndims > 0 ||
           (m->directed && id != NBC_ID_cart_shift_xchg);
}

static void plan(flight *f, int most_items)
{
    model m = f->venue->model;

    do
        m.id = (nbc_collective_id)random_below(&shared_seed, NBC_NCOLLECTIVES);
    while (!is_defined(m.id, &m));

    scenario s = scenario_at_random(m, f->venue->comm, &shared_seed);

    s.model.count %= most_items + 1;
    exercise_open(&f->x, s);
    f->persistent = random_below(&shared_seed, 4) == 0;
    if (f->persistent)
        OK(invoke_init(m.id, &f->x.args, MPI_INFO_NULL, &f->handle));
}

/* Starts one operation, and looks after some other one. */
static void step(const venue venues[], int nvenues, int most_items)
{
    const int rank_in_world = world_rank;
    flight *f = &flights[random_below(&shared_seed, FLIGHTS)];
    const bool again = f->persistent && random_below(&shared_seed, 4) > 0;

    land(f, true);
    if (!again) {
        retire(f);
        f->venue = &venues[random_below(&shared_seed, nvenues)];
    }
    world_rank = f->venue->rank;
    if (!again)
        plan(f, most_items);
    exercise_load(&f->x);
    world_rank = rank_in_world;
    OK(f->persistent ? NBC_Start(&f->handle)
                     : invoke_start(f->x.s.model.id, &f->x.args, &f->handle));
    exercise_scribble(&f->x);
    f->active = true;

    const int how = random_below(&own_seed, 4);

    if (how < 2)
        land(&flights[random_below(&own_seed, FLIGHTS)], how);
}

static void retire_all(void)
{
    for (int i = 0; i < FLIGHTS; i++)
        retire(&flights[(i + world_rank) % FLIGHTS]);
    RUN(NBC_Ibarrier, MPI_COMM_WORLD);
}

static void force_at_random(MPI_Comm comm)
{
    char key[64];
    MPI_Info info;

    MPI_Info_create(&info);
    for (nbc_collective_id id = 0; id < NBC_NCOLLECTIVES; id++) {
        const nbc_menu *menu = &nbc_collectives[id]->menu;

        snprintf(key, sizeof key, "nbc_%s_alg", nbc_collectives[id]->name);
        MPI_Info_set(info, key,
                     menu->algorithms[random_below(&shared_seed, menu->nalgorithms)].name);
    }
    snprintf(key, sizeof key, "%d", 2000 + random_below(&shared_seed, 40000));
    MPI_Info_set(info, "nbc_segment_bytes", key);
    snprintf(key, sizeof key, "%d", 2 + random_below(&shared_seed, 4));
    MPI_Info_set(info, "nbc_radix", key);
    MPI_Info_set(info, "nbc_window", key);
    OK(NBC_Comm_set_info(comm, info));
    MPI_Info_free(&info);
}

static int open_venues(venue v[MOST_VENUES])
{
    const int n = world_size, first_group = 1 + random_below(&shared_seed, nbc_max(1, n - 1));
    const model ring = {.size = n, .ndims = 1, {n}, {1}};
    const model graph = {.size = n, .directed = true};

    v[0] = (venue){topology_of(&ring), world_rank, ring};
    v[1] = (venue){topology_of(&graph), world_rank, graph};
    for (int i = 2; i < 4; i++) {
        v[i].model = (model){.size = n};
        MPI_Comm_split(MPI_COMM_WORLD, 0, random_below(&own_seed, n), &v[i].comm);
        MPI_Comm_rank(v[i].comm, &v[i].rank);
        force_at_random(v[i].comm);
    }
    if (n == 1)
        return MOST_VENUES - 1;
    v[4] = (venue){split_in_two(first_group), world_rank, {.size = n, .first_group = first_group}};
    return MOST_VENUES;
}

TEST(anything_on_any_communicator, 1)
{
    const int64_t operations = number_from("TEST_OPERATIONS", 10LL * OPERATIONS_PER_ERA);

    sow();
    for (int64_t done = 0; done < operations; done += OPERATIONS_PER_ERA) {
        venue venues[MOST_VENUES];
        const int nvenues = open_venues(venues);

        snprintf(doing, sizeof doing, "operations from %lld on", (long long)done);
        for (int i = 0; i < OPERATIONS_PER_ERA; i++)
            step(venues, nvenues, INT16_MAX);
        retire_all();
        for (int i = 0; i < nvenues; i++)
            MPI_Comm_free(&venues[i].comm);
    }
}

static int64_t heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();

    return (int64_t)(heap.uordblks + heap.hblkhd);
}

/* The sequence numbers begin so high that they wrap on the way, and the tags with them. */
TEST(one_communicator_for_long, 1)
{
    enum { LAPS = 10 };
    const int64_t lap = number_from("TEST_OPERATIONS", 50000) / LAPS;
    const model ring = {.size = world_size, .ndims = 1, {world_size}, {1}};
    const venue only = {topology_of(&ring), world_rank, ring};
    int64_t warm = 0;
    nbc_comm *state;

    sow();
    nbc_enter();
    OK(nbc_comm_of(only.comm, &state));
    state->sequence[false].next = state->sequence[true].next = -(uint64_t)(lap / 2);
    nbc_leave();
    for (int laps = 1; laps <= LAPS; laps++) {
        for (int64_t i = 0; i < lap; i++)
            step(&only, 1, 20);
        retire_all();
        warm = laps == 2 ? heap_bytes() : warm;
        if (world_rank == 0)
            printf("# %lld operations: %lld bytes of heap\n", (long long)laps * lap,
                   (long long)heap_bytes());
    }
    EXPECT(state->sequence[false].next < (uint64_t)(LAPS * lap) &&
           state->sequence[true].next < (uint64_t)(LAPS * lap));
    EXPECT(!setting_is("TEST_OPERATIONS", NULL) || heap_bytes() < warm + MIB);
    MPI_Comm_free(&(MPI_Comm){only.comm});
}
