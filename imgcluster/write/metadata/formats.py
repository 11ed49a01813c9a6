"""Which module knows each format's container.

Every module has ``stripped(data)``. Those of the formats that we write also have
``carried(encoded, original, policy)``, ``coded_pixels(data)``, ``read_stamp(data)`` and
``with_stamp(data, stamp)``.
"""

from importlib import import_module
from types import ModuleType

_SHARED = {"avif": "heif", "heic": "heif"}


def container(format: str) -> ModuleType:
    """Import a container's module on demand, to keep start-up short."""
    return import_module(f"imgcluster.write.metadata.{_SHARED.get(format, format)}")
