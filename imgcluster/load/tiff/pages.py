"""What each page of a TIFF is, decided from its tags and never from its pixels."""

import math
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import tifffile

from imgcluster.load.refusals import UnsupportedError, stack_error
from imgcluster.load.tiff.integrity import check_directories, check_pixel_data

_NDPI_MAGNIFICATION = 65421  # negative on the photographs of the whole slide
_SLIDE_FORMATS = ("is_qpi", "is_bif", "is_philips", "is_scn")


class Role(Enum):
    PICTURE = auto()  # the picture, one of its planes, or another picture
    OVERVIEW = auto()  # a smaller copy of a picture or of its mask
    THUMBNAIL = auto()
    LABEL = auto()  # a scanner's photograph of the slide or its label
    MASK = auto()


# What slide scanners, and OME files converted from theirs, call the images beside the scan.
_ROLES_BY_NAME = {
    "thumbnail": Role.THUMBNAIL,
    "label": Role.LABEL,
    "macro": Role.LABEL,
    "overview": Role.LABEL,
}


class Plane(NamedTuple):
    """One page's worth of pixels."""

    page: Any  # a tifffile page or frame
    shift: int = 0  # bytes past the page's own data, for a plane that has no page of its own


class Contents(NamedTuple):
    """The one picture or stack that a TIFF holds."""

    page: Any  # the first tifffile page, whose tags describe all planes
    planes: list[Plane]  # in the order of ``axes``, the last changing fastest
    axes: str  # tifffile's letters: Y, X, S(ample), C(hannel), Z, T; I or Q if of unknown meaning
    shape: tuple[int, ...]
    mask: Plane | None
    series: Any  # tifffile's series; None for a lone page that declares no axes

    def size(self, axis: str) -> int:
        """Return the length of an axis, or 1 if there is none."""
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    @property
    def depth(self) -> int:
        """The number of slices, frames or pages; channels do not count."""
        sizes = zip(self.axes, self.shape, strict=True)
        return math.prod(size for axis, size in sizes if axis not in "YXSC")


def page_roles(tiff: Any) -> list[tuple[Any, Role]]:
    """Return every page, sub-pages included, with its role. At least one is a picture."""
    check_directories(tiff)
    pages = list(_all_pages(tiff))
    if not pages:
        raise ValueError("it has no pages")
    check_pixel_data(tiff, pages)
    if len(pages) == 1:
        return [(pages[0], Role.PICTURE)]
    largest = max((page.keyframe for page in pages), key=_area)
    declared = _roles_in_metadata(tiff, largest)
    roles = [declared.get(page.offset) or _role(page.keyframe, largest) for page in pages]
    if Role.PICTURE not in roles:  # An overview that was copied out of a pyramid keeps its flag.
        same_size = (_area(page.keyframe) == _area(largest) for page in pages)
        roles = [
            Role.PICTURE if is_full and role is not Role.MASK else role
            for is_full, role in zip(same_size, roles, strict=True)
        ]
    return list(zip(pages, roles, strict=True))


def _all_pages(tiff: Any) -> Iterator[Any]:
    for page in list(tiff.pages):
        if all(page.keyframe.shaped):  # A directory may hold only metadata.
            yield page
        for number, offset in enumerate(page.subifds or ()):
            if offset:
                tiff.filehandle.seek(offset)
                yield tifffile.TiffPage(tiff, (page.index, number))


def _area(page: Any) -> int:
    return int(page.imagewidth * page.imagelength)


def _role(page: Any, largest: Any) -> Role:
    is_smaller = _area(page) < _area(largest)
    if page.is_mask or page.photometric == tifffile.PHOTOMETRIC.MASK:
        return Role.OVERVIEW if page.is_reduced and is_smaller else Role.MASK
    if largest.is_svs and page is not largest:
        if re.search(r"^(?:label|macro)\b", page.description, re.MULTILINE):
            return Role.LABEL
        if is_smaller and page.is_tiled and _has_shape_of(page, largest):
            return Role.OVERVIEW
        if is_smaller and page.index == 1:
            return Role.THUMBNAIL
    if largest.is_ndpi and is_smaller:
        return Role.LABEL if page.tags.valueof(_NDPI_MAGNIFICATION, 0) < 0 else Role.OVERVIEW
    # OME reserves sub-pages for pyramid levels.
    if page.is_reduced or (page.is_subifd and page.parent.is_ome):
        return Role.OVERVIEW if _has_shape_of(page, largest) else Role.THUMBNAIL
    return Role.PICTURE


