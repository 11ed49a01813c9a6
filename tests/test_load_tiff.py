"""A TIFF means what its tags declare. GDAL, through rasterio, is the independent reader."""

import itertools
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise, write
from PIL import Image
from rasterio.enums import Resampling

import imgcluster
from imgcluster.features.display import visible
from imgcluster.load import ImageFile, Reading, load, tiff_has_other_pages

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

SIZE = (40, 56)
RGB = noise(*SIZE, 3)
SMOOTH = noise(5, 7, 3).repeat(8, 0).repeat(8, 1)
INSIDE = np.pad(np.ones((30, 46), bool), 5)
TWO_LEVELS = np.where(INSIDE, 3000, 100).astype(np.uint16)
TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "float32", "float64"]
TILES = {"tiled": True, "blockxsize": 16, "blockysize": 32}
STREAMED = Reading(max_pixels=2000, may_stream=True)


def values(dtype, bands):
    return (noise(*SIZE, bands) % 100 + 2).astype(dtype)


def gdal_write(pixels, mask=None, colormap=None, overviews=(), tags=None, **settings):
    layout = {"height": SIZE[0], "width": SIZE[1], "count": pixels.shape[2], "dtype": pixels.dtype}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open("x.tif", "w", driver="GTiff", **layout, **settings) as out,
    ):
        if colormap:
            out.write_colormap(1, colormap)
        out.update_tags(**tags or {})
        out.write(np.moveaxis(pixels, 2, 0))
        if mask is not None:
            out.write_mask(mask)
        if overviews:
            out.build_overviews(overviews, Resampling.nearest)


def gdal_read():
    with rasterio.open("x.tif") as source:
        return np.moveaxis(source.read(), 0, 2), source.dataset_mask() > 0


def ours(reading=None):
    """Return the bands of x.tif, and which pixels are visible."""
    picture = load("x.tif", reading or Reading())
    pixels = np.concatenate([strip for _, strip in picture.strips()])
    shown = visible(picture, pixels.reshape(-1, pixels.shape[2]))
    shown = np.ones(picture.size, bool) if shown is None else shown.reshape(picture.size)
    return pixels[..., : picture.bands], shown


def assert_as_gdal(reading=None):
    (bands, shown), (expected, expected_shown) = ours(reading), gdal_read()
    assert_array_equal(shown, expected_shown)
    assert_array_equal(bands[shown], expected[shown])


def write_nodata(pixels, text):
    tifffile.imwrite("x.tif", pixels, extratags=[(42113, "s", 0, text)])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("compress", ["none", "lzw", "deflate", "packbits", "zstd", "lzma", "lerc"])
def test_every_type_layout_and_compression_has_gdals_values(dtype, compress):
    if (dtype, compress) == ("int64", "lerc"):
        pytest.skip("LERC has no 64-bit integers")
    for bands, interleave, tiles in itertools.product([1, 3, 5], ["pixel", "band"], [{}, TILES]):
        settings = {"interleave": interleave, "endianness": "big" if bands == 3 else "little"}
        if compress == "lerc":
            del settings["endianness"]
        if compress in ("lzw", "zstd"):
            settings["predictor"] = 3 if "float" in dtype else 2
        gdal_write(values(dtype, bands), compress=compress, **settings, **tiles)
        assert_as_gdal()


@pytest.mark.parametrize("bits", [2, 3, 4, 7, 9, 10, 12, 14, 15, 20, 24])
@pytest.mark.parametrize("bands", [1, 3])
def test_odd_depths_keep_their_units(bits, bands):
    dtype = np.uint8 if bits < 8 else np.uint16 if bits < 16 else np.uint32
    pixels = (noise(*SIZE, bands, dtype=np.uint32) >> (32 - bits)).astype(dtype)
    for settings in ({}, {"compress": "lzw", "interleave": "band"}, TILES):
        gdal_write(pixels, nbits=bits, **settings)
        assert_as_gdal()
    if bands == 1 and bits < 16:
        shown = imgcluster.quantize("x.tif", 256).to_array()[..., :1]
        assert_allclose(shown, pixels * (255 / (2**bits - 1)), atol=0.51)


@pytest.mark.parametrize("compress", ["none", "ccittrle", "ccittfax3", "ccittfax4"])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_bilevel_pages_show_their_ink(compress, photometric):
    gdal_write(np.uint8(INSIDE[..., None]), nbits=1, compress=compress, photometric=photometric)
    assert_array_equal(ours()[0][..., 0], 255 * (INSIDE ^ (photometric == "miniswhite")))


