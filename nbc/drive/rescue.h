/* The drop-in layer's thread, which advances operations only when nobody else does: when the
 * program is blocked in a call that the layer cannot see into. Neither call may be made with the
 * engine lock held. */
#ifndef NBC_NBC_RESCUE_H
#define NBC_NBC_RESCUE_H

#include <stdbool.h>

/* Returns whether it, or the progress thread in its place, is running. `hooked` says that MPI
 * advances us from its own waits. */
bool nbc_rescue_start(bool hooked);

void nbc_rescue_stop(void);

#endif
