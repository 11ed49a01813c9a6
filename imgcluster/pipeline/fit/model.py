"""Fitting whichever model a histogram calls for."""

from imgcluster.models import Model
from imgcluster.options.table import Options
from imgcluster.pipeline.fit.classes import fit_classes
from imgcluster.pipeline.fit.palette import fit_palette
from imgcluster.types import BandHistogram, Histogram


def fit_model(name: str, histogram: Histogram, options: Options) -> Model:
    if options.mode_traits.uses_neighbors:
        from imgcluster.pipeline.fit.phases import fit_phases

        return fit_phases(name, histogram, options)
    if isinstance(histogram, BandHistogram):
        return fit_classes(name, histogram, options)
    return fit_palette(name, histogram, options)
