"""Colour management: from an ICC profile, H.273 codes or plain CMYK to sRGB."""

from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from imgcluster.color import linear_to_srgb, srgb_to_linear, take_rows
from imgcluster.load.decoded import Decoded, UnsupportedError

Conversion = Callable[[NDArray[Any]], NDArray[Any]]

_PROFILE_SPACES = {1: (b"GRAY", "gray"), 3: (b"RGB ", "rgb"), 4: (b"CMYK", "cmyk")}
_D65 = (0.3127, 0.3290, 1.0)
# ITU-T H.273: the red, green and blue chromaticities of Display P3 and BT.2020.
_PRIMARIES = {
    12: (0.680, 0.320, 1.0, 0.265, 0.690, 1.0, 0.150, 0.060, 1.0),
    9: (0.708, 0.292, 1.0, 0.170, 0.797, 1.0, 0.131, 0.046, 1.0),
}
_HDR_CURVES = {16: "PQ", 18: "HLG"}


def to_srgb(decoded: Decoded, bands: int, dtype: np.dtype[Any]) -> Conversion | None:
    """Return the conversion of (n, bands) colours, or None if they are sRGB already."""
    profile = _profile(decoded)
    signature, space = _PROFILE_SPACES.get(bands, (b"", ""))
    is_usable = dtype.name in ("uint8", "uint16", "float32") and (bands != 4 or decoded.is_cmyk)
    # Viewers ignore a profile that is damaged, or made for other channels.
    if profile and is_usable and profile[16:20] == signature:
        try:
            return _managed(profile, space, bands, dtype)
        except imagecodecs.CmsError:
            pass
    return _plain_cmyk if decoded.is_cmyk else None


def _profile(decoded: Decoded) -> bytes | None:
    primaries, curve = decoded.color_codes or (0, 0)
    if curve in _HDR_CURVES:
        raise UnsupportedError(f"is HDR ({_HDR_CURVES[curve]}); export it as SDR first")
    if primaries not in _PRIMARIES:
        return decoded.profile
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=_D65,
        primaries=_PRIMARIES[primaries],
        transferfunction=np.rint(srgb_to_linear(np.linspace(0, 1, 4096)) * 65535).astype(np.uint16),
    )


def _managed(profile: bytes, space: str, bands: int, dtype: np.dtype[Any]) -> Conversion | None:
    # Floats go through linear light, where Little CMS does not clip them to the gamut.
    is_float = dtype.kind == "f"
    target = imagecodecs.cms_profile("linearrgb" if is_float else "srgb")

    def convert(colors: NDArray[Any]) -> NDArray[Any]:
        rows = np.ascontiguousarray(colors)[None]
        shown = imagecodecs.cms_transform(
            rows[..., 0] if bands == 1 else rows,
            profile,
            target,
            colorspace=space,
            outcolorspace="rgb",
            # Skips Little CMS's coarse lookup table, which misplaces dark tones.
            flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE if bands == 1 else 0,
        )[0, :, 1 if bands == 1 else 0 : 2 if bands == 1 else 3]
        return linear_to_srgb(shown).astype(dtype) if is_float else shown

    white = 1 if is_float else np.iinfo(dtype).max
    levels = np.linspace(0, white, 52 if bands == 1 else 6).astype(dtype)
    probe = np.stack(np.meshgrid(*[levels] * bands), axis=-1).reshape(-1, bands)
    shown = convert(probe)
    if bands != 4 and np.abs(shown - probe.astype(float)).max() <= white / 200:
        return None
    if bands == 1 and not is_float:
        table = convert(np.arange(white + 1, dtype=dtype)[:, None])
        return lambda colors: take_rows(table, colors[:, 0])
    return convert


def _plain_cmyk(inks: NDArray[Any]) -> NDArray[Any]:
    full = np.iinfo(inks.dtype).max
    paper = (full - inks).astype(np.uint32)
    return np.asarray((paper[:, :3] * paper[:, 3:] + full // 2) // full, inks.dtype)
