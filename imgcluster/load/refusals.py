"""The reasons for which an undamaged input is not read."""

from imgcluster.errors import ImgclusterError, InputError

NEEDLESS_CHANNEL_AXIS = "the file already says which axis holds channels; leave out --channel-axis"


class UnsupportedError(InputError):
    """A refusal that does not name its input yet; `load` adds the name."""


class TooLargeToShareError(ImgclusterError):
    """The image is within the limit, but should not be decoded beside others."""


def stack_error(count: int, unit: str) -> UnsupportedError:
    """Refuse a file that holds several pictures."""
    return UnsupportedError(
        f"holds {count} {unit}; save each as its own file, and give their folder with --shared "
        "to label them alike"
    )
