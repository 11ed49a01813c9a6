"""The commands."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from imgcluster.batch.job import make_job
from imgcluster.batch.runner import Run
from imgcluster.cli import printing
from imgcluster.cli.options import Commands, TableCommand
from imgcluster.errors import ImgclusterError, OptionError
from imgcluster.load import ImageFile
from imgcluster.options.kinds import STANDARD_STREAM
from imgcluster.options.resolve import resolve
from imgcluster.options.table import Options
from imgcluster.version import __version__

_FAILED, _USAGE, _INTERRUPTED = 1, 2, 130
_PATH = click.Path(readable=False, allow_dash=True)
_inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=_PATH)


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    cls=Commands,
    examples="""
imgcluster shrink site/ -o out/
imgcluster quantize photo.jpg -k 8
imgcluster palette photo.jpg -k 5
imgcluster trace logo.png -o logo.svg
imgcluster segment scans/ --shared --objects -o phases/
imgcluster ui photos/
""",
    epilog="INPUT is a file, a folder, or - for standard input. Results go to outputs/ unless -o "
    "says otherwise. For a command's options, run imgcluster COMMAND --help.",
)
@click.version_option(__version__)
def cli() -> None:
    """Fast colour quantization and image segmentation."""


def _command(name: str, examples: str) -> Callable[[Callable[..., int]], click.Command]:
    return cli.command(name, cls=TableCommand, examples=examples)


def _source(name: str) -> str | ImageFile:
    return ImageFile("stdin", sys.stdin.buffer.read()) if name == STANDARD_STREAM else name


def _console(options: Options, has_data: bool = False) -> printing.Console:
    return printing.Console(options.json, options.quiet, sys.stderr if has_data else sys.stdout)


def _pictures(command: str, inputs: Sequence[str], k: Any = None, **options: Any) -> int:
    job = make_job(command, k, options, "cli")
    console = _console(job.options, job.output == STANDARD_STREAM)
    if job.output == STANDARD_STREAM and sys.stdout.isatty():
        raise OptionError("-o - would send a picture to the terminal; redirect it, or name a file")
    run = Run(job, [_source(name) for name in inputs])
    for record in console.tracked(run):
        console.record(record, command)
    console.summary(run)
    return _FAILED if run.totals.statuses["failed"] else 0


@_command(
    "quantize",
    """
imgcluster quantize photo.jpg -k 8
imgcluster quantize photo.jpg -k 64 --space oklab --dither floyd-steinberg -o photo.png
imgcluster quantize photo.jpg --palette black,white,red --dither atkinson
""",
)
@_inputs
def quantize(**options: Any) -> int:
    """Reduce images to a palette of k colours."""
    return _pictures("quantize", **options)


@_command(
    "shrink",
    """
imgcluster shrink site/ -o out/
imgcluster shrink site/ --in-place --report shrunk.html
imgcluster shrink banner.png --max-bytes 50k -o small.png
""",
)
@_inputs
def shrink(**options: Any) -> int:
    """Make a site's images smaller, and keep their look.

    Every file keeps its name and format, and none grows. Other files are copied.
    """
    return _pictures("shrink", **options)


@_command(
    "segment",
    """
imgcluster segment photo.jpg --overlay
imgcluster segment photo.jpg --mode superpixels -k 500
imgcluster segment scans/ --shared --objects --pixel-size '0.25 um' -o phases/
imgcluster segment scans/ --examples strokes/ --save-model taught.json
imgcluster segment cat.jpg --mode regions --examples strokes.png --cutouts
""",
)
@_inputs
def segment(**options: Any) -> int:
    """Divide images into regions, superpixels or classes.

    Writes the mean-colour picture, NAME-labels.png and a table.
    """
    return _pictures("segment", **options)


@_command(
    "trace",
    """
imgcluster trace logo.png -o logo.svg
imgcluster trace scan.jpg --palette black,white --min-width 4
imgcluster trace photo.jpg -k 12 --sheet paint.svg
""",
)
@_inputs
def trace(**options: Any) -> int:
    """Redraw logos, scans and photos as layers of SVG curves."""
    return _pictures("trace", **options)


@_command(
    "palette",
    """
