"""Large artwork is worked on in bands of rows, which must leave no mark on the result."""

import tracemalloc

import numpy as np
import pytest
from drawings import BLUE, DOT, GOLD, LOGO, RED, as_jpeg, drawn, layers, subpaths
from PIL import Image

import imgcluster
from imgcluster.features import coverage, resizing
from imgcluster.runs import encode_runs
from imgcluster.vector import curves, stitching
from imgcluster.vector import layers as layer_writer
from imgcluster.vector.borders import trace_borders

LARGE_LOGO = [(how, [3 * x for x in at], ink) for how, at, ink in [*LOGO, DOT]]


def large_logo(background="#ffffff"):
    return drawn([*LARGE_LOGO, ("line", (8, 4, 30, 290), "#000", 1.5)], background, (360, 300))


def photo():
    coarse = np.random.default_rng(0).integers(256, size=(12, 9, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((160, 300), Image.Resampling.BICUBIC)


def gradient():
    pixels = np.array(large_logo())
    pixels[:, 200:, :3] = np.linspace((250, 20, 20), (20, 20, 250), 300)[:, None]
    return pixels


def whole_and_banded(monkeypatch, work):
    whole = work()
    monkeypatch.setattr(coverage, "BAND_PIXELS", 1000)
    return whole, work()


def segment_counts(svg):
    return [sorted(map(len, subpaths(data))) for _, data in layers(svg)]


@pytest.mark.parametrize(
    "image", [large_logo(), large_logo(None), as_jpeg(large_logo(), 85), gradient(), photo()]
)
@pytest.mark.parametrize("options", [{}, {"k": 3}, {"min_width": 4}])
def test_bands_give_the_same_inks_labels_and_shapes(monkeypatch, image, options):
    whole, banded = whole_and_banded(monkeypatch, lambda: imgcluster.trace(image, **options))
    assert np.abs(banded.palette.colors.astype(int) - whole.palette.colors).max() <= 8
    assert (banded.indices != whole.indices).mean() < 0.001
    assert banded.svg.count("M") == whole.svg.count("M")
    assert len(banded.svg) < 1.1 * len(whole.svg)


def test_a_shape_gets_no_node_where_it_crosses_a_band(monkeypatch):
    shapes = [("polygon", (30, 10, 100, 150, 50, 290), BLUE), ("ellipse", (110, 9, 350, 280), RED)]
    image = drawn(shapes, size=(360, 300))
    whole, banded = whole_and_banded(monkeypatch, lambda: imgcluster.trace(image).svg)
    assert segment_counts(banded) == segment_counts(whole)


def rings(borders, fitted):
    """Return each piece's label, and the sides and area of its outer ring and of its holes."""
    found = []
    for piece, label in enumerate(borders.piece_labels):
        areas = []
        for ring in range(*borders.piece_rings[piece : piece + 2]):
            uses = borders.ring_borders[borders.ring_starts[ring] : borders.ring_starts[ring + 1]]
            courses = [
                fitted.segments[slice(*fitted.starts[border : border + 2]), 2][:: -1 if back else 1]
                for border, back in zip(np.maximum(uses, ~uses), uses < 0, strict=True)
            ]
            for course, following in zip(courses, [*courses[1:], courses[0]], strict=True):
                assert course[-1] == following[0]
            areas.append(len(uses))
        found.append((label, areas[0], sorted(areas[1:])))
    return found


def stitched(labels, step):
    blends = np.full((*labels.shape, 3), 255, np.uint8)
    stitcher = stitching.Stitcher("", labels.shape, 1, curves.STEPPED)
    for top in range(0, len(labels), step):
        stitcher.add(encode_runs(labels[top : top + step]), labels, blends, top)
    return stitcher.finish()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("step", [1, 2, 7, 30])
def test_stitched_rings_are_closed_and_are_those_of_the_whole(seed, step):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, (41, 23), p=[0.6, 0.4 - 0.05 * seed, 0.05 * seed]).astype(np.uint8)
    borders, blends = trace_borders("", labels), np.full((41, 23, 3), 255, np.uint8)
    whole = borders, curves.fit_curves(borders, labels, blends, curves.STEPPED)
    assert rings(*stitched(labels, step)) == rings(*whole)


def test_borders_too_long_to_hold_get_nodes_and_stay_closed(monkeypatch):
    labels = np.tile(np.uint8([0, 0, 1, 1, 1, 2]), (60, 3))
    plain = rings(*stitched(labels, 20))
    monkeypatch.setattr(stitching, "_MOST_HELD", 10)
    assert rings(*stitched(labels, 20)) == [(label, sides + 4, []) for label, sides, _ in plain]


def test_path_data_is_the_same_however_little_is_written_at_once(monkeypatch):
    whole = imgcluster.trace(photo(), sheet=True)
    monkeypatch.setattr(layer_writer, "_TEXT_BYTES", 30)
    pieced = imgcluster.trace(photo(), sheet=True)
    assert (pieced.svg, pieced.sheet) == (whole.svg, whole.sheet)


def test_a_sheet_of_a_banded_picture_numbers_the_same_areas(monkeypatch):
    whole, banded = whole_and_banded(
        monkeypatch, lambda: imgcluster.trace(drawn(LARGE_LOGO, size=(360, 300)), sheet=True).sheet
    )
    assert banded.count("<text") == whole.count("<text")


def test_a_large_grey_picture_is_traced_like_its_copy_in_color(monkeypatch):
    monkeypatch.setattr("imgcluster.pipeline.trace.BAND_PIXELS", 1000)
    for image in (large_logo(), photo()):
        gray = image.convert("L")
        assert imgcluster.trace(gray).svg == imgcluster.trace(gray.convert("RGB")).svg


@pytest.mark.parametrize("size", ["70x70", "159x299", "500x700"])
@pytest.mark.parametrize("crop", [False, True])
def test_resizing_in_bands_leaves_no_seam(monkeypatch, size, crop):
    def work():
        picture = imgcluster.load.load(photo(), imgcluster.load.Reading())
        box = tuple(map(int, size.split("x")))
        return resizing.resized(picture, *resizing.cuts(picture, box, crop, True), 1).pixels

    whole = work()
    monkeypatch.setattr(resizing, "_BAND_PIXELS", 1)
    assert np.abs(work().astype(int) - whole).max() <= 1


@pytest.mark.parametrize("job", [imgcluster.trace, imgcluster.extract_palette])
def test_each_further_pixel_costs_about_one_byte(monkeypatch, job):
    monkeypatch.setattr(coverage, "BAND_PIXELS", 30_000)
    monkeypatch.setattr("imgcluster.features.inks._MOST_MODES", 1000)
    tile = np.asarray(drawn([*LARGE_LOGO[:2], ("ellipse", (9, 9, 50, 50), GOLD)], size=(360, 300)))

    def peak(count):
        pixels = np.tile(tile[..., :3], (count, 1, 1))
        tracemalloc.start()
        job(pixels, jobs=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(3)  # for the imports
    assert peak(25) - peak(5) < 1.3 * 20 * 360 * 300


def test_a_sample_of_a_large_page_of_writing_leaves_it_artwork(monkeypatch):
    strokes = [("line", (x, 5, x + 9, 295), "#000", 2) for x in range(5, 340, 12)]
    page = as_jpeg(drawn(strokes, size=(360, 300)), 80)
    monkeypatch.setattr(coverage, "BAND_PIXELS", 100_000)
    unsampled, samples, sample = imgcluster.trace(page), [], coverage.Unmixer.sampled_counts
    monkeypatch.setattr("imgcluster.features.inks._SAMPLED_PIXELS", 1000)
    monkeypatch.setattr(
        coverage.Unmixer, "sampled_counts", lambda u: samples.append(u) or sample(u)
    )
    assert imgcluster.trace(page).svg == unsampled.svg
    assert samples and len(unsampled.palette) <= 3
