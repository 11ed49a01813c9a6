"""Models as versioned JSON; docs/formats.md lists the fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import SPACES
from imgcluster.errors import InputError, OptionError
from imgcluster.palettes import json_format
from imgcluster.results import Model
from imgcluster.types import NO_LABEL, Clustering, Encoding


def encode_model(model: Model) -> bytes:
    encoding, clustering = model.encoding, model.clustering
    return json_format.dump(
        json_format.MODEL,
        model.palette,
        space=model.space,
        accepts=[{"bands": bands, "dtype": dtype} for bands, dtype in sorted(model.layouts)],
        band_names=model.band_names,
        extent=model.extent,
        preview=model.is_preview,
        centers=model.centers.tolist(),
        encoding=encoding
        and {
            "offset": encoding.offset.tolist(),
            "scale": encoding.scale.tolist(),
            "unit": encoding.unit,
            "spatial_weight": encoding.spatial_weight,
            "value_range": encoding.value_range,
        },
        points=clustering.centers.tolist(),
        manhattan=clustering.manhattan,
        fuzziness=model.fuzziness,
        samples=None if clustering.samples is None else clustering.samples.tolist(),
        sample_labels=None
        if clustering.sample_labels is None
        else clustering.sample_labels.tolist(),
    )


def decode_model(data: bytes, name: str) -> Model:
    try:
        with json_format.opened(data, json_format.MODEL) as document:
            return _model(document)
    except (InputError, OptionError) as error:
        raise InputError(f"{name}: {error}") from None


def _require(holds: Any, field: str) -> None:
    """Kernels trust shapes and labels, so each is checked here."""
    if not holds:
        raise ValueError(field)


def _numbers(document: Any, field: str, *shape: int | None) -> NDArray[np.float64]:
    values = np.array(document[field], np.float64)
    sizes = zip(values.shape, shape, strict=False)
    is_shaped = values.ndim == len(shape) and all(wanted in (size, None) for size, wanted in sizes)
    _require(is_shaped and values.size and np.isfinite(values).all(), field)
    return values


def _range(document: Any, field: str) -> tuple[float, float]:
    low, high = _numbers(document, field, 2).tolist()
    _require(low <= high, field)
    return low, high


def _model(document: dict[str, Any]) -> Model:
    palette, space = json_format.palette_of(document, most=4097), document["space"]
    _require(space in SPACES, "space")
    layouts = frozenset((int(row["bands"]), str(row["dtype"])) for row in document["accepts"])
    points = _numbers(document, "points", len(palette), None)
    width, encoding = points.shape[1], None
    if fields := document["encoding"]:
        encoding = Encoding(
            space,
            _numbers(fields, "offset", width),
            _numbers(fields, "scale", width),
            float(_numbers(fields, "unit")),
            float(_numbers(fields, "spatial_weight")),
            fields["value_range"] and _range(fields, "value_range"),
        )
        _require(encoding.scale.all() and encoding.unit > 0, "scale")
        _require(space == "rgb" or (encoding.value_range and encoding.bands in (1, 3)), "space")
        _require(
            layouts <= {(1, "uint8")} | {(encoding.bands, row[1]) for row in layouts}, "accepts"
        )
        _require(any(bands == encoding.bands for bands, _ in layouts), "accepts")
    else:
        _require(width == palette.colors.shape[1], "points")
    samples = labels = None
    if document["samples"] is not None:
        samples = _numbers(document, "samples", None, width)
        values = _numbers(document, "sample_labels", len(samples))
        _require(values.min() >= (NO_LABEL if encoding else 0), "sample_labels")
        _require(values.max() < len(palette), "sample_labels")
        labels = values.astype(np.int32)
    fuzziness, names = document["fuzziness"], document["band_names"]
    _require(isinstance(names, list) and all(isinstance(name, str) for name in names), "band_names")
    _require(fuzziness is None or fuzziness > 1, "fuzziness")
    return Model(
        palette,
        _numbers(document, "centers", len(palette), width),
        space,
        Clustering(points, (), bool(document["manhattan"]), samples, labels),
        layouts,
        encoding,
        bool(document["preview"]),
        _range(document, "extent"),
        fuzziness,
        tuple(names),
    )
