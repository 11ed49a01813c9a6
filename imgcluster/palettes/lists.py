"""Palettes with a colour on each line: GIMP, JASC, Paint.NET and plain hex."""

import re
from collections.abc import Iterator
from itertools import islice

from imgcluster.color import parse_color, to_hex, with_alpha
from imgcluster.errors import InputError
from imgcluster.palettes.entries import Entry, collect, decoded_text
from imgcluster.text import printable
from imgcluster.types import MAX_COLORS, Palette

Lines = list[tuple[int, str]]  # each with its number

_HEX = re.compile(r"(?:#|0x)?([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", re.IGNORECASE)
_LIKE_A_COLOR = re.compile(r"#\w{6}|[0-9a-f]{6}", re.IGNORECASE)  # Such a word is no name.
_GAP = r"[\s,;]+"


def _text(*lines: str, ending: str = "\n") -> bytes:
    return "".join(line + ending for line in lines).encode()


def write_gpl(palette: Palette, title: str) -> bytes:
    # Aseprite skips a colour without a name, and Krita a file under 50 bytes.
    rows = [
        f"{red:3} {green:3} {blue:3}\t{printable(name).strip() or to_hex((red, green, blue))}"
        for (red, green, blue), name in zip(
            palette.colors[:, :3].tolist(), palette.names, strict=True
        )
    ]
    columns = min(len(palette), 16)
    return _text("GIMP Palette", f"Name: {printable(title)}", f"Columns: {columns}", "#", *rows)


def write_jasc(palette: Palette, _: str) -> bytes:
    rows = [" ".join(map(str, color)) for color in palette.colors[:, :3].tolist()]
    return _text("JASC-PAL", "0100", str(len(palette)), *rows, ending="\r\n")  # GIMP needs CRLF.


def write_paint_net(palette: Palette, _: str) -> bytes:
    rows = [color[[3, 0, 1, 2]].tobytes().hex().upper() for color in with_alpha(palette.colors)]
    return _text("; paint.net Palette File", *rows, ending="\r\n")


def write_hex(palette: Palette, _: str) -> bytes:
    return _text(*(to_hex(color[:3])[1:] for color in palette.colors))


def read_paint_net(data: bytes) -> Palette:
    return read(data, alpha_first=True)


def read(data: bytes, alpha_first: bool = False) -> Palette:
    """Read any of the four; the first line tells them apart."""
    text = decoded_text(data)
    stripped = (line.strip().strip("\ufeff\u200b\x1a").strip() for line in text.splitlines())
    lines = [(number, line) for number, line in enumerate(stripped, 1) if line]
    heading = lines[0][1].lower().split() if lines else []
    if heading == ["gimp", "palette"]:
        return collect(_gpl_entries(lines[1:]))
    if heading == ["jasc-pal"]:
        return _jasc(lines[2:])
    words = list(islice(_hex_words(lines), MAX_COLORS + 1))
    is_declared = alpha_first and any(re.match(r"(?i);\s*paint\.net", line) for _, line in lines)
    if not is_declared:
        _check_alpha_end([digits.lower() for digits, _ in words if len(digits) == 8], alpha_first)
    return collect(_hex_entries(words, alpha_first))


def _bad_line(number: int, line: str, expected: str) -> InputError:
    return InputError(f"line {number}, {printable(line[:40])!r}, is not a colour; write {expected}")


def _decimal_entry(number: int, line: str, count: int) -> Entry:
    fields = re.split(_GAP, line, maxsplit=count)
    levels = [int(field) for field in fields[:count] if re.fullmatch("[0-9]{1,3}", field)]
    if len(levels) < count or max(levels) > 255:
        raise _bad_line(number, line, f"{count} whole numbers in 0..255")
    name = "".join(fields[count:])
    return levels, "" if name.lower() in (to_hex(levels[:3]), "untitled") else name


def _gpl_entries(lines: Lines) -> Iterator[Entry]:
    channels = 3
    for number, line in lines:
        if re.fullmatch(r"channels\s*:\s*rgba", line, re.IGNORECASE):  # Aseprite's extension
            channels = 4
        elif not re.match(r"#|(name|columns|channels)\s*:", line, re.IGNORECASE):
            yield _decimal_entry(number, line, channels)


def _jasc(lines: Lines) -> Palette:
    palette = collect(
        _decimal_entry(number, line, 4 if re.fullmatch(rf"(\d+{_GAP}){{3}}\d+", line) else 3)
        for number, line in lines[1:]
        if not line.startswith(("#", ";"))
    )
    if lines[0][1].lstrip("0") != str(len(palette)):
        raise InputError(
            f"line {lines[0][0]} announces {printable(lines[0][1][:12])} colours, but "
            f"{len(palette)} follow; correct the count"
        )
    return palette


def _hex_words(lines: Lines) -> Iterator[tuple[str, str]]:
    """Yield the digits and name of each colour. A line is several colours, or one and its name."""
    for number, line in lines:
        if re.match(r";|//|#+(\s(?!\s*[0-9a-fA-F]{6}$)|$)", line):
            continue
        content = re.sub(r"^#\s+|\s(;\s|//|#\s).*", "", line)
        words = [word.strip("\"'") for word in re.split(_GAP, content) if word]
        matches = [_HEX.fullmatch(word) for word in words]
        if len(words) > 1 and all(re.fullmatch(r"\d{1,3}", word) for word in words[:3]):
            raise _bad_line(number, line, "hex like #e4002b; decimal levels need a .gpl file")
        # After a six-digit code, a word like 310 or bee is its name, not a three-digit code.
        is_named = len(words) > 1 and len(words[0]) > 5 and len(words[1]) == 3
        if all(matches) and not is_named:
            yield from ((match[1], "") for match in matches if match)
        elif matches[0] and not any(map(_LIKE_A_COLOR.fullmatch, words[1:])):
            yield matches[0][1], re.split(_GAP, content.lstrip(",; "), maxsplit=1)[1].strip("\"'")
        else:
            raise _bad_line(number, line, "hex like #e4002b, or start a comment with ;")


def _check_alpha_end(codes: list[str], alpha_first: bool) -> None:
    """Refuse eight-digit codes that vary where alpha belongs, and are all ff at the other end."""
    starts, ends = {code[:2] for code in codes}, {code[6:] for code in codes}
    alphas, others = (starts, ends) if alpha_first else (ends, starts)
    is_white = all(code[2:6] == "ffff" for code in codes)
    if len(alphas) > 1 and others == {"ff"} and not is_white:
        raise InputError(
            "its alpha seems to be at the wrong end: .txt holds AARRGGBB and .hex RRGGBBAA; "
            "rename the file, or write six digits"
        )


def _hex_entries(words: list[tuple[str, str]], alpha_first: bool) -> Iterator[Entry]:
    for digits, name in words:
        is_turned = alpha_first and len(digits) == 8
        yield parse_color(digits[2:] + digits[:2] if is_turned else digits), name
