"""TGA, through Pillow."""

import io

from PIL.TgaImagePlugin import TgaImageFile

from imgcluster.load.decoded import Decoded, Reading
from imgcluster.load.formats import ImageFile
from imgcluster.load.pillow import from_image

_DEPTH_AT, _DESCRIPTOR_AT = 16, 17


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    depth, alpha_bits = data[_DEPTH_AT], data[_DESCRIPTOR_AT] & 15
    if depth == 15:  # It is stored as 16 bits are, which Pillow reads.
        data = data[:_DEPTH_AT] + b"\x10" + data[_DEPTH_AT + 1 :]
    image = TgaImageFile(io.BytesIO(data))
    reading.check_size(*image.size)
    # Many writers of 32 bits forget to declare their alpha, so there only an empty one is padding.
    is_undeclared = image.mode == "RGBA" and not alpha_bits
    if is_undeclared and (depth < 32 or not image.getchannel("A").getbbox()):
        return from_image(image.convert("RGB"))
    return from_image(image)
