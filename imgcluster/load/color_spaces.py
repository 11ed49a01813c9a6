"""Colour spaces that a file declares by numbers, without an ICC profile."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import srgb_to_linear
from imgcluster.load.refusals import UnsupportedError

_D65 = (0.3127, 0.3290)
_ILLUMINANT_C = (0.310, 0.316)
_SRGB_PRIMARIES = (0.640, 0.330, 0.300, 0.600, 0.150, 0.060)
_P3_PRIMARIES = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_SMPTE_C_PRIMARIES = (0.630, 0.340, 0.310, 0.595, 0.155, 0.070)
# By ITU-T H.273 code: the x and y of red, green and blue, and of white.
_GAMUTS = {
    1: (_SRGB_PRIMARIES, _D65),
    4: ((0.670, 0.330, 0.210, 0.710, 0.140, 0.080), _ILLUMINANT_C),
    5: ((0.640, 0.330, 0.290, 0.600, 0.150, 0.060), _D65),
    6: (_SMPTE_C_PRIMARIES, _D65),
    7: (_SMPTE_C_PRIMARIES, _D65),
    8: ((0.681, 0.319, 0.243, 0.692, 0.145, 0.049), _ILLUMINANT_C),
    9: ((0.708, 0.292, 0.170, 0.797, 0.131, 0.046), _D65),
    10: ((1.0, 0.0, 0.0, 1.0, 0.0, 0.0), (1 / 3, 1 / 3)),
    11: (_P3_PRIMARIES, (0.314, 0.351)),
    12: (_P3_PRIMARIES, _D65),
    22: ((0.630, 0.340, 0.295, 0.605, 0.155, 0.077), _D65),
}
_HDR_CURVES = {16: "PQ", 18: "HLG"}
# A gamma this close to 1/2.2 is a writer's way to say sRGB, for libpng and browsers alike.
_USUAL_GAMMA, _GAMMA_TOLERANCE = 1 / 2.2, 0.05


class Curve(NamedTuple):
    """From a stored value x to light: ``(gain * x + offset) ** exponent``, linear below a knee."""

    exponent: float
    gain: float = 1.0
    offset: float = 0.0
    knee: float = 0.0
    slope: float = 0.0


# By H.273 code. None is sRGB's curve.
_CURVES = {
    4: Curve(2.2),
    5: Curve(2.8),
    7: Curve(1 / 0.45, 1 / 1.1115, 0.1115 / 1.1115, knee=0.0913, slope=1 / 4),
    8: Curve(1.0),
    13: None,
    17: Curve(2.6, (52.37 / 48) ** (1 / 2.6)),
}
# Chromium shows the BT.709 family of curves as sRGB in AVIF, but as BT.1886 in PNG.
_PNG_CURVES = _CURVES | dict.fromkeys((1, 6, 11, 14, 15), Curve(2.4))


class ColorSpace(NamedTuple):
    curve: Curve | None = None  # None is sRGB's.
    primaries: tuple[float, ...] = _SRGB_PRIMARIES
    white_point: tuple[float, ...] = _D65

    @property
    def has_srgb_primaries(self) -> bool:
        ours, usual = (*self.primaries, *self.white_point), (*_SRGB_PRIMARIES, *_D65)
        return all(abs(a - b) < 0.001 for a, b in zip(ours, usual, strict=True))

    def unless_srgb(self) -> "ColorSpace | None":
        """Return None for sRGB, which needs no conversion."""
        return None if self.curve is None and self.has_srgb_primaries else self


def from_codes(primaries: int, curve: int) -> ColorSpace | None:
    """Return the space that H.273 codes name, or None if it is sRGB or unspecified."""
    if curve in _HDR_CURVES:
        raise UnsupportedError(f"is HDR ({_HDR_CURVES[curve]}); export it as SDR first")
    return ColorSpace(_CURVES.get(curve), *_GAMUTS.get(primaries, _GAMUTS[1])).unless_srgb()


def is_known_to_png(codes: bytes) -> bool:
    """Say whether browsers act on a cICP chunk: known codes, RGB, and the full range of values."""
    if len(codes) != 4:
        return False
    is_known = codes[0] in _GAMUTS and codes[1] in _PNG_CURVES and codes[2:] == b"\0\1"
    return is_known or codes[1] in _HDR_CURVES


def from_png_codes(codes: bytes) -> ColorSpace | None:
    """Return the space of a cICP chunk, or None if it is sRGB."""
    space = from_codes(codes[0], codes[1]) or ColorSpace()
    return space._replace(curve=_PNG_CURVES[codes[1]]).unless_srgb()


def from_gamma(gamma: float | None, chromaticities: Sequence[float] | None) -> ColorSpace | None:
    """Return the space of PNG's gAMA and cHRM (white, red, green, blue), or None if it is sRGB.

    As in browsers, chromaticities count only beside a gamma.
    """
    if not gamma:
        return None
    space = ColorSpace(Curve(1 / gamma))
    if chromaticities and len(chromaticities) == 8 and _spans_colors(chromaticities):
        space = ColorSpace(space.curve, tuple(chromaticities[2:]), tuple(chromaticities[:2]))
    is_usual = abs(gamma / _USUAL_GAMMA - 1) < _GAMMA_TOLERANCE and space.has_srgb_primaries
    return None if is_usual else space


def _spans_colors(chromaticities: Sequence[float]) -> bool:
    """Say whether white lies inside the triangle of the primaries, as in any real gamut."""
    white, *corners = np.reshape(chromaticities, (4, 2))
    x, y = (np.array(corners) - white).T
    turns = x * np.roll(y, 1) - y * np.roll(x, 1)
    return bool(white[1] > 0 and ((turns > 0).all() or (turns < 0).all()))


def to_linear(values: NDArray[Any], curve: Curve | None) -> NDArray[np.float64]:
    """Undo a transfer curve; both sides are in 0..1."""
    if curve is None:
        return srgb_to_linear(values)
    light = (curve.gain * values + curve.offset) ** curve.exponent
    return np.asarray(np.where(values < curve.knee, curve.slope * values, light))
