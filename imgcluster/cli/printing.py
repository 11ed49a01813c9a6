"""Everything that the command prints."""

import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, TextIO

from imgcluster.batch.plan.claims import unnumbered
from imgcluster.batch.record.outcome import NOT_A_PICTURE, Record
from imgcluster.batch.runner import Run
from imgcluster.results import KChoice
from imgcluster.text import printable
from imgcluster.types import Palette

_BAR_WIDTH = 30


def error(message: str) -> None:
    with suppress(OSError):  # In a shared pipe, the lines so far must come first.
        sys.stdout.flush()
    sys.stderr.write(f"imgcluster: {printable(message)}\n")


def address(url: str) -> None:
    """Print the page's address alone on the first line, where a script can wait for it."""
    sys.stdout.write(f"{url}\n")
    error("open that address in a browser; Ctrl-C stops the server")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _listed(paths: Iterable[object]) -> str:
    """List files, and of a long numbered series only the first and the last."""
    shown = []
    for _, group in groupby(map(str, paths), lambda path: unnumbered(path) or path):
        series = list(group)
        shown += [f"{series[0]} to {series[-1]}"] if len(series) > 2 else series
    return printable(", ".join(shown))


def _saving(before: int, after: int) -> str:
    saved = before - after
    return f"{before:,} -> {after:,} bytes, {saved:,} saved ({saved / max(before, 1):.0%})"


def _shrunk(record: Record) -> str:
    if record.quality is None:
        return "already shrunk (unchanged)"
    quality = "lossless" if record.quality == 100 else f"quality {math.floor(record.quality)}"
    line = f"{quality}, {_saving(record.bytes_before or 0, record.bytes_after or 0)}"
    return f"{line} (unchanged)" if record.status == "unchanged" else line


def _described(record: Record, command: str) -> str:
    if record.status == "kept":
        return f"kept the original ({record.notes[0]})"
    if command == "shrink":
        return _shrunk(record)
    facts = [_counted(record.colors or 0, "segment" if command == "segment" else "colour")]
    if record.psnr is not None:
        facts.append(
            "PSNR inf (exact)" if record.psnr == math.inf else f"PSNR {record.psnr:.1f} dB"
        )
    elif record.mse is not None:
        facts.append(f"MSE {record.mse:.0f}" if record.mse >= 1000 else f"MSE {record.mse:.4g}")
    if record.quality is not None:
        facts.append(f"quality {math.floor(record.quality)}")
    if command in ("quantize", "trace"):
        facts.append(f"{record.bytes_before:,} -> {record.bytes_after:,} bytes")
    return ", ".join(facts) + " (unchanged)" * (record.status == "unchanged")


