"""A newly encoded file takes over its original's metadata, and a stamp."""

import io

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pictures import noise, small_photo, soft_disc
from PIL import Image
from tagged import (
    CREDITS,
    EXIF,
    GEO_TAGS,
    GPS,
    PROFILE,
    all_pixels,
    encoded,
    exif_of,
    frames,
    opened,
    tagged,
    tiff_of,
    with_chunks,
    xmp_of,
)

from imgcluster.errors import OutputError
from imgcluster.write.metadata import stripped, with_allowed_metadata, with_own_metadata
from imgcluster.write.metadata.stamp import Stamp, is_stamped, stamped

FORMATS = ["png", "gif", "webp", "tiff", "jpeg"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("same_samples", [False, True])
def test_a_new_file_takes_the_allow_listed_tags_that_still_hold(format, same_samples):
    new = encoded(format)
    result = with_allowed_metadata("x", format, new, tagged(format, 3), same_samples=same_samples)
    assert b"SECRET" not in result
    assert [credit for credit in CREDITS[format] if credit not in result] == []
    assert stripped("x", format, result) == result
    if format != "gif":
        assert opened(result).info.get("icc_profile") == (PROFILE if same_samples else None)
        assert opened(result).getexif().get(274) == (3 if same_samples else None)
    if not same_samples:
        assert all_pixels(result) == all_pixels(new)


@pytest.mark.parametrize("format", FORMATS)
def test_a_replacement_takes_all_but_the_tags_of_the_old_pixels(format):
    original, new = tagged(format, 6), encoded(format)
    result = with_own_metadata("x", format, new, original)
    assert result.count(b"SECRET") == original.count(b"SECRET") - 1  # XMP's comment may go.
    assert all_pixels(result) == all_pixels(new)
    if format != "gif":
        exif = opened(result).getexif()
        assert exif.get_ifd(GPS)[2] == (48, 51, 29)
        assert 274 not in exif
        assert exif.get_ifd(EXIF).keys() == {37500, 42033}
        assert "icc_profile" not in opened(result).info


def test_a_maker_note_stays_at_its_offset():
    original = encoded("JPEG", exif=exif_of(6))
    old, new = (
        opened(data).info["exif"]
        for data in (original, with_own_metadata("x", "jpeg", encoded("JPEG"), original))
    )
    assert old != new
    assert old.index(b"SECRET-maker-note") == new.index(b"SECRET-maker-note")


def test_xmp_loses_the_orientation_and_the_thumbnail_of_the_old_pixels():
    xmp = xmp_of('tiff:Orientation="6" xmp:Rating="5"', "<xmp:Thumbnails>old</xmp:Thumbnails>")
    result = with_own_metadata("x", "webp", encoded("WEBP"), encoded("WEBP", xmp=xmp))
    assert b'xmp:Rating="5"' in result
    assert b"Orientation" not in result
    assert b"Thumbnails" not in result


def test_resolutions_turn_with_the_picture():
    result = with_own_metadata("x", "tiff", encoded("TIFF"), tagged("tiff", 6))
    assert opened(result).info["dpi"] == (150, 300)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("same_samples", [False, True])
def test_a_position_crosses_byte_orders_and_nodata_follows_the_samples(dtype, same_samples):
    values = noise(40, 50, dtype=dtype)
    page = {"data": values, "extratags": [*GEO_TAGS, (42113, "s", 0, "7")]}
    original, new = tiff_of(page, byteorder=">"), tiff_of({"data": values, "tile": (16, 16)})
    result = with_allowed_metadata("x", "tiff", new, original, same_samples=same_samples)
    with tifffile.TiffFile(io.BytesIO(result)) as tiff:
        assert_array_equal(tiff.asarray(), values)
        assert [tiff.pages[0].tags[tag[0]].value for tag in GEO_TAGS] == [t[3] for t in GEO_TAGS]
        assert (42113 in tiff.pages[0].tags) == same_samples


def test_a_position_is_not_put_on_pixels_of_another_size():
    smaller = tiff_of({"data": small_photo()[::2, ::2]})
    with pytest.raises(OutputError, match="georeferencing"):
        with_own_metadata("x", "tiff", smaller, tiff_of({"extratags": GEO_TAGS}))


def test_a_page_is_never_lost():
    with pytest.raises(OutputError, match=r"^x: holds another page"):
        with_allowed_metadata("x", "tiff", tiff_of({}), tiff_of({}, {}), same_samples=True)


def test_a_background_color_stays_only_while_it_means_the_same():
    original = with_chunks(encoded("PNG"), (b"bKGD", bytes(6)))
    same, grey = encoded("PNG", optimize=True), encoded("PNG", small_photo()[..., 0])
    assert b"bKGD" in with_allowed_metadata("x", "png", same, original, same_samples=True)
    assert b"bKGD" not in with_allowed_metadata("x", "png", grey, original, same_samples=True)


@pytest.mark.parametrize("format", [*FORMATS, "bmp"])
def test_a_stamp_is_small_unseen_and_answers_only_for_its_own_recipe(format):
    plain = encoded(format, **frames(format in ("png", "gif")))
    data = stamped(format, plain, Stamp("a", quality=75, colors=100))
    assert len(data) - len(plain) <= 34
    assert all_pixels(data) == all_pixels(plain)
    assert stripped("x", format, data) == data
    done = [Stamp("a", 75, 100), Stamp("a", 80, 256), Stamp("a")]
    undone = [Stamp("b", 75, 100), Stamp("a", 74.9, 100), Stamp("a", 75, 99)]
    assert [is_stamped(format, data, stamp) for stamp in done + undone] == [True] * 3 + [False] * 3
    assert not is_stamped(format, plain, Stamp("a"))
    assert stamped(format, data, Stamp("b")) == stamped(format, plain, Stamp("b"))
    assert not is_stamped(format, with_own_metadata("x", format, plain, data), Stamp("a"))


@pytest.mark.parametrize("lossless", [False, True])
def test_a_stamped_webp_keeps_its_transparency(lossless):
    plain = encoded("WEBP", soft_disc(), lossless=lossless)
    assert all_pixels(stamped("webp", plain, Stamp("a"))) == all_pixels(plain)


def test_a_stamp_outlasts_new_tags_but_not_new_pixels():
    data = stamped("png", encoded("PNG"), Stamp("a"))
    assert is_stamped("png", with_chunks(data, (b"tEXt", b"Author\0Me")), Stamp("a"))
    other = encoded("PNG", np.asarray(Image.fromarray(small_photo()).rotate(180)))
    assert not is_stamped("png", other[:-12] + data[-32:], Stamp("a"))
