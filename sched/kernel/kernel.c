#include "sched/kernel/kernel.h"

extern const nbc_kernel_set nbc_kernels_portable, nbc_kernels_avx2, nbc_kernels_avx512;

const nbc_kernel_set *nbc_kernels = &nbc_kernels_portable;

const nbc_kernel_set *nbc_kernels_supported(int index)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && index-- == 0)
        return &nbc_kernels_avx512;
    if (__builtin_cpu_supports("avx2") && index-- == 0)
        return &nbc_kernels_avx2;
#endif
    return index == 0 ? &nbc_kernels_portable : NULL;
}

__attribute__((constructor)) static void pick_fastest(void)
{
    nbc_kernels = nbc_kernels_supported(0);
}
