"""What every way of labelling a picture has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.models import Model
from imgcluster.options.table import Options
from imgcluster.pipeline.naming import named, with_names
from imgcluster.results import Segment
from imgcluster.types import Palette, Picture


class Outcome(NamedTuple):
    """What is known once every pixel has its label."""

    palette: Palette  # with the shares
    centers: NDArray[np.float64]
    pixels: int  # how many are visible and labelled
    mse: float  # over those pixels
    psnr: float | None = None
    table: tuple[Segment, ...] = ()
    confidence: float | None = None  # of taught classes: the mean probability of the one chosen


def psnr(mse: float, span: float, channels: int) -> float:
    """Return decibels for an error summed over ``channels``, each with a range of ``span``."""
    return 10 * math.log10(span**2 * channels / mse) if mse else math.inf


class Assigner(ABC):
    """Labels one picture, once, from top to bottom. A picture in memory is one strip."""

    model: Model | None = None
    notes: tuple[str, ...] = ()  # where a guarantee could not be met, and why
    # The colours that the labels index, if they are known beforehand and every pixel gets one.
    colors: NDArray[np.uint8] | None = None

    def __init__(self, picture: Picture, options: Options) -> None:
        self.picture, self.options = picture, options

    @abstractmethod
    def label(self, pixels: NDArray[Any], top: int) -> NDArray[Any]:
        """Return the final labels of the strip that starts at row ``top``, and count them."""

    @abstractmethod
    def outcome(self) -> Outcome: ...

    def named_outcome(self) -> Outcome:
        """Return the outcome, with any ``names`` in its palette."""
        outcome = self.outcome()
        names = self.options.names
        return outcome._replace(palette=named(self.picture.name, outcome.palette, names))

    def named_model(self) -> Model | None:
        return self.model and with_names(self.picture.name, self.model, self.options.names)

    def maps(self, labels: NDArray[Any]) -> dict[str, Any]:
        """Return the per-pixel result fields that the options ask for."""
        return {}

    def labeled_strips(self) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Yield each strip's own pixels and their labels. A volume's strips are whole slices."""
        return ((pixels, self.label(pixels, top)) for top, pixels in self.picture.strips())

    def strips(self) -> Iterator[NDArray[Any]]:
        return (labels for _, labels in self.labeled_strips())

    def _absorb_specks(
        self, labels: NDArray[Any], points: NDArray[Any], alpha: NDArray[np.uint8] | None = None
    ) -> None:
        """Apply ``min_region`` in place. A picture that needs it is never read in strips."""
        from imgcluster.reconstruct.specks import absorb_specks, stuck_note

        least, stack = self.options.min_region, self.picture.stack
        plane = self.picture.frames()[0].stop, labels.shape[1]
        frames = labels.reshape(-1, stack.slices if stack else 1, *plane)
        stuck = sum(absorb_specks(frame, least, points, alpha) for frame in frames)
        self.notes += stuck_note(stuck, least)
