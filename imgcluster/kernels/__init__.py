"""Hot loops, in Cython's pure-Python mode. Import one as ``from imgcluster.kernels import NAME``.

Kernels take arrays and scalars, release the GIL and trust their callers: they check no bounds.
"""

import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader
from importlib.util import find_spec
from typing import Any


def __getattr__(name: str) -> Any:
    """Load the widest build of a kernel that this processor runs."""
    spec = find_spec(f"{__name__}.{name}_avx2")
    if not (spec and sys.modules[__name__].cpu.HAS_AVX2):
        spec = find_spec(f"{__name__}.{name}")
    if spec is None:
        raise AttributeError(name)
    if not isinstance(spec.loader, ExtensionFileLoader):
        raise ImportError(f"the {name} kernel is not compiled; run `pip install .` in the checkout")
    globals()[name] = import_module(spec.name)
    return globals()[name]
