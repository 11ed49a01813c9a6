"""Whether a picture is of the same kind as others, or as those that a model was fitted on."""

from collections.abc import Iterable

import numpy as np

from imgcluster.errors import InputError
from imgcluster.features import sampling
from imgcluster.results import Model
from imgcluster.types import (
    Picture,
)

# Values this many times beyond all that a model saw are on another scale, not merely brighter.
_OTHER_SCALE = 6


def layout(picture: Picture) -> tuple[int, str]:
    dtype = picture.pixels.dtype
    return picture.bands, "float" if dtype.kind == "f" else dtype.name


def describe(layouts: Iterable[tuple[int, str]]) -> str:
    return " or ".join(f"{bands}-band {dtype}" for bands, dtype in sorted(layouts))


def is_unit_beside(top: float, other_top: float) -> bool:
    """Say whether floats up to ``top`` are in 0..1, and the others plainly on another scale."""
    return 0 < top <= 1.5 and other_top > 48


def check_band_names(picture: Picture, names: tuple[str, ...], whose: str) -> None:
    if all(names) and all(picture.band_names) and names and picture.band_names not in ((), names):
        raise InputError(
            f"{picture.name}: has the channels {', '.join(picture.band_names)}, but {whose} "
            f"{', '.join(names)}; export them in one order, under the same names"
        )


def check_model(picture: Picture, model: Model) -> None:
    """Refuse a picture with other bands, or another range, than the model was fitted on."""
    if layout(picture) not in model.layouts:
        remedy = "fit another model" + ("" if model.encoding else ", or pass its file as --palette")
        raise InputError(
            f"{picture.name}: is {describe([layout(picture)])}, but the model was fitted on "
            f"{describe(model.layouts)}; {remedy}"
        )
    check_band_names(picture, model.band_names, "the model was fitted on")
    if not model.encoding and not picture.value_range:
        raise InputError(f"{picture.name}: its values are not in 0..1; give --value-range")
    if not model.encoding or picture.pixels.dtype == np.uint8:
        return
    values = sampling.sample(picture, 4096, 0)[0][:, : picture.bands].astype(float)
    level = float(np.quantile(np.abs(values), 0.9)) if len(values) else 0
    reach = max(map(abs, model.extent))
    # Dim images are real, so the only smaller scale that is refused is 0..1.
    is_shrunk = picture.pixels.dtype.kind == "f" and is_unit_beside(
        np.abs(values).max(initial=0), reach
    )
    if level > max(_OTHER_SCALE * reach, 1.5) or is_shrunk:
        raise InputError(
            f"{picture.name}: its values run {values.min():g}..{values.max():g}, but the model was "
            f"fitted on {model.extent[0]:g}..{model.extent[1]:g}; rescale it, or fit another model"
        )
