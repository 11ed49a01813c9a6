"""What is tried on a file, and which result is kept."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from imgcluster.errors import InputError, MissingExtraError, OutputError
from imgcluster.features.display import displayed
from imgcluster.load import ImageFile, load
from imgcluster.load.formats import sniff
from imgcluster.load.refusals import UnsupportedError
from imgcluster.options.digest import OF_RESULT, options_digest
from imgcluster.options.table import Options
from imgcluster.pipeline.nearest_entry import HALF_ALPHA
from imgcluster.pipeline.shrink import lossless
from imgcluster.rasters import in_strips_if_large, is_small, mapped
from imgcluster.reconstruct.compressible import without_hidden
from imgcluster.results import Shrunk
from imgcluster.types import Picture
from imgcluster.write import metadata
from imgcluster.write.lossless import smallest_png
from imgcluster.write.metadata.stamp import Stamp, is_stamped, stamped

if TYPE_CHECKING:
    from imgcluster.pipeline.shrink.lossy import Lossy

ALREADY_SHRUNK = "already shrunk"
_NOTHING_SMALLER = "nothing smaller looks as good"
_LOSSY_ALREADY = "lossy already, so encoding again would harm it"
_GROWS = "it would grow if it were resized"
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
        if result.kept and result.kept not in (_NOTHING_SMALLER, _GROWS):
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
        self._is_replaced = is_replaced
        self._notes: tuple[str, ...] = ()
        self._copy_size = len(self._copy())
        quality = options.quality if options.searches_k else _DEFAULT_QUALITY
        self._stamp = Stamp(options_digest(options, _RECIPE), quality)
        self._fits = self._copy_size <= (options.max_bytes or math.inf)
        self._reading = replace(
            options.reading, keeps_indices=format == "gif", takes_stacks=True, measures_gamut=True
        )
        self._picture = cache(partial(load, file, self._reading))

    def _copy(self) -> bytes:
        if self._is_replaced:
            return self._data
        copy = metadata.stripped(self._file.name, self._format, self._data)
        return self._data if copy == self._data else copy

    def _kept(self, reason: str, notes: tuple[str, ...] = ()) -> Shrunk:
        return Shrunk(
            self._file.name,
            self._format,
            self._copy(),
            len(self._data),
            None,
            reason,
            self._notes + notes,
        )

    def _completed(self, encoded: bytes, score: float, same_samples: bool = False) -> Shrunk:
        """Add the metadata, and a stamp that says which quality has been spent on this file."""
        data = self._with_metadata(encoded, self._data, same_samples=same_samples)
        if data == encoded:  # A large file is then held once.
            data = encoded
        quality = score if self._stamp.quality is None else min(score, self._stamp.quality)
        data = stamped(self._format, data, replace(self._stamp, quality=quality))
        return Shrunk(
            self._file.name, self._format, data, len(self._data), score, None, self._notes
        )

    def best(self) -> Shrunk:
        options, format = self._options, self._format
        if self._fits and is_stamped(format, self._data, self._stamp):
            return self._kept(ALREADY_SHRUNK)
        if format not in _REWRITTEN:
            return self._kept(f"{format.upper()} is only copied")
        is_lossy_codec = _is_lossy_codec(format, self._data)
        is_left = is_lossy_codec and self._fits and options.quality in (None, 100)
        if is_left and not options.resize:
            return self._kept(_LOSSY_ALREADY)
        try:
            name, is_animated = self._picture().name, bool(self._picture().animation)
        except (InputError, MissingExtraError) as error:
            return self._kept(
                "cannot be decoded", (str(error).removeprefix(f"{self._file.name}: "),)
            )
        try:
            if options.resize:
                if smaller := self._scaled_down(self._picture()):
                    return self._smallest_resized(smaller, is_lossy_codec and not is_animated)
                # From here on it is a run without --resize, and shares that run's stamp.
                recipe = options_digest(options, _RECIPE - {"resize", "crop"})
                self._stamp = replace(self._stamp, recipe=recipe)
                if self._fits and is_stamped(format, self._data, self._stamp):
                    return self._kept(ALREADY_SHRUNK)
                if is_left:
                    return self._kept(_LOSSY_ALREADY)
            return self._smallest(is_lossy_codec)
        except OutputError as error:
            cause = str(error).removeprefix(f"{name}: ").partition(";")[0]
            return self._kept("cannot be written again whole", (cause,))

    def _may_change(self, kind: str | None) -> bool:
        """Asking for a quality or a size lifts every protection but that of measurement data."""
        return kind is None or (self._options.searches_k and kind != lossless.MEASUREMENT)

    def _scaled_down(self, picture: Picture) -> Picture | None:
        """Return the picture at the size asked for; None if it fits, or must keep its values."""
        from imgcluster.features.resizing import cuts
        from imgcluster.pipeline.selection import at_size

        assert self._options.resize
        across, down = cuts(picture, self._options.resize, self._options.crop, enlarges=False)
        if (down.length * len(picture.frames()), across.length) == picture.size:
            return None
        if not self._may_change(kind := lossless.protection(picture)):
            remedy = "use quantize" if kind == lossless.MEASUREMENT else "give --quality"
            self._notes = (f"not resized, since {kind} stays exact; {remedy} to resize it",)
            return None
        smaller = at_size(picture, self._options, enlarges=False)
        shown = displayed(smaller, self._options.jobs)
        if self._format == "gif" and shown.has_alpha:  # Its alpha is only on or off.
            alpha = shown.pixels[:][..., 3]
            alpha[:] = np.where(alpha < HALF_ALPHA, 0, 255)
        return shown

    def _smallest_resized(self, picture: Picture, is_lossy_codec: bool) -> Shrunk:
        options, results = self._options, []
        is_still_png = self._format == "png" and not picture.animation
        if is_still_png:
            pixels = mapped(picture.pixels, without_hidden)
            exact = smallest_png(pixels, None, picture.dpi, options.jobs, options.searches_k)
            results.append(self._completed(exact, _NEARLY_EXACT))
        is_best = options.max_bytes and options.quality is None
        if not (results and is_best and len(results[0].data) <= (options.max_bytes or 0)):
            results += filter(None, [self._lossy(picture, is_lossy_codec, not is_still_png)])
        smaller = [result for result in results if len(result.data) < self._copy_size]
        return min(smaller, key=lambda result: len(result.data), default=None) or self._kept(_GROWS)

    def _smallest(self, is_lossy_codec: bool) -> Shrunk:
        options, limit = self._options, self._options.max_bytes
        kind = lossless.protection(self._picture())
        may_change = self._may_change(kind) and options.quality != 100
        may_change &= not (is_lossy_codec and self._picture().animation)
        reason = f"{kind}, with no smaller exact form" if kind else _NOTHING_SMALLER
        most = limit or math.inf

        def exact(rival: float) -> Shrunk | None:
            """Return a lossless result that beats the copy, if it may also beat ``rival``."""
            found = None if is_lossy_codec else self._lossless(bool(kind), rival)
            return found if found and len(found.data) < self._copy_size else None

        def size(found: Shrunk | None) -> int:
            return len(found.data) if found else self._copy_size

        if limit and options.quality is None:  # The best picture that fits may be the exact one.
            best = exact(limit)
            if size(best) > limit and may_change:
                best = self._lossy(self._picture(), is_lossy_codec) or best
        elif may_change and (lossy := self._lossy(self._picture(), is_lossy_codec)):
            # The exact picture is worth a few more bytes.
            rival = min(len(lossy.data) / (_CODEC_SHARE if is_lossy_codec else _LOSSY_SHARE), most)
            best = exact(rival)
            if size(best) > max(rival, len(lossy.data)):
                best = lossy
        else:
            best = exact(most)
        return best or self._kept(reason)

    def _lossless(self, is_protected: bool, limit: float) -> Shrunk | None:
        picture = self._picture()
        encode = lossless.recompression(self._data, picture, self._options, is_protected, limit)
        if not encode:
            return None
        is_still = not picture.animation
        # A TIFF's tags can change what its values mean, in more ways than can be listed.
        expected = lossless.fingerprint(picture) if self._format == "tiff" else None
        if is_still and not is_small(picture.size):
            self._picture.cache_clear()
        del picture
        with suppress(OutputError):  # A lossy result may still stand.
            if not (data := encode()):
                return None
            result = self._completed(data, 100, same_samples=is_still)
            again = ImageFile(self._file.name, result.data)
            if not expected or lossless.fingerprint(load(again, self._reading)) == expected:
                return result
        return None

    def _lossy(
        self, picture: Picture, is_lossy_codec: bool, is_needed: bool = False
    ) -> Shrunk | None:
        """Return a lossy result. One that ``is_needed`` may miss a quality that none reaches."""
        from imgcluster.pipeline.shrink import lossy

        options = self._options
        search = lossy.Search(
            displayed(in_strips_if_large(picture), options.jobs), options, is_lossy_codec
        )

        # The score compares 8-bit sRGB, to which other pictures have lost something already.
        is_plain = picture.pixels.dtype == "uint8" and picture.clipped_share is None
        most = 100 if is_plain else _NEARLY_EXACT

        def completed(found: "Lossy | None") -> Shrunk | None:
            return found and self._completed(found.data, min(found.score, most))

        if options.quality is not None or not options.max_bytes:
            found = search.at_quality(options.quality)
            found = search.best() if is_needed and not found else found
            del search  # Its arrays go before the file is copied to add its metadata.
            return completed(found)
        found = search.within_bytes(options.max_bytes)
        result = completed(found)
        if found and result and len(result.data) > options.max_bytes:
            added = len(result.data) - len(found.data)
            return completed(search.within_bytes(options.max_bytes - added))
        return result
