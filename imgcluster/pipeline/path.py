"""The steps in order. `quantize` and `segment` share them, in memory and streamed."""

from typing import TYPE_CHECKING

from imgcluster.errors import InputError
from imgcluster.features.display import displayed
from imgcluster.models import ClassModel, PaletteModel, TaughtModel, TextureModel
from imgcluster.options.modes import is_measured
from imgcluster.options.table import Options
from imgcluster.pipeline.assign.assigner import Assigner
from imgcluster.pipeline.assign.palette import PaletteAssigner, described_and_indexed
from imgcluster.pipeline.collect import quantized, segmented
from imgcluster.pipeline.describe.compatibility import check_model
from imgcluster.pipeline.describe.histogram import describe_bands, describe_colors, takes_palette
from imgcluster.pipeline.fit.palette import fit_palette, given_palette_model
from imgcluster.results import Quantized, Segmented
from imgcluster.types import Picture

if TYPE_CHECKING:
    from imgcluster.pipeline.measure import ObjectSink


def quantize_picture(picture: Picture, options: Options) -> Quantized:
    return quantized_with_file(picture, options)[0]


def quantized_with_file(picture: Picture, options: Options) -> tuple[Quantized, bytes | None]:
    """Also return the result's file, if meeting ``max_bytes`` has encoded it already."""
    if options.searches_k and takes_palette(picture, options):
        from imgcluster.pipeline.search_k import search_k

        return search_k(picture, options)
    return quantized(prepare(picture, options)), None


def segment_picture(
    picture: Picture, options: Options, on_objects: "ObjectSink | None" = None
) -> Segmented:
    """With ``on_objects``, objects go there as they close, and the result holds none."""
    from imgcluster.pipeline.measure import check_measurable

    if picture.animation:
        raise InputError(f"{picture.name}: is an animation; segment its frames with --shared")
    options = options.resolved(is_measured(picture))
    check_measurable(picture, options)
    return segmented(prepare(picture, options), picture, on_objects)


def prepare(picture: Picture, options: Options) -> Assigner:
    """Describe a picture and fit its model, unless one is given; return what assigns its labels.

    The result goes to `collect` to be held in memory, or to `stream` to be streamed. Each
    kind of assigner is imported only when needed, to keep start-up short.
    """
    if options.model:
        check_model(picture, options.model)
    if options.mode_traits.is_connected:
        from imgcluster.pipeline.assign.regions import RegionAssigner

        return RegionAssigner(picture, options)
    if takes_palette(picture, options):
        return _prepare_palette(picture, options)
    if isinstance(options.model, TaughtModel) or options.teaches:
        from imgcluster.pipeline.assign.taught import prepare_taught

        return prepare_taught(picture, options)
    if options.mode_traits.uses_neighbors or isinstance(options.model, TextureModel):
        from imgcluster.pipeline.assign.phases import prepare_phases

        return prepare_phases(picture, options)
    return _prepare_classes(picture, options)


def _prepare_palette(picture: Picture, options: Options) -> PaletteAssigner:
    given = given_palette_model(picture, options)
    if picture.strip_rows and not given:
        # The fit's pass over a streamed file also finds whether any pixel is missing.
        histogram = describe_colors(picture, options)
        shown = displayed(picture, options.jobs, histogram.has_transparent)
        return PaletteAssigner(shown, fit_palette(picture.name, histogram, options), options)
    shown = displayed(picture, options.jobs)
    if given:
        return PaletteAssigner(shown, given, options)
    histogram, index = described_and_indexed(picture, shown, options)
    return PaletteAssigner(shown, fit_palette(picture.name, histogram, options), options, index)


def _prepare_classes(picture: Picture, options: Options) -> Assigner:
    from imgcluster.pipeline.assign.classes import BandClassAssigner, PaletteClassAssigner
    from imgcluster.pipeline.fit.classes import fit_classes

    if isinstance(options.model, PaletteModel):
        return PaletteClassAssigner(picture, options.model, options)
    if isinstance(options.model, ClassModel):
        return BandClassAssigner(picture, options.model, options)
    histogram = describe_bands(picture, options)
    model = fit_classes(picture.name, histogram, options)
    return BandClassAssigner(picture, model, options, histogram)
