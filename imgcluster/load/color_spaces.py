"""Colour spaces that a file declares by numbers, without an ICC profile."""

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
    11: (_P3_PRIMARIES, (0.314, 0.351)),
    12: (_P3_PRIMARIES, _D65),
    22: ((0.630, 0.340, 0.295, 0.605, 0.155, 0.077), _D65),
}
# By H.273 code: the exponent of each plain power curve. Browsers show the video curves as sRGB.
_EXPONENTS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_HDR_CURVES = {16: "PQ", 18: "HLG"}


class ColorSpace(NamedTuple):
    curve: float | None = None  # the exponent from stored values to light; None for sRGB's curve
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
    return ColorSpace(_EXPONENTS.get(curve), *_GAMUTS.get(primaries, _GAMUTS[1])).unless_srgb()


def to_linear(values: NDArray[Any], curve: float | None) -> NDArray[np.float64]:
    """Undo a transfer curve; both sides are in 0..1."""
    return srgb_to_linear(values) if curve is None else np.asarray(values**curve)
