"""JPEG, decoded straight into an array: through Pillow the peak would be twice as high."""

import io

import imagecodecs
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from imgcluster.load import pillow
from imgcluster.load.decoded import Decoded, Reading
from imgcluster.load.formats import ImageFile

_END_OF_IMAGE = b"\xff\xd9"


def decode(file: ImageFile, reading: Reading) -> Decoded:
    data = file.read()
    stream = io.BytesIO(data)
    header = JpegImageFile(stream)  # Reads as far as the first scan.
    reading.check_size(*header.size)
    # libjpeg fills a cut-off picture with grey, where Pillow raises.
    if header.mode == "CMYK" or data.find(_END_OF_IMAGE, stream.tell()) < 0:
        return pillow.from_image(header)
    space = "RGB" if header.mode == "RGB" else "GRAYSCALE"
    return pillow.described(
        header, np.atleast_3d(imagecodecs.jpeg8_decode(data, outcolorspace=space))
    )
