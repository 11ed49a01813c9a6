"""Small pictures to embed in the page."""

import base64
import io

from PIL import Image

from imgcluster.options.table import Options
from imgcluster.pipeline.write.parts import Result
from imgcluster.report.pixels import small_pixels
from imgcluster.types import Picture


def thumbnail(source: Picture | Result, side: int, options: Options) -> str:
    """Return a data URI of a picture or a result, at most ``side`` pixels long."""
    image, stream = Image.fromarray(small_pixels(source, side, options)), io.BytesIO()
    # A result shown pixel for pixel must not gain colours.
    is_exact = not isinstance(source, Picture) and max(image.size) <= side
    image.thumbnail((side, side), Image.Resampling.BOX)
    image.save(stream, "WEBP", lossless=is_exact, quality=0 if is_exact else 85, method=0)
    return "data:image/webp;base64," + base64.b64encode(stream.getvalue()).decode()
