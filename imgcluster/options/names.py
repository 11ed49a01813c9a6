"""What a default file name says of the options: a word for each that changes the result."""

import os
import re
import zlib
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from imgcluster.calibration import Calibration
from imgcluster.models import Model
from imgcluster.options.kinds import SIZE
from imgcluster.options.modes import PALETTE
from imgcluster.options.row import Option
from imgcluster.types import Palette

_LONGEST_STEM = 40


def default_tag(
    rows: Mapping[str, Option],
    written: Mapping[str, Any],
    values: Mapping[str, Any],
    defaults: Mapping[str, Any],
) -> str:
    """Return a tag such as ``-k8-oklab``, from the options as ``written`` and their ``values``."""
    shown = dict(written)
    if values["k"] and not ("quality" in written or "max_bytes" in written):
        shown["k"] = values["k"]
    words = [] if values["mode"] == PALETTE else [values["mode"]]
    for name, row in rows.items():
        if name == "mode" or name not in shown or row.word is None:
            continue
        is_usual = isinstance(shown[name], str) and shown[name] == defaults.get(name, row.default)
        if not is_usual:
            words.append(_word(row, shown[name], values[name]))
    return "".join(f"-{word}" for word in words)


def _word(row: Option, written: Any, value: Any) -> str:
    """Show numbers, choices and a file's stem as they are, and anything longer as a checksum."""
    prefix = row.word or ""
    if row.kind.words == 0:
        return prefix if value else f"no{prefix}"
    if isinstance(written, Real):
        return f"{prefix}{float(written):.10g}"
    if row.kind.words == 2:
        return prefix + "to".join(f"{end:.10g}" for end in value)
    if row.kind is SIZE:
        return "{}x{}".format(*value)
    if isinstance(value, Calibration):
        return _lengths(value)
    is_one_word = isinstance(written, str) and not {",", " "} & set(written)
    if is_one_word or isinstance(written, os.PathLike):
        return prefix + re.sub(r"[^\w+-]", "", Path(written).stem)[:_LONGEST_STEM]
    if isinstance(value, Palette):
        value = value.colors
    elif isinstance(value, Model):
        value = value.centers
    return f"{prefix or row.name}{zlib.crc32(np.asarray(value).tobytes()) & 0xFFFF:04x}"


def _lengths(calibration: Calibration) -> str:
    """Return a word such as ``0.25um`` or ``1x1x2um``."""
    assert calibration.pixel_size
    lengths = [*calibration.pixel_size, *filter(None, [calibration.slice_spacing])]
    if lengths[1:] == lengths[:1]:
        del lengths[1]
    return "x".join(f"{length:.10g}" for length in lengths) + calibration.unit
