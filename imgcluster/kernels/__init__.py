"""Hot loops, in Cython's pure-Python mode. Import one as ``from imgcluster.kernels import NAME``.

Kernels take arrays and scalars, release the GIL and trust their callers: they check no bounds.
"""

from importlib import import_module
from importlib.machinery import ExtensionFileLoader
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from numpy._core._multiarray_umath import __cpu_features__


def __getattr__(name: str) -> Any:
    """Load the widest build of a kernel that this processor runs."""
    builds = [f"{name}_avx2", name] if __cpu_features__.get("AVX2") else [name]
    spec = next(filter(None, (find_spec(f"{__name__}.{build}") for build in builds)), None)
    if spec is None:
        raise AttributeError(name)
    if not isinstance(spec.loader, ExtensionFileLoader):
        raise ImportError(f"the {name} kernel is not compiled; run `pip install .` in the checkout")
    module: ModuleType = import_module(spec.name)
    globals()[name] = module
    return module
