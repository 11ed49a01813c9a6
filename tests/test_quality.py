"""The quality score, the search for a setting, and the kernels behind `shrink`."""

import math

import numpy as np
import pytest
from drawn import glow, worst_band
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise, small_photo

import imgcluster
from imgcluster.kernels import cells, parsing
from imgcluster.pipeline.scene import Version, loss_of, scene_of
from imgcluster.pipeline.search import Goal, greatest_setting, least_setting
from imgcluster.reconstruct.visibility import VARIANCES, flat_colors, has_color
from imgcluster.types import Picture


def score(original, result):
    return loss_of(scene_of(Picture("x", original), 1), Version(result), 1).score


def test_only_an_exact_copy_scores_100():
    changed = small_photo()
    changed[50, 50, 2] ^= 1
    assert score(small_photo(), small_photo()) == 100 > score(small_photo(), changed) > 95


@pytest.mark.parametrize("shift", [0, 1])
def test_a_flat_background_does_not_raise_the_score(shift):
    photo = small_photo()[:96, :128].copy()
    result, margins = imgcluster.quantize(photo, 32).to_array(), [(200, 200), (200, 200), (0, 0)]
    framed = np.pad(photo, margins, constant_values=250)
    within = score(framed, np.pad(result, margins, constant_values=250 + shift))
    assert within < score(photo, result) + 2


def test_a_fine_pattern_does_not_hide_its_own_loss():
    checks = np.uint8(110 + 40 * (np.indices((64, 64, 3))[:2].sum(0) % 2))
    assert score(checks, np.full_like(checks, 130)) < 75
    assert_array_equal(
        imgcluster.shrink(checks + np.uint8([0, 9, 0])).to_array()[..., 0], checks[..., 0]
    )


def test_the_score_sees_bands_and_the_dithering_that_hides_them():
    plain, dithered = (
        imgcluster.quantize(glow(), 24, dither=dither) for dither in (None, "floyd-steinberg")
    )
    assert score(glow(), plain.to_array()) + 4 < score(glow(), dithered.to_array())
    for dither in (None, "floyd-steinberg"):
        result = imgcluster.quantize(glow(), quality=75, dither=dither)
        assert result.quality == pytest.approx(score(glow(), result.to_array()), abs=1e-3)
        assert worst_band(glow(), result.to_array()) < 8


@pytest.mark.parametrize("power", [0.1, 0.5, 3])
@pytest.mark.parametrize("answer", [1, 2, 37, 255, 256, 300])
@pytest.mark.parametrize("bias", [None, 0.3, 4])
def test_the_search_finds_the_boundary_in_a_few_trials(power, answer, bias):
    tried = set()

    def falling(setting):
        tried.add(setting)
        return setting**-power

    goal = Goal(falling, answer**-power, 0, bias and (lambda setting: bias * setting**-power))
    assert least_setting(goal, 1, 256, 64) == (answer if answer <= 256 else None)
    assert len(tried) <= 10
    assert greatest_setting(Goal(math.sqrt, math.sqrt(answer)), 2, 256, 64) == (
        min(answer, 256) if answer >= 2 else None
    )


def test_flat_colors_are_those_of_areas_and_not_of_gradients():
    pixels = np.repeat(np.arange(100, 140, dtype=np.uint8), 8)[:, None, None] + np.zeros(
        (90, 3), np.uint8
    )
    pixels[20:40, 10:50], pixels[61:73, 33:45] = (200, 0, 0), (0, 0, 9)
    found = flat_colors(scene_of(Picture("x", pixels), 1))
    assert found.tolist() == [[200, 0, 0, 255], [0, 0, 9, 255]]
    assert_array_equal(has_color(pixels, found), pixels[..., 1] == 0)


def test_a_heat_maps_close_shades_are_all_flat():
    shades = np.random.default_rng(0).permutation(120).reshape(10, 12, 1) + np.array([9, 50, 90])
    pixels = np.pad(np.uint8(shades).repeat(16, 0).repeat(16, 1), [(150, 150), (150, 150), (0, 0)])
    assert has_color(pixels, flat_colors(scene_of(Picture("x", pixels), 1))).mean() > 0.99


