"""TIFF and BigTIFF files. The stamp follows the file, as readers warn of tags they do not know."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import replace

from imgcluster.write.metadata import descriptions, directories, exif
from imgcluster.write.metadata.directories import (
    ASCII,
    BYTE,
    LONG,
    SUB_IMAGES,
    Directory,
    Field,
    Structure,
)
from imgcluster.write.metadata.policy import (
    COPY,
    STAMP_BYTES,
    STAMP_NAME,
    CannotCarryError,
    Policy,
    Span,
    split_stamp,
)

_KIND, _WIDTH, _HEIGHT, _BITS, _SAMPLES, _COLOR_MAP = 254, 256, 257, 258, 277, 320
_DESCRIPTION, _PAGE_NUMBER, _SOFTWARE = 270, 297, 305
_IS_REDUCED, _IS_MASK = 1, 4  # bits of the kind
_GDAL_METADATA, _NODATA = 42112, 42113
_IMAGEJ_LENGTHS, _IMAGEJ_EXTRAS = 50838, 50839
_ZEISS_SEM, _FEI_SFEG, _FEI_HELIOS = 34118, 34680, 34682
_MICROSCOPE_SETTINGS = frozenset({_ZEISS_SEM, _FEI_SFEG, _FEI_HELIOS})
_LAYERS = {37724: "Photoshop layers", 50784: "SketchBook layers"}
# Pixel scale, two kinds of matrix, tie points, the three tags of keys, and a satellite's RPCs.
_GEOREFERENCING = frozenset({33550, 33920, 34264, 33922, 34735, 34736, 34737, 50844})
_LISTED = exif.LISTED | _GEOREFERENCING | _MICROSCOPE_SETTINGS
_LISTED |= {_DESCRIPTION, _PAGE_NUMBER, _GDAL_METADATA, _NODATA, _IMAGEJ_LENGTHS, _IMAGEJ_EXTRAS}
# These hold offsets in layouts of their own, which cannot be moved.
_IMMOVABLE = {519: "old-style JPEG", 33628: "MetaMorph STK", 34412: "Zeiss LSM", 65420: "NDPI"}
_RESOLUTION = (exif.X_RESOLUTION, exif.Y_RESOLUTION, exif.RESOLUTION_UNIT)
_CLOUD_HEADER = re.compile(rb"GDAL_STRUCTURAL_METADATA_SIZE=(\d{6}) bytes\n")


def stripped(data: bytes) -> bytes:
    data, stamp = split_stamp(data)
    structure = directories.read(data)
    kept = replace(structure, pages=[_stripped_page(page, structure) for page in structure.pages])
    spans = kept.data_spans() + _undeclared_planes(structure)
    if kept == structure and not structure.hides_bytes(data, spans + _cloud_framing(data, spans)):
        return data + stamp
    return directories.write(kept, data, spans) + stamp


def _stripped_page(page: Directory, structure: Structure) -> Directory:
    if not page.fields.keys() & directories.DATA_TAGS.keys():
        raise ValueError("a page does not say where its pixels are")
    for tag in page.fields.keys() & _IMMOVABLE.keys():
        raise ValueError(f"it is {_IMMOVABLE[tag]}, where the two are interwoven")
    kept = _filtered(page, structure.order, COPY, keeps_layout=True)
    # tifffile and we sign every file. That says nothing of the user, so it is no reason to rewrite.
    if page.fields.get(_SOFTWARE, Field(ASCII, b"")).value in (b"imgcluster\0", b"tifffile.py\0"):
        kept.fields[_SOFTWARE] = page.fields[_SOFTWARE]
    if levels := page.children.get(SUB_IMAGES):
        kept.children[SUB_IMAGES] = [_stripped_page(level, structure) for level in levels]
    return kept


def _undeclared_planes(structure: Structure) -> list[Span]:
    """Return the planes after a lone directory's own, as ImageJ and tifffile store large stacks."""
    page = structure.pages[0]
    spans = page.data_spans(structure.order)
    if len(structure.pages) > 1 or not spans:
        return []
    samples = math.prod(_size(page, structure.order)) * page.number(_SAMPLES, structure.order, 1)
    planes = descriptions.plane_count(_description(page), samples)
    start = spans[0][0]
    return [(start, start + planes * (spans[-1][1] - start))] if planes > 1 else []


def _cloud_framing(data: bytes, tiles: list[Span]) -> list[Span]:
    """Return the note at the start of a cloud-optimized GeoTIFF, and 4 bytes around each tile."""
    found = _CLOUD_HEADER.search(data, 0, 64)
    if not found:
        return []
    return [(0, found.end() + int(found[1])), *((start - 4, end + 4) for start, end in tiles)]


def _description(page: Directory) -> bytes:
    return page.fields[_DESCRIPTION].value if _DESCRIPTION in page.fields else b""


def _size(page: Directory, order: str) -> tuple[int, int]:
    return page.number(_WIDTH, order), page.number(_HEIGHT, order)


