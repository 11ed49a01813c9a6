"""The kernels behind inks and traces, against plain NumPy."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import measure

from imgcluster.features import coverage, inks
from imgcluster.features.coverage import premultiplied
from imgcluster.kernels import chains, roughness, subpixels, thin
from imgcluster.kernels import inks as ink_kernel


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def colors(rng, *shape):
    return rng.integers(256, size=shape, dtype=np.uint8)


def patches(rng, count=4):
    """Return blocks of a few colours, and the number of each pixel's."""
    labels = rng.integers(count, size=(9, 8)).repeat(7, 0).repeat(6, 1)
    return (np.arange(count, dtype=np.uint8)[:, None] * np.uint8([60, 35, 10]))[labels], labels


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[::2, ::3], np.s_[::-1, ::-1, ::-1], np.s_[:, :1]])
def test_premultiplying_takes_any_strides(rng, channels, view):
    straight = colors(rng, 7, 9, channels)[view]
    alpha = straight[..., 3:] if channels == 4 else np.full((*straight.shape[:2], 1), 255)
    expected = np.dstack([np.rint(straight[..., :3] * (alpha / 255)), alpha])
    assert_array_equal(premultiplied(straight), expected)


def test_roughness_and_slopes_are_the_same_in_bands(rng, monkeypatch):
    pixels = np.uint8(
        np.indices((60, 20)).sum(0)[..., None] * 9 + rng.integers(9, size=(60, 20, 3))
    )

    def measured():
        plane = np.empty((60, 20), np.uint8)
        counts, wiggles = inks._measure_roughness(pixels, plane)
        return counts.tolist(), wiggles, inks._level_slopes(pixels, plane), plane.tolist()

    whole = measured()
    monkeypatch.setattr(coverage, "BAND_PIXELS", 100)
    assert measured() == whole


def test_even_slopes_are_levelled_and_other_ramps_counted(rng):
    pixels = premultiplied(
        np.uint8(np.indices((9, 9)).sum(0)[..., None] * 14 + colors(rng, 9, 9, 3) % 11)
    )
    is_even, is_ramp = np.ones((2, 5, 5), bool)
    for axis, inner in enumerate([np.s_[:, 2:-2], np.s_[2:-2]]):
        fives = np.lib.stride_tricks.sliding_window_view(pixels[inner].astype(int), 5, axis)
        is_even &= np.abs(np.diff(fives, 2)).max((2, 3)) <= 10
        is_ramp &= np.diff(fives[:, :, 1]).min(2) > 4
    rough = np.full((9, 9), 99, np.uint8)
    assert roughness.level_slopes(pixels, 0, 8, rough) == (
        is_even.sum(),
        (is_ramp & ~is_even).sum(),
    )
    assert_array_equal(rough[2:-2, 2:-2] == 8, is_even)


@pytest.mark.parametrize("front", [4, 1 << 18])
def test_cores_are_the_smooth_pixels_and_grow_to_their_borders(rng, monkeypatch, front):
    monkeypatch.setattr(inks, "_MOST_FRONT", front)
    pixels, labels = patches(rng)
    plane = np.empty(labels.shape, np.uint8)
    inks._measure_roughness(pixels, plane)
    is_smooth = plane <= 8
    modes = inks._mark_cores(pixels, plane, inks.EXACT, is_smooth.sum())
    assert sorted(modes.areas) == sorted(np.bincount(labels[is_smooth]))
    is_core = plane < len(modes.inks)
    assert_array_equal(modes.inks[plane[is_core], :3], pixels[is_core])
    if front > 4:  # A flood whose front is full may leave some pixels out.
        assert_array_equal(is_core, is_smooth)
        assert coverage.grow_cores(pixels, modes.inks, plane, inks.EXACT) == 0
        assert_array_equal(modes.inks[plane, :3], pixels)


def test_a_full_table_of_modes_keeps_room_for_a_large_area(monkeypatch):
    monkeypatch.setattr(inks, "_MOST_MODES", 16)
    dots = np.pad(np.zeros((5, 5, 3), np.uint8), ((1, 1), (1, 1), (0, 0)), constant_values=255)
    pixels = np.vstack([np.tile(dots, (6, 6, 1)), np.full((42, 42, 3), (200, 0, 0), np.uint8)])
    assert measure.label(pixels[..., 0] == 0).max() > 16
    plane = np.empty(pixels.shape[:2], np.uint8)
    inks._measure_roughness(pixels, plane)
    assert inks._mark_cores(pixels, plane, inks.EXACT, 99).inks[0].tolist() == [200, 0, 0, 255]


def test_the_probe_counts_the_commonest_bins(rng):
    pixels = colors(rng, 30, 50, 4) // 3
    places = (np.arange(200) * 0.6180339887 % 1 * 1500).astype(int)
    cells = (premultiplied(pixels.reshape(-1, 4)[places])[:, :3] >> 4) @ np.array([256, 16, 1])
    found = ink_kernel.count_common(pixels, 200, 3, np.zeros(4096 + 201, np.int32))
    assert found == np.sort(np.bincount(cells))[-3:].sum()


