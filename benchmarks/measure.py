"""Timing, peak memory and tables, for all the benchmarks."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

# A child's peak memory starts at its parent's, so a bare interpreter stands in between.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss, status)
"""


def program(name):
    return shutil.which(
        name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    )


def seconds(work, repeats=3, budget=1.5):
    """Return the best time of a few runs (one, if it is slow) and the result."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def command(name, *arguments, repeats=3, budget=2.0):
    """Return a program's best wall time, and the peak MiB of its largest process."""
    runs = []
    while len(runs) < repeats and sum(run[0] for run in runs) < budget:
        line = [sys.executable, "-S", "-c", _LAUNCHER, program(name), *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, check=True)
        elapsed, peak, status = map(float, done.stdout.split())
        if status:
            raise RuntimeError(f"{name} {arguments} failed: {done.stderr}")
        runs.append((elapsed, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)))
    return min(runs)[0], max(run[1] for run in runs)


def geomean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def photo_paths(folders):
    paths = (path for folder in folders for path in sorted(Path(folder).iterdir()))
    return [path for path in paths if path.suffix.lower() in (".png", ".jpg", ".jpeg")]


def rgb(path):
    return np.asarray(Image.open(path).convert("RGB"))


def mse(original, result):
    rows = zip(original, np.reshape(result, original.shape), strict=True)
    return sum(np.square(a.astype(float) - b).sum() for a, b in rows) / original[..., 0].size


def table(title, header, rows):
    def cell(value):
        if not isinstance(value, float):
            return str(value)
        return f"{value:.0f}" if value >= 100 else f"{value:.3f}" if value < 2 else f"{value:.1f}"

    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
