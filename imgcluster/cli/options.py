"""Every command-line option, declared once and grouped for ``--help``."""

from collections.abc import Collection
from typing import Any

import click

from imgcluster.api.rules import CHOICES
from imgcluster.batch.job import FORMAT_CHOICES


def _k(text: str) -> int | str:
    if text != "auto" and not text.lstrip("-").isdecimal():
        raise ValueError(f"{text!r} is neither a whole number nor auto")
    return text if text == "auto" else int(text)


def _flag(text: str, **settings: Any) -> dict[str, Any]:
    return {"is_flag": True, "help": text, **settings}


def _value(metavar: str, kind: Any, text: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "type": kind, "help": text, **settings}


def _choice(choices: Collection[str], text: str) -> dict[str, Any]:
    return _value(
        "NAME", click.Choice(choices, case_sensitive=False), f"{', '.join(choices)}. {text}"
    )


_FILE = click.Path(readable=False)
_GROUPS: dict[str, dict[str, dict[str, Any]]] = {
    "Main options": {
        "-k": _value(
            "N|auto", _k, "Number of colours or segments. [8; regions: auto; superpixels: 400]"
        ),
        "--mode": _choice(CHOICES["mode"], "[regions; color with --shared or --method]"),
        "--space": _choice(
            CHOICES["space"], "Where distance is measured. [rgb; lab for regions and superpixels]"
        ),
        "--max-k": _value("N", int, "The largest k to try. [16]"),
        "--sort": _choice(CHOICES["sort"], "[share]"),
        "--min-region": _value("N", int, "Join pieces of fewer pixels to their closest neighbour."),
    },
    "Palette and dithering": {
        "--palette": _value("FILE|COLORS", _FILE, "Use this palette, or with -k its best entries."),
        "--lock": _value(
            "COLOR", str, "Keep this colour in the palette. Repeatable.", multiple=True
        ),
        "--accents": _flag("Favour small, distinct colours."),
        "--dither": _choice(CHOICES["dither"], "[none]"),
        "--dither-strength": _value("0..1", float, "[0.7; 1 with --palette]"),
        "--linear": _flag("Dither in linear light, which keeps brightness true."),
    },
    "Shrinking": {
        "--quality": _value(
            "0..100", float, "Use the fewest colours that reach this; else keep the original."
        ),
        "--max-bytes": _value("N", int, "Give the best result that fits."),
        "--skip-if-larger": _flag("Keep the original when the result is no smaller."),
    },
    "Segments": {
        "--spatial-weight": _value("W", float, "How much place counts in spatial mode. [1]"),
        "--compactness": _value("C", float, "How regular superpixels are. [10]"),
        "--mask": _value("FILE", _FILE, "Use only the pixels where this image is not black."),
    },
    "Output": {
        "-o --output": _value(
            "PATH", _FILE, "A file, a folder, or - for standard output. [outputs/]"
        ),
        "--format": _choice(FORMAT_CHOICES, "[png]"),
        "--force": _flag("Replace files that exist and differ."),
        "--in-place": _flag("Replace each input with its result."),
        "--export-palette": _value(
            "FILE",
            _FILE,
            "Also write the palette; a bare suffix writes one beside each picture. Repeatable.",
            multiple=True,
        ),
        "--overlay": _flag("Also write the borders over the image."),
        "--masks": _flag("Also write a black and white mask for each label."),
        "--svg": _flag("Also write an SVG with a layer for each label."),
        "--distance-map": _flag("Also write each pixel's distance from its centre."),
        "--outliers": _value("D", float, "Also write a mask of the pixels farther than this."),
        "--memberships": _flag("Also write the fuzzy membership maps."),
        "--plot": _value("FILE", _FILE, "Draw the result as a PNG, SVG or PDF figure."),
        "--report": _value("FILE.html", _FILE, "Write one page with every image before and after."),
        "--json": _flag("Print JSON."),
        "-q --quiet": _flag("Print only errors."),
    },
    "Many images": {
        "--shared": _flag("Fit one model to all inputs, so labels mean the same in each."),
        "--save-model": _value("FILE.json", _FILE, "Save the fitted model."),
        "--model": _value("FILE.json", _FILE, "Use a saved model."),
        "--resume": _flag("Finish an interrupted run."),
        "-j --jobs": _value("N", int, "Cores to use. [all]"),
        "--scheduler": _value("ADDRESS", str, "Run on this Dask cluster."),
    },
    "Clustering": {
        "--method": _choice(CHOICES["method"], "[kmeans]"),
        "--init": _value(
            "NAME|COLORS",
            str,
            "split, k-means++, farthest, random, or the starting colours. [split]",
        ),
        "--restarts": _value("N", int, "Keep the best of this many starts. [1]"),
        "--max-iter": _value("N", int, "Stop after this many iterations."),
        "--tol": _value("T", float, "Stop when centres move less than this share of the variance."),
        "--fuzziness": _value("M", float, "The exponent of the fuzzy method. [2]"),
        "--eps": _value("D", float, "The radius of dbscan and optics. [automatic]"),
        "--min-share": _value("S", float, "The share of pixels that makes a radius dense. [0.005]"),
        "--standardize": _flag("Give every band the same spread."),
        "--seed": _value("N", int, "Seed for sampling and random starts. [0]"),
    },
    "Reading": {
        "--background": _value("COLOR", str, "Flatten transparency onto this colour."),
        "--nodata": _value("VALUE", float, "Treat pixels with this value as missing."),
        "--value-range": _value(
            "BLACK WHITE", float, "The values to show as black and white.", nargs=2
        ),
        "--alpha/--no-alpha": _flag(
            "Whether the last channel is alpha. [as the file says]", default=None
        ),
        "--channel-axis": _value("N", int, "Which axis of a .npy or TIFF array holds the bands."),
        "--max-pixels": _value("N", int, "Refuse to hold larger images. [300000000]"),
    },
}


class GroupedCommand(click.Command):
    """A command that takes the options of the given names, and lists them under headings."""

    def __init__(self, *args: Any, takes: Collection[str], **settings: Any) -> None:
        own = {option.name: option for option in settings["params"]}
        self._groups: dict[str, list[click.Parameter]] = {}
        for heading, options in _GROUPS.items():
            for flags, declaration in options.items():
                name = flags.split()[-1].partition("/")[0].lstrip("-").replace("-", "_")
                if name in takes:
                    own.setdefault(name, click.Option(flags.split(), **declaration))
                    self._groups.setdefault(heading, []).append(own[name])
        settings["params"] = list(own.values())
        super().__init__(*args, **settings)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self._groups.items():
            with formatter.section(heading):
                records = (option.get_help_record(ctx) for option in options)
                formatter.write_dl([record for record in records if record])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in (self.epilog or "").strip().splitlines():
                formatter.write(f"  {line}\n")
