/* Progress from a libuv loop. Link with `pkg-config --libs nbc-uv`. */
#ifndef NBC_UV_H
#define NBC_UV_H

#include <nbc.h>
#include <uv.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Call both on the loop's thread. While operations are in flight, or callbacks are due, a hook
 * advances them and keeps the loop alive; callbacks then run on the loop only. One loop can be
 * attached at a time. */
NBC_PUBLIC int NBC_Uv_attach(uv_loop_t *loop);

/* Returns pending callbacks to polling. After one more uv_run, the loop can be closed.
 * Closing all of its handles, as with uv_walk, detaches it too; this call is then optional. */
NBC_PUBLIC int NBC_Uv_detach(uv_loop_t *loop);

#ifdef __cplusplus
}
#endif

#endif
