"""The texts in which scientific TIFF files keep their axes and calibration, among other things."""

import json
import math
import re
import struct
from typing import Any

from imgcluster.write.metadata.markup import pruned
from imgcluster.write.metadata.policy import CannotCarryError, Policy, filtered_comment, is_credit

_IMAGEJ_LAYOUT = re.compile(rb"(?:images|channels|slices|frames|hyperstack|mode|min|max)=")
_IMAGEJ_CALIBRATION = re.compile(
    rb"(?:ImageJ|SCIFIO|[yztv]?unit|spacing|finterval|fps|loop|[xyz]origin|cf|c\d|order|8bitcolor)="
)
_IMAGEJ_COLOR = (b"luts", b"rang")
_JSON_LAYOUT = {"shape", "axes", "truncated"}
_JSON_CALIBRATION = re.compile(r"(?i)spacing|units?|PhysicalSize[XYZ](?:Unit)?")
# The attributes of each element of OME-XML that is kept.
_OME = {
    "OME": r"xmlns.*|xsi:schemaLocation|UUID|Creator",
    "Image": r"ID",
    "Pixels": r"ID|DimensionOrder|Type|PixelType|SignificantBits|Interleaved|BigEndian|Size[XYZCT]"
    r"|(?:PhysicalSize[XYZ]|TimeIncrement)(?:Unit)?",
    "Channel": r"ID|Name|SamplesPerPixel|Color|E\w+Wavelength(?:Unit)?",
    "LightPath": r"",
    "TiffData": r"IFD|First[ZCT]|PlaneCount|NumPlanes",
    "UUID": r"FileName",
    "Plane": r"The[ZCT]|DeltaT(?:Unit)?",
    "MetadataOnly": r"",
    "Experimenter": r"ID|(?:First|Middle|Last)Name|Institution",
    "ExperimenterRef": r"ID",
    "Rights": r"",
    "RightsHolder": r"",
    "RightsHeld": r"",
}
# Electron microscopes list every setting, with the operator and the date, in a text of their own.
_FEI_CALIBRATION = re.compile(
    rb"(?:Pixel(?:Width|Height)|(?:Hor|Ver)Fieldsize|[HV]FW|Resolution[XY]|DatabarHeight)=[-+.\deE]+"
)
_ZEISS_CALIBRATION = re.compile(
    rb"(?m)^AP_(?:(?:IMAGE_)?PIXEL_SIZE|WIDTH|HEIGHT|MAG)\r?\n[^\r\n]*(?:\r?\n|\Z)"
)
_ZEISS_HEADER = re.compile(rb"(?:[-+.\deE ]*\r?\n)*")  # unnamed numbers, the pixel size among them
_GDAL_DOMAINS = {"IMAGE_STRUCTURE", "COLOR_PROFILE", "RPC", "IMAGERY"}
_GDAL_NAMES = re.compile(r"(?i)AREA_OR_POINT|INTERNAL_MASK_FLAGS_\d+|NODATA_VALUES|wavelength\w*")


def filtered_description(value: bytes, policy: Policy) -> bytes:
    """Return what the policy admits of an ImageDescription; b"" for none."""
    text = value.rstrip(b"\0")
    if text.startswith((b"ImageJ=", b"SCIFIO=")):
        kept = b"".join(
            line for line in text.splitlines(keepends=True) if _admits_imagej(line, policy)
        )
    elif re.search(rb"<(?:\w+:)?OME\b", text):
        kept = _filtered_ome(text, policy)
    elif text.startswith(b"{") and b'"shape"' in text:
        kept = _filtered_json(text, policy)
    elif text.startswith(b"Aperio") and not policy.keeps_unlisted:
        # A slide's header says how it is laid out; patient and scanner details follow it.
        header, *items = text.split(b"|")
        kept = b"|".join(
            [header, *(item for item in items if item.startswith((b"MPP", b"AppMag")))]
        )
    else:
        kept = filtered_comment(text, policy)
    if kept == text:
        return value
    return kept + b"\0" if kept else b""


def filtered_fei(value: bytes, policy: Policy) -> bytes:
    """Return what the policy admits of FEI's settings, which are in INI form."""
    if policy.keeps_unlisted:
        return value
    kept: list[bytes] = []
    section = b""
    for line in value.rstrip(b"\0").splitlines(keepends=True):
        if re.fullmatch(rb"\[\w+\]\s*", line):
            section = line
        elif _FEI_CALIBRATION.fullmatch(line.strip()):
            kept += section, line
            section = b""
    return b"".join(kept) + b"\0" if kept else b""


