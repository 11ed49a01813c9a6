"""Reading pixel sizes, georeferences and stacks."""

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine

from imgcluster.calibration import Calibration, Stack, parse_pixel_size
from imgcluster.errors import InputError, OptionError
from imgcluster.load import Reading, load
from imgcluster.write.tiff import encode_tiff

PLANE = np.arange(30 * 40, dtype=np.uint16).reshape(30, 40)


def loaded(pixels, pixel_size=None, **tags):
    tifffile.imwrite("in.tif", pixels, **tags)
    given = pixel_size and parse_pixel_size(pixel_size)
    return load("in.tif", Reading(takes_stacks=True, pixel_size=given))


def imagej(resolution=(4, 2), **metadata):
    return {"imagej": True, "resolution": resolution, "metadata": metadata}


def ome(**metadata):
    return {"ome": True, "photometric": "minisblack", "metadata": metadata}


@pytest.mark.parametrize(
    ("tags", "size", "unit"),
    [
        (imagej(unit="micron"), (0.25, 0.5), "um"),
        (imagej(unit="\\u00B5m"), (0.25, 0.5), "um"),
        (imagej(unit="nm", yunit="um"), (0.25, 500), "nm"),
        (imagej((123.4, 123.4), unit="inch"), (1 / 123.4, 1 / 123.4), "in"),
        (imagej(unit="arcsec"), (0.25, 0.5), "arcsec"),
        (ome(PhysicalSizeX=0.1, PhysicalSizeY=0.2), (0.1, 0.2), "um"),
        (ome(PhysicalSizeX=3, PhysicalSizeXUnit="Å", PhysicalSizeY=1e-3), (3, 10), "angstrom"),
        (imagej(unit="micron") | {"extratags": [(274, "H", 1, 6)]}, (0.5, 0.25), "um"),
    ],
)
def test_pixel_sizes_are_read(tags, size, unit):
    calibration = loaded(PLANE, **tags).calibration
    assert_allclose(calibration.pixel_size, size)
    assert calibration.unit == unit


@pytest.mark.parametrize(
    "tags",
    [
        {"resolution": (300, 300), "resolutionunit": "inch"},
        {"resolution": (118, 118), "resolutionunit": "centimeter"},
        imagej((300, 300), unit="inch"),
        imagej(unit="pixel"),
        imagej(),
        ome(),
        ome(PhysicalSizeX=0),
    ],
)
def test_a_prints_dpi_or_a_placeholder_is_no_calibration(tags):
    assert loaded(PLANE, **tags).calibration is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.25 um", Calibration((0.25, 0.25), "um")),
        (" .25µm ", Calibration((0.25, 0.25), "um")),
        ("2.5E-1 Microns/pixel", Calibration((0.25, 0.25), "um")),
        ("2 x 3 nm", Calibration((2, 3), "nm")),
        ("1x1x2 px", Calibration((1, 1), "px", 2)),
    ],
)
def test_pixel_size_is_read_as_people_type_it(text, expected):
    assert parse_pixel_size(text) == expected


@pytest.mark.parametrize(
    "text", ["0.25", 0.25, "0 um", "-1 um", "0,25 um", "1 parsec", "1x2x3x4 m"]
)
def test_an_unclear_pixel_size_is_refused(text):
    with pytest.raises(OptionError, match="--pixel-size"):
        parse_pixel_size(text)


@pytest.mark.parametrize(
    ("axes", "tags"),
    [
        ("ZYX", imagej(axes="ZYX")),
        ("TYX", imagej(axes="TYX") | {"compression": "zlib"}),
        ("TZCYX", imagej(axes="TZCYX")),
        ("ZCYX", imagej(axes="ZCYX") | {"truncate": True}),
        ("ZYXS", imagej(axes="ZYXS")),
        ("CZTYX", ome(axes="CZTYX") | {"tile": (16, 16)}),
        ("ZYX", {"metadata": {"axes": "ZYX"}}),
    ],
)
def test_a_stack_is_read_frame_by_frame_and_slice_by_slice(axes, tags):
    sizes = {"T": 2, "Z": 5, "C": 2, "Y": 20, "X": 24, "S": 3}
    stored = np.random.default_rng(0).integers(255, size=[sizes[a] for a in axes], dtype=np.uint8)
    picture = loaded(stored, **tags)
    expected = stored.transpose([axes.index(axis) for axis in "TZYXCS" if axis in axes])
    assert picture.stack.shape == tuple(sizes[axis] for axis in "TZ" if axis in axes)
    assert_array_equal(picture.pixels, expected.reshape(picture.pixels.shape))
    streamed = load("in.tif", Reading(2000, takes_stacks=True, may_stream=True))
    assert_array_equal(streamed.pixels[7:33], picture.pixels[7:33])


@pytest.mark.parametrize("tags", [{}, {"metadata": None}])
def test_pages_of_unknown_meaning_are_a_volume_only_when_given_a_spacing(tags):
    pages = np.stack([PLANE] * 5)
    with pytest.raises(InputError, match=r"5 pages.*--pixel-size '1x1x2 um'"):
        loaded(pages, **tags)
    assert loaded(pages, "1x1x3 um", **tags).stack == Stack(slices=5)
    with pytest.raises(InputError, match="not a volume"):
        loaded(PLANE, "1x1x3 um")


@pytest.mark.parametrize(
    ("tags", "given", "spacing"),
    [
        (imagej(axes="ZYX", unit="um", spacing=3), None, 3),
        (imagej(axes="ZYX", unit="um"), None, 1),
        (imagej(axes="ZYX", unit="um", spacing=3), "50 nm", 3000),
        (imagej(axes="ZYX"), "50 nm", 50),
        (ome(axes="ZYX", PhysicalSizeX=1, PhysicalSizeZ=2, PhysicalSizeZUnit="mm"), None, 2000),
        (ome(axes="ZYX", PhysicalSizeX=1), None, None),
    ],
)
def test_a_volume_has_its_own_slice_spacing(tags, given, spacing):
    found = loaded(np.stack([PLANE] * 5), given, **tags).calibration.slice_spacing
    assert found == pytest.approx(spacing)


@pytest.mark.parametrize("area_or_point", ["Area", "Point"])
@pytest.mark.parametrize("turn", [0, 7])
def test_a_georeference_follows_a_crop_and_a_change_of_scale(area_or_point, turn):
    transform = Affine(30, turn, 4e5, turn, -30, 5e6)
    with rasterio.open("in.tif", "w", "GTiff", 40, 30, 1, "EPSG:32633", transform, "uint16") as out:
        out.update_tags(AREA_OR_POINT=area_or_point)
        out.write(PLANE, 1)
    moved = load("in.tif", Reading()).calibration.moved((2, 0, 10, 0, 3, 0))
    with (
        rasterio.MemoryFile(encode_tiff(PLANE, None, None, 1, calibration=moved)) as file,
        file.open() as result,
    ):
        assert result.crs == "EPSG:32633"
        assert_allclose(
            result.transform[:6], [60, 3 * turn, 4e5 + 300, 2 * turn, -90, 5e6 + 10 * turn]
        )
