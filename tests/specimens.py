"""The benchmarks' generator of micrographs with known classes."""

import runpy
from types import SimpleNamespace

from pictures import ROOT

generated = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "micrographs.py")))
SHAPE = (320, 400)
LEVELS = (70, 125, 180)
COLORS = [(60, 80, 70), (150, 110, 90), (170, 180, 200)]


def layout(seed=0, **settings):
    return generated.layout(SHAPE, seed, grain_scale=16, **settings)


def specimen(seed=0, levels=LEVELS, noise=12, blur=0.7, gain=1.0, **settings):
    return generated.imaged(layout(seed), levels, noise, blur, gain, seed, **settings)


def vignetting(depth=0.35):
    return generated.lighting(SHAPE, depth)


def right(labels, truth):
    return (labels == truth).mean()
