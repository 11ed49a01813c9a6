"""Figures of a result, and of the choice of k. They use no pyplot state."""

import io
import threading
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import to_space, with_alpha
from imgcluster.errors import OptionError
from imgcluster.options.keywords import ImageLike, ReadKeywords
from imgcluster.options.resolve import resolve
from imgcluster.options.table import Options
from imgcluster.pipeline.load import read
from imgcluster.pipeline.write.parts import Result
from imgcluster.report.pixels import small_pixels
from imgcluster.results import KChoice, Segmented
from imgcluster.text import printable
from imgcluster.types import Palette, Picture
from imgcluster.write.labels import label_colors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf")
_SETTINGS_LOCK = threading.Lock()  # matplotlib's settings are global, and Dask runs threads.
_PICTURE_SIDE = 600
_SCATTER_POINTS = 2500
_MOST_BARS = 32
_AXES = {"rgb": ("red", "green", "blue"), "lab": ("L*", "a*", "b*"), "oklab": ("L", "a", "b")}


def plot_format(name: str) -> str:
    format = PurePath(f"x{name}").suffix.lower()[1:]
    if format not in _FORMATS:
        raise OptionError(f"--plot {name}: end the name in .png, .svg or .pdf")
    return format


def figure_bytes(figure: "Figure", name: str) -> bytes:
    """Render without dates or random names, so that the same figure gives the same bytes."""
    import matplotlib

    format, stream = plot_format(name), io.BytesIO()
    undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    fast: Any = {"pil_kwargs": {"compress_level": 2}} if format == "png" else {}
    with _SETTINGS_LOCK, matplotlib.rc_context({"svg.hashsalt": "imgcluster"}):
        figure.savefig(stream, format=format, metadata=undated, **fast)
    return stream.getvalue()


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=100)
    # A notebook shows a figure by itself only once pyplot has been imported.
    figure._repr_png_ = lambda: figure_bytes(figure, ".png")  # type: ignore[attr-defined]
    return figure


def plot(image: ImageLike, result: Result, **options: Unpack[ReadKeywords]) -> "Figure":
    """Return a matplotlib figure: the image, the result, its palette, colour space and convergence.

    >>> import imgcluster
    >>> len(plot("images/cat.jpg", imgcluster.quantize("images/cat.jpg")).axes)
    5
    """
    resolved = resolve("pixel_features", None, options)
    return result_figure(read(image, resolved), result, resolved)


def result_figure(picture: Picture, result: Result, options: Options) -> "Figure":
    before, after = (small_pixels(image, _PICTURE_SIDE, options) for image in (picture, result))
    figure = _figure(13, 8.5)
    grid = figure.add_gridspec(
        2, 6, left=0.06, right=0.98, top=0.95, bottom=0.07, wspace=0.9, height_ratios=[1.25, 1]
    )
    views = {
        printable(PurePath(picture.name).name): before,
        f"k = {len(result.palette)}, MSE {result.mse:.4g}": after,
    }
    for column, (title, pixels) in enumerate(views.items()):
        axes = figure.add_axes((0.02 + 0.49 * column, 0.48, 0.47, 0.47))
        axes.imshow(pixels)
        axes.set_title(title, parse_math=False)
        axes.set_axis_off()
    _shares(figure.add_subplot(grid[1, :2]), result)
    space = result.model.space if result.model else "lab"
    _colors(figure.add_subplot(grid[1, 2:4], projection="3d"), before, result, space)
    _convergence(figure.add_subplot(grid[1, 4:]), result.history)
    return figure


def _shares(axes: Any, result: Result) -> None:
    palette = result.palette
    shown = palette.take(np.argsort(-palette.shares, kind="stable")[:_MOST_BARS])
    places = np.arange(len(shown))
    axes.barh(places, 100 * shown.shares, color=shown.hex, edgecolor="0.4", linewidth=0.5)
    axes.set_yticks(places, shown.hex, family="monospace", size=9 if len(shown) <= 16 else 6)
    axes.invert_yaxis()
    title = "Palette" if len(shown) == len(palette) else f"Largest {len(shown)} of {len(palette)}"
    axes.set(title=title, xlabel="share of pixels, %")


