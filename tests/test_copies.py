"""A copy of an original carries only allow-listed metadata."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from pictures import noise, small_photo
from PIL import Image
from tagged import (
    CREDITS,
    EXIF,
    GEO_TAGS,
    GPS,
    IPTC,
    PROFILE,
    XMP,
    all_pixels,
    encoded,
    exif_of,
    frames,
    opened,
    tagged,
    tiff_of,
    with_chunks,
    with_segments,
    xmp_of,
)

from imgcluster.errors import OutputError
from imgcluster.write.metadata import stripped

KINDS = [(format, False) for format in CREDITS]
KINDS += [(format, True) for format in ("png", "gif", "webp", "avif")]
XMP_NAME = b"http://ns.adobe.com/xap/1.0/\0"
VIDEO = b"\0\0\0\x18ftypmp42" + bytes(12) + b"\0\0\0\x1amoov+48.85+002.29/SECRET"


def copied(format, data):
    copy = stripped("x", format, data)
    assert b"SECRET" not in copy
    assert stripped("x", format, copy) == copy
    return copy


@pytest.mark.parametrize(("format", "animated"), KINDS)
def test_a_copy_keeps_pixels_and_credits_and_nothing_private(format, animated):
    original = tagged(format, orientation=6, animated=animated)
    assert original.count(b"SECRET") >= 7
    copy = copied(format, original)
    assert [credit for credit in CREDITS[format] if credit not in copy] == []
    assert b"dji" not in copy
    assert all_pixels(copy) == all_pixels(original)
    assert len(copy) <= len(original)
    if format != "heic":
        before, after = opened(original), opened(copy)
        for key in ("icc_profile", "dpi", "duration", "loop"):
            assert after.info.get(key) == before.info.get(key)
        assert after.getexif().get(274) == before.getexif().get(274)
        assert GPS not in after.getexif()
        assert after.getexif().get_ifd(EXIF).get(40961) == before.getexif().get_ifd(EXIF).get(40961)


@pytest.mark.parametrize(("format", "animated"), [kind for kind in KINDS if kind[0] != "heic"])
def test_a_file_that_holds_nothing_else_is_copied_byte_for_byte(format, animated):
    settings = {"exif": exif_of(6, private=False), "xmp": xmp_of(), "icc_profile": PROFILE}
    data = encoded(format, dpi=(300, 300), **settings, **frames(animated))
    assert stripped("x", format, data) == data


@pytest.mark.parametrize("format", [*CREDITS, "bmp", "tga", "pnm", "npy"])
def test_whatever_follows_the_picture_is_left_out(format):
    if format == "npy":
        np.save(stream := io.BytesIO(), noise(5, 7))
        plain = stream.getvalue()
    elif format in CREDITS:
        plain = copied(format, tagged(format))
    else:
        plain = encoded("PPM" if format == "pnm" else format)
    assert stripped("x", format, plain) == plain
    copy = copied(format, plain + VIDEO)
    if format == "npy":
        assert copy == plain
    else:
        assert all_pixels(copy) == all_pixels(plain)


def test_a_credit_is_known_by_its_namespace_however_that_is_declared():
    owner = '<Owner xmlns="http://ns.adobe.com/xap/1.0/rights/">XMP owner</Owner>'
    other = '<Owner xmlns="http://example.com/">SECRET</Owner>'
    assert b"XMP owner" in copied("webp", encoded("WEBP", xmp=xmp_of("", owner + other)))


def test_an_avif_loses_an_appended_film_and_the_properties_it_can_do_without():
    plain = encoded("AVIF", speed=10)
    start = plain.index(b"pixi")
    original = plain[:start] + b"udes\0\0SECRET" + plain[start + 12 :]
    film = encoded("AVIF", speed=10, **frames(True))
    copy = copied("avif", original + film)
    assert len(copy) == len(plain)
    assert all_pixels(copy) == all_pixels(plain)


def test_content_credentials_are_left_out():
    manifest = b"jumbc2pa SECRET 48.85N"
    jpeg, png = encoded("JPEG"), encoded("PNG")
    assert copied("jpeg", with_segments(jpeg, (0xEB, b"JP\0\1\0\0\0\1" + manifest))) == jpeg
    assert copied("png", with_chunks(png, (b"caBX", manifest))) == png
    copied("tiff", tiff_of({"extratags": [(52545, 7, len(manifest), manifest, True)]}))


def test_compressed_and_hexadecimal_blocks_in_png_text_are_filtered():
    def profile(name, block):
        text = b"\n%s\n%8d\n%s\n" % (name, len(block), block.hex().encode())
        return b"zTXt", b"Raw profile type " + name + b"\0\0" + zlib.compress(text)

    xmp = b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(XMP)
    original = with_chunks(encoded("PNG"), profile(b"exif", exif_of()), profile(b"iptc", IPTC), xmp)
    image = opened(copied("png", original))
    iptc = bytes.fromhex(image.info["Raw profile type iptc"].split(None, 2)[2])
    assert b"IPTC rights" in iptc
    assert b"SECRET" not in iptc
    assert b"XMP rights" in image.info["xmp"]
    assert dict(image.getexif()).keys() == {274, 315, 33432, EXIF}


def test_credits_in_extended_xmp_survive():
    more = b"http://ns.adobe.com/xmp/extension/\0" + b"0" * 32 + struct.pack(">I", len(XMP))
    main = xmp_of().replace(b"XMP ", b"main ")
    parts = [(0xE1, more + struct.pack(">I", at) + XMP[at : at + 400]) for at in (800, 0, 400)]
    copy = copied("jpeg", with_segments(encoded("JPEG"), (0xE1, XMP_NAME + main), *parts))
    assert b"XMP rights" in copy
    assert b"main rights" in copy


def test_what_an_editor_unlinked_but_left_in_the_file_is_left_out():
    exif = exif_of(private=False) + b"SECRET"
    assert opened(copied("jpeg", encoded("JPEG", exif=exif))).getexif()[315] == "EXIF author"


def test_each_picture_of_an_mpo_is_kept_and_filtered():
    second = Image.fromarray(small_photo()[::2, ::2, 0])
    original = encoded("MPO", save_all=True, append_images=[second], exif=exif_of(), xmp=XMP)
    assert all_pixels(copied("jpeg", original + VIDEO)) == all_pixels(original)


def test_an_mpo_loses_its_previews_and_its_index_stays_right():
    more = [Image.fromarray(small_photo()[::step, ::step]) for step in (2, 3)]
    data = bytearray(encoded("MPO", save_all=True, append_images=more))
    second_entry = (
        data.index(struct.pack("<II", 0x030000, opened(data).mpinfo[0xB002][0]["Size"])) + 16
    )
    data[second_entry : second_entry + 4] = struct.pack("<I", 0x010001)
    first, _, third = all_pixels(data)
    assert all_pixels(copied("jpeg", bytes(data))) == [first, third]


def test_an_ultra_hdr_photo_still_shows_in_hdr():
    light = np.dstack([small_photo()[:64, :64] / 64, np.ones((64, 64))]).astype(np.float16)
    plain = bytes(imagecodecs.ultrahdr_encode(light))
    original = with_segments(plain, (0xE1, exif_of()), (0xFE, b"SECRET")) + VIDEO
    copy = copied("jpeg", original)
    assert_array_equal(imagecodecs.ultrahdr_decode(copy), imagecodecs.ultrahdr_decode(plain))


def test_a_motion_photos_directory_lists_what_is_left():
    items = "".join(
        f'<rdf:li rdf:parseType="Resource"><Container:Item Item:Semantic="{role}" '
        f'Item:Length="{length}"/></rdf:li>'
        for role, length in [("Primary", 0), ("GainMap", 99999), ("MotionPhoto", len(VIDEO))]
    )
    directory = f"<Container:Directory><rdf:Seq>{items}</rdf:Seq></Container:Directory>"
    gain_map = Image.fromarray(small_photo()[::2, ::2, 0])
    gain_map.encoderinfo = {
        "xmp": xmp_of('xmlns:g="http://ns.adobe.com/hdr-gain-map/1.0/" g:A="1"')
    }
    xmp = xmp_of('GCamera:MotionPhoto="1"', directory)
    copy = copied("jpeg", encoded("MPO", save_all=True, append_images=[gain_map], xmp=xmp) + VIDEO)
    assert b"MotionPhoto" not in copy
    assert b'"GainMap" Item:Length="%d"' % opened(copy).mpinfo[0xB002][1]["Size"] in copy


@pytest.mark.parametrize("layout", [{}, {"bigtiff": True}, {"byteorder": ">"}])
def test_a_tiff_keeps_its_pages_levels_position_and_nodata(layout):
    items = '<Item name="SITE">SECRET</Item><Item name="SCALE" sample="0" role="scale">0.5</Item>'
    tags = [*GEO_TAGS, (42113, "s", 0, "-9999"), (316, "s", 0, "SECRET-host")]
    tags.append((42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"))
    values = noise(70, 90, dtype=np.uint16)
    original = tiff_of(
        {"data": values, "tile": (32, 32), "compression": "zlib", "subifds": 1, "extratags": tags},
        {"data": values[::2, ::2], "subfiletype": 1, "software": "SECRET"},
        {"data": values[:9], "rowsperstrip": 2, "metadata": {"patient": "SECRET"}},
        **layout,
    )
    with tifffile.TiffFile(io.BytesIO(copied("tiff", original))) as tiff:
        first, second = tiff.pages
        assert_array_equal(first.asarray(), values)
        assert_array_equal(first.pages[0].asarray(), values[::2, ::2])
        assert_array_equal(second.asarray(), values[:9])
        assert [first.tags[tag[0]].value for tag in GEO_TAGS] == [tag[3] for tag in GEO_TAGS]
        assert first.tags[42113].value == "-9999"
        assert 'role="scale">0.5<' in first.tags[42112].value


@pytest.mark.parametrize("kind", ["imagej", "imagej in one directory", "ome"])
def test_a_stack_keeps_its_axes_and_calibration(kind):
    values = noise(3, 2, 20, 30, dtype=np.uint16)
    if kind == "ome":
        metadata = {"Name": "SECRET", "Description": "SECRET", "PhysicalSizeX": 0.25}
        metadata["Channel"] = {"Name": ["DAPI", "GFP"]}
        kept = [b'PhysicalSizeX="0.25"', b"DAPI"]
    else:
        metadata = {"unit": "um", "spacing": 0.5, "Info": "SECRET", "note": "SECRET"}
        metadata["Ranges"] = (0.0, 9.0, 0.0, 7.0)
        kept = [b"unit=um", b"spacing=0.5", struct.pack("<d", 7)]
    page = {"data": values, "metadata": metadata | {"axes": "ZCYX"}, "truncate": "one" in kind}
    copy = copied("tiff", tiff_of(page, **{kind.split()[0]: True}))
    assert [text for text in kept if text not in copy] == []
    with tifffile.TiffFile(io.BytesIO(copy)) as tiff:
        assert tiff.series[0].axes == "ZCYX"
        assert_array_equal(tiff.asarray(), values)


@pytest.mark.parametrize("compression", [None, "tga_rle"])
def test_a_tga_keeps_only_the_author_of_its_texts(compression):
    plain = encoded("TGA", compression=compression, id_section=b"SECRET")[:-26]
    extension = struct.pack("<H41s324s128x", 495, b"TGA author", b"SECRET")
    original = plain + extension + struct.pack("<II", len(plain), 0) + b"TRUEVISION-XFILE.\0"
    copy = copied("tga", original)
    assert copy[int.from_bytes(copy[-26:-22], "little") + 2 :].startswith(b"TGA author")
    assert all_pixels(copy) == all_pixels(original)


@pytest.mark.parametrize("body", [b"P5%s#\n#", b"P2%s35 # SECRET\n10 35\n"])
def test_a_pnm_loses_its_comments_but_no_pixel_that_looks_like_one(body):
    original = body % b"\n# SECRET\n# Copyright PNM rights\n3 1# SECRET\n255\n"
    copy = copied("pnm", original)
    assert b"PNM rights" in copy
    assert np.asarray(opened(copy)).tolist() == [[35, 10, 35]]


@pytest.mark.parametrize("format", ["jpeg", "png", "gif", "tiff"])
def test_a_cut_off_file_is_copied_as_far_as_it_goes(format):
    original = tagged(format)
    cut = original[: len(original) * 2 // 3]
    assert copied(format, cut).endswith(cut[-1000:])


def test_a_credit_that_cannot_be_parted_from_the_rest_is_an_error():
    with pytest.raises(OutputError, match=r"^a\.jpg: .*XMP"):
        stripped("a.jpg", "jpeg", encoded("JPEG", xmp=XMP.replace(b"</rdf:Seq>", b"")))


@pytest.mark.parametrize(("format", "animated"), KINDS)
def test_a_damaged_file_is_copied_or_refused_by_name(format, animated):
    original, rng = tagged(format, animated=animated), np.random.default_rng(0)
    for _ in range(60):
        data = bytearray(original)
        for at in rng.integers(12, 1500, 3):
            data[at if rng.random() < 0.7 else -at] = rng.integers(256)
        try:
            assert stripped("x", format, bytes(data))[:2] == original[:2]
        except OutputError as error:
            assert str(error).startswith("x: ")
