/* For the tests that make MPI's own calls, in a program that is linked with the drop-in layer. */
#pragma once

#include "test/ranks/harness.h"

#include <dlfcn.h>

#define WORLD MPI_COMM_WORLD
#define SUCCEEDS(call) EXPECT((call) == MPI_SUCCESS)

/* MPI's function, without an import that the layer could see. */
#define NEXT(name) ((__typeof__(name) *)(uintptr_t)dlsym(RTLD_NEXT, #name))