def test_cores_are_compared_with_their_inks_and_with_the_next(rng):
    pixels, known, cores = colors(rng, 6, 30, 4), colors(rng, 3, 4), colors(rng, 6, 30) % 5
    contrasts, spreads = np.zeros(256, np.int64), np.zeros((3, 2), np.int64)
    ink_kernel.compare_cores(pixels, known, cores, contrasts, spreads)
    levels = known.astype(int)
    gaps = np.concatenate([np.abs(np.diff(levels[row[row < 3]], axis=0)).max(1) for row in cores])
    assert_array_equal(contrasts, np.bincount(gaps[gaps > 0], minlength=256))
    for ink in range(3):
        misses = np.abs(pixels[cores == ink] - levels[ink]).max(1)
        assert spreads[ink].tolist() == [len(misses), misses.sum()]


def test_the_least_missed_points_are_dropped(rng):
    points, weights = rng.random((12, 3)), rng.random(12)
    squares, left = np.square(points[:, None] - points).sum(2), set(range(12))
    while len(left) > 5:
        left -= {min(left - {0, 1}, key=lambda i: weights @ squares[:, list(left - {i})].min(1))}
    is_kept = np.ones(12, np.uint8)
    ink_kernel.drop_least_missed(squares, weights, 5, 2, np.empty(12), is_kept)
    assert set(np.flatnonzero(is_kept)) == left


def test_loose_colors_are_counted_until_they_are_too_many(rng):
    pixels, labels = patches(rng)
    cores = colors(rng, *labels.shape) % 3
    found, counts = np.empty((4, 4), np.uint8), np.zeros(4, np.int64)
    assert thin.count_loose(pixels, cores, 2, found, counts) == 4
    assert_array_equal(counts[np.argsort(found[:, 0])], np.bincount(labels[cores == 2]))
    assert thin.count_loose(pixels, cores, 2, found[:2], counts[:2]) == 3


def test_a_mix_of_three_lies_near_a_triangle_of_inks(rng):
    base, known, answers = colors(rng, 4), colors(rng, 4, 4), []
    for color in np.uint8(rng.dirichlet([0.3] * 5, 200) @ np.vstack([base, known])):
        expected = False
        for pair in combinations(known - base.astype(float), 2):
            shares, error = np.linalg.lstsq(np.transpose(pair), color - base.astype(float))[:2]
            expected |= shares.min() > 0 and shares.sum() < 1.02 and error[0] <= 9
        answers.append(expected)
        assert thin.mixes_three(color, base, known, 3) == expected
    assert 20 < sum(answers) < 180


def test_a_stray_is_explained_by_a_blend_with_either_side(rng):
    strays, sides, known = colors(rng, 300, 4), colors(rng, 2, 300, 4), colors(rng, 3, 4)
    is_left = np.empty(300, np.uint8)
    thin.flag_unexplained(strays, sides, known, 80.5, is_left)
    misses = [coverage.blend_errors(strays, side, known, 1) for side in sides]
    assert_array_equal(is_left, np.min(misses, 0) > 80.5)


def test_the_boldest_of_a_line_of_blends_is_its_ink():
    white, green, blue = np.uint8([[255] * 4, [0, 120, 0, 255], [0, 0, 200, 255]])
    shares = np.array([0.3, 1, 0.6, 0.8])[:, None]
    strays = np.uint8(np.vstack([white + shares * (ink - 255.0) for ink in (green, blue)]))
    known, kept = np.tile(white, (9, 1)), np.empty((4, 2), np.int64)
    flags = np.ones((2, 8), np.uint8)
    assert (
        thin.keep_boldest(strays, np.tile(white, (2, 8, 1)), *flags, known, 1, 7, 3, 1, kept) == 2
    )
    assert sorted(kept[:2].tolist()) == [[1, 4], [5, 4]]
    kept = np.empty(8, np.int64)
    assert thin.keep_unmixed(np.vstack([white, strays]), 1, 3, kept) == 2
    assert sorted(kept[:2]) == [1, 5]


def test_each_ninth_takes_the_ink_of_the_greatest_interpolated_cover(rng):
    blends = np.zeros((12, 40, 3), np.uint8)
    blends[3:9, 12:30] = np.dstack([np.zeros((6, 18)), np.ones((6, 18)), colors(rng, 6, 18)])
    labels = np.empty((36, 120), np.uint8)
    subpixels.triple(blends, labels)
    covers = blends[..., 2].astype(int)
    for axis in range(2):
        own = np.arange(covers.shape[axis]).repeat(3)
        beside = own + np.tile([-1, 0, 1], covers.shape[axis])
        covers = 2 * covers.take(own, axis) + covers.take(beside, axis, mode="clip")
    assert_array_equal(labels, 2 * covers > 9 * 255)


def test_a_block_of_two_labels_becomes_their_blend(rng):
    labels = colors(rng, 14, 17) % 2
    first, second, share = coverage.block_blends(labels, 3).transpose(2, 0, 1)
    means = labels[:12, :15].reshape(4, 3, 5, 3).mean((1, 3))
    assert np.abs(first * (1 - share / 255) + second * (share / 255) - means).max() < 0.01


def test_following_a_permutation_lists_its_cycles(rng):
    successors, (uses, starts) = np.int32(rng.permutation(30)), np.empty((2, 31), np.int32)
    firsts = np.arange(30, dtype=np.int32)
    count = chains.follow(successors, firsts, False, np.zeros(30, np.uint8), uses, starts)
    assert sorted(uses[:30]) == list(range(30))
    for cycle in np.split(uses[:30], starts[1:count]):
        assert_array_equal(successors[cycle], np.roll(cycle, -1))
