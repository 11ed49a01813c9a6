"""A large picture is worked on in strips, and gives what it would if it were held whole."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data
from skimage.measure import label as connected_pieces
from sklearn.metrics import adjusted_rand_score

import imgcluster
from imgcluster import parallel, rasters
from imgcluster.color import to_space
from imgcluster.features.colors import color_points
from imgcluster.kernels import parsing, predictors, specks
from imgcluster.options.resolve import resolve
from imgcluster.partition import graph, levels
from imgcluster.pipeline.scene import scene_of
from imgcluster.pipeline.shrink import ladders, subject
from imgcluster.pipeline.write import parts
from imgcluster.reconstruct import compressible, cutouts, visibility
from imgcluster.reconstruct.specks import absorb_specks
from imgcluster.types import LazyRows, Picture
from imgcluster.write import compress


def photo(height=150, width=202):
    return np.ascontiguousarray(data.astronaut()[40 : 40 + height, 150 : 150 + width])


def faded(pixels):
    y, x = np.ogrid[-1 : 1 : len(pixels) * 1j, -1 : 1 : pixels.shape[1] * 1j]
    return np.dstack([pixels, np.clip((1 - np.hypot(x, y)) * 900, 0, 255).astype(np.uint8)])


def page():
    pixels = np.full((150, 202, 3), 250, np.uint8)
    pixels[20:90, 30:120], pixels[100:140, 10:190] = photo(70, 90), (20, 60, 200)
    return pixels


def png(pixels):
    return bytes(imagecodecs.png_encode(pixels, level=0))


def tiff(pixels):
    tifffile.imwrite(stream := io.BytesIO(), pixels, photometric="rgb")
    return stream.getvalue()


def saved(format, pixels, *later, **settings):
    rest = [Image.fromarray(frame) for frame in later]
    settings |= {"save_all": True, "append_images": rest} if rest else {}
    Image.fromarray(pixels).save(stream := io.BytesIO(), format, **settings)
    return stream.getvalue()


def frames():
    still = [faded(photo(70, 90)) for _ in range(4)]
    for step, frame in enumerate(still):
        frame[20:36, 10 * step : 10 * step + 20] = 255, 0, 0, 255
    return still


FILES = {
    "photo.png": lambda: png(photo()),
    "faded.png": lambda: png(faded(photo())),
    "page.png": lambda: png(page()),
    "grey.png": lambda: png(photo()[..., [1, 1, 1]].copy()),
    "deep.png": lambda: png(photo().astype(np.uint16) * 257),
    "few.png": lambda: png(photo() & 0xC0),
    "faded.tif": lambda: tiff(faded(photo())),
    "photo.jpg": lambda: saved("JPEG", photo(), quality=98),
    "faded.webp": lambda: saved("WEBP", faded(photo(60, 80)), lossless=True),
    "moving.png": lambda: saved("PNG", *frames(), compress_level=0),
    "moving.gif": lambda: saved("GIF", *frames(), optimize=False),
    "moving.webp": lambda: saved("WEBP", *frames(), lossless=True, method=0),
}


def hold_only(monkeypatch, pixels):
    monkeypatch.setattr(rasters, "HELD_PIXELS", pixels)
    monkeypatch.setattr(ladders, "HELD_PIXELS", pixels)
    monkeypatch.setattr(visibility, "_HELD_POINTS", 0)


@pytest.fixture
def small_chunks(monkeypatch):
    for module in (parallel, visibility):
        monkeypatch.setattr(module, "CHUNK_PIXELS", 1000)
    monkeypatch.setattr(compress, "_SPLIT_BYTES", 1000)


@pytest.mark.parametrize("options", [{}, {"quality": 96}, {"quality": 100}, {"max_bytes": 9000}])
@pytest.mark.parametrize("name", FILES)
def test_shrinking_in_strips_gives_the_same_file(
    name, options, tmp_path, monkeypatch, small_chunks
):
    (path := tmp_path / name).write_bytes(FILES[name]())
    if "max_bytes" in options and name == "faded.tif":
        options = {"max_bytes": 30000}
    # Only this is estimated from other pixels in a large picture.
    monkeypatch.setattr(subject.Subject, "graphic_degree", lambda self: 0.5)
    whole = imgcluster.shrink(path, **options)
    hold_only(monkeypatch, 2000)
    assert imgcluster.shrink(path, **options).data == whole.data


@pytest.mark.parametrize("pixels", [photo(), faded(photo()), page()])
def test_a_large_picture_is_judged_a_photo_or_a_graphic_as_a_small_one(pixels, monkeypatch):
    def degree():
        options = resolve("shrink", None, {})
        return subject.Subject(Picture("x", pixels, pixels.shape[2] == 4), options).graphic_degree()

    whole = degree()
    hold_only(monkeypatch, 2000)
    assert degree() == pytest.approx(whole, abs=0.1)


@pytest.mark.parametrize("pixels", [photo(), faded(photo()), photo(1, 3)])
def test_activity_is_the_same_in_strips_and_at_scattered_pixels(pixels, monkeypatch, small_chunks):
    whole = scene_of(Picture("x", pixels), 1).activity
    hold_only(monkeypatch, 0)
    scene = scene_of(Picture("x", rasters.mapped(pixels, np.copy)), 1)
    rows, columns = np.divmod(np.random.default_rng(0).permutation(whole.size), whole.shape[1])
    assert_array_equal(np.vstack([scene.activity[rows] for rows in scene.strips()]), whole)
    assert_array_equal(scene.activity_at(rows, columns), whole[rows, columns])


def test_bands_of_an_animation_keep_what_does_not_change(tmp_path, monkeypatch):
    (path := tmp_path / "a.png").write_bytes(FILES["moving.png"]())
    monkeypatch.setattr(compressible, "_BAND_PIXELS", 90 * 12)
    result = imgcluster.shrink(path, quality=80, jobs=1)
    is_same = (np.diff(frames(), axis=0) == 0).all(3)
    assert 80 <= result.quality < 100
    assert not np.diff(result.to_array(), axis=0)[is_same].any()
    assert imgcluster.shrink(path, quality=80, jobs=3).data == result.data


@pytest.mark.parametrize("axes", [3, 4])
def test_pixels_hold_still_until_they_drift(axes):
    rng, rows = np.random.default_rng(0), np.array([0, 2, 3])
    anchors = rng.integers(2, size=(5, 40, axes)).astype(np.float32)
    points = rng.integers(2, size=(3, 40, axes)).astype(np.float32)
    gains, activity = (
        np.float32(rng.integers(1, 4, (4, 4))),
        rng.integers(4, size=(3, 40), dtype="u1"),
    )
    canvas, indices = (rng.integers(99, size=(height, 40), dtype="u1") for height in (5, 3))
    is_fixed = rng.random((3, 40)) < 0.3
    drift = (np.square(points - anchors[rows]) * gains[activity, :axes]).sum(2)
    moves = (drift > np.where(is_fixed, 0, 3)) | (points != anchors[rows])[..., 3:].any(2)
    expected = [
        np.where(moves[..., None], points, anchors[rows]),
        np.where(moves, indices, canvas[rows]),
        is_fixed | ~moves,
    ]
    parsing.hold_still(
        points, activity, gains, 3, rows, anchors, canvas, is_fixed.view("u1"), indices
    )
    for found, wanted in zip([anchors[rows], indices, is_fixed], expected, strict=True):
        assert_array_equal(found, wanted)


def test_residuals_round_to_the_nearest_multiple_of_any_step():
    rng = np.random.default_rng(0)
    pixels = rng.integers(256, size=(20, 60, 4), dtype=np.uint8)
    steps, expected = rng.integers(256, size=(20, 60), dtype=np.uint8), pixels.astype(int)
    for y, x in np.argwhere(steps[1:, 1:] > 1) + 1:
        guess, step = (expected[y, x - 1, :3] + expected[y - 1, x, :3]) // 2, int(steps[y, x])
        gap = expected[y, x, :3] - guess
        moved = np.sign(gap) * ((np.abs(gap) + (step - 1) // 2) // step * step)
        expected[y, x, :3] = np.clip(guess + moved, 0, 255)
    predictors.round_residuals(pixels, steps)
    assert_array_equal(pixels, expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_runs_of_one_color_convert_as_single_pixels_do(dtype):
    rng = np.random.default_rng(0)
    colors = rng.integers(np.iinfo(dtype).max, size=(30, 3), dtype=dtype)
    colors[1::2, :2] = colors[::2, :2]
    lengths = rng.integers(1, 200, 30)
    found = to_space(colors.repeat(lengths, 0), "oklab")
    assert_array_equal(found, to_space(colors, "oklab").repeat(lengths, 0))


def test_alpha_mixes_a_point_with_the_transparent_one():
    colors = np.random.default_rng(0).integers(256, size=(300, 4), dtype=np.uint8)
    opacity, opaque = colors[:, 3:] / 255, np.c_[colors[:, :3], np.zeros(300)]
    expected = opacity * opaque + (1 - opacity) * 127.5 * np.array([1, 1, 1, 3**0.5])
    assert_allclose(color_points(colors, "rgb", 4), expected, atol=1e-3)


def test_wide_pieces_are_numbered_as_narrow_ones_are():
    labels = np.random.default_rng(0).integers(-1, 2, (12, 9), np.int32).repeat(3, 0)
    wide = labels.repeat(75, 1)
    assert graph.split_pieces(wide) == graph.split_pieces(labels)
    assert_array_equal(wide, labels.repeat(75, 1))


@pytest.mark.parametrize("factor", [1.3, 2, 3.7])
def test_a_level_is_the_same_whether_held_or_made_as_it_is_read(factor, monkeypatch, small_chunks):
    full = levels.Level(photo(), np.random.default_rng(0).random((150, 202)) < 0.2)
    held = full.shrunk(factor)
    hold_only(monkeypatch, 0)
    lazy = full.shrunk(factor)
    assert isinstance(lazy.pixels, LazyRows)
    for rows in parallel.spans(held.size[0], 7):
        assert_array_equal(lazy.pixels[rows], held.pixels[rows])
        assert_array_equal(lazy.valid[rows], held.valid[rows])


def test_labels_enlarge_within_their_own_array(small_chunks):
    level, out = levels.Level(photo(), None), np.empty((150, 202), np.int32)
    out.reshape(-1)[:] = np.arange(out.size)
    small = out.reshape(-1)[: 120 * 160].reshape(120, 160)
    assert_array_equal(level.enlarged(small.copy()), level.enlarged(small, out))


@pytest.mark.parametrize("mode", ["regions", "superpixels"])
@pytest.mark.parametrize("kind", ["plain", "faded", "deep", "flat"])
def test_segments_refined_in_strips_are_connected_and_barely_differ(kind, mode, monkeypatch):
    pixels = np.tile(data.astronaut(), (1, 2, 1))
    flat = faded(pixels[::16, ::16].repeat(16, 0).repeat(16, 1) & 0x80)
    pixels = {"faded": faded(pixels), "deep": pixels * np.uint16(257), "flat": flat}.get(
        kind, pixels
    )
    whole = imgcluster.segment(pixels, 12, mode=mode).labels
    hold_only(monkeypatch, 200_000)
    monkeypatch.setattr(levels, "_STRIP_PIXELS", 220_000)
    labels = imgcluster.segment(pixels, 12, mode=mode, jobs=1).labels
    assert adjusted_rand_score(labels[::3, ::3].ravel(), whole[::3, ::3].ravel()) > 0.995
    assert connected_pieces(labels, -1, connectivity=1).max() == labels.max() + 1 == 12
    assert_array_equal(imgcluster.segment(pixels, 12, mode=mode, jobs=3).labels, labels)


@pytest.mark.parametrize("pixels", [photo(), faded(photo())])
def test_cutouts_have_no_seams(pixels, monkeypatch):
    labels = np.digitize(ndimage.gaussian_filter(pixels[..., 0], 4), [40, 120, 190]) - 1
    labels = labels.astype(np.int32)
    whole = [cutouts.cutout(pixels, labels, label, 1) for label in range(3)]
    monkeypatch.setattr(parallel, "CHUNK_PIXELS", 100)
    assert_array_equal([cutouts.cutout(pixels, labels, label, 1) for label in range(3)], whole)


@pytest.mark.parametrize("shape", [(400, 13), (90, 5, 4)])
@pytest.mark.parametrize("least", [2, 5, 9])
def test_a_ring_of_states_removes_the_same_specks(shape, least):
    labels = np.random.default_rng(0).integers(-1, 4, shape, np.int32)
    expected, colors = labels.copy(), np.float32([[0], [1], [3], [7]])
    stuck = absorb_specks(labels, least, colors)
    for size in {2: [2], 5: [2, 5], 9: [3, 9]}[least]:
        scratch = np.zeros(labels.size, np.uint8), np.empty((size, 2), np.int64)
        left = specks.absorb(expected.reshape(-1), *shape[-2:], colors, np.ones(4, "i4"), *scratch)
    assert_array_equal(labels, expected)
    assert stuck == left


@pytest.mark.parametrize("part", ["picture", "masks"])
@pytest.mark.parametrize("suffix", ["png", "tif", "gif", "webp"])
def test_labels_are_written_alike_in_strips(part, suffix, tmp_path, monkeypatch, small_chunks):
    result = imgcluster.segment(faded(photo()), 3)
    imgcluster.save(result, tmp_path / "whole" / f"a.{suffix}", part=part)
    hold_only(monkeypatch, 0)
    imgcluster.save(result, tmp_path / "strips" / f"a.{suffix}", part=part)
    for path in (tmp_path / "whole").iterdir():
        assert path.read_bytes() == (tmp_path / "strips" / path.name).read_bytes()


@pytest.mark.parametrize("floor", [[], ["--quality", 30]])
def test_the_file_that_met_max_bytes_is_not_encoded_again(floor, cli, monkeypatch):
    sizes, encode = [], parts.encode_picture

    def counted(name, format, indices, colors, *rest):
        sizes.append(len(colors))
        return encode(name, format, indices, colors, *rest)

    monkeypatch.setattr(parts, "encode_picture", counted)
    Image.fromarray(photo()).save("in.png")
    assert cli("quantize", "in.png", "--max-bytes", 12000, *floor, "-o", "out.png").status == 0
    assert len(sizes) == len(set(sizes)) and len(Image.open("out.png").getcolors()) in sizes
    assert Path("out.png").stat().st_size <= 12000
