/** @file
 *  Progress from a libuv loop. */
#ifndef NBC_UV_H
#define NBC_UV_H

#include <nbc.h>
#include <uv.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup nbc_libuv Progress and callbacks from a libuv loop
 *  @details Include `<nbc_uv.h>`, and link with `pkg-config --libs nbc-uv`. Call both functions on
 *  the loop's thread.
 *  @{ */

/** Lets a libuv loop advance operations. Local. While operations are in flight, or callbacks are
 *  due, a hook advances them and keeps the loop alive. The callbacks of NBC_On_complete() then run
 *  on the loop only. A second loop is refused. */
NBC_PUBLIC int NBC_Uv_attach(uv_loop_t *loop);

/** Detaches the loop, so that tests, waits and the progress thread run callbacks again. Local.
 *  After one more uv_run, the loop can be closed. Closing all of its handles, as with uv_walk,
 *  detaches it too; this call is then optional. A loop that was not attached gives
 *  NBC_INVALID_PARAM. */
NBC_PUBLIC int NBC_Uv_detach(uv_loop_t *loop);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
