"""Labelling a picture in the `classes` mode, where a label depends on the pixel's neighbours."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.features.neighborhoods import sample_patches
from imgcluster.models import ClassModel, LevelModel, TextureModel
from imgcluster.options.table import Options
from imgcluster.pipeline.assign.classes import ClassAssigner, with_bands
from imgcluster.pipeline.fit.phases import fit_phases
from imgcluster.pipeline.phases import textures
from imgcluster.pipeline.phases.describe import describe_classes, describe_levels
from imgcluster.pipeline.phases.inspection import Inspection, inspect_patches
from imgcluster.pipeline.phases.labelling import LevelLabeller, Lighting, lighting_of
from imgcluster.pipeline.phases.strips import Strips, label_slabs, label_strips
from imgcluster.tiles import gathered
from imgcluster.types import NO_LABEL, BandHistogram, Picture


class PhaseAssigner(ClassAssigner):
    """Classes of levels or of textures."""

    model: ClassModel

    def __init__(
        self,
        picture: Picture,
        model: ClassModel,
        options: Options,
        histogram: BandHistogram | None = None,
        inspection: Inspection | None = None,
    ) -> None:
        """``histogram`` and ``inspection`` come from fitting the model to this picture alone."""
        super().__init__(with_bands(picture, model, options), model, options, histogram)
        self.notes = model.notes if histogram else ()
        strips = partial(label_strips, self.picture, k=model.k, mask=self._mask, jobs=options.jobs)
        if isinstance(model, TextureModel):
            label = partial(textures.label_textures, model)
            self._strips: Strips = strips(label, textures.HALOS, tile=textures.TILE)
            return
        assert isinstance(model, LevelModel)
        if not inspection and len(
            patches := sample_patches(self.picture, self._mask, options.seed)
        ):
            inspection = inspect_patches(self.picture, patches)
        if not inspection:
            self._strips = strips(lambda tile, known: np.int8(NO_LABEL), (0, 0, 0))
            return
        if histogram:  # The model's exposure is the picture's own.
            lighting = Lighting(inspection.shading)
        else:
            lighting = lighting_of(self.picture, inspection, model)
        labeller = LevelLabeller(self.picture, inspection, lighting, model)
        self.notes += lighting.notes()
        if labeller.halos[0]:
            steps = labeller.in_two_steps()
            self._strips = label_slabs(self.picture, steps, model.k, self._mask, options.jobs)
        else:
            self._strips = strips(labeller, labeller.halos)

    def _classify(self, pixels: NDArray[Any], top: int) -> NDArray[np.int32]:
        """Return the labels of a picture in memory, whose frames are labelled one by one."""
        return gathered((labels for _, _, labels in self._strips), len(pixels))

    def labeled_strips(self) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        if not self.picture.strip_rows:
            yield from super().labeled_strips()
            return
        for top, pixels, labels in self._strips:
            self._tally.add(pixels, labels, top)
            yield pixels, labels


def prepare_phases(picture: Picture, options: Options) -> PhaseAssigner:
    """Return the assigner of the options' model, or of one fitted to this picture."""
    if isinstance(options.model, ClassModel):
        return PhaseAssigner(picture, options.model, options)
    inspection = None
    if options.features == "texture":
        histogram = describe_classes(picture, options)
    else:
        histogram, inspection = describe_levels(picture, options)
    model = fit_phases(picture.name, histogram, options)
    assert isinstance(model, ClassModel)
    return PhaseAssigner(picture, model, options, histogram, inspection)
