"""What is tried on a file, and which result is kept."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from imgcluster.errors import InputError, MissingExtraError, OutputError
from imgcluster.features.display import displayed
from imgcluster.load import ImageFile, load
from imgcluster.load.formats import sniff
from imgcluster.load.refusals import UnsupportedError
from imgcluster.options.digest import OF_RESULT, options_digest
from imgcluster.options.table import Options
from imgcluster.pipeline.shrink import lossless
from imgcluster.results import Shrunk
from imgcluster.types import Picture
from imgcluster.write import metadata
from imgcluster.write.metadata.stamp import Stamp, is_stamped, stamped

if TYPE_CHECKING:
    from imgcluster.pipeline.shrink.lossy import Lossy

ALREADY_SHRUNK = "already shrunk"
_NOTHING_SMALLER = "nothing smaller looks as good"
_REWRITTEN = ("png", "gif", "webp", "tiff", "bmp", "jpeg")
# Only a lower limit should take effect, so limits are compared apart from the other options.
_RECIPE = OF_RESULT - {"k", "quality", "max_bytes"}
# For stamps, the default stands for this quality, the highest that it aims for.
_DEFAULT_QUALITY = 92
_NEARLY_EXACT = 99.9
# A lossy result is used only under this share of the exact one's bytes. A codec's errors add up.
_LOSSY_SHARE, _CODEC_SHARE = 0.95, 0.9


def shrink_file(file: ImageFile, options: Options, is_replaced: bool = False) -> Shrunk:
    """Return the smallest file that will do; one that ``is_replaced`` keeps all its metadata."""
    assert file.data is not None
    try:
        format = sniff(file)
    except UnsupportedError as error:
        raise InputError(f"{file.name}: {error}") from None
    attempt = _Attempt(file, format, options, is_replaced)
    result = attempt.best()
    if options.max_bytes and len(result.data) > options.max_bytes:
        remedy = "lower --quality" if options.quality is not None else "scale it down"
        if result.kept and result.kept != _NOTHING_SMALLER:
            remedy = f"leave it out ({result.kept})"
        raise OutputError(
            f"{file.name}: is over {options.max_bytes:,} bytes; raise --max-bytes, or {remedy}"
        )
    return result


def _is_lossy_codec(format: str, data: bytes) -> bool:
    if format == "webp":
        from imgcluster.write.metadata.webp import is_lossy

        return is_lossy(data)
    return format == "jpeg"


class _Attempt:
    def __init__(self, file: ImageFile, format: str, options: Options, is_replaced: bool) -> None:
        assert file.data is not None
        self._file, self._data, self._format, self._options = file, file.data, format, options
        carry = metadata.with_own_metadata if is_replaced else metadata.with_allowed_metadata
        self._with_metadata: Callable[..., bytes] = partial(carry, file.name, format)
        self._copy = file.data if is_replaced else metadata.stripped(file.name, format, file.data)
        quality = options.quality if options.searches_k else _DEFAULT_QUALITY
        self._stamp = Stamp(options_digest(options, _RECIPE), quality)
        self._fits = len(self._copy) <= (options.max_bytes or math.inf)
        self._reading = replace(
            options.reading, keeps_indices=format == "gif", takes_stacks=True, measures_gamut=True
        )

    def _kept(self, reason: str, notes: tuple[str, ...] = ()) -> Shrunk:
        return Shrunk(
            self._file.name, self._format, self._copy, len(self._data), None, reason, notes
        )

    def _completed(self, encoded: bytes, score: float, same_samples: bool = False) -> Shrunk:
        """Add the metadata, and a stamp that says which quality has been spent on this file."""
        data = self._with_metadata(encoded, self._data, same_samples=same_samples)
        quality = score if self._stamp.quality is None else min(score, self._stamp.quality)
        data = stamped(self._format, data, replace(self._stamp, quality=quality))
        return Shrunk(self._file.name, self._format, data, len(self._data), score)

    def best(self) -> Shrunk:
        options, format = self._options, self._format
        if self._fits and is_stamped(format, self._data, self._stamp):
            return self._kept(ALREADY_SHRUNK)
        if format not in _REWRITTEN:
            return self._kept(f"{format.upper()} is only copied")
        is_lossy_codec = _is_lossy_codec(format, self._data)
        if is_lossy_codec and self._fits and options.quality in (None, 100):
            return self._kept("lossy already, so encoding again would harm it")
        try:
            picture = load(self._file, self._reading)
        except (InputError, MissingExtraError) as error:
            return self._kept(
                "cannot be decoded", (str(error).removeprefix(f"{self._file.name}: "),)
            )
        try:
            return self._smallest(picture, is_lossy_codec)
        except OutputError as error:
            cause = str(error).removeprefix(f"{picture.name}: ").partition(";")[0]
            return self._kept("cannot be written again whole", (cause,))

    def _smallest(self, picture: Picture, is_lossy_codec: bool) -> Shrunk:
        options, limit = self._options, self._options.max_bytes
        kind = lossless.protection(picture)
        is_asked = options.quality is not None or limit is not None
        may_change = kind is None or (is_asked and kind != lossless.MEASUREMENT)
        may_change &= options.quality != 100 and not (is_lossy_codec and picture.animation)
        kept = self._kept(f"{kind}, with no smaller exact form" if kind else _NOTHING_SMALLER)
        most = limit or math.inf

        def exact(rival: float) -> Shrunk:
            """Return the smaller of the copy and a lossless result, if that may beat ``rival``."""
            found = None if is_lossy_codec else self._lossless(picture, bool(kind), rival)
            return found if found and len(found.data) < len(kept.data) else kept

        if limit and options.quality is None:  # The best picture that fits may be the exact one.
            best = exact(limit)
            if len(best.data) > limit and may_change:
                return self._lossy(picture, is_lossy_codec) or best
            return best
        lossy = self._lossy(picture, is_lossy_codec) if may_change else None
        if not lossy:
            return exact(most)
        # The exact picture is worth a few more bytes.
        rival = min(len(lossy.data) / (_CODEC_SHARE if is_lossy_codec else _LOSSY_SHARE), most)
        best = exact(rival)
        return best if len(best.data) <= max(rival, len(lossy.data)) else lossy

    def _lossless(self, picture: Picture, is_protected: bool, limit: float) -> Shrunk | None:
        with suppress(OutputError):  # A lossy result may still stand.
            found = lossless.recompressed(self._data, picture, self._options, is_protected, limit)
            if not found:
                return None
            result = self._completed(found[0], 100, same_samples=found[1])
            # A TIFF's tags can change what its values mean, in more ways than can be listed.
            if self._format != "tiff" or lossless.reads_alike(result.data, picture, self._reading):
                return result
        return None

    def _lossy(self, picture: Picture, is_lossy_codec: bool) -> Shrunk | None:
        from imgcluster.pipeline.shrink import lossy

        options = self._options
        search = lossy.Search(displayed(picture, options.jobs), options, is_lossy_codec)

        # The score compares 8-bit sRGB, to which other pictures have lost something already.
        is_plain = picture.pixels.dtype == "uint8" and picture.clipped_share is None
        most = 100 if is_plain else _NEARLY_EXACT

        def completed(found: "Lossy | None") -> Shrunk | None:
            return found and self._completed(found.data, min(found.score, most))

        if options.quality is not None or not options.max_bytes:
            return completed(search.at_quality(options.quality))
        found = search.within_bytes(options.max_bytes)
        result = completed(found)
        if found and result and len(result.data) > options.max_bytes:
            added = len(result.data) - len(found.data)
            return completed(search.within_bytes(options.max_bytes - added))
        return result
