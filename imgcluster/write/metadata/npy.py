"""NumPy's .npy, which has no metadata, but whose readers pass over comments and trailing bytes."""

import io
import math
from tokenize import TokenError

from numpy.lib import format as npy

from imgcluster.write.metadata.policy import padding_only


def stripped(data: bytes) -> bytes:
    stream = io.BytesIO(data)
    is_first_version = npy.read_magic(stream) == (1, 0)
    text_start = stream.tell() + (2 if is_first_version else 4)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    try:
        shape, _, dtype = read_header(stream)
    except (ValueError, SyntaxError, TypeError, TokenError):
        raise ValueError("its header is damaged") from None
    if dtype.hasobject or dtype.names:
        raise ValueError("it holds records or Python objects")
    start = stream.tell()
    end = start + math.prod(shape) * dtype.itemsize
    header = data[text_start:start]
    if b"#" in header:
        header = header[: header.index(b"}") + 1].ljust(len(header) - 1) + b"\n"
    return data[:text_start] + header + data[start:end] + padding_only(data[end:])