imgcluster palette photo.jpg -k 5 --accents
imgcluster palette products/ --each --ignore-background -o colours.csv
imgcluster palette photos/ -k 16 --sort hue -o brand.ase -o brand.css
""",
)
@_inputs
def palette(inputs: Sequence[str], k: Any, **options: Any) -> int:
    """Show or export the main colours of one or more images."""
    job = make_job("palette", k, options, "cli")
    is_piped = STANDARD_STREAM in job.palette_files
    console = _console(job.options, is_piped)
    run = Run(job, [_source(name) for name in inputs])
    if job.options.each:
        for record in console.tracked(run):
            console.own_palette(record, is_piped)
        console.summary(run)
        return _FAILED if run.totals.statuses["failed"] else 0
    failures = [record for record in console.tracked(run) if record.error]
    console.palette(run, failures, is_piped)
    return _FAILED if failures else 0


@_command(
    "choose-k",
    """
imgcluster choose-k scans/
imgcluster choose-k scan.tif --max-k 10 --plot curve.png
""",
)
@_inputs
def choose_k(inputs: Sequence[str], **keywords: Any) -> int:
    """Recommend a number of classes, and the command to run next."""
    from imgcluster.batch.plan.claims import Claims
    from imgcluster.cli.next_command import segment_command
    from imgcluster.pipeline.choose_k import recommend_and_show, recommend_k
    from imgcluster.pipeline.load import each_image

    options = resolve("choose_k", None, keywords, "cli")
    images = [*map(_source, inputs)] if inputs[1:] else _source(inputs[0])
    if options.plot:
        from imgcluster.report.plots import choice_figure, figure_bytes
        from imgcluster.write.files import Outputs

        Claims([*map(str, each_image(inputs)), *options.files_read]).take_named(options.plot)
        choice, picture, results = recommend_and_show(images, options)
        figure = choice_figure(choice, picture, results, options)
        with Outputs(options.force) as outputs:
            outputs.add(Path(options.plot), figure_bytes(figure, options.plot))
    else:
        choice = recommend_k(images, options)
    command = segment_command(inputs, choice.k, options.mode, keywords)
    _console(options).choice(choice, command, options.plot)
    return 0


@_command(
    "ui",
    """
imgcluster ui
imgcluster ui photos/ -o results/
""",
)
@click.argument("inputs", metavar="[INPUT...]", nargs=-1, type=_PATH)
def ui(inputs: Sequence[str], **keywords: Any) -> int:
    """See, adjust and draw on pictures in a browser.

    The page is served to this computer only, until Ctrl-C.
    """
    from imgcluster.ui.server import Server

    options = resolve("ui", None, keywords, "cli")
    if STANDARD_STREAM in (*inputs, options.output):
        raise OptionError("ui works on files, not on standard input or output; name them")
    server = Server(inputs, keywords["output"], options.force, options.port)
    printing.address(server.address)
    if not options.no_browser:
        server.open_browser()
    server.serve()
    return 0


def execute(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):  # A console may lack a file name's letters.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Click expands wildcards for Windows shells only when it reads the arguments itself.
    given = None if list(arguments) == sys.argv[1:] else arguments
    try:
        with warnings.catch_warnings(action="ignore"):  # Libraries' remarks are not for users.
            status = cli.main(given, "imgcluster", standalone_mode=False) or 0
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = _USAGE
    except click.ClickException as error:
        printing.error(f"{error.format_message().rstrip('.')}; see --help")
        status = _USAGE
    except ImgclusterError as error:
        printing.error(str(error))
        status = _USAGE if isinstance(error, OptionError) else _FAILED
    except click.Abort:
        printing.error("interrupted; for a folder, run the same command with --resume to finish")
        status = _INTERRUPTED
    except MemoryError:
        printing.error("ran out of memory; scale the image down, or lower -k")
        status = _FAILED
    except OSError as error:
        printing.error(f"{error.filename or 'standard output'}: {error.strerror}; check it")
        status = _FAILED
    with suppress(OSError):
        sys.stderr.flush()
    return int(status)
