/* A server on loopback that answers while its rank takes part in one large allreduce after another.
 * Each connection is told how many have finished. A client thread of its own keeps asking; so can
 * you, with `nc 127.0.0.1 PORT`. */
#include "example.h"

#include <nbc_uv.h>
#include <stdatomic.h>
#include <unistd.h>

enum { ROUNDS = 20, COUNT = 1 << 21 };

static uv_tcp_t server;
static struct sockaddr_in address;
static double *ones, *sums;
static int size, rounds, answers, right = 1;
static atomic_int serving = 1;

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_connection(uv_stream_t *listener, int status)
{
    uv_tcp_t *client = zeroed(1, sizeof *client);
    char text[64];
    const uv_buf_t reply =
        uv_buf_init(text, (unsigned)snprintf(text, sizeof text, "%d reductions done\n", rounds));

    uv_tcp_init(listener->loop, client);
    if (status == 0 && uv_accept(listener, (uv_stream_t *)client) == 0)
        answers += uv_try_write((uv_stream_t *)client, &reply, 1) > 0;
    uv_close((uv_handle_t *)client, free_handle);
}

static void reduce_again(int result, void *unused)
{
    NBC_Handle handle;

    (void)unused;
    check(result);
    right &= rounds == 0 || sums[COUNT - 1] == size;
    if (rounds++ == ROUNDS) {
        serving = 0;
        uv_close((uv_handle_t *)&server, NULL);
        return;
    }
    sums[COUNT - 1] = 0;
    check(NBC_Iallreduce(ones, sums, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &handle));
    check(NBC_On_complete(&handle, reduce_again, NULL));
}

static void keep_asking(void *unused)
{
    (void)unused;
    while (serving) {
        const int connection = socket(AF_INET, SOCK_STREAM, 0);
        char reply[64];

        if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
            recv(connection, reply, sizeof reply, 0);
        close(connection);
        uv_sleep(1);
    }
}

static void listen_on_loopback(uv_loop_t *loop)
{
    uv_ip4_addr("127.0.0.1", 0, &address);
    uv_tcp_init(loop, &server);
    if (uv_tcp_bind(&server, (struct sockaddr *)&address, 0) ||
        uv_listen((uv_stream_t *)&server, 16, on_connection) ||
        uv_tcp_getsockname(&server, (struct sockaddr *)&address, &(int){sizeof address}))
        die("cannot listen on loopback");
}

int main(int argc, char **argv)
{
    uv_loop_t *loop = uv_default_loop();
    uv_thread_t client;
    int rank, provided;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    ones = zeroed(COUNT, sizeof *ones);
    sums = zeroed(COUNT, sizeof *sums);
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;
    listen_on_loopback(loop);
    printf("rank %d listens on port %d\n", rank, ntohs(address.sin_port));
    if (uv_thread_create(&client, keep_asking, NULL))
        die("cannot start the client");
    check(NBC_Uv_attach(loop));
    reduce_again(NBC_OK, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    check(NBC_Uv_detach(loop));
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    uv_thread_join(&client);
    right &= answers > 0;
    printf("rank %d answered %d requests during %d reductions: %s\n", rank, answers, ROUNDS,
           right ? "ok" : "WRONG");
    free(ones);
    free(sums);
    MPI_Finalize();
    return !right;
}
