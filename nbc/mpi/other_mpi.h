#pragma once

/* Ends the process, with the reason. */
_Noreturn void layer_refuse_other_mpi(const char *path);
