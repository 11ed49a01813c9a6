"""A pytest plugin that runs every call of an AVX2 kernel in the baseline build too.

Both get the same arguments, and must return and write the same values. ``.ci/run`` uses it.
"""

import threading
import tracemalloc
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from imgcluster import kernels

_lock = threading.Lock()  # Threads may share a table, which must not change between the two runs.
_uncalled = set()


def _compared(name, baseline, wide):
    def call(*arguments):
        if tracemalloc.is_tracing():  # The copies would count as the job's memory.
            return wide(*arguments)
        _uncalled.discard(name)
        arrays = [a for a in arguments if isinstance(a, np.ndarray) and a.flags.writeable]
        with _lock:  # Both run in place, as arguments may overlap.
            before = [array.copy() for array in arrays]
            expected = baseline(*arguments)
            after = [array.copy() for array in arrays]
            for array, old, new in zip(arrays, before, after, strict=True):
                if not np.array_equal(old, new):
                    array[...] = old
            result = wide(*arguments)
            np.testing.assert_equal(result, expected, f"{name} returns")
            for array, new in zip(arrays, after, strict=True):
                if not np.array_equal(array, new):
                    np.testing.assert_array_equal(array, new, f"{name} writes")
        return result

    _uncalled.add(name)
    return call


def _install():
    if not kernels.cpu.HAS_AVX2:
        pytest.exit("this processor has no AVX2, so there is nothing to compare", returncode=0)
    for path in Path(kernels.__file__).parent.glob("*_avx2.*"):
        name = path.name.partition("_avx2")[0]
        baseline, wide = (import_module(f"{kernels.__name__}.{name}{s}") for s in ("", "_avx2"))
        members = dict(vars(wide))
        for key, member in vars(wide).items():
            if getattr(member, "__module__", None) == wide.__name__ and not key.startswith("_"):
                members[key] = _compared(f"{name}.{key}", getattr(baseline, key), member)
        setattr(kernels, name, SimpleNamespace(**members))


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests():
    _install()


def pytest_sessionfinish(session):
    if _uncalled:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    if _uncalled:
        names = ", ".join(sorted(_uncalled))
        terminalreporter.write_line(
            f"No test compared {names}; add its tests to .ci/run's", red=True
        )
