"""The fast DEFLATE of photos, and its kernel."""

import zlib

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from imgcluster.kernels import huffman
from imgcluster.write.literals import deflate_literals
from imgcluster.write.png import encode_photo


@pytest.mark.parametrize("count", [1, 2, 3, 1000])
@pytest.mark.parametrize("start", [0, 13])
def test_codes_are_appended_lowest_bit_first(count, start):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 16, 256).astype(np.uint32)
    codes = rng.integers(1 << lengths).astype(np.uint32)
    symbols, out = rng.integers(256, size=count).astype(np.uint8), np.zeros(2020, np.uint8)
    out[:2] = np.packbits(np.arange(16) < start, bitorder="little")

    end = huffman.append(symbols, codes, lengths, start, out)

    bits = [1] * start + [codes[s] >> bit & 1 for s in symbols for bit in range(lengths[s])]
    assert end == len(bits)
    assert out.tobytes() == np.packbits(bits, bitorder="little").tobytes().ljust(len(out), b"\0")


@pytest.mark.parametrize("spread", [1.5, 6, 1000])
def test_noise_inflates_to_itself_even_with_bytes_that_the_trial_missed(spread):
    data = np.random.default_rng(0).laplace(0, spread, 400_000).astype(int).astype(np.uint8)
    data[20_000:120_000] = np.arange(100_000) % 256

    stream = deflate_literals(data, is_last=False) + deflate_literals(data, is_last=True)

    assert zlib.decompress(stream, -15) == 2 * data.tobytes()
    assert imagecodecs.deflate_decode(stream, raw=True, out=800_000) == 2 * data.tobytes()


def test_repeats_are_left_to_an_encoder_that_copies():
    row = np.random.default_rng(0).integers(256, size=3000).astype(np.uint8)
    assert deflate_literals(np.tile(row, 100), is_last=True) is None


def test_a_photo_with_noisy_and_flat_parts_decodes_to_itself():
    pixels = np.random.default_rng(0).integers(120, 140, (400, 600, 3), np.uint8)
    pixels[200:] = 7
    for image in (pixels, pixels[::-1].copy()):
        assert_array_equal(imagecodecs.png_decode(encode_photo(image, None, 2)), image)
