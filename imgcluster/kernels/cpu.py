"""What this processor and its operating system can run."""

from cython.cimports.imgcluster.kernels.cpuid import runs_avx2

HAS_AVX2 = runs_avx2()
