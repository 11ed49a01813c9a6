"""Our own versioned JSON, which alone keeps alpha, names and shares together."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from imgcluster.color import parse_color
from imgcluster.errors import ImgclusterError, InputError
from imgcluster.palettes.entries import collect
from imgcluster.types import Palette

PALETTE, MODEL = "imgcluster-palette", "imgcluster-model"
_VERSIONS = {PALETTE: (1,), MODEL: (1, 2)}


def dump(kind: str, palette: Palette, version: int = 1, **fields: Any) -> bytes:
    """Write a document of either kind, a field or a colour on each line."""
    head = {"format": kind, "version": version} | fields
    lines = [f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in head.items()]
    colors = ",\n".join(f"    {json.dumps(color)}" for color in color_records(palette))
    return f'{{\n{"".join(lines)}  "colors": [\n{colors}\n  ]\n}}\n'.encode()


def color_records(palette: Palette) -> list[dict[str, Any]]:
    rows = zip(palette.hex, palette.names, palette.shares.tolist(), strict=True)
    return [{"hex": color, "name": name, "share": share} for color, name, share in rows]


@contextmanager
def opened(data: bytes, *kinds: str) -> Iterator[dict[str, Any]]:
    """Parse a document; a field that the block finds missing or malformed is an input error."""
    try:
        document = json.loads(data)
        if not isinstance(document, dict) or document.get("format") not in kinds:
            raise InputError(f'lacks "format": "{kinds[0]}"; give a file that imgcluster wrote')
        if float(document["version"]) not in _VERSIONS[document["format"]]:
            raise InputError(f"has format version {document['version']!r}; upgrade imgcluster")
        yield document
    except ImgclusterError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON ({error}); correct it") from None
    except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(
            f"a field is missing or malformed ({str(error)[:60]}); correct it"
        ) from None


def palette_of(document: dict[str, Any], **limit: int) -> Palette:
    records = [dict(record) for record in document["colors"]]
    entries = ((parse_color(row["hex"]), str(row.get("name") or "")) for row in records)
    shares = np.array([float(row.get("share") or 0) for row in records])
    return replace(collect(entries, **limit), shares=shares)


def write(palette: Palette, _: str) -> bytes:
    return dump(PALETTE, palette)


def read(data: bytes) -> Palette:
    """Read a palette or a model's colours, as many as segmenting may have written."""
    with opened(data, PALETTE, MODEL) as document:
        return palette_of(document, most=1 << 16)