def filtered_zeiss(value: bytes, policy: Policy) -> bytes:
    """Return what the policy admits of Zeiss's settings: a line of key, then one of value."""
    if policy.keeps_unlisted:
        return value
    text = value.rstrip(b"\0")
    header, settings = _ZEISS_HEADER.match(text), _ZEISS_CALIBRATION.findall(text)
    return b"".join([header[0], *settings, b"\0"]) if header and settings else b""


def plane_count(description: bytes, plane_samples: int) -> int:
    """Return how many planes ImageJ, or tifffile in a file with one directory, says there are."""
    if description.startswith(b"ImageJ=") and (found := re.search(rb"\nimages=(\d+)", description)):
        return int(found[1])
    if re.search(rb'^{.*"truncated": true', description):
        return int(math.prod(json.loads(description.rstrip(b"\0"))["shape"]) // plane_samples)
    return 1


def _admits_imagej(line: bytes, policy: Policy) -> bool:
    if line.startswith(b"cf=") and not policy.same_samples:
        raise CannotCarryError("a calibration of its values")
    is_layout = bool(_IMAGEJ_LAYOUT.match(line))
    is_listed = _IMAGEJ_CALIBRATION.match(line) or is_credit(line.split(b"=")[0].decode("latin-1"))
    return policy.admits(is_layout or bool(is_listed), is_layout)


def _filtered_json(text: bytes, policy: Policy) -> bytes:
    try:
        items = json.loads(text)
    except ValueError:
        return filtered_comment(text, policy)
    kept = {
        key: value
        for key, value in items.items()
        if policy.admits(
            key in _JSON_LAYOUT or bool(_JSON_CALIBRATION.fullmatch(key)) or is_credit(key),
            key in _JSON_LAYOUT,
        )
    }
    if kept == items:
        return text
    return json.dumps(kept).encode() if kept else b""


def _filtered_ome(text: bytes, policy: Policy) -> bytes:
    if not policy.same_samples:
        raise CannotCarryError("OME-XML that describes its samples")
    if policy.keeps_unlisted:
        return text

    def admits(node: Any) -> bool:
        if node.nodeType == node.ELEMENT_NODE:
            return node.nodeName.rpartition(":")[2] in _OME
        attributes = _OME[node.ownerElement.nodeName.rpartition(":")[2]]
        # A name that was only counted up says nothing of the sample.
        is_default_name = node.nodeName == "Name" and re.fullmatch(r"Image\d+", node.nodeValue)
        return bool(re.fullmatch(attributes, node.nodeName) or is_default_name)

    kept = pruned(text, admits)
    if kept is None:
        raise ValueError("its OME-XML is not valid")
    return text if kept == text else b'<?xml version="1.0" encoding="UTF-8"?>' + kept


def filtered_gdal(value: bytes, policy: Policy) -> bytes:
    """Return what the policy admits of GDAL's metadata items; b"" for none."""

    def admits(node: Any) -> bool:
        if node.nodeName != "Item":
            return policy.admits(
                node.nodeType == node.ATTRIBUTE_NODE or node.nodeName == "GDALMetadata"
            )
        name, domain = node.getAttribute("name"), node.getAttribute("domain")
        # A role marks a band's scale, offset, unit, name or colour.
        is_listed = node.hasAttribute("role") or domain in _GDAL_DOMAINS or is_credit(name)
        is_of_samples = (
            node.hasAttribute("sample")
            or domain in ("IMAGE_STRUCTURE", "COLOR_PROFILE")
            or name.startswith(("INTERNAL_MASK", "NODATA"))
        )
        return policy.admits(is_listed or bool(_GDAL_NAMES.fullmatch(name)), is_of_samples)

    kept = pruned(value, admits, lambda node: node.nodeName == "Item")
    if kept is None:
        raise ValueError("its GDAL metadata is not valid XML")
    return kept + b"\0" if kept and kept != value else kept


def filtered_imagej_extras(block: bytes, lengths: tuple[int, ...], policy: Policy) -> list[bytes]:
    """Return ImageJ's header and those of its items that are admitted; nothing if there are none.

    The items are lookup tables and display ranges, but also notes, labels and selections.
    """
    order = ">" if block.startswith(b"IJIJ") else "<"
    header, items = [block[:4]], []
    start, remaining = lengths[0], iter(lengths[1:])
    for code, count in struct.iter_unpack(order + "II", block[4 : lengths[0]]):
        is_color = code.to_bytes(4) in _IMAGEJ_COLOR
        is_kept = policy.admits(is_color, is_color)
        if is_kept:
            header.append(struct.pack(order + "II", code, count))
        for _, length in zip(range(count), remaining, strict=False):
            if is_kept:
                items.append(block[start : start + length])
            start += length
    return [b"".join(header), *items] if items else []
