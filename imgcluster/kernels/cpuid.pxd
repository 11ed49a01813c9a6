# Pure-Python mode cannot declare C functions, so cpu.py imports this one from here.
cdef extern from *:
    """
    #if defined(_M_X64) && !defined(_M_ARM64EC)
    #include <windows.h>
    #define runs_avx2() IsProcessorFeaturePresent(40) /* PF_AVX2_INSTRUCTIONS_AVAILABLE */
    #elif defined(__x86_64__)
    #define runs_avx2() (__builtin_cpu_init(), __builtin_cpu_supports("avx2"))
    #else
    #define runs_avx2() 0
    #endif
    """
    bint runs_avx2()
