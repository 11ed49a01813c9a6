"""Gathering an assigner's labels into a result held in memory."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.pipeline.assign.assigner import Assigner, Outcome
from imgcluster.results import Quantized, Segmented, as_indexed
from imgcluster.types import Palette, Picture

if TYPE_CHECKING:
    from imgcluster.pipeline.measure import ObjectSink


def _assigned(assigner: Assigner) -> tuple[NDArray[Any], Outcome, dict[str, Any]]:
    """Return all the labels, their outcome, and the fields that both kinds of result have."""
    picture, model = assigner.picture, assigner.named_model()
    (labels,) = assigner.strips()
    if picture.animation:
        labels = labels.reshape(len(picture.frames()), -1, picture.size[1])
    elif picture.stack:
        labels = labels.reshape(*picture.stack.shape, -1, picture.size[1])
    outcome = assigner.named_outcome()
    fields = {
        "name": picture.name,
        "pixels": outcome.pixels,
        "centers": outcome.centers,
        "mse": outcome.mse,
        "model": model,
        "history": model.clustering.history if model else (),
        "notes": assigner.notes,
        "dpi": picture.dpi,
        "calibration": picture.calibration,
    }
    if assigner.options.wants_maps:
        fields |= assigner.maps(labels)
    return labels, outcome, fields


def quantized(assigner: Assigner) -> Quantized:
    indices, outcome, fields = _assigned(assigner)
    palette = outcome.palette
    if assigner.colors is None:  # Classes become entries, and no label a transparent one.
        indices, colors = as_indexed(indices, palette.colors, outcome.pixels < indices.size)
        palette = Palette(colors, np.pad(palette.shares, (0, len(colors) - len(palette))))
    animation = assigner.picture.animation
    return Quantized(
        indices=indices, palette=palette, animation=animation, psnr=outcome.psnr, **fields
    )


def segmented(assigner: Assigner, original: Picture, on_objects: "ObjectSink | None") -> Segmented:
    from imgcluster.pipeline.measure import Measuring

    labels, outcome, fields = _assigned(assigner)
    options, picture = assigner.options, assigner.picture
    measuring = Measuring(picture, options, len(outcome.palette), on_objects)
    measuring.add(picture.pixels[:], labels.reshape(picture.size))
    fields["notes"] += measuring.scale.notes
    if options.overlay:
        from imgcluster.pipeline.view import overlaid

        fields["overlay"] = overlaid(original, labels, len(outcome.palette), options)
    if options.cutouts:
        from imgcluster.pipeline.view import viewable
        from imgcluster.reconstruct.cutouts import Cutouts

        pixels = viewable(original, options).pixels[:]
        fields["cutouts"] = Cutouts(pixels, labels, len(outcome.palette), options.jobs)
    return Segmented(
        labels=labels,
        palette=outcome.palette,
        table=measuring.table(outcome),
        objects=measuring.objects(),
        stack=picture.stack,
        mode=options.mode,
        confidence=outcome.confidence,
        band_names=original.band_names,
        **fields,
    )
