"""Pruning the XML of XMP, OME and GDAL, and leaving the rest of it as it was written."""

import re
from collections.abc import Callable
from typing import Any

# Around the root there may be a declaration, XMP's packet wrapper and padding.
_WRAPPING = re.compile(rb"<\?(?:xml|xpacket)\s[^>]*>|\xef\xbb\xbf|[\s\0]+")


def pruned(
    text: bytes, admits: Callable[[Any], bool], has_content: Callable[[Any], bool] | None = None
) -> bytes | None:
    """Remove each element and attribute, as a DOM node, that is not admitted, and all comments.

    Return ``text`` itself if nothing is removed, and None if it is not XML. If nothing is left for
    which ``has_content`` holds, return b"".
    """
    from xml.dom import expatbuilder
    from xml.parsers.expat import ExpatError

    start, end = text.find(b"<"), text.rfind(b">") + 1
    if start < 0 or b"<!DOCTYPE" in text:
        return None
    try:
        # Without namespaces, as readers forgive a prefix that was never declared.
        document = expatbuilder.parseString(text[start:end], namespaces=False)
    except ExpatError:
        return None
    root = document.documentElement
    if not root or not admits(root):
        return b""
    outside = [node.toxml().encode() for node in document.childNodes if node is not root]
    is_changed = bool(_WRAPPING.sub(b"", b"".join([text[:start], *outside, text[end:]])))
    is_empty = has_content is not None

    def prune(element: Any) -> None:
        nonlocal is_changed, is_empty
        for attribute in list(element.attributes.values()):
            if not admits(attribute):
                element.removeAttributeNode(attribute)
                is_changed = True
        kept: list[Any] = []
        for node in element.childNodes:
            if node.nodeType in (node.TEXT_NODE, node.CDATA_SECTION_NODE):
                kept.append(node)
            elif node.nodeType == node.ELEMENT_NODE and admits(node):
                prune(node)
                kept.append(node)
            else:
                is_changed = True
                if kept and kept[-1].nodeType == node.TEXT_NODE and kept[-1].data.isspace():
                    kept.pop()  # Its indentation goes with it.
        element.childNodes[:] = kept
        if has_content and any(map(has_content, [element, *element.attributes.values()])):
            is_empty = False

    prune(root)
    if not is_changed:
        return text
    return b"" if is_empty else bytes(root.toxml().encode())