@dataclass
class Console:
    as_json: bool
    is_quiet: bool
    stream: TextIO  # standard error, when standard output carries data
    _side_files: list[str] = field(default_factory=list)  # of the first input that has any

    def _say(self, line: str) -> None:
        if not self.is_quiet:
            self.stream.write(line + "\n")

    def _dump(self, value: Any) -> None:
        import json

        self._say(json.dumps(value))
        self.stream.flush()

    def _notes(self, notes: Sequence[str], about: str = "") -> None:
        for note in () if self.is_quiet else notes:
            error(f"note: {about}{note}")

    def tracked(self, run: Run) -> Iterator[Record]:
        """Do the run, and note which files come with a picture."""
        for record in self._with_progress(run):
            if not self._side_files:
                self._side_files = [path for path in record.outputs if path != record.output]
            yield record

    def _with_progress(self, run: Run) -> Iterator[Record]:
        """Do the run, under a progress bar if there are several files and a terminal."""
        if run.plan.is_single or self.is_quiet or not sys.stderr.isatty():
            yield from run
            return
        from rich.console import Console as RichConsole
        from rich.progress import MofNCompleteColumn, Progress

        # Refreshed by hand, as a second thread would rule out forking the workers.
        progress = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=RichConsole(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        total, was_quiet = len(run.plan.tasks), self.is_quiet
        with progress:
            if run.job.options.shared:
                fitting = progress.add_task("fitting", total=total)
                run.on_described = lambda count: progress.update(
                    fitting, advance=count, refresh=True
                )
            bar, shown_at = progress.add_task(run.job.command, total=total), 0.0
            for record in run:
                progress.update(bar, advance=1, total=len(run.plan.tasks))
                # The bar stands for the lines, unless they are the result.
                if self.stream.isatty() and not (self.as_json or run.job.options.each):
                    self.is_quiet = not (record.notes and record.status != "kept")
                if progress.get_time() > shown_at + 0.1:
                    progress.refresh()
                    shown_at = progress.get_time()
                yield record
        self.is_quiet = was_quiet

    def record(self, record: Record, command: str) -> None:
        if record.data:
            sys.stdout.buffer.write(record.data)
        if record.error:
            error(record.error)
        if self.as_json:
            self._dump(record.to_json())
        elif not record.error and record.notes != (NOT_A_PICTURE,):
            self._say(f"{printable(record.output or '')}: {_described(record, command)}")
            self._notes(record.notes[record.status == "kept" :], f"{record.input}: ")

    def summary(self, run: Run) -> None:
        totals = run.totals
        self._notes(totals.notes)
        if self.as_json:
            return
        if run.plan.is_single:
            self._name_files(run)
            return
        counts = ", ".join(
            f"{count:,} {status}"
            for status, count in totals.statuses.items()
            # A palette that is only printed, or is a row of the table, has no file of its own.
            if run.job.command != "palette" or self._side_files or status == "failed"
        )
        facts = [f"{_counted(totals.statuses.total(), 'file')}: {counts}".removesuffix(": ")]
        if run.job.command == "quantize":
            facts.append(f"{totals.bytes_before:,} -> {totals.bytes_after:,} bytes")
        elif run.job.command == "shrink":
            facts.append(_saving(totals.bytes_before, totals.bytes_after))
        self._say(printable("; ".join([*facts, *map(str, run.totals.written)])))
        for reason, count in totals.reasons_kept.most_common():
            self._say(f"  {count:,} kept: {reason}")
        if self._side_files:
            self._say(f"  each has files such as {_listed(self._side_files)}")

    def _name_files(self, run: Run) -> None:
        """Name the files that no line so far has named."""
        paths = [*self._side_files, *run.totals.written]
        if run.job.command == "palette":
            self._wrote(paths)
        elif paths:
            self._say(f"  other files: {_listed(paths)}")

    def _wrote(self, paths: Sequence[object]) -> None:
        """Name files on standard error, where what is printed is itself the result."""
        if paths and not self.is_quiet:
            error(f"wrote {_listed(paths)}")

    def _swatches(self, palette: Palette) -> None:
        from imgcluster.palettes.json_format import color_records

        has_colors = self.stream.isatty() or os.environ.get("FORCE_COLOR")
        is_colored = has_colors and not os.environ.get("NO_COLOR")
        for color, row in zip(palette.colors.tolist(), color_records(palette), strict=True):
            swatch = "\x1b[48;2;{};{};{}m      \x1b[0m  ".format(*color) if is_colored else ""
            self._say(
                f"{swatch}{row['hex']}  {row['share']:6.1%}  {printable(row['name'])}".rstrip()
            )

    def own_palette(self, record: Record, is_piped: bool) -> None:
        """Print the palette of one of several files."""
        if record.error:
            error(record.error)
        elif is_piped:
            sys.stdout.write(f"{' '.join(record.palette)}\t{printable(record.input)}\n")
        if self.as_json:
            self._dump(record.to_json())
        elif not (record.error or is_piped):
            self._say(printable(record.input))
            self._swatches(record.as_palette())
            self._notes(record.notes)

    def palette(self, run: Run, failures: Sequence[Record], is_piped: bool) -> None:
        from imgcluster.palettes.json_format import color_records

        for failure in failures:
            error(failure.error or "")
        palette = run.totals.palette
        if palette and is_piped:
            sys.stdout.write("".join(f"{color}\n" for color in palette.hex))
        if self.as_json:
            self._dump(
                {
                    "colors": color_records(palette) if palette else [],
                    "files": run.totals.statuses.total(),
                    "failed": [failure.to_json() for failure in failures],
                    "outputs": list(map(str, run.totals.written)),
                }
            )
        elif palette and not is_piped:
            self._swatches(palette)
            self._name_files(run)
        self._notes(run.totals.notes)
        if failures and not run.plan.is_single:
            error(f"{len(failures):,} of {run.totals.statuses.total():,} files failed")

    def choice(self, choice: KChoice, command: str, plot: str | None) -> None:
        scores = [None if math.isnan(score) else score for score in choice.silhouette.tolist()]
        ks, sse = choice.ks.tolist(), choice.sse.tolist()
        if self.as_json:
            picks = {
                "k": choice.k,
                "elbow": choice.elbow,
                "best_silhouette": choice.best_silhouette,
            }
            self._dump(picks | {"ks": ks, "sse": sse, "silhouette": scores, "command": command})
            return
        self._say("  k         SSE  silhouette")
        for k, total, score in zip(ks, sse, scores, strict=True):
            bar = "#" * round(_BAR_WIDTH * math.sqrt(total / (sse[0] or 1)))
            shown = "-" if score is None else f"{score:.3f}"
            self._say(
                f"{k:3}  {total:10.4g}  {shown:>10}  {bar}{' <- recommended' * (k == choice.elbow)}"
            )
        self._say(
            f"Recommended: -k {choice.k} (the silhouette is highest at {choice.best_silhouette})"
        )
        self._say(f"Next: {command}")
        self._wrote([plot] if plot else [])
