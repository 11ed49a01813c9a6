"""Labelling a picture with classes that strokes taught."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import InputError
from imgcluster.features import weights
from imgcluster.features.sampling import counted
from imgcluster.features.taught.classifying import CONFIDENCE_STEP, labelled_strips
from imgcluster.features.taught.scene import scenes
from imgcluster.models import TaughtModel
from imgcluster.options.table import Options
from imgcluster.pipeline.assign.assigner import Outcome
from imgcluster.pipeline.assign.classes import ClassAssigner, with_bands
from imgcluster.pipeline.strokes import own_source, teaching_notes
from imgcluster.pipeline.teach.model import fit_examples
from imgcluster.tiles import gathered
from imgcluster.types import NO_LABEL, Picture

Strip = tuple[NDArray[Any], NDArray[np.int32]]  # pixels and their labels


class TaughtAssigner(ClassAssigner):
    model: TaughtModel

    def __init__(self, picture: Picture, model: TaughtModel, options: Options) -> None:
        head = model.classifier.deep
        if head and head.weights_sha256 != weights.SHA256:
            raise InputError(
                f"{picture.name}: the model needs other weights ({head.weights_sha256[:12]}) than "
                "this version's; teach it again, or use the version that saved it"
            )
        super().__init__(with_bands(picture, model, options), model, options, None)
        self._found = np.empty((0, 0), np.int32)
        self._confidence_sum, self._confidence_count = 0.0, 0

    def _classified(self) -> Iterator[Strip]:
        picture, top = self.picture, 0
        for scene in scenes(picture):
            for strip in labelled_strips(scene, self.model.classifier, self.options.jobs):
                pixels, labels, confidence = strip
                places = slice(top * picture.size[1], top * picture.size[1] + labels.size)
                kept = counted(picture, pixels.reshape(labels.size, -1), places, self._mask)
                if kept is not None:
                    labels.reshape(-1)[~kept] = NO_LABEL
                confidence = confidence[labels[::CONFIDENCE_STEP, ::CONFIDENCE_STEP] >= 0]
                self._confidence_sum += float(confidence.sum(dtype=np.float64))
                self._confidence_count += confidence.size
                top += len(labels)
                yield pixels, labels

    def _classify(self, pixels: NDArray[Any], top: int) -> NDArray[np.int32]:
        return self._found

    def labeled_strips(self) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        strips, top = self._classified(), 0
        if not self.picture.strip_rows:  # A picture in memory is one strip.
            labels = gathered((each for _, each in strips), self.picture.size[0])
            strips = iter([(self.picture.pixels[:], labels)])
        elif self.picture.stack:  # A stack's strips are whole planes.
            strips = _regrouped(strips, self.picture.frames()[0].stop)
        for pixels, self._found in strips:
            yield pixels, self.label(pixels, top)
            top += len(pixels)
        if self.options.teaches:  # A run that shares the model says this once, for all its files.
            self.notes += teaching_notes(self.model) if self.options.examples else ()
            self.notes += self.model.notes

    def outcome(self) -> Outcome:
        count = self._confidence_count
        return (
            super().outcome()._replace(confidence=self._confidence_sum / count if count else None)
        )


def _regrouped(strips: Iterator[Strip], rows: int) -> Iterator[Strip]:
    held: list[Strip] = []
    for strip in strips:
        held.append(strip)
        if sum(len(labels) for _, labels in held) == rows:
            pixels, labels = map(np.concatenate, zip(*held, strict=True))
            yield pixels, labels
            held = []


def prepare_taught(picture: Picture, options: Options) -> TaughtAssigner:
    """Return the assigner of the options' model, or of one taught on this picture."""
    if isinstance(options.model, TaughtModel):
        return TaughtAssigner(picture, options.model, options)
    if options.examples:
        model = fit_examples([picture], [own_source(picture, options)], options)
    else:
        from imgcluster.pipeline.teach.deep_classes import fit_deep_classes

        model = fit_deep_classes(picture.name, [picture], options)
    return TaughtAssigner(picture, model, options)
