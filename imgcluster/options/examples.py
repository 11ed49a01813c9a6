"""Which strokes were given, and which input each file of them belongs to."""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgcluster.errors import InputError, OptionError
from imgcluster.frozen import frozen
from imgcluster.load import find_images

_MARKED_NAME = re.compile(r"(.+)-(labels|strokes)", re.IGNORECASE)
_OTHER_PART = re.compile(
    r"(.+?)(-(overlay|outliers|distances|memberships|plot|(mask|cutout)-\d+))?"
)


@frozen()
class Examples:
    sources: tuple[Any, ...]  # paths, arrays or Pillow images; None for an input without strokes
    folder: str | None = None  # that the paths were found in; they then go by name, not by order
    checksums: tuple[int, ...] = ()  # of the files, so that a resumed run notices new strokes
    # What a run adds once it knows all its inputs: each one's source, and the brushes' colours.
    by_input: Mapping[str, Any] = field(default_factory=dict)
    colors: NDArray[np.uint8] | None = None

    @property
    def files(self) -> list[str]:
        return [source for source in self.sources if isinstance(source, str)]


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))


def _strokes_in(folder: Path) -> list[str]:
    """List a folder's strokes. Among our results, only the label images are that."""
    names = list(find_images(folder))
    marked = {found[1] for name in names if (found := _MARKED_NAME.fullmatch(_stem(name)))}
    pngs = {_stem(name) for name in names if name.endswith("-labels.png")}

    def is_strokes(name: str) -> bool:
        if _MARKED_NAME.fullmatch(_stem(name)):
            return name.endswith(".png") or _stem(name) not in pngs
        part = _OTHER_PART.fullmatch(_stem(name))
        return not (part and part[1] in marked)

    return [str(folder / name) for name in names if is_strokes(name)]


def as_examples(flag: str, value: Any, _: object) -> Examples:
    folder = None
    if isinstance(value, str | os.PathLike) and Path(value).is_dir():
        folder, value = str(os.fspath(value)), _strokes_in(Path(value))
        if not value:
            raise InputError(f"{folder}: holds no images; give {flag} a folder of strokes")
    listed = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 4
    sources = tuple(
        os.fspath(source) if isinstance(source, os.PathLike) else source
        for source in (value if listed else [value])
    )
    if all(source is None for source in sources):
        raise OptionError(f"{flag} holds no strokes; give them for at least one image")
    examples = Examples(sources, folder)
    try:
        checksums = tuple(zlib.crc32(Path(file).read_bytes()) for file in examples.files)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; check the path") from error
    return replace(examples, checksums=checksums)


def apart_from_inputs(examples: Examples, inputs: Sequence[str]) -> Examples:
    """In a folder that holds the inputs too, only the files whose names say so are strokes."""
    if not examples.folder:
        return examples
    paths = [Path(name).resolve() for name in inputs]
    if Path(examples.folder).resolve() not in {p if p.is_dir() else p.parent for p in paths}:
        return examples
    files = tuple(file for file in examples.files if _MARKED_NAME.fullmatch(Path(file).stem))
    if not files:
        raise OptionError(
            f"{examples.folder}: holds the inputs, and no NAME-strokes.png or NAME-labels.png; "
            "name the strokes so, or keep them in a folder of their own"
        )
    return replace(examples, sources=files)


def matched(examples: Examples, names: Sequence[str], is_strict: bool = True) -> dict[int, Any]:
    """Return the strokes of the inputs that have any, by their place among ``names``.

    Unless ``is_strict``, a folder may also hold strokes for other pictures.
    """
    sources = examples.sources
    if not examples.folder and len(sources) == len(names):
        return {place: source for place, source in enumerate(sources) if source is not None}
    if len(examples.files) < len(sources):
        raise OptionError(
            f"examples has {len(sources)} entries for {len(names)} images; give one for each, "
            "with None where there are no strokes"
        )
    places: defaultdict[str, set[int]] = defaultdict(set)
    for place, name in enumerate(names):
        base = PurePosixPath(name).name
        for key in (name, _stem(name), f"/{base}", f"/{_stem(base)}"):
            places[key.casefold()].add(place)
    found: dict[int, Any] = {}
    for file in examples.files:
        stem = _stem(Path(file).relative_to(examples.folder or Path(file).parent).as_posix())
        stems = [stem, *([marked[1]] if (marked := _MARKED_NAME.fullmatch(stem)) else [])]
        keys = [*stems, *(f"/{PurePosixPath(each).name}" for each in stems)]
        inputs = sorted(next(filter(None, (places.get(key.casefold()) for key in keys)), set()))
        if len(inputs) > 1:
            raise InputError(
                f"{file}: could be for {names[inputs[0]]} or {names[inputs[1]]}; name it after "
                f"one of them in full, as {names[inputs[0]]}.png"
            )
        if inputs and found.setdefault(inputs[0], file) != file:
            raise InputError(
                f"{file}: is for {names[inputs[0]]}, as {found[inputs[0]]} is; keep one of them"
            )
        if not inputs and is_strict:
            raise InputError(
                f"{file}: these strokes match no input, as none is named "
                f"{PurePosixPath(stems[-1]).name}; name them like their picture, or add that"
            )
    if not found:
        raise InputError(
            f"{examples.folder}: its strokes match no input; name them like their picture, "
            f"as {_stem(PurePosixPath(names[0]).name)}.png"
        )
    return dict(sorted(found.items()))