def test_activity_is_the_variance_about_the_local_gradient():
    plane = np.float32(noise(30, 41) * np.linspace(0, 0.4, 41) ** 2)
    codes = np.zeros((26, 37), np.uint8)
    cells.raise_activity(plane, 0.02, np.empty((3, 41), np.float32), codes)
    windows = sliding_window_view(plane, (5, 5)).reshape(-1, 25).astype(float)
    planes = np.c_[np.ones(25), np.indices((5, 5)).reshape(2, -1).T]
    variances = np.linalg.lstsq(planes, windows.T)[1].reshape(codes.shape) / 25
    assert (VARIANCES[codes] <= variances * 1.001 + 0.002).all()
    assert (variances < VARIANCES[codes + 1] * 1.001 + 0.002).all()


@pytest.mark.parametrize("axes", [3, 4])
def test_cell_ranges_and_errors_include_partial_cells(axes):
    pixels, other, codes = noise(10, 13, axes), noise(10, 13, axes, seed=1), noise(10, 13) % 4
    low, high = np.empty((2, 3, 4, axes), np.uint8)
    cells.ranges(pixels, np.empty((2, 13 * axes), np.uint8), low, high)
    masks, errors = np.float32([1, 0.5, 0.2, 0]), np.empty((5, 3, 4), np.float32)
    cells.mean_errors(np.float32(pixels), np.float32(other), codes, masks, 0.1, errors)
    gaps = pixels.astype(float) - other
    squares = masks[codes] * (np.square(gaps) @ [1, 0.1, 0.1, 1][:axes])
    for down, across in np.ndindex(3, 4):
        cell = np.s_[4 * down : 4 * down + 4, 4 * across : 4 * across + 4]
        assert_array_equal(low[down, across], pixels[cell].min((0, 1)))
        assert_array_equal(high[down, across], pixels[cell].max((0, 1)))
        assert_allclose(errors[:axes, down, across], gaps[cell].mean((0, 1)), atol=1e-4)
        assert errors[4, down, across] == pytest.approx(squares[cell].mean(), rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("axes", [3, 4])
def test_without_carried_error_each_row_is_the_cheapest_parse(seed, axes):
    rng, (height, width), k = np.random.default_rng(seed), (5, 40), parsing.NEIGHBORS
    points = rng.normal(0, 1.2, (height, width, axes)).astype(np.float32)
    entries = np.pad(rng.normal(0, 1.2, (k, axes)), [(0, 0), (0, 4 - axes)]).astype(np.float32)
    errors = np.square(points[:, :, None] - entries[:, :axes]).sum(3)
    kinds = np.where(rng.random((height, width)) < 0.1, 255, 0).astype(np.uint8)
    nearest = errors.argmin(2).astype(np.uint8)
    errors[kinds == 255] = np.where(np.arange(k) == nearest[kinds == 255, None], 0, 1e9)
    weights = np.zeros((256, 3, 4), np.float32)
    weights[0, 0], weights[255, 0] = 1, 1e4
    copy_bits, literal_bits, indices = (5, 6), 4, nearest.copy()
    parsing.map_rows(
        *(points, kinds, weights, entries, np.tile(np.arange(k, dtype=np.uint8), (k, 1))),
        np.float32([1e6, *copy_bits, literal_bits, 0]),
        np.full((4, 2 * (width + 2 * parsing.HISTORY_MARGIN)), 1e4, np.float32),
        *(np.zeros((2, width + 2, 4), np.float32), np.empty((width, 2), np.int32), indices),
    )

    def cheapest(y, costs):
        best = [0.0]
        for stop in range(1, width + 1):
            trials = [best[-1] + literal_bits + costs[stop - 1].min()]
            for up, shift in np.ndindex(min(y, 2), 32):
                total = copy_bits[up]
                for x in range(stop - 1, max(stop - 16, -1), -1):
                    if not 0 <= x + shift - 16 < width:
                        break
                    total += costs[x, indices[y - 1 - up, x + shift - 16]]
                    trials.append(best[x] + total)
            best.append(min(trials))
        return best[-1]

    assert (indices != nearest).any()
    for y in (0, 1, 4):
        only_chosen = np.where(np.arange(k) == indices[y, :, None], errors[y], 1e9)
        assert cheapest(y, only_chosen) == pytest.approx(cheapest(y, errors[y]), rel=1e-4)
