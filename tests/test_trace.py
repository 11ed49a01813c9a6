import io
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from drawings import (
    BLUE,
    DOT,
    GOLD,
    LOGO,
    RED,
    SVG,
    WHITE,
    drawn,
    filled,
    layers,
    points_along,
    rendered,
    subpaths,
)
from PIL import Image
from skimage import data, measure, morphology

import imgcluster
from imgcluster.vector.pieces import squared_depths

SIZE = 120, 100


def outline(shapes, **options):
    (segments,) = subpaths(layers(imgcluster.trace(drawn(shapes), **options).svg)[1][1])
    return segments


def photo(seed=0, size=(160, 120)):
    coarse = np.random.default_rng(seed).integers(256, size=(9, 12, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def test_a_circle_is_a_few_smooth_curves_within_a_fifth_of_a_pixel():
    segments = outline([("ellipse", (20.25, 10.5, 100.25, 90.5), RED)])
    assert len(segments) <= 6
    assert np.abs(np.abs(points_along(segments) - (60.25 + 50.5j)) - 40).max() < 0.2
    for before, after in zip(segments, [*segments[1:], segments[0]], strict=True):
        assert abs(np.angle((after[1] - after[0]) / (before[3] - before[2]))) < 0.02


@pytest.mark.parametrize(
    ("shape", "corners"),
    [
        (
            ("rectangle", (20.25, 10, 90, 70.75)),
            [20.25 + 10j, 90 + 10j, 90 + 70.75j, 20.25 + 70.75j],
        ),
        (("rectangle", (20, 10, 22, 70)), [20 + 10j, 22 + 10j, 22 + 70j, 20 + 70j]),
        (("polygon", (30, 20, 100, 35, 50, 90)), [30 + 20j, 100 + 35j, 50 + 90j]),
        (("polygon", (60, 10, 100, 50, 60, 90, 20, 50)), [60 + 10j, 100 + 50j, 60 + 90j, 20 + 50j]),
    ],
)
def test_a_polygon_is_straight_lines_between_sharp_corners(shape, corners):
    segments = outline([(*shape, BLUE)])
    assert [len(segment) for segment in segments] == [2] * len(corners)
    found = np.array([segment[0] for segment in segments])
    assert np.abs(found[:, None] - corners).min(0).max() < 0.3


def test_a_circle_without_antialiasing_is_smooth_too():
    y, x = np.indices((100, 120)) + 0.5
    pixels = np.where(np.hypot(x - 60, y - 50) < 40, 0, 255).astype(np.uint8)
    (segments,) = subpaths(layers(imgcluster.trace(pixels).svg)[1][1])
    assert len(segments) <= 10
    assert np.abs(np.abs(points_along(segments) - (60 + 50j)) - 40).max() < 0.7


@pytest.mark.parametrize("width", [0.75, 1, 2])
def test_a_thin_line_stays_whole_and_keeps_its_weight(width):
    image = drawn(
        [("line", (10, 20, 110, 70), "#000000", width), ("ellipse", (5, 70, 25, 90), "#000")]
    )
    ink = rendered(imgcluster.trace(image).svg, scale=8) == "#000000"
    assert measure.label(ink).max() == 2
    true = 1 - np.asarray(image)[:69, :, 0] / 255
    assert ink[: 8 * 69].sum() / 64 == pytest.approx(true.sum(), rel=0.12)


@pytest.mark.parametrize("width", [0.5, 0.7])
@pytest.mark.parametrize("slope", [0.06, 0.26, -0.4])
@pytest.mark.parametrize("is_upright", [False, True])
def test_a_hairline_is_whole_and_straight(width, slope, is_upright):
    y, x = (np.indices((60 * 16, 90 * 16)) + 0.5) / 16
    is_ink = (np.abs(y - 30.2 - slope * (x - 45)) < width / 2) & (np.abs(x - 45) < 40)
    is_ink[:80, 640:720] = True  # shows the ink itself
    pixels = np.asarray(Image.fromarray(np.where(is_ink, 0, 255).astype(np.uint8)).reduce(16))
    paths = subpaths(layers(imgcluster.trace(pixels.T if is_upright else pixels).svg)[1][1])
    assert len(paths) == 2
    points = np.concatenate([points_along(path) for path in paths])
    points = 1j * points.conj() if is_upright else points
    inner = points[(np.abs(points.real - 45) < 28) & (points.imag > 6)]
    assert np.abs(inner.imag - 30.2 - slope * (inner.real - 45)).max() < width / 2 + 0.15


def test_a_circle_with_four_samples_a_pixel_does_not_wobble():
    y, x = (np.indices((200, 240)) + 0.5) / 2
    coarse = Image.fromarray(np.where(np.hypot(x - 60.1, y - 50.3) < 40, 0, 255).astype(np.uint8))
    (segments,) = subpaths(layers(imgcluster.trace(coarse.reduce(2)).svg)[1][1])
    assert len(segments) <= 10
    assert np.abs(np.abs(points_along(segments) - (60.1 + 50.3j)) - 40).max() < 0.3


@pytest.mark.parametrize("most_pixels", [2_000_000, 60_000])
def test_an_unevenly_lit_page_gets_its_own_inks(monkeypatch, most_pixels):
    monkeypatch.setattr("imgcluster.pipeline.drawings._PHOTO_PIXELS", most_pixels)
    page = drawn([(how, [3 * x + 40 for x in at], ink) for how, at, ink in LOGO], size=(440, 380))
    y, x = np.indices((380, 440)) / 440
    light = 1 - 0.5 * np.square(np.hypot(x - 0.3, y - 0.2))[..., None]
    grain = np.random.default_rng(0).normal(0, 3, light.shape)
    found = imgcluster.trace(np.uint8(np.clip(np.asarray(page)[..., :3] * light + grain, 0, 255)))
    true = imgcluster.trace(page)
    assert np.abs(found.palette.colors.astype(int) - true.palette.colors).max() <= 8
    assert (found.indices != true.indices).mean() < 0.003


def test_real_print_under_a_shadow_is_ink_and_paper():
    assert len(imgcluster.trace(data.page()).palette) == 2


def test_each_ink_is_one_named_layer_and_names_stay_text():
    colors = imgcluster.extract_palette(drawn(LOGO)).colors
    names = ("paper", '<b>"R&D"\x01', "", "")
    result = imgcluster.trace(
        drawn(LOGO), palette=imgcluster.Palette(colors, names=names), sheet=True
    )
    groups = ElementTree.fromstring(result.svg).findall(f"{SVG}g")
    label = "{http://www.inkscape.org/namespaces/inkscape}label"
    assert {group.get(label) for group in groups} == {"paper", '<b>"R&D" ', BLUE, GOLD}
    assert '<b>"R&D" ' in ElementTree.fromstring(result.sheet).itertext()


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_shapes_show_where_they_were_drawn_with_no_gap(seed):
    rng, shapes = np.random.default_rng(seed), []
    for ink in [RED, BLUE, GOLD, RED, WHITE, BLUE]:
        corner = rng.uniform(0, 65, 2)
        shapes.append(
            (rng.choice(["ellipse", "rectangle"]), [*corner, *corner + rng.uniform(12, 50, 2)], ink)
        )
    found = rendered(imgcluster.trace(drawn(shapes, None)).svg)
    large = [(how, [4 * x for x in at], ink) for how, at, ink in shapes]
    true = np.asarray(drawn(large, None, (480, 400)))
    for ink in (RED, BLUE, GOLD, WHITE, ""):
        is_ink = (true == list(bytes.fromhex(ink[1:] + "ff" if ink else "0" * 8))).all(2)
        assert (found[morphology.erosion(is_ink, morphology.disk(3))] == ink).all()
    assert (found[morphology.erosion(true[..., 3] == 255, morphology.disk(3))] != "").all()


def test_the_lower_of_two_neighbors_runs_under_the_upper():
    halves = [("rectangle", (10, 10, 70.5, 90), RED), ("rectangle", (70.5, 10, 110, 90), BLUE)]
    lower, upper = (
        filled(path, SIZE, 4) for _, path in layers(imgcluster.trace(drawn(halves, None)).svg)
    )
    assert (lower & upper)[4 * 14 : 4 * 86].sum(1).min() >= 4
    assert not (lower & ~upper)[:, 4 * 71 :].any()


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="needs librsvg")
def test_a_renderer_shows_no_hairline():
    image = drawn(LOGO, None)
    png = subprocess.check_output(["rsvg-convert"], input=imgcluster.trace(image).svg.encode())
    inside = morphology.erosion(np.asarray(image)[..., 3] == 255, morphology.disk(2))
    assert np.asarray(Image.open(io.BytesIO(png)))[inside, 3].min() >= 240


def test_a_translucent_ink_stays_so_and_hides_nothing():
    shapes = [("rectangle", (10, 10, 60, 90), RED), ("rectangle", (60, 10, 110, 90), "#1d3fa880")]
    result = imgcluster.trace(drawn(shapes, None))
    assert 'fill-opacity="0.502"' in result.svg
    assert not filled(dict(layers(result.svg))[RED], SIZE, 2)[:, 121:].any()


def test_color_under_full_transparency_has_no_influence():
    clean = np.asarray(drawn(LOGO, None))
    noise = np.random.default_rng(0).integers(256, size=clean.shape, dtype=np.uint8) * np.uint8(
        [1, 1, 1, 0]
    )
    assert (
        imgcluster.trace(np.where(clean[..., 3:], clean, noise)).svg == imgcluster.trace(clean).svg
    )


def test_k_palette_and_lock_choose_the_inks():
    logo = drawn([*LOGO, DOT])
    assert set(imgcluster.trace(logo, 4).palette.hex) == {WHITE, RED, BLUE, GOLD}
    assert set(imgcluster.trace(logo, palette="black,white").palette.hex) == {WHITE, "#000000"}
    assert len(imgcluster.trace(logo, 2, palette="black,white,red,blue").palette) == 2
    assert set(imgcluster.trace(drawn(LOGO), lock="#ee0022").palette.hex) == {
        WHITE,
        "#ee0022",
        BLUE,
        GOLD,
    }
    assert len(imgcluster.trace(photo()).palette) == 16
    assert "#808080" in imgcluster.trace(photo(), 5, lock="#808080").palette.hex


@pytest.mark.parametrize(
    "image", [drawn([*LOGO, DOT, ("line", (0, 40, 120, 45), "#000", 3)]), photo(size=SIZE)]
)
def test_nothing_thinner_than_min_width_remains(image):
    found = rendered(imgcluster.trace(image, min_width=6).svg, scale=2)
    assert len(np.unique(found)) >= 4
    for ink in np.unique(found):
        wide = morphology.opening(found == ink, morphology.disk(5))
        # Only the tip of a corner lies outside every such disc.
        assert not ((found == ink) & ~morphology.dilation(wide, morphology.disk(9))).any()


@pytest.mark.parametrize(
    "image", [drawn([*LOGO, ("ellipse", (110, 5, 111.5, 6.5), "#000")]), photo(1)]
)
def test_a_sheet_fits_the_page_and_numbers_every_area(image):
    root = ElementTree.fromstring(imgcluster.trace(image, sheet=True).sheet)
    assert (root.get("width"), root.get("height")) == ("188mm", "254mm")
    parts = {part.get("id"): part for part in root}
    lines = np.zeros((254 * 4, 188 * 4), bool)
    for segment in (one for path in subpaths(parts["outlines"].get("d")) for one in path):
        points = 4 * points_along([segment, segment[-1:] * 2])
        steps = np.linspace(0, len(points) - 1, 2000)
        dense = np.interp(steps, np.arange(len(points)), points)
        lines[dense.imag.astype(int), dense.real.astype(int)] = True
    areas = measure.label(~lines, connectivity=1)
    numbers = list(parts["numbers"])
    numbered = {areas[int(4 * float(n.get("y"))) - 2, int(4 * float(n.get("x")))] for n in numbers}
    assert numbered == set(np.flatnonzero(np.bincount(areas.ravel()) > 8)) - {0, areas[0, 0]}
    assert min(float(number.get("font-size")) for number in numbers) >= 2.5
    assert {number.text for number in numbers} == {entry[0].text for entry in parts["key"]}


def test_noise_gives_boundedly_many_shapes_whatever_the_jobs():
    noise = np.random.default_rng(0).integers(256, size=(400, 400, 3), dtype=np.uint8)
    svg = imgcluster.trace(noise, jobs=1).svg
    assert svg.count("M") < 400 * 400 / 9
    assert svg == imgcluster.trace(noise, jobs=2).svg


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (5, 7), (30, 30)])
@pytest.mark.parametrize(
    "options", [{}, {"k": 1}, {"min_width": 3, "sheet": True}, {"palette": "red,blue"}]
)
def test_any_small_picture_is_traced(shape, options):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 4), dtype=np.uint8)
    for pixels in (noise, noise[..., :3], noise // 128 * 255, 0 * noise, 0 * noise[..., 0]):
        result = imgcluster.trace(pixels, **options)
        assert result.indices.shape == shape
        assert len(layers(result.svg)) == sum(
            len(color) < 9 or color[-2:] != "00" for color in result.palette.hex
        )


def test_depths_are_exact_distances_from_the_rim():
    labels = (
        np.random.default_rng(2).integers(2, size=(3, 4), dtype=np.uint8).repeat(7, 0).repeat(6, 1)
    )
    depths = squared_depths(labels)
    places, rim = np.argwhere(labels >= 0), np.argwhere(depths == 0)
    assert np.array_equal(depths.ravel(), np.square(places[:, None] - rim).sum(2).min(1))


def test_save_writes_the_trace_and_its_sheet(tmp_path):
    result = imgcluster.trace(drawn(LOGO), sheet=True)
    imgcluster.save(result, tmp_path / "a.svg")
    imgcluster.save(result, tmp_path / "b.svg", part="sheet")
    assert [(tmp_path / name).read_text() for name in ("a.svg", "b.svg")] == [
        result.svg,
        result.sheet,
    ]
    with pytest.raises(imgcluster.OptionError, match="SVG"):
        imgcluster.save(result, tmp_path / "a.png")


def test_the_command_traces_a_folder(tmp_path):
    from imgcluster.cli.main import execute

    source, out = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    drawn(LOGO).save(source / "logo.png")
    photo().save(source / "photo.jpg")
    words = ["trace", str(source), "-o", str(out), "--sheet", ".svg", "--json", "-j", "1"]
    assert execute([*words, "--report", str(tmp_path / "report.html")]) == 0
    names = {"logo.svg", "logo-sheet.svg", "photo.svg", "photo-sheet.svg"}
    assert {path.name for path in out.glob("*.svg")} == names
    assert (out / "logo.svg").read_text() == imgcluster.trace(source / "logo.png").svg
    assert "data:image/svg+xml" in (tmp_path / "report.html").read_text()
    assert execute(["trace", str(source), "--sheet", str(tmp_path / "one.svg")]) == 2
    assert execute(["trace", str(source / "logo.png"), "-o", str(tmp_path / "a.png")]) == 2
