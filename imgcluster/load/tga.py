"""TGA, through Pillow."""

import io

from PIL.TgaImagePlugin import TgaImageFile

from imgcluster.load.decoded import Decoded, Reading
from imgcluster.load.formats import ImageFile
from imgcluster.load.pillow import from_image

_DEPTH_AT, _DESCRIPTOR_AT = 16, 17


def decode(file: ImageFile, reading: Reading) -> Decoded:
    with file.open() as stream:
        header = stream.read(_DESCRIPTOR_AT + 1)
        depth, alpha_bits = header[_DEPTH_AT], header[_DESCRIPTOR_AT] & 15
        if depth == 15:  # It is stored as 16 bits are, which Pillow reads.
            patched = header[:_DEPTH_AT] + b"\x10" + header[_DESCRIPTOR_AT:] + stream.read()
            image = TgaImageFile(io.BytesIO(patched))
        else:
            stream.seek(0)
            image = TgaImageFile(stream)
        reading.check_size(*image.size)
        # Writers of 32 bits often forget to declare their alpha, so only an empty one is padding.
        is_undeclared = image.mode == "RGBA" and not alpha_bits
        if is_undeclared and (depth < 32 or not image.getbbox()):
            return from_image(image.convert("RGB"))
        return from_image(image)
