"""Fast colour quantization and image segmentation with K-Means.

>>> import imgcluster
>>> len(imgcluster.quantize("images/photo.jpg", 8).palette)
8
"""

from imgcluster.version import __version__ as __version__

# Not imported from typing: while this file runs, the command cannot yet handle Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from imgcluster import estimators as estimators
    from imgcluster import transforms as transforms
    from imgcluster.api.choose_k import choose_k as choose_k
    from imgcluster.api.cluster_points import cluster_points as cluster_points
    from imgcluster.api.extract_palette import extract_palette as extract_palette
    from imgcluster.api.fit import fit as fit
    from imgcluster.api.load_model import load_model as load_model
    from imgcluster.api.load_palette import load_palette as load_palette
    from imgcluster.api.pixel_features import pixel_features as pixel_features
    from imgcluster.api.quantize import quantize as quantize
    from imgcluster.api.quantize_to_tiff import quantize_to_tiff as quantize_to_tiff
    from imgcluster.api.save import save as save
    from imgcluster.api.segment import segment as segment
    from imgcluster.api.segment_to_tiff import segment_to_tiff as segment_to_tiff
    from imgcluster.api.shrink import shrink as shrink
    from imgcluster.api.trace import trace as trace
    from imgcluster.batch.record.outcome import Record as Record
    from imgcluster.batch.runner import run as run
    from imgcluster.errors import ImgclusterError as ImgclusterError
    from imgcluster.errors import InputError as InputError
    from imgcluster.errors import MissingExtraError as MissingExtraError
    from imgcluster.errors import OptionError as OptionError
    from imgcluster.errors import OutputError as OutputError
    from imgcluster.errors import QualityError as QualityError
    from imgcluster.models import Model as Model
    from imgcluster.report.plots import plot as plot
    from imgcluster.report.plots import plot_k as plot_k
    from imgcluster.results import Clusters as Clusters
    from imgcluster.results import KChoice as KChoice
    from imgcluster.results import Quantized as Quantized
    from imgcluster.results import Segment as Segment
    from imgcluster.results import Segmented as Segmented
    from imgcluster.results import Shrunk as Shrunk
    from imgcluster.results import Streamed as Streamed
    from imgcluster.results import Traced as Traced
    from imgcluster.types import Palette as Palette

# Names load on first use: the command must start fast, and set up NumPy before importing it.
_FUNCTIONS = (
    "choose_k cluster_points extract_palette fit load_model load_palette pixel_features quantize "
    "quantize_to_tiff save segment segment_to_tiff shrink trace"
)
_EXPORTS = {
    **{f"api.{name}": name for name in _FUNCTIONS.split()},
    "batch.record.outcome": "Record",
    "batch.runner": "run",
    "errors": "ImgclusterError InputError MissingExtraError OptionError OutputError QualityError",
    "models": "Model",
    "report.plots": "plot plot_k",
    "results": "Clusters KChoice Quantized Segment Segmented Shrunk Streamed Traced",
    "types": "Palette",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("estimators", "transforms"):
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "estimators", "transforms"]
