"""The tags of EXIF blocks and of TIFF files, which are numbered alike."""

import struct
from dataclasses import replace

from imgcluster.write.metadata import directories, iptc
from imgcluster.write.metadata.directories import (
    BYTE,
    DATA_TAGS,
    EXIF,
    INTEROPERABILITY,
    LONG,
    SUB_IMAGES,
    Directory,
    Field,
)
from imgcluster.write.metadata.policy import SIGNATURE, Policy
from imgcluster.write.metadata.xmp import filtered_xmp

PREFIX = b"Exif\0\0"
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
XMP, IPTC, PHOTOSHOP, C2PA = 700, 33723, 34377, 52545

# How the samples are laid out and compressed.
LAYOUT = frozenset(
    {*DATA_TAGS, *DATA_TAGS.values(), 254, 255, 256, 257, 258, 259, 262, 266, 277, 278, 284, 292}
    | {293, 317, 320, 322, 323, 332, 334, 336, 338, 339, 346, 347, 512, 515, 529, 530, 531, 532}
    | {32995, 32996, 32997, 32998, 50674, 37121, 37122, 40962, 40963}
)
# What they stand for: orientation, range, response curve, primaries, profile, colour space, gamma.
_MEANING = frozenset(
    {ORIENTATION, 280, 281, 290, 291, 301, 318, 319, 340, 341, 342, 34675, 40961, 42240}
)
_RESOLUTION = frozenset({X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT})
_CREDITS = frozenset({315, 33432, 40093, 42039})  # Artist, Copyright, XPAuthor, Photographer
_VERSIONS = frozenset({36864, 40960})
_BLOCKS = frozenset({XMP, IPTC, PHOTOSHOP})
LISTED = _MEANING | _RESOLUTION | _CREDITS | _VERSIONS | _BLOCKS
# Its index tells sRGB from Adobe RGB; the other is its version.
_INTEROPERABILITY_TAGS = frozenset({1, 2})


def filtered_exif(block: bytes, policy: Policy) -> bytes:
    """Return what the policy admits of an EXIF block, with or without its prefix; b"" for none."""
    data = block.removeprefix(PREFIX)
    try:
        structure = directories.read(data)
    except (ValueError, LookupError, struct.error):  # No viewer reads it either.
        return block if policy.keeps_unlisted else b""
    if policy.keeps_unlisted and policy.same_samples:
        return block
    # Later directories hold the thumbnail, which may show what was cropped away.
    main = filtered_directory(structure.pages[0], structure.order, policy, keeps_layout=True)
    main = Directory(
        {tag: field for tag, field in main.fields.items() if tag not in DATA_TAGS}, main.children
    )
    if [main] == structure.pages and (policy.keeps_unlisted or not structure.hides_bytes(data)):
        return block
    kept = replace(structure, pages=[main])
    if all(each.fields.keys() <= LAYOUT | _VERSIONS for each in kept.directories()):
        return b""
    return block[: len(block) - len(data)] + directories.write(kept, pins_note=True)


def filtered_directory(
    directory: Directory,
    order: str,
    policy: Policy,
    keeps_layout: bool,
    listed: frozenset[int] = LISTED,
) -> Directory:
    """Return the tags that the policy admits, with the blocks inside them filtered too."""
    if C2PA in directory.fields:
        policy.refuse_to_lose(SIGNATURE)
    fields = {}
    for tag, field in directory.fields.items():
        if tag in LAYOUT:
            if keeps_layout and policy.same_samples:
                fields[tag] = field
        elif policy.admits(tag in listed, tag in _MEANING):
            kept = _filtered_block(tag, field, policy) if tag in _BLOCKS else field
            if kept:
                fields[tag] = kept
    is_turned = not policy.same_samples and directory.number(ORIENTATION, order) in range(5, 9)
    if is_turned and X_RESOLUTION in fields and Y_RESOLUTION in fields:
        fields[X_RESOLUTION], fields[Y_RESOLUTION] = fields[Y_RESOLUTION], fields[X_RESOLUTION]
    children = {}
    for tag, group in directory.children.items():
        is_color = tag == INTEROPERABILITY
        if tag != SUB_IMAGES and policy.admits(tag == EXIF or is_color, is_color):
            inner = _INTEROPERABILITY_TAGS if is_color else LISTED
            members = [filtered_directory(child, order, policy, True, inner) for child in group]
            if members := [child for child in members if child.fields or child.children]:
                children[tag] = members
    return Directory(fields, children)


def _filtered_block(tag: int, field: Field, policy: Policy) -> Field | None:
    if tag == XMP:
        value = filtered_xmp(field.value, policy)
    elif tag == IPTC:
        value = iptc.filtered_iptc(field.value, policy)
    else:
        value = filtered_photoshop(field.value, policy)
    if value == field.value:
        return field
    if tag == IPTC and value:  # By custom, it claims to be 4-byte numbers.
        return Field(LONG, value + bytes(-len(value) % 4))
    return Field(BYTE, value) if value else None


def filtered_photoshop(block: bytes, policy: Policy) -> bytes:
    """Filter Photoshop's resources. They and EXIF may each hold the other."""
    return iptc.filtered_resources(block, policy, filtered_exif)


def byte_swapped(directory: Directory) -> Directory:
    """Return a directory in the other byte order. Blocks are bytes, whatever type they claim."""
    return Directory(
        {
            tag: field if tag in _BLOCKS else field.byte_swapped()
            for tag, field in directory.fields.items()
        },
        {tag: list(map(byte_swapped, group)) for tag, group in directory.children.items()},
    )
