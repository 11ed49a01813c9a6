"""Colour management: from an ICC profile, a declared colour space, CMYK or Lab to sRGB."""

from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import linear_to_srgb, take_rows
from imgcluster.load.color_spaces import ColorSpace, to_linear
from imgcluster.load.decoded import Decoded
from imgcluster.load.samples import cast
from imgcluster.types import full_alpha

Conversion = Callable[[NDArray[Any]], NDArray[Any]]

# By the number of bands: the signature in an ICC header, and Little CMS's name.
_PROFILE_SPACES = {1: (b"GRAY", "gray"), 3: (b"RGB ", "rgb"), 4: (b"CMYK", "cmyk")}


def to_srgb(decoded: Decoded, bands: int, dtype: np.dtype[Any]) -> Conversion | None:
    """Return the conversion of (n, bands) colours, or None if they are sRGB already."""
    is_cmyk = decoded.color_model == "cmyk" and bands == 4
    if decoded.color_model == "lab" and bands == 3:
        return _transform(imagecodecs.cms_profile("lab4"), "lab", bands, dtype)
    signature, space = _PROFILE_SPACES.get(bands, (b"", ""))
    if dtype.name in ("uint8", "uint16", "float32") and (bands in (1, 3) or is_cmyk):
        # Viewers ignore a profile that is damaged, or made for other channels.
        if decoded.profile and decoded.profile[16:20] == signature:
            try:
                return _managed(decoded.profile, space, bands, dtype)
            except imagecodecs.CmsError:
                pass
        if decoded.color_space and dtype.kind == "u" and not is_cmyk:
            return _from_color_space(decoded.color_space, bands, dtype)
    return _plain_cmyk if is_cmyk else None


def _from_color_space(space: ColorSpace, bands: int, dtype: np.dtype[Any]) -> Conversion | None:
    white = np.iinfo(dtype).max
    if bands == 1 or space.has_srgb_primaries:  # Only the curve differs, so one table serves.
        shown = linear_to_srgb(to_linear(np.linspace(0, 1, white + 1), space.curve))
        table = cast(shown * white, dtype)[:, None]
        return lambda colors: take_rows(table, colors)[..., 0]
    points = np.reshape(space.primaries, (3, 2))
    profile = imagecodecs.cms_profile(
        "rgb",
        whitepoint=(*space.white_point, 1.0),
        primaries=np.column_stack([points, np.ones(3)]).ravel().tolist(),
        transferfunction=cast(
            to_linear(np.linspace(0, 1, 4096), space.curve) * 65535, np.dtype(np.uint16)
        ),
    )
    return _managed(profile, "rgb", bands, dtype)


def _transform(profile: bytes, space: str, bands: int, dtype: np.dtype[Any]) -> Conversion:
    # Floats go through linear light, where Little CMS does not clip them to the gamut.
    is_float = dtype.kind == "f"
    target = imagecodecs.cms_profile("linearrgb" if is_float else "srgb")

    def convert(colors: NDArray[Any]) -> NDArray[Any]:
        rows = np.ascontiguousarray(colors)[None]
        if is_float and bands == 4:  # Little CMS takes float inks in percent.
            rows = rows * np.float32(100)
        shown = imagecodecs.cms_transform(
            rows[..., 0] if bands == 1 else rows,
            profile,
            target,
            colorspace=space,
            outcolorspace="rgb",
            # Skips Little CMS's coarse lookup table, which misplaces dark tones.
            flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE if bands == 1 else 0,
        )[0]
        if bands == 1:
            shown = shown[:, 1:2]
        return linear_to_srgb(shown).astype(dtype) if is_float else shown

    return convert


def _managed(profile: bytes, space: str, bands: int, dtype: np.dtype[Any]) -> Conversion | None:
    """Return a profile's conversion, or None if it would move no colour by more than a level."""
    convert, white = _transform(profile, space, bands, dtype), full_alpha(dtype)
    levels = np.linspace(0, white, 52 if bands == 1 else 6).astype(dtype)
    probe = np.stack(np.meshgrid(*[levels] * bands), axis=-1).reshape(-1, bands)
    shown = convert(probe)
    if bands != 4 and np.abs(shown - probe.astype(float)).max() <= white / 200:
        return None
    if bands == 1 and dtype.kind != "f":
        table = convert(np.arange(white + 1).astype(dtype)[:, None])
        return lambda colors: take_rows(table, colors[:, 0])
    return convert


def _plain_cmyk(inks: NDArray[Any]) -> NDArray[Any]:
    if inks.dtype.kind == "f":
        return np.asarray((1 - inks[:, :3]) * (1 - inks[:, 3:]))
    full = np.iinfo(inks.dtype).max
    paper = (full - inks).astype(np.uint32 if inks.itemsize <= 2 else np.uint64)
    return np.asarray((paper[:, :3] * paper[:, 3:] + full // 2) // full, inks.dtype)
