"""Quantization as a step of a data loader."""

from typing import Any, TypeVar, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from imgcluster.color import LUMA, take_rows, with_alpha
from imgcluster.errors import InputError
from imgcluster.models import ClassModel
from imgcluster.options.keywords import K, QuantizeKeywords
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.load import read
from imgcluster.pipeline.path import quantize_picture
from imgcluster.results import Quantized
from imgcluster.types import Picture, full_alpha

ImageType = TypeVar("ImageType")

_RGB_MODES = ("RGB", "RGBA", "L", "LA", "I;16", "I;16B", "I", "F")


class Quantize:
    """Quantize an array or a Pillow image into one of the same type, shape and dtype.

    It takes the options of `imgcluster.quantize`: each image gets its own palette unless ``model``
    or ``palette`` is given. It can be pickled, and uses one thread unless ``jobs`` says otherwise,
    as a loader's workers already fill the cores.

    >>> image = np.random.default_rng(0).random((3, 32, 32), np.float32)
    >>> result = Quantize(4, channel_axis=0)(image)
    >>> result.shape, result.dtype, len(np.unique(result.reshape(3, -1), axis=1).T)
    ((3, 32, 32), dtype('float32'), 4)
    """

    def __init__(self, k: K = None, **options: Unpack[QuantizeKeywords]) -> None:
        self._options = resolve("quantize", k, {"jobs": 1, **options})

    def __repr__(self) -> str:
        return f"Quantize(k={self._options.k})"

    def __call__(self, image: ImageType) -> ImageType:
        if isinstance(image, np.ndarray):
            return cast(ImageType, self._array(image))
        if not hasattr(image, "getbands"):
            raise InputError(
                f"{type(image).__name__} is neither an array nor a Pillow image; open or convert it"
            )
        return cast(ImageType, self._image(image))

    def _quantized(self, image: Any) -> tuple[Picture, Quantized]:
        picture = read(image, self._options, may_stream=False)
        return picture, quantize_picture(picture, self._options)

    def _array(self, array: NDArray[Any]) -> NDArray[Any]:
        axis = self._options.channel_axis
        picture, result = self._quantized(array)
        given = np.atleast_3d(array if axis is None else np.moveaxis(array, axis, -1))
        stored = picture.pixels[:][..., : given.shape[2]] if self._options.resize else given
        out = _in_units(picture, result, given, stored)
        if axis is not None:
            return np.moveaxis(out, -1, axis).copy()
        return out.reshape(out.shape[: array.ndim])

    def _image(self, image: Any) -> Any:
        from PIL import Image

        picture, result = self._quantized(image)
        if picture.animation:
            raise InputError(f"{picture.name}: is an animation; seek to a frame and load it first")
        if image.mode == "P":
            return result.to_image()
        if image.mode not in _RGB_MODES:
            shown = result.to_image().convert("RGBA")
            if image.mode == "PA":
                indexed = result.to_image().convert("PA")
                indexed.putalpha(shown.getchannel("A"))
                return indexed
            plain = {"RGBa": "RGBA", "La": "LA"}.get(image.mode, "RGB")
            return shown.convert(plain).convert(image.mode, dither=Image.Dither.NONE)
        # The picture may have been turned upright, so only the image's type and channels count.
        like = np.atleast_3d(np.asarray(Image.new(image.mode, (1, 1))))
        out = _in_units(picture, result, like, picture.pixels[:][..., : like.shape[2]])
        made = Image.fromarray(out[..., 0] if like.shape[2] == 1 else out)
        if "transparency" in image.info:
            made.info["transparency"] = image.info["transparency"]
        return made


def _in_units(
    picture: Picture, result: Quantized, like: NDArray[Any], stored: NDArray[Any]
) -> NDArray[Any]:
    """Return the result with the channels and dtype of ``like``, on the input's scale.

    A grey image stays grey, and takes the luma of its entries. Without an alpha channel, what marks
    a missing pixel is its ``stored`` value, so that stays.
    """
    bands, channels, dtype = min(picture.bands, like.shape[2]), like.shape[2], like.dtype
    colors = with_alpha(result.palette.colors)
    if isinstance(result.model, ClassModel):
        table = np.resize(result.centers[:, :bands], (len(colors), bands))
    else:
        assert picture.value_range
        levels = colors[:, :bands] if channels >= 3 else np.rint(colors[:, :3] @ LUMA)[:, None]
        black, white = (0, 1) if dtype.kind == "b" else picture.value_range
        table = black + levels * ((white - black) / 255)
    if channels > bands:
        is_wide = dtype.kind in "fi" or dtype.itemsize > 2
        opaque = picture.value_range[1] if picture.value_range and is_wide else full_alpha(dtype)
        table = np.column_stack([table, colors[:, 3] * (opaque / 255)])
    table = (table if dtype.kind == "f" else np.rint(table)).astype(dtype)
    out = take_rows(table, result.indices)
    if result.pixels < result.indices.size and channels == bands:
        is_missing = np.take(colors[:, 3] == 0, result.indices)
        out[is_missing] = stored[is_missing]
    return out
