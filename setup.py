"""Compiles ``imgcluster/kernels``; everything else is declared in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Kernels whose loops gain from wider vectors get a second build, chosen at import.
AVX2_KERNELS = {
    "borders",
    "cells",
    "classifying",
    "color_table",
    "colors",
    "dither",
    "filters",
    "lines",
    "lloyd",
    "mixtures",
    "nearest",
    "parsing",
    "patches",
    "planes",
    "regions",
    "roughness",
    "spaces",
    "superpixels",
    "teaching",
    "textures",
    "unmixing",
    "valleys",
}
SHARED_RUNTIME = "imgcluster.kernels._runtime"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "binding": False,
}
# For .ci/checked-kernels: one build, quick to compile, that checks every index.
IS_CHECKED = bool(os.environ.get("IMGCLUSTER_BOUNDS_CHECKS"))

PLATFORM = sysconfig.get_platform()
if PLATFORM.startswith("win"):
    FLAGS, AVX2_FLAG = ["/O2"], "/arch:AVX2"
else:
    # No fused multiply-add, so that both builds round alike.
    FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    FLAGS += ["-fno-wrapv"]  # Python's own -fwrapv stops loops over int from vectorising.
    AVX2_FLAG = "-mavx2"


def extension(name, source, flags):
    return Extension(
        name,
        [source],
        extra_compile_args=FLAGS + flags,
        # C's own complex numbers would check each product for infinities.
        define_macros=[("Py_LIMITED_API", "0x030B0000"), ("CYTHON_CCOMPLEX", "0")],
        py_limited_api=True,
    )


def translate(extensions, folder):
    return cythonize(
        extensions,
        build_dir=f"build/{folder}",
        compiler_directives=DIRECTIVES | {"boundscheck": IS_CHECKED},
        shared_utility_qualified_name=SHARED_RUNTIME,
    )


def kernel(name, suffix="", flags=()):
    return extension(
        f"imgcluster.kernels.{name}{suffix}", f"imgcluster/kernels/{name}.py", [*flags]
    )


def extensions():
    names = sorted(path.stem for path in Path("imgcluster/kernels").glob("[a-z]*.py"))
    runtime = extension(SHARED_RUNTIME, "build/_runtime.c", [])
    if IS_CHECKED:
        return translate([runtime, *(kernel(name, "", ["-O1"]) for name in names)], "checked")
    found = translate([runtime, *map(kernel, names)], "baseline")
    if PLATFORM.endswith(("x86_64", "amd64")):
        wide = [kernel(name, "_avx2", [AVX2_FLAG]) for name in names if name in AVX2_KERNELS]
        found += translate(wide, "avx2")
    return found


class BuildBesideSource(build_ext):
    """Python started in the checkout imports the checkout, so it needs the binaries too."""

    def run(self):
        self.parallel = os.cpu_count()
        super().run()
        self.copy_extensions_to_source()


setup(
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildBesideSource},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
