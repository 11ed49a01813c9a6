"""XMP packets."""

import re
from typing import Any

from imgcluster.write.metadata.markup import pruned
from imgcluster.write.metadata.policy import Policy

# A packet may choose its own prefixes; these are the usual ones, as used below.
_PREFIXES = {
    "adobe:ns:meta/": "x",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#": "rdf",
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://creativecommons.org/ns#": "cc",
    "http://ns.useplus.org/ldf/xmp/1.0/": "plus",
    "http://ns.adobe.com/xap/1.0/": "xmp",
    "http://ns.adobe.com/xap/1.0/rights/": "xmpRights",
    "http://ns.adobe.com/photoshop/1.0/": "photoshop",
    "http://ns.adobe.com/pdf/1.3/": "pdf",
    "http://ns.adobe.com/tiff/1.0/": "tiff",
    "http://ns.adobe.com/exif/1.0/": "exif",
    "http://cipa.jp/exif/1.0/": "exifEX",
    "http://ns.adobe.com/hdr-gain-map/1.0/": "hdrgm",
    "http://ns.apple.com/HDRGainMap/1.0/": "HDRGainMap",
    "http://ns.apple.com/pixeldatainfo/1.0/": "apdi",
    "http://ns.google.com/photos/1.0/container/": "Container",
    "http://ns.google.com/photos/1.0/container/item/": "Item",
    "http://ns.google.com/photos/1.0/panorama/": "GPano",
}
_STRUCTURE = re.compile(r"x:x[ma]p(?:meta|tk)|rdf:\w+|xml:lang|xmlns(?::.*)?")
_CREDITS_AND_RESOLUTION = re.compile(
    r"dc:(?:creator|rights)|tiff:(?:Artist|Copyright|[XY]Resolution|ResolutionUnit)"
    r"|xmpRights:(?:Certificate|Marked|Owner|UsageTerms|WebStatement)|(?:xmp|pdf):Author"
    r"|photoshop:(?:AuthorsPosition|Credit|Source)|exifEX:Photographer"
    r"|cc:(?:license|attributionName|attributionURL|morePermissions)"
    r"|plus:(?:(?:CopyrightOwner|ImageCreator|Licensor)(?:Name|ID|URL)?|CopyrightStatus)"
    # A panorama is shown flat without these. Its pose and its dates are left out.
    r"|GPano:(?:ProjectionType|UsePanoramaViewer|(?:CroppedArea|FullPano)\w+Pixels)"
)
# Orientation, colour and gain maps.
_MEANING = re.compile(
    r"tiff:(?:Orientation|WhitePoint|PrimaryChromaticities|TransferFunction)|exif:ColorSpace"
    r"|exifEX:Gamma|photoshop:(?:ColorMode|ICCProfile)|(?:hdrgm|HDRGainMap|apdi):\w+"
    r"|Container:(?:Directory|Item)|Item:(?:Semantic|Mime|Length|Padding)"
)
_LAYOUT = re.compile(
    r"tiff:(?:Image(?:Width|Length)|BitsPerSample|Compression|PhotometricInterpretation"
    r"|SamplesPerPixel|PlanarConfiguration|YCbCr\w+|ReferenceBlackWhite)|xmp:Thumbnails"
    r"|exif:(?:Pixel[XY]Dimension|ComponentsConfiguration|CompressedBitsPerPixel)"
)
_DECLARATION = re.compile(r"""xmlns:([\w.-]+)\s*=\s*["']([^"']*)""")
_MENTIONS_CREDIT = re.compile(rb":(?:creator|rights|Artist|Copyright|Credit)\b")
# Older readers find a packet by this wrapper. Its identifier is fixed by the XMP specification.
_HEAD = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'.encode()
_TAIL = b'<?xpacket end="w"?>'


def filtered_xmp(packet: bytes, policy: Policy) -> bytes:
    """Return the properties that the policy admits; b"" for none."""
    if policy.keeps_unlisted and policy.same_samples:
        return packet
    declared = dict(_DECLARATION.findall(packet.decode("latin-1")))

    def usual(prefix: str) -> str:
        return _PREFIXES.get(declared.get(prefix, ""), prefix)

    def name_of(node: Any) -> str:
        prefix, colon, local = node.nodeName.partition(":")
        if not colon and node.nodeType == node.ELEMENT_NODE:
            return f"{_PREFIXES.get(_default_namespace(node))}:{prefix}"
        return f"{usual(prefix)}{colon}{local}"

    def admits(node: Any) -> bool:
        name = name_of(node)
        is_listed = any(
            names.fullmatch(name) for names in (_STRUCTURE, _CREDITS_AND_RESOLUTION, _MEANING)
        )
        if name.startswith("xmlns:"):
            is_listed = usual(name.removeprefix("xmlns:")) in _PREFIXES.values()
        elif name == "rdf:about":  # Some programs put the document's identifier here.
            is_listed = not node.nodeValue
        elif name == "Container:Directory":
            is_listed = "GainMap" in node.toxml()
        elif name == "rdf:li" and name_of(node.parentNode.parentNode) == "Container:Directory":
            is_listed = bool(re.search("Primary|GainMap", node.toxml()))
        return policy.admits(is_listed, bool(_MEANING.fullmatch(name) or _LAYOUT.fullmatch(name)))

    kept = pruned(packet, admits, lambda node: not _STRUCTURE.fullmatch(name_of(node)))
    if kept is None:
        if policy.keeps_unlisted:
            return packet
        if _MENTIONS_CREDIT.search(packet.replace(b"\0", b"")):
            raise ValueError("its XMP names an author or a copyright, but is not valid XML")
        return b""
    if kept and kept != packet and b"<?xpacket" in packet:
        return _HEAD + kept + _TAIL
    return kept


def _default_namespace(element: Any) -> str:
    while element.nodeType == element.ELEMENT_NODE:
        if element.hasAttribute("xmlns"):
            return str(element.getAttribute("xmlns"))
        element = element.parentNode
    return ""


def with_extension(packet: bytes, extension: bytes) -> bytes:
    """Join a JPEG's extended XMP to its main packet."""
    found = re.search(rb"<rdf:RDF[^>]*>(.*)</rdf:RDF>", extension, re.DOTALL)
    return packet.replace(b"</rdf:RDF>", found[1] + b"</rdf:RDF>", 1) if found else packet


def with_gain_map_length(packet: bytes, length: int) -> bytes:
    """Correct an Ultra HDR directory, for a gain map that directly follows the picture."""
    items = re.sub(rb"""(:Padding(?:=["']|>))\d+""", rb"\g<1>0", packet).split(b"<rdf:li")
    return b"<rdf:li".join(
        re.sub(rb"""(:Length(?:=["']|>))\d+""", rb"\g<1>%d" % length, item)
        if b"GainMap" in item
        else item
        for item in items
    )
