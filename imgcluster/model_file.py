"""Models as versioned JSON; docs/formats.md lists the fields."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgcluster import classifier
from imgcluster.color import SPACES
from imgcluster.errors import InputError, OptionError
from imgcluster.models import (
    TEXTURE_FEATURES,
    ClassModel,
    LevelModel,
    Model,
    PaletteModel,
    TaughtModel,
    TextureModel,
)
from imgcluster.palettes import json_format
from imgcluster.types import NO_LABEL, Clustering, Encoding

_MOST_PHASES = 512
_MOST_UNITS = 256


def encode_model(model: Model) -> bytes:
    classes, clustering = model if isinstance(model, ClassModel) else None, model.clustering
    return json_format.dump(
        json_format.MODEL,
        model.palette,
        space=model.space,
        accepts=[{"bands": bands, "dtype": dtype} for bands, dtype in sorted(model.layouts)],
        band_names=classes.band_names if classes else (),
        extent=classes.extent if classes else (0, 255),
        preview=bool(classes and classes.is_preview),
        centers=model.centers.tolist(),
        encoding=_encoding_fields(classes.encoding) if classes else None,
        points=clustering.centers.tolist(),
        manhattan=clustering.manhattan,
        fuzziness=model.fuzziness,
        samples=None if clustering.samples is None else clustering.samples.tolist(),
        sample_labels=None
        if clustering.sample_labels is None
        else clustering.sample_labels.tolist(),
        **_later_fields(model),
    )


def _later_fields(model: Model) -> dict[str, Any]:
    """Return what version 2 adds. A model that needs none of it stays in version 1."""
    if type(model) not in _KINDS:
        return {}
    kind = _KINDS[type(model)]
    own = {name: np.asarray(getattr(model, name)).tolist() for name in kind.fields}
    if isinstance(model, TaughtModel):
        own |= _classifier_fields(model.classifier)
    return {"version": 2, "mode": model.mode, "features": model.features, kind.section: own}


def _classifier_fields(taught: classifier.Classifier) -> dict[str, Any]:
    def plain(part: Any) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(part).items()}

    accuracy = taught.held_out_accuracy.tolist()
    return {
        "features": taught.features,
        **plain(taught.channels),
        **plain(taught.local),
        "bias": taught.bias.tolist(),
        "deep": taught.deep and plain(taught.deep),
        "held_out_accuracy": [None if np.isnan(share) else share for share in accuracy],
    }


def _encoding_fields(encoding: Encoding) -> dict[str, Any]:
    return {
        "offset": encoding.offset.tolist(),
        "scale": encoding.scale.tolist(),
        "unit": encoding.unit,
        "spatial_weight": encoding.spatial_weight,
        "value_range": encoding.value_range,
    }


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


def _as_written(document: Any, field: str, *shape: int) -> Any:
    """Check numbers, but leave whole ones whole, so that saving again gives the same bytes."""
    _numbers(document, field, *shape)
    values = document[field] if shape else [document[field]]
    _require(all(type(value) in (int, float) for value in values), field)
    return document[field]


def _range(document: Any, field: str) -> tuple[float, float]:
    low, high = _as_written(document, field, 2)
    _require(low <= high, field)
    return low, high


def _encoding(fields: dict[str, Any], space: str, width: int) -> Encoding:
    encoding = Encoding(
        space,
        _numbers(fields, "offset", width),
        _numbers(fields, "scale", width),
        _as_written(fields, "unit"),
        _as_written(fields, "spatial_weight"),
        fields["value_range"] and _range(fields, "value_range"),
    )
    _require(encoding.scale.all() and encoding.unit > 0, "scale")
    _require(space == "rgb" or (encoding.value_range and encoding.bands in (1, 3)), "space")
    return encoding


def _clustering(document: dict[str, Any], k: int) -> Clustering:
    points = _numbers(document, "points", k, None)
    samples = labels = None
    if document["samples"] is not None:
        samples = _numbers(document, "samples", None, points.shape[1])
        values = _numbers(document, "sample_labels", len(samples))
        lowest = NO_LABEL if document["encoding"] else 0  # A palette has no entry for noise.
        _require(lowest <= values.min() and values.max() < k, "sample_labels")
        labels = values.astype(np.int32)
    return Clustering(points, (), bool(document["manhattan"]), samples, labels)


def _model(document: dict[str, Any]) -> Model:
    palette, space = json_format.palette_of(document, most=4097), document["space"]
    _require(space in SPACES, "space")
    layouts = frozenset((int(row["bands"]), str(row["dtype"])) for row in document["accepts"])
    clustering = _clustering(document, len(palette))
    width = clustering.centers.shape[1]
    fuzziness, names = document["fuzziness"], document["band_names"]
    _require(isinstance(names, list) and all(isinstance(name, str) for name in names), "band_names")
    _require(fuzziness is None or fuzziness > 1, "fuzziness")
    extent, is_preview = _range(document, "extent"), bool(document["preview"])
    common: dict[str, Any] = {
        "palette": palette,
        "centers": _numbers(document, "centers", len(palette), width),
        "space": space,
        "clustering": clustering,
        "layouts": layouts,
        "fuzziness": fuzziness,
    }
    if not document["encoding"]:
        _require(width == palette.colors.shape[1], "points")
        return PaletteModel(**common)
    encoding = _encoding(document["encoding"], space, width)
    _require(layouts <= {(1, "uint8")} | {(encoding.bands, row[1]) for row in layouts}, "accepts")
    _require(any(bands == encoding.bands for bands, _ in layouts), "accepts")
    common |= {"encoding": encoding, "is_preview": is_preview, "extent": extent}
    common["band_names"] = tuple(names)
    if document["version"] == 1:
        return ClassModel(**common)
    _require(not encoding.spatial_weight, "spatial_weight")
    for model_type, kind in _KINDS.items():
        if kind.section in document:
            model = model_type(**common, **kind.read(document[kind.section], len(palette), width))
            _require(model.mode == document["mode"], "mode")
            _require(model.features == document["features"], "features")
            return model
    raise InputError("holds a kind of model that is not known here; upgrade imgcluster")


def _read_levels(fields: dict[str, Any], k: int, bands: int) -> dict[str, Any]:
    phases = _numbers(fields, "phases", None, bands)
    labels, shading = _numbers(fields, "phase_labels", len(phases)), _as_written(fields, "shading")
    _require(len(phases) <= _MOST_PHASES and np.isin(labels, range(k)).all(), "phase_labels")
    levels = _numbers(fields, "levels", None, bands) if fields["levels"] else phases[:0]
    _require(len(levels) <= _MOST_PHASES, "levels")
    return {
        "phases": phases,
        "phase_labels": labels.astype(np.int32),
        "levels": levels,
        "shading": shading,
        "is_distinct": bool(fields["is_distinct"]),
    }


def _read_textures(fields: dict[str, Any], k: int, bands: int) -> dict[str, Any]:
    axes = _numbers(fields, "axes", TEXTURE_FEATURES + bands, None)
    return {
        "mean": _numbers(fields, "mean", len(axes)),
        "axes": axes,
        "textures": _numbers(fields, "textures", k, axes.shape[1]),
    }


def _read_classifier(fields: dict[str, Any], k: int, bands: int) -> dict[str, Any]:
    def floats(section: Any, field: str, *shape: int | None) -> classifier.Floats:
        values = _numbers(section, field, *shape)
        _require(np.abs(values).max() <= np.finfo(np.float32).max, field)
        return values.astype(np.float32)

    mixing, spread = floats(fields, "mixing", None, bands), _as_written(fields, "spread")
    _require(len(mixing) <= classifier.MOST_CHANNELS and spread > 0, "mixing")
    hidden = floats(fields, "hidden", None, classifier.local_feature_count(len(mixing)))
    _require(len(hidden) <= _MOST_UNITS, "hidden")
    _require(fields["features"] in (("deep",) if fields["deep"] else ("color", "texture")), "deep")
    head = None
    if deep := fields["deep"]:
        head = classifier.DeepHead(
            str(deep["weights_sha256"]),
            _as_written(deep, "patch_side"),
            floats(deep, "coefficients", k, classifier.TOKEN_SIZE),
        )
        _require(head.patch_side >= classifier.LEAST_PATCH_SIDE, "patch_side")
    taught = classifier.Classifier(
        fields["features"],
        classifier.Channels(
            mixing, _as_written(fields, "mean"), spread, bool(fields["follows_exposure"])
        ),
        classifier.Perceptron(
            hidden,
            floats(fields, "hidden_bias", len(hidden)),
            floats(fields, "output", k, len(hidden)),
        ),
        head,
        floats(fields, "bias", k),
        np.array(fields["held_out_accuracy"], np.float32).reshape(k),
    )
    colors = (
        _numbers(fields, "stroke_colors", k, 3) if fields["stroke_colors"] else np.empty((0, 3))
    )
    return {"classifier": taught, "stroke_colors": colors.clip(0, 255).astype(np.uint8)}


class _Kind(NamedTuple):
    """A kind of model of version 2, whose own fields lie in a section of the file."""

    section: str
    fields: tuple[str, ...]
    read: Callable[[dict[str, Any], int, int], dict[str, Any]]  # given the section, k and bands


_KINDS: dict[type[Model], _Kind] = {
    LevelModel: _Kind(
        "levels", ("phases", "phase_labels", "levels", "shading", "is_distinct"), _read_levels
    ),
    TextureModel: _Kind("texture", ("mean", "axes", "textures"), _read_textures),
    TaughtModel: _Kind("classifier", ("stroke_colors",), _read_classifier),
}