@pytest.mark.parametrize(
    "settings",
    [
        {"compress": "jpeg", "photometric": "ycbcr"},
        {"compress": "jpeg", "photometric": "rgb"},
        {"compress": "jpeg", "interleave": "band"},
        {"compress": "webp", "webp_lossless": True},
        {"nbits": 16, "dtype": "float32"},
    ],
)
def test_image_codecs_and_half_floats(settings):
    y, x = np.indices(SIZE)
    ramps = np.dstack([4 * x, 5 * y, 200 - 2 * x])
    gdal_write(ramps.astype(settings.pop("dtype", "uint8")), **settings, **TILES)
    # JPEG libraries differ in how they enlarge the chroma.
    assert np.abs(ours()[0] - gdal_read()[0].astype(float)).mean() < 1.5


@pytest.mark.parametrize("orientation", range(1, 9))
def test_ycbcr_without_jpeg_is_converted_and_turned(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    expected = load(write("x.png", SMOOTH, exif=exif), Reading()).pixels
    write("x.tif", Image.fromarray(SMOOTH).convert("YCbCr"), exif=exif)
    assert_allclose(ours()[0], expected, atol=4)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_lab_at_both_depths(dtype):
    lab = Image.fromarray(SMOOTH).convert("LAB")
    stored = tifffile.imread(write("x.tif", lab)).astype(dtype)
    if dtype is np.uint16:
        stored *= np.array([257, 256, 256], dtype)
    tifffile.imwrite("x.tif", stored, photometric="cielab")
    shown = imgcluster.quantize("x.tif", 256).to_array()
    assert np.abs(shown - np.asarray(lab.convert("RGB"), int)).mean() < 1.5


@pytest.mark.parametrize(
    ("dtype", "fill", "text"),
    [
        ("float32", np.finfo("f4").min, "-3.40282e+38"),
        ("float32", np.finfo("f4").min, "-3.4028234663852886e+38"),
        ("float32", np.finfo("f4").max, "3.40282346639e+038"),
        ("float32", -3.40282e38, "-3.40282e+38"),
        ("float32", -3.4e38, "-3.4e+38"),
        ("float64", np.finfo("f8").min, "-1.79769e+308"),
        ("float64", np.finfo("f4").min, "-3.402823e+38"),
        ("float32", np.nan, "1.#QNAN"),
        ("float32", np.nan, "-1.#IND"),
        ("float32", np.nan, "nan"),
        ("float32", -np.inf, "-1.#INF"),
        ("float32", -9999.9, "-9999,9"),
        ("float32", 1e20, "1.00000002004087734e+20"),
        ("float64", np.float32(-999.9), "-999.9"),
        ("int16", -9999, " -9999.0 "),
        ("int32", -(2**31), "-2147483648"),
        ("uint8", 0, "0"),
        ("uint8", 241, "-9999"),
        ("uint16", 0, "nan"),
        ("uint16", 1, "1.5"),
    ],
)
def test_nodata_is_masked_as_gdal_masks_it(dtype, fill, text):
    pixels = values(dtype, 1)[..., 0]
    pixels[~INSIDE] = fill
    write_nodata(pixels, text)
    assert_as_gdal()


def test_a_border_at_the_lowest_float_is_no_class():
    pixels = np.where(np.arange(SIZE[1]) < 28, 10, 50) * np.ones((SIZE[0], 1), np.float32)
    write_nodata(np.float32(np.where(INSIDE, pixels, np.finfo("f4").min)), "-3.40282e+38")
    result = imgcluster.segment("x.tif", 2, mode="color")
    assert_array_equal(result.labels >= 0, INSIDE)
    assert_allclose(np.sort(result.centers.ravel()), [10, 50])


@pytest.mark.parametrize("settings", [{}, TILES, {"compress": "lzw", **TILES}])
@pytest.mark.parametrize("rows", [0, 32])
def test_tiles_that_a_sparse_file_omits_are_nodata(settings, rows):
    pixels = values("int16", 1)
    pixels[rows:] = -9999
    gdal_write(pixels, nodata=-9999, sparse_ok=True, **settings)
    assert_as_gdal()


def test_nodata_survives_inversion_a_profile_and_a_palette():
    gray = np.where(INSIDE, RGB[..., 0] | 1, 6).astype(np.uint8)
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    colormap = noise(3, 256).astype(np.uint16) * 257
    for settings in ({"photometric": "miniswhite"}, {"iccprofile": linear}, {"colormap": colormap}):
        tifffile.imwrite("x.tif", gray, extratags=[(42113, "s", 0, "6")], **settings)
        assert_array_equal(ours()[1], INSIDE)


def test_a_nodata_color():
    gdal_write(
        np.uint8(np.where(INSIDE[..., None], RGB, [1, 2, 3])), tags={"NODATA_VALUES": "1 2 3"}
    )
    assert_as_gdal()
    assert_array_equal(ours()[1], INSIDE)


@pytest.mark.parametrize(
    ("dtype", "opaque"),
    [
        *((dtype, 255) for dtype in TYPES if dtype != "int8"),
        *[("int8", 127), ("int16", 32767), ("uint16", 65535), ("uint16", 4095), ("uint16", 1)],
        *[("float32", 1), ("float32", 65535), ("uint32", 2**32 - 1), ("int32", 2**31 - 1)],
    ],
)
@pytest.mark.parametrize("bands", [1, 3])
def test_a_tagged_alpha_counts_in_every_type(dtype, opaque, bands):
    pixels = np.dstack([values(dtype, bands), (INSIDE * opaque).astype(dtype)])
    photometric = "rgb" if bands == 3 else "minisblack"
    for writer, alpha in itertools.product(["gdal", "tifffile"], [None, True]):
        if writer == "gdal":
            gdal_write(pixels, photometric=photometric, alpha="yes")
        else:
            tifffile.imwrite("x.tif", pixels, photometric=photometric, extrasamples=["unassalpha"])
        picture = load("x.tif", Reading(alpha=alpha))
        assert picture.has_alpha
        assert_array_equal(picture.pixels[..., :-1], pixels[..., :-1])
        full = imgcluster.types.full_alpha(picture.pixels.dtype)
        assert_array_equal(picture.pixels[..., -1], INSIDE * full)


@pytest.mark.parametrize(("dtype", "opaque"), [("float32", 255), ("uint16", 255), ("int16", 32767)])
def test_a_soft_alpha_keeps_its_gradation(dtype, opaque):
    opacity = np.linspace(0, 1, INSIDE.size).reshape(SIZE)
    pixels = np.dstack([values(dtype, 3), np.rint(opacity * opaque).astype(dtype)])
    tifffile.imwrite("x.tif", pixels, photometric="rgb")
    alpha = load("x.tif", Reading()).pixels[..., -1]
    assert_allclose(alpha / imgcluster.types.full_alpha(alpha.dtype), opacity, atol=0.003)


def test_alpha_among_other_extra_samples_and_at_twelve_bits():
    pixels = values("uint8", 5)
    pixels[..., 3] = INSIDE * 255
    tifffile.imwrite("x.tif", pixels, photometric="rgb", extrasamples=["unassalpha", "unspecified"])
    assert_array_equal(ours()[0], pixels[..., [0, 1, 2, 4]])
    assert_array_equal(ours()[1], INSIDE)
    gdal_write(np.uint16(np.dstack([RGB, INSIDE * 4095])), nbits=12, photometric="rgb", alpha="yes")
    assert_array_equal(load("x.tif", Reading()).pixels[..., 3], INSIDE * 65535)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("bands", [1, 3, 6])
@pytest.mark.parametrize("reading", [Reading(), STREAMED])
def test_an_internal_mask_and_overviews_make_one_masked_picture(dtype, bands, reading):
    gdal_write(values(dtype, bands), mask=INSIDE, overviews=[2, 4], nodata=7, **TILES)
    assert_as_gdal(reading)
    assert_array_equal(ours(reading)[1], INSIDE)
    assert tiff_has_other_pages(ImageFile("x.tif"))


@pytest.mark.parametrize(
    ("dtype", "bits"), [("uint8", 1), ("uint8", 4), ("uint8", 8), ("uint16", 16)]
)
@pytest.mark.parametrize("reading", [Reading(), STREAMED])
def test_a_palette_gives_its_colors(dtype, bits, reading):
    table = noise(2 ** min(bits, 9), 3)
    indices = (noise(*SIZE, 1, dtype=np.uint16) % len(table)).astype(dtype)
    colormap = {index: (*color, 255) for index, color in enumerate(table.tolist())}
    settings = {"nbits": bits} if bits < 8 else {}
    gdal_write(indices, mask=INSIDE, colormap=colormap, photometric="palette", **settings, **TILES)
    assert_array_equal(ours(reading)[0], table[indices[..., 0]])
    assert_array_equal(ours(reading)[1], INSIDE)


FIRE = np.uint16(np.clip(np.arange(256) * 3 - [[0], [255], [510]], 0, 255)) * 257


@pytest.mark.parametrize(
    ("pixels", "settings"),
    [
        (TWO_LEVELS, {"photometric": "miniswhite"}),
        (TWO_LEVELS * 20, {"photometric": "miniswhite"}),
        (np.uint8(TWO_LEVELS // 20), {"photometric": "miniswhite"}),
        (np.float32(TWO_LEVELS / 4000), {"photometric": "miniswhite"}),
        (np.uint8(TWO_LEVELS // 20), {"colormap": FIRE}),
        (TWO_LEVELS, {"extratags": [(320, "H", 768, FIRE.ravel())]}),
    ],
)
def test_an_imagej_lut_is_for_display_only(pixels, settings):
    tifffile.imwrite("x.tif", pixels, description="ImageJ=1.54f\n", metadata=None, **settings)
    centers = imgcluster.segment("x.tif", 2, mode="color").centers
    assert_allclose(np.sort(centers.ravel()), np.unique(pixels), rtol=1e-6)


def test_an_imagej_color_picture_keeps_its_palette():
    table = noise(256, 3)
    tifffile.imwrite("x.tif", RGB[..., 0], imagej=True, colormap=table.T * np.uint16(257))
    assert_array_equal(ours()[0], table[RGB[..., 0]])


@pytest.mark.parametrize(
    ("pixels", "stray"),
    [
        (TWO_LEVELS, 65535),
        (np.dstack([TWO_LEVELS] * 3), 65535),
        (np.float32(RGB / 255), -0.254),
        (np.float32(RGB / 255), 1e6),
        (np.float32(RGB), 0.5),
    ],
)
def test_a_stray_pixel_does_not_change_the_kind_of_data(pixels, stray):
    def kind(pixels):
        tifffile.imwrite("x.tif", pixels, photometric="rgb" if pixels.ndim == 3 else None)
        picture = load("x.tif", Reading())
        return picture.value_range, picture.is_measurement

    spoiled = pixels.copy()
    spoiled[3, 4] = stray
    assert kind(spoiled) == kind(pixels)


@pytest.mark.parametrize("pixels", [TWO_LEVELS, TWO_LEVELS * 20, np.float32(TWO_LEVELS / 4000)])
def test_a_deep_band_of_a_map_or_instrument_is_measurement_data_whatever_its_values(pixels):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
    gdal_write(pixels[..., None], photometric="miniswhite", **place)
    assert_as_gdal()
    assert load("x.tif", Reading()).is_measurement
    for kind in ("imagej", "ome"):
        tifffile.imwrite("x.tif", pixels, **{kind: True})
        assert load("x.tif", Reading()).is_measurement


@pytest.mark.parametrize("compression", ["lzw", "zlib", "packbits", "zstd"])
def test_a_strip_that_lacks_its_last_bytes_is_refused(compression):
    tifffile.imwrite("x.tif", RGB, compression=compression)
    with tifffile.TiffFile("x.tif", mode="r+") as tiff:
        counts = tiff.pages.first.tags["StripByteCounts"]
        counts.overwrite(counts.value[0] - 5)
    with pytest.raises(imgcluster.InputError, match="cut off"):
        ours()


def test_a_cloud_optimized_geotiff_with_a_mask():
    gdal_write(SMOOTH, mask=INSIDE, overviews=[2, 4, 64])
    rasterio.shutil.copy("x.tif", "cog.tif", driver="COG")
    Path("cog.tif").replace("x.tif")
    assert_as_gdal()


def test_a_few_bright_objects_on_nothing_are_not_strays():
    pixels = np.zeros((200, 200), np.float32)
    pixels[5:8, 5:8] = 4000
    assert load(pixels, Reading()).is_measurement


def write_slide(*extra_pages):
    header = "Aperio Image Library v12\r\n"
    with tifffile.TiffWriter("x.tif") as tiff:
        for pixels, text, settings in [
            (RGB, "56x40 [0,0 56x40] (16x16) RAW|AppMag = 20", {"tile": (16, 16)}),
            (RGB[::8, ::8], "56x40 -> 7x5", {}),
            (RGB[::2, ::2], "56x40 -> 28x20", {"tile": (16, 16)}),
            (RGB[:9, :9], "label 9x9", {"subfiletype": 1}),
            (RGB[:9, :30], "macro 30x9", {}),
            *extra_pages,
        ]:
            tiff.write(pixels, description=header + text, metadata=None, **settings)


def test_a_slide_is_one_picture_unless_it_holds_another():
    write_slide()
    assert_array_equal(ours()[0], RGB)
    assert tiff_has_other_pages(ImageFile("x.tif"))
    write_slide((SMOOTH[:20], "a second scan", {}))
    with pytest.raises(imgcluster.InputError, match="2 pages"):
        ours()


@pytest.mark.parametrize("ome", [False, True])
def test_a_pyramid_in_sub_pages_is_one_picture(ome):
    with tifffile.TiffWriter("x.tif", ome=ome) as tiff:
        tiff.write(RGB, subifds=2, tile=(16, 16))
        for step in (2, 4):
            tiff.write(RGB[::step, ::step], subfiletype=1, tile=(16, 16))
    assert_array_equal(ours()[0], RGB)
    assert not tiff_has_other_pages(ImageFile("x.tif"))


def test_a_thumbnail_may_come_first_or_be_named_by_ome():
    with tifffile.TiffWriter("x.tif") as tiff:
        tiff.write(RGB[::4, ::4], subfiletype=1, metadata=None)
        tiff.write(RGB, metadata=None)
    assert_array_equal(ours()[0], RGB)
    with tifffile.TiffWriter("x.tif", ome=True) as tiff:
        tiff.write(RGB)
        tiff.write(RGB[:9, :9], metadata={"Name": "label image"})
    assert_array_equal(ours()[0], RGB)


@pytest.mark.parametrize("second", [RGB[::2, ::2], RGB[::4, ::4], RGB[:9], RGB[..., 0], RGB])
@pytest.mark.parametrize("settings", [{}, {"metadata": None}, {"metadata": None, "tile": (16, 16)}])
def test_another_picture_is_never_dropped(second, settings):
    with tifffile.TiffWriter("x.tif") as tiff:
        tiff.write(RGB, **settings)
        tiff.write(second, **settings)
    with pytest.raises(imgcluster.InputError, match="2 pages"):
        ours()
    assert tiff_has_other_pages(ImageFile("x.tif"))


CHANNELS = np.moveaxis(values("uint16", 3), 2, 0)
AXES = {"metadata": {"axes": "CYX"}, "photometric": "minisblack"}
WRITERS = {
    "imagej": lambda: tifffile.imwrite("x.tif", CHANNELS, imagej=True, **AXES),
    "one page": lambda: tifffile.imwrite("x.tif", CHANNELS, imagej=True, truncate=True, **AXES),
    "ome": lambda: tifffile.imwrite("x.tif", CHANNELS, ome=True, **AXES),
    "ome zlib": lambda: tifffile.imwrite("x.tif", CHANNELS, ome=True, compression="zlib", **AXES),
    "shaped": lambda: tifffile.imwrite("x.tif", CHANNELS, bigtiff=True, **AXES),
    "libtiff": lambda: write("x.tif", values("uint8", 3), compression="tiff_lzw", strip_size=999),
    "gdal": lambda: gdal_write(values("uint16", 3), compress="lzw", predictor=2, overviews=[2]),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_cut_anywhere_is_refused_or_has_lost_only_padding(writer):
    WRITERS[writer]()
    data = Path("x.tif").read_bytes()
    assert_array_equal(ours()[0], np.moveaxis(CHANNELS, 0, 2))
    for lost in [*range(1, 40), *range(40, len(data) - 8, 97)]:
        Path("x.tif").write_bytes(data[:-lost])
        try:
            bands = ours()[0]
        except imgcluster.InputError as error:
            assert "cut off" in str(error)
        else:
            assert lost < 40
            assert_array_equal(bands, np.moveaxis(CHANNELS, 0, 2))


@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [
        ("Compression", 34661, "JBIG"),
        ("Compression", 6, "old-style JPEG"),
        ("Compression", 9999, "9999"),
        ("PhotometricInterpretation", 32803, "camera raw"),
        ("PhotometricInterpretation", 32844, "LOGL"),
        ("BitsPerSample", 12, "12-bit float"),
    ],
)
def test_a_valid_file_that_is_not_read_gets_its_true_cause(tag, value, cause):
    tifffile.imwrite("x.tif", np.float32(TWO_LEVELS), metadata=None)
    with tifffile.TiffFile("x.tif", mode="r+") as tiff:
        tiff.pages.first.tags[tag].overwrite(value)
    with pytest.raises(imgcluster.InputError, match=cause) as caught:
        ours()
    assert "damaged" not in str(caught.value)
