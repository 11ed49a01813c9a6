"""The strokes drawn on the page, kept as they were drawn and as files that ``--examples`` takes."""

import threading
from collections.abc import Sequence
from dataclasses import field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from imgcluster.errors import InputError
from imgcluster.frozen import frozen
from imgcluster.report.pixels import shown_rows
from imgcluster.types import Picture
from imgcluster.ui.library import Entry, Group, Library, unused
from imgcluster.write.files import Outputs, explained
from imgcluster.write.labels import label_colors
from imgcluster.write.png import encode_png

Marks = NDArray[np.uint8]  # (h, w): 0 is unmarked, and n marks label n - 1

MAX_CLASSES = 32


def brush_colors() -> NDArray[np.uint8]:
    """Return the colours of the label images, so that strokes match the classes they teach."""
    colors = label_colors("strokes", MAX_CLASSES, has_gaps=False)
    assert colors is not None
    return colors


class Stroke(NamedTuple):
    mark: int  # 0 erases
    radius: float
    points: list[list[float]]  # x and y in pixels, from the top left corner of the picture


@frozen()
class Drawing:
    strokes: list[Stroke] = field(default_factory=list)
    base: Marks | None = None  # from a file, beneath the strokes
    marks: Marks | None = None  # both together
    present: frozenset[int] = frozenset()  # the marks other than 0 that show
    file: Path | None = None  # None while nothing shows


def _draw(image: Image.Image, strokes: Sequence[Stroke]) -> None:
    pen = ImageDraw.Draw(image)
    for mark, radius, points in strokes:
        if not (0 <= mark <= MAX_CLASSES and 0 < radius <= max(image.size)):
            raise ValueError("a stroke is out of range")
        reach = max(radius - 0.5, 0)
        centers = [(int(x // 1), int(y // 1)) for x, y in points]
        pen.line(centers, mark, max(1, round(2 * radius)))
        for x, y in centers:
            pen.ellipse((x - reach, y - reach, x + reach, y + reach), mark)


def _file_name(entry: Entry) -> str:
    stem = PurePosixPath(entry.name).with_suffix("")
    namesakes = [
        other for other in entry.group.entries if PurePosixPath(other.name).stem == stem.name
    ]
    return f"{entry.name if namesakes[1:] else stem}-strokes.png"


class Drawings:
    """Each group's files go to a new folder, so an earlier visit's strokes are never replaced."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._drawings: dict[Entry, Drawing] = {}
        self.folders: dict[Group, Path] = {}
        self._lock = threading.Lock()

    def of(self, entry: Entry) -> Drawing:
        return self._drawings.get(entry) or Drawing()

    def marked(self, group: Group) -> list[Entry]:
        return [entry for entry in group.entries if entry in self._drawings and self.of(entry).file]

    def draw(self, entry: Entry, picture: Picture, strokes: list[Stroke]) -> None:
        """Replace all of a picture's strokes. On a stack, they lie on the plane that is shown."""
        with self._lock:
            old, rows = self.of(entry), shown_rows(picture)
            base, done = old.base, 0
            if strokes[: len(old.strokes)] == old.strokes:
                base, done = old.marks, len(old.strokes)
            marks = np.zeros(picture.size, np.uint8) if base is None else base.copy()
            image = Image.fromarray(marks[rows]).copy()
            _draw(image, strokes[done:])
            marks[rows] = np.asarray(image)
            self._keep(entry, replace(old, strokes=strokes, marks=marks))

    def start_from(self, entry: Entry, marks: Marks) -> None:
        """Put the marks of a file in place of all that was drawn."""
        if marks.max() > MAX_CLASSES:
            raise InputError(
                f"the strokes have {marks.max()} classes, and the page holds {MAX_CLASSES}; give "
                "them to `imgcluster segment --examples`"
            )
        with self._lock:
            self._keep(entry, replace(self.of(entry), strokes=[], base=marks, marks=marks))

    def remove_class(self, mark: int) -> None:
        """Erase a class everywhere, and move the later ones up."""
        table = np.arange(MAX_CLASSES + 1, dtype=np.uint8)
        table[mark + 1 :] -= 1
        table[mark] = 0
        with self._lock:
            for entry, old in self._drawings.items():
                strokes = [each._replace(mark=int(table[each.mark])) for each in old.strokes]
                base, marks = (
                    None if each is None else table[each] for each in (old.base, old.marks)
                )
                self._keep(entry, replace(old, strokes=strokes, base=base, marks=marks))

    def _keep(self, entry: Entry, drawing: Drawing) -> None:
        marks, file = drawing.marks, drawing.file
        present = frozenset(() if marks is None else np.unique(marks[marks > 0]).tolist())
        if marks is not None and present:
            file = file or unused(self._folder(entry.group) / _file_name(entry))
            self._library.check_inside(file)
            # Opaque, as a file with transparency is read by its colours and not by its numbers.
            colors = np.vstack([np.zeros(3, np.uint8), brush_colors()[: max(present)]])
            with Outputs() as outputs:
                outputs.add(file, encode_png(marks, colors))
        elif file:
            file.unlink(missing_ok=True)
            file = None
        self._drawings[entry] = replace(drawing, present=present, file=file)

    def _folder(self, group: Group) -> Path:
        if group not in self.folders:
            folder = unused(self._library.output / "strokes")
            with explained(folder):
                folder.mkdir(parents=True)
            self.folders[group] = folder
        return self.folders[group]
