/* The mode that measures how well a libuv loop gets on with collectives. */
#include "tools/bench/bench.h"

#include <math.h>
#include <nbc_uv.h>
#include <stdio.h>

static uv_timer_t ticker;
static double last_tick, longest_gap;

static void on_tick(uv_timer_t *timer)
{
    const double now = MPI_Wtime();

    (void)timer;
    longest_gap = fmax(longest_gap, now - last_tick);
    last_tick = now;
}

static void on_done(int result, void *arg)
{
    (void)arg;
    bench_require(result);
    on_tick(&ticker);
    uv_timer_stop(&ticker);
}

static void wait_in_loop(NBC_Handle *handle)
{
    bench_require(NBC_On_complete(handle, on_done, NULL));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

/* The longest that a tick of a 1 ms timer comes late. */
static double worst_delay(workload *w)
{
    NBC_Handle handle;

    bench_barrier();
    uv_update_time(uv_default_loop());
    uv_timer_start(&ticker, on_tick, 1, 1);
    last_tick = MPI_Wtime();
    longest_gap = 1e-3;
    bench_require(invoke_start(w->model.id, w->args, &handle));
    wait_in_loop(&handle);
    return bench_max_over_ranks(longest_gap - 1e-3);
}

static bool timer_cell(const bench_options *o, nbc_collective_id id, int64_t bytes)
{
    double delays[BENCH_MOST_SAMPLES];
    workload w;

    workload_open(&w, id, bytes);
    for (int i = 0; i < o->batches; i++)
        delays[i] = 1e3 * worst_delay(&w);

    const bool right = workload_is_right(&w, 0);
    const double median = bench_median(delays, o->batches);

    if (bench_rank == 0)
        printf("during %s of %lld bytes, the latest tick of a 1 ms timer is %.2f ms late (worst of "
               "%d calls: %.2f)\n",
               nbc_collectives[id]->name, (long long)bytes, median, o->batches,
               delays[o->batches - 1]);
    workload_close(&w);
    return right;
}

bool bench_loop(const bench_options *o)
{
    uv_loop_t *loop = uv_default_loop();
    bool right = true;

    uv_timer_init(loop, &ticker);
    bench_require(NBC_Uv_attach(loop));
    for (int i = 0; i < o->ncollectives; i++)
        for (int s = 0; s < o->nsizes; s++)
            right &= timer_cell(o, o->collectives[i], o->sizes[s]);
    bench_late_peer(o, "in a libuv loop", wait_in_loop);
    bench_require(NBC_Uv_detach(loop));
    uv_close((uv_handle_t *)&ticker, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    return right;
}