def _has_shape_of(small: Any, large: Any) -> bool:
    """Say whether the proportions agree, allowing each side to be rounded by a pixel."""
    gap = abs(small.imagewidth * large.imagelength - small.imagelength * large.imagewidth)
    return bool(gap <= large.imagewidth + large.imagelength)


def _roles_in_metadata(tiff: Any, largest: Any) -> dict[int, Role]:
    """Return, by page offset, the roles that OME's or a scanner's XML gives."""
    is_slide = any(getattr(tiff, flag) for flag in _SLIDE_FORMATS)
    if not (is_slide or tiff.is_ome):
        return {}
    roles: dict[int, Role] = {}
    for series in tiff.series:
        name = series.name.lower().removesuffix(" image")
        if name in _ROLES_BY_NAME and _area(series.keyframe) < _area(largest):
            roles |= {page.offset: _ROLES_BY_NAME[name] for page in series.pages if page}
        for level in series.levels[1:] if is_slide else ():
            roles |= {page.offset: Role.OVERVIEW for page in level.pages if page}
    return roles


def contents(tiff: Any) -> Contents:
    """Return the file's picture or stack; refuse a file that holds another picture as well."""
    roles = page_roles(tiff)
    pictures = [page for page, role in roles if role is Role.PICTURE]
    masks = [page for page, role in roles if role is Role.MASK]
    is_raw = any("DNGVersion" in page.keyframe.tags for page, _ in roles[:1])
    if is_raw or any(page.keyframe.photometric == tifffile.PHOTOMETRIC.CFA for page in pictures):
        raise UnsupportedError("holds camera raw data; export it as an ordinary TIFF")
    if not pictures:
        raise stack_error(len(masks), "masks")
    page = pictures[0].keyframe
    series = _series(tiff, page) if len(pictures) > 1 or _declares_axes(tiff) else None
    planes = _planes(tiff, series, pictures) if series else [Plane(pictures[0])]
    if len(planes) < len(pictures):
        raise stack_error(len(pictures), "pages")
    if len(masks) > 1 or any(mask.keyframe.shaped[2:4] != page.shaped[2:4] for mask in masks):
        raise UnsupportedError(
            "has several masks, or one of another size; export it with an alpha channel"
        )
    layout = series or page
    mask = Plane(masks[0]) if masks else None
    return Contents(page, planes, layout.axes, layout.shape, mask, series)


def _declares_axes(tiff: Any) -> bool:
    """Say whether metadata may give a lone page more planes, or other axes, than its tags do."""
    if tiff.is_imagej and not tiff.is_ome:
        counts = ("images", "channels", "slices", "frames")
        return any(tiff.imagej_metadata.get(count, 1) > 1 for count in counts)
    return bool(tiff.is_ome or tiff.is_shaped or tiff.is_stk or tiff.is_lsm)


def _series(tiff: Any, page: Any) -> Any:
    return next((series for series in tiff.series if series.keyframe.offset == page.offset), None)


def _planes(tiff: Any, series: Any, pictures: list[Any]) -> list[Plane]:
    first = series.keyframe
    count = max(1, series.size // first.size)
    if first.is_final and len(pictures) == 1 and series.is_truncated:
        return [Plane(pictures[0], number * first.nbytes) for number in range(count)]
    if any(page is None or page.parent is not tiff for page in series.pages):
        raise UnsupportedError("some of its planes lie in other files; export them as one TIFF")
    by_offset = {page.offset: page for page in pictures}
    pages = [by_offset[page.offset] for page in series.pages if page.offset in by_offset]
    if len(pages) < min(count, len(series.pages)) and series.axes[0] != "I":
        raise EOFError("planes are missing")
    if any((page.shape, page.dtype) != (first.shape, first.dtype) for page in pages):
        raise stack_error(len(pictures), "pages")
    return [Plane(page) for page in pages]