def _colors(axes: Any, pixels: NDArray[np.uint8], result: Result, space: str) -> None:
    flat = pixels.reshape(-1, pixels.shape[2])
    some = with_alpha(flat[:: len(flat) // _SCATTER_POINTS | 1])
    axes.computed_zorder = False  # The centres would be lost inside the cloud.
    styles: list[dict[str, Any]] = [
        {"s": 3, "linewidths": 0, "rasterized": True},
        {"s": max(12, 110 - len(result.palette)), "edgecolors": "black"},
    ]
    for colors, style in zip((some, with_alpha(result.palette.colors)), styles, strict=True):
        colors = colors[colors[:, 3] > 0]
        axes.scatter(*to_space(colors, space).T, c=colors[:, :3] / 255, depthshade=False, **style)
    labels = dict(zip(("xlabel", "ylabel", "zlabel"), _AXES[space], strict=True))
    axes.set(title="Pixels and centres", **labels)
    axes.tick_params(labelsize=7, pad=0)


def _convergence(axes: Any, history: tuple[float, ...]) -> None:
    axes.set_title("Convergence")
    if not history:
        axes.text(0.5, 0.5, "no iterations to show", ha="center", color="0.4")
        axes.set_axis_off()
        return
    axes.plot(range(1, len(history) + 1), history, marker=".")
    axes.set(xlabel="iteration", ylabel="cost")
    axes.locator_params(axis="x", integer=True)


def plot_k(choice: KChoice) -> "Figure":
    """Return a matplotlib figure of the SSE curve with its elbow, and of the silhouette.

    >>> import imgcluster
    >>> len(plot_k(imgcluster.choose_k("images/cat.jpg")).axes)
    2
    """
    figure = _figure(10, 4)
    panels = figure.subplots(1, 2, gridspec_kw={"left": 0.08, "right": 0.98, "bottom": 0.14})
    _curves(figure, panels, choice)
    return figure


def choice_figure(
    choice: KChoice, picture: Picture, results: Iterable[tuple[int, Segmented]], options: Options
) -> "Figure":
    """Return the curves, and beside them a picture and its classes at several values of k."""
    figure = _figure(15, 7.5)
    margins: Any = {"top": 0.9, "bottom": 0.08}
    panels = figure.subplots(2, 1, gridspec_kw={"left": 0.06, "right": 0.3, **margins})
    _curves(figure, panels, choice)
    grid = figure.add_gridspec(2, 3, left=0.32, right=0.99, wspace=0.04, hspace=0.12, **margins)

    def draw(place: int, source: Picture | Result, title: str, is_bold: bool = False) -> None:
        axes = figure.add_subplot(grid[place])
        axes.imshow(small_pixels(source, _PICTURE_SIDE, options))
        axes.set_title(title, parse_math=False, weight="bold" if is_bold else "normal")
        axes.set_axis_off()

    draw(0, picture, printable(PurePath(picture.name).name))
    reasons = {choice.best_silhouette: ", highest silhouette", choice.k: ", recommended"}
    for place, (k, result) in enumerate(results, 1):
        # Greys are hard to tell apart, and textures may all have the same mean colour.
        is_grey = not np.ptp(result.palette.colors[:, :3], axis=1).any()
        colors = label_colors(result.name, len(result.palette), has_gaps=False)
        if (is_grey or options.features != "color") and colors is not None:
            result = replace(result, palette=Palette(colors))
        draw(place, result, f"k = {k}{reasons.get(k, '')}", k == choice.k)
    return figure


def _curves(figure: "Figure", panels: Any, choice: KChoice) -> None:
    curves = [
        ("SSE", choice.sse, choice.elbow, "recommended"),
        ("silhouette", choice.silhouette, choice.best_silhouette, "highest"),
    ]
    for axes, (name, values, k, word) in zip(panels, curves, strict=True):
        axes.plot(choice.ks, values, marker="o")
        axes.axvline(k, color="tab:red", linestyle="--", label=f"{word} at k = {k}")
        axes.set(xlabel="k", ylabel=name)
        axes.locator_params(axis="x", integer=True)
        axes.legend()
    figure.suptitle(f"Recommended: k = {choice.k}")