def _filtered(page: Directory, order: str, policy: Policy, keeps_layout: bool) -> Directory:
    kept = exif.filtered_directory(page, order, policy, keeps_layout, _LISTED)
    fields = kept.fields
    if not policy.same_samples:
        fields.pop(_NODATA, None)  # Missing pixels are now transparent.
    for tag, filter in [
        (_DESCRIPTION, descriptions.filtered_description),
        (_GDAL_METADATA, descriptions.filtered_gdal),
        (_ZEISS_SEM, descriptions.filtered_zeiss),
        (_FEI_SFEG, descriptions.filtered_fei),
        (_FEI_HELIOS, descriptions.filtered_fei),
    ]:
        if (field := fields.pop(tag, None)) and (value := filter(field.value, policy)):
            fields[tag] = Field(field.type, value)
    lengths, extras = fields.pop(_IMAGEJ_LENGTHS, None), fields.pop(_IMAGEJ_EXTRAS, None)
    if lengths and extras:
        items = descriptions.filtered_imagej_extras(extras.value, lengths.numbers(order), policy)
        if items:
            packed = struct.pack(f"{order}{len(items)}I", *map(len, items))
            fields[_IMAGEJ_LENGTHS] = Field(LONG, packed)
            fields[_IMAGEJ_EXTRAS] = Field(BYTE, b"".join(items))
    return kept


def carried(encoded: bytes, original: bytes, policy: Policy) -> bytes:
    old, new = directories.read(original), directories.read(encoded)
    source, target = _only_picture(old, policy), new.pages[0]
    kept = _filtered(source, old.order, policy, keeps_layout=False)
    size = _size(source, old.order)
    is_turned = not policy.same_samples and source.number(exif.ORIENTATION, old.order, 1) > 1
    is_resized = sorted(size) != sorted(_size(target, new.order))
    if (is_turned or is_resized) and kept.fields.keys() & _GEOREFERENCING:
        raise CannotCarryError("georeferencing for its pixels as they are stored")
    if is_resized:
        loses_unit = b"unit=" in _description(kept) and b"unit=" not in _description(target)
        if loses_unit or kept.fields.keys() & _MICROSCOPE_SETTINGS:
            raise CannotCarryError("a calibration for its present size")
        for tag in _RESOLUTION:
            kept.fields.pop(tag, None)
    if old.order != new.order:
        # Maker notes and ImageJ's extras are in the file's byte order, so keep that if we can.
        if max(target.fields[_BITS].numbers(new.order)) <= 8:
            target, new = exif.byte_swapped(target), replace(new, order=old.order)
        elif _IMAGEJ_EXTRAS in kept.fields:
            raise CannotCarryError("ImageJ's notes in the other byte order")
        else:
            kept = exif.byte_swapped(kept)
    fields = dict(target.fields)
    if exif.X_RESOLUTION in kept.fields:
        fields.pop(exif.RESOLUTION_UNIT, None)
    page = Directory(fields | kept.fields, target.children | kept.children)
    result = replace(new, pages=[page, *new.pages[1:]])
    return directories.write(result, encoded, result.data_spans())


def _only_picture(structure: Structure, policy: Policy) -> Directory:
    """Return the page that the result stands for, if the others are its mask and its thumbnail."""
    order = structure.order
    pages = [each for each in structure.directories() if each.data_spans(order)]
    main = max(structure.pages, key=lambda page: math.prod(_size(page, order)))
    others = [page for page in pages if page is not main]
    if not policy.same_samples:  # A mask has become transparency.
        others = [page for page in others if page.number(_KIND, order) != _IS_MASK]
    # A reduced page of half the size or more is a level of a pyramid, which viewers rely on.
    has_thumbnail = (
        len(others) == 1
        and others[0].number(_KIND, order) == _IS_REDUCED
        and max(_size(others[0], order)) < max(_size(main, order)) // 2
    )
    if (others and not has_thumbnail) or _undeclared_planes(structure):
        raise CannotCarryError("another page")
    if structure.is_damaged:
        policy.refuse_to_lose("a tag or page that cannot be read")
    for tag, what in (_LAYERS | {tag: f"{name} data" for tag, name in _IMMOVABLE.items()}).items():
        if tag in main.fields:
            policy.refuse_to_lose(what)
    return main


def coded_pixels(data: bytes) -> Iterator[memoryview]:
    structure = directories.read(data)
    page = structure.pages[0]
    yield from (memoryview(data)[start:end] for start, end in page.data_spans(structure.order))
    if colors := page.fields.get(_COLOR_MAP):
        yield memoryview(colors.value)


def read_stamp(data: bytes) -> bytes:
    return split_stamp(data[-len(STAMP_NAME) - STAMP_BYTES :])[1].removeprefix(STAMP_NAME)


def with_stamp(data: bytes, stamp: bytes) -> bytes:
    return split_stamp(data)[0] + STAMP_NAME + stamp
