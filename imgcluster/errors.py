"""Every error is one line: the input, the cause and the remedy."""

from importlib import import_module
from typing import Any


class ImgclusterError(Exception):
    """Base of all errors that imgcluster raises on purpose."""


class InputError(ImgclusterError, ValueError):
    """An image, palette or model cannot be read, or does not suit the job."""


class OptionError(ImgclusterError, ValueError):
    """An option is out of range, or would have no effect beside the others."""


class OutputError(ImgclusterError):
    """A result cannot be written where, or in the format, it was asked for."""


class QualityError(ImgclusterError):
    """No palette of the allowed size reaches the quality floor."""


class MissingExtraError(ImgclusterError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra; run `pip install '.[{extra}]'` "
            "in the imgcluster checkout"
        ) from error
