import multiprocessing
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import colors_of, noise, small_photo, soft_disc, squared_distances
from sklearn.cluster import KMeans

import imgcluster
from imgcluster import parallel
from imgcluster.color import to_space

SPACES = ["rgb", "oklab", "lab"]
DITHERS = [None, "floyd-steinberg", "atkinson", "bayer", "blue-noise"]


@pytest.mark.parametrize("k", [1, 3, 5, 17, 128, 700])
@pytest.mark.parametrize("space", SPACES)
def test_exactly_k_entries_all_used_and_each_pixel_takes_its_nearest(photo, k, space):
    result = imgcluster.quantize(photo, k, space=space)
    colors = result.palette.colors
    assert len(colors_of(colors)) == len(np.unique(result.indices)) == len(colors) == k
    table = squared_distances(to_space(photo.reshape(-1, 3)[::97], space), to_space(colors, space))
    assert_allclose(table[np.arange(len(table)), result.indices.ravel()[::97]], table.min(1), 1e-5)
    assert result.mse == pytest.approx(
        np.square(result.to_array() - photo.astype(int)).sum(2).mean()
    )
    assert_allclose(
        result.palette.shares, np.bincount(result.indices.ravel()) / result.indices.size
    )


@pytest.mark.parametrize("seed", range(40))
def test_crowded_colors_still_give_distinct_used_entries(seed):
    rng = np.random.default_rng(seed)
    image = (noise(12, 14, 3 + seed % 2, seed=seed) % rng.integers(2, 6)).astype(np.uint8)
    image[..., 3:] = np.array([0, 1, 128, 254, 255], np.uint8)[image[..., 3:]]
    image[0, 0, 3:] = 255
    k = int(rng.integers(2, 70))
    result = imgcluster.quantize(image, k, space=SPACES[seed % 3])
    distinct = len(colors_of(image * (image[..., 3:] > 0) if seed % 2 else image))
    assert (
        len(colors_of(result.palette.colors)) == len(np.unique(result.indices)) == min(k, distinct)
    )


def test_error_is_at_most_that_of_scikit_learn():
    points = small_photo().reshape(-1, 3).astype(float)
    ratios = [
        imgcluster.quantize(small_photo(), k).mse
        * len(points)
        / KMeans(k, random_state=0).fit(points).inertia_
        for k in (8, 32, 64)
    ]
    assert np.mean(ratios) <= 1.005


@pytest.mark.parametrize("dither", DITHERS)
def test_close_greys_are_unchanged_however_often_it_runs(dither):
    image = np.kron(np.arange(120, 136).reshape(4, 4), np.ones((9, 9)))[..., None].repeat(3, 2)
    current = image.astype(np.uint8)
    for _ in range(3):
        current = imgcluster.quantize(current, 16, dither=dither).to_array()
        assert_array_equal(current, image)


@pytest.mark.parametrize("k", [3, 5])
def test_a_flag_gives_its_three_colors(k):
    flag = np.array([[[0, 85, 164], [255] * 3, [239, 65, 53]]], np.uint8).repeat(9, 0).repeat(9, 1)
    assert imgcluster.quantize(flag, k).palette.hex == ["#0055a4", "#ef4135", "#ffffff"]


def test_single_pixels_of_a_large_graphic_come_back():
    image = np.zeros((1500, 2000, 3), np.uint8)
    image[np.arange(7) * 199, np.arange(7) * 271] = noise(7, 3)
    assert_array_equal(imgcluster.quantize(image, 8).to_array(), image)
    assert len(imgcluster.quantize(image, 5).palette) == 5


def test_a_grey_array_is_clustered_by_pixel():
    grey = np.tile(np.array([10, 200], np.uint8), (6, 5))
    assert_array_equal(imgcluster.quantize(grey, 2).indices, grey > 99)


@pytest.mark.parametrize("dither", DITHERS)
def test_jobs_and_chunk_size_change_nothing(photo, dither, monkeypatch):
    expected = imgcluster.quantize(photo, 40, dither=dither, space="oklab", jobs=1)
    monkeypatch.setattr(parallel, "CHUNK_PIXELS", 7001)
    result = imgcluster.quantize(photo, 40, dither=dither, space="oklab", jobs=3)
    assert_array_equal(result.to_array(), expected.to_array())


def _mse(pixels):
    return imgcluster.quantize(pixels, 8, jobs=2).mse


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_fit_after_its_parent(photo):
    large = photo.repeat(3, 0)
    expected = _mse(large)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_mse, [large]).get(60) == expected


def test_memory_beyond_the_result_does_not_grow(photo):
    def overhead(times):
        image = np.tile(photo, (times, 4, 1))
        tracemalloc.start()
        result = imgcluster.quantize(image, 64, jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - result.indices.nbytes

    assert overhead(16) < 1.2 * overhead(2)


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("k", [2, 8])
def test_clear_stays_clear_and_opaque_stays_opaque(dither, k):
    image = soft_disc()
    alpha = imgcluster.quantize(image, k, dither=dither).to_array()[..., 3]
    assert (alpha[image[..., 3] == 0] == 0).all()
    assert (alpha[image[..., 3] == 255] == 255).all()


@pytest.mark.parametrize("method", ["medians", "medoids", "fuzzy", "minibatch", "gmm", "agnes"])
def test_every_method_keeps_alpha(method):
    image = soft_disc()
    alpha = imgcluster.quantize(image, 6, method=method).to_array()[..., 3]
    is_hard = np.isin(image[..., 3], [0, 255])
    assert_array_equal(alpha[is_hard], image[is_hard, 3])


def test_rare_clear_and_opaque_pixels_are_not_missed(photo):
    image = np.dstack([photo, np.full(photo.shape[:2], 128, np.uint8)])
    image[5, 5, 3], image[9, 9, 3] = 0, 255
    alpha = imgcluster.quantize(image, 4).to_array()[..., 3]
    assert (alpha[5, 5], alpha[9, 9]) == (0, 255)


def test_soft_edges_look_right_on_black_and_on_white():
    image = soft_disc()
    result, edge = imgcluster.quantize(image, 64).to_array(), image[..., 3] % 255 > 0
    for ground in (0, 255):
        ours, theirs = (
            ground + (p[..., :3] - float(ground)) * p[..., 3:] / 255 for p in (result, image)
        )
        assert np.abs(ours - theirs)[edge].mean() < 16


def test_hidden_colors_and_a_full_alpha_change_nothing():
    image, scribbled = soft_disc(), soft_disc()
    scribbled[..., :3] = np.where(image[..., 3:] == 0, noise(64, 64, 3), image[..., :3])
    first, second = (
        imgcluster.quantize(pixels, dither="atkinson") for pixels in (image, scribbled)
    )
    assert_array_equal(first.to_array(), second.to_array())
    assert first.mse == second.mse
    image[..., 3] = 255
    assert_array_equal(
        imgcluster.quantize(image).to_array(), imgcluster.quantize(image[..., :3]).to_array()
    )


def test_one_color_cannot_hold_clear_and_opaque():
    with pytest.raises(imgcluster.InputError, match="raise -k"):
        imgcluster.quantize(soft_disc(), 1)


def test_locked_colors_are_exact_and_counted(photo):
    image = photo.copy()
    image[:10, :10] = 0xE4, 0, 0x2B
    result = imgcluster.quantize(image, 8, lock=["#e4002b", "white"])
    assert len(result.palette) == 8
    assert {"#e4002b", "#ffffff"} <= set(result.palette.hex)
    assert_array_equal(result.to_array()[:10, :10], image[:10, :10])
    assert result.mse < imgcluster.quantize(image, 6).mse


def test_a_given_palette_keeps_its_order_and_unused_entries():
    palette = noise(16, 3)
    for entries in ([1, 5, 9], [15, 0]):
        result = imgcluster.quantize(palette[np.array([entries])], palette=palette)
        assert_array_equal(result.palette.colors, palette)
        assert result.indices.tolist() == [entries]


def test_an_opaque_palette_gains_a_clear_entry_at_its_end():
    assert imgcluster.quantize(soft_disc(), palette="#000,#fff").palette.hex == [
        "#000000",
        "#ffffff",
        "#00000000",
    ]


def test_hundreds_of_named_colors(photo):
    threads = imgcluster.Palette(noise(447, 3), names=tuple(f"thread {n}" for n in range(447)))
    result = imgcluster.quantize(photo, palette=threads)
    assert (result.indices.dtype, result.to_image().mode) == (np.uint16, "RGB")
    assert result.palette.names == threads.names


def test_k_picks_the_best_entries_of_a_palette():
    image, palette = small_photo(), imgcluster.Palette(noise(9, 3), names=tuple("abcdefghi"))
    table = squared_distances(image.reshape(-1, 3), palette.colors)
    best = min(
        table[:, [a, b, c]].min(1).mean() for a in range(9) for b in range(a) for c in range(b)
    )
    result = imgcluster.quantize(image, 3, palette=palette)
    assert result.mse == pytest.approx(best, 0.01)
    assert list(result.palette.names) == sorted(result.palette.names)


@pytest.mark.parametrize("magenta", [(255, 0, 255), (200, 40, 160)])
def test_accents_find_a_small_distinct_color(photo, magenta):
    image = photo.copy()
    image[:30, :32] = magenta
    for colors in (
        imgcluster.extract_palette(image, 5, accents=True).colors,
        imgcluster.quantize(image, 5, accents=True).palette.colors,
    ):
        assert squared_distances([magenta], colors).min() < 15**2


def test_extracted_shares_are_those_of_all_visible_pixels():
    first, second = np.zeros((10, 10, 4), np.uint8), np.full((5, 4, 3), 255, np.uint8)
    first[:6] = 255, 0, 0, 255
    first[0, :, 3] = 9
    palette = imgcluster.extract_palette([first, second], 4)
    assert (palette.hex, palette.shares.tolist()) == (["#ff0000", "#ffffff"], [0.75, 0.25])


def test_palettes_sort():
    image = np.array([[[0, 0, 255]] * 3 + [[0, 255, 0]] + [[255, 0, 0]] * 2], np.uint8)
    orders = {"share": [2, 0, 1], "lightness": [2, 0, 1], "hue": [0, 1, 2]}
    for sort, channels in orders.items():
        assert imgcluster.extract_palette(image, sort=sort).colors.argmax(1).tolist() == channels


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"k": 4097},
        {"k": 2.5},
        {"k": True},
        {"space": "hsv"},
        {"colours": 3},
        {"linear": True},
        {"palette": "#000,#fff", "lock": "red"},
        {"palette": "#000,#fff", "k": 3},
        {"k": 1, "lock": ["red", "blue"]},
        {"method": "dbscan", "k": 3},
        {"method": "agnes", "restarts": 3},
        {"fuzziness": 3},
        {"quality": float("nan")},
        {"init": "best"},
        {"lock": "255,100,100"},
        {"palette": object()},
        {"quality": 50, "min_region": 9},
    ],
)
def test_bad_or_idle_options_are_refused(options):
    with pytest.raises(imgcluster.OptionError):
        imgcluster.quantize(small_photo(), **options)


@pytest.mark.parametrize("dither", [None, "floyd-steinberg", "bayer"])
def test_a_color_far_from_an_opaque_palette_does_not_vanish(dither):
    image = soft_disc()
    result = imgcluster.quantize(image, palette="black,red", dither=dither)
    assert_array_equal(result.to_array()[..., 3] > 0, image[..., 3] >= 128)


def test_the_best_entries_include_an_opaque_one_if_any_pixel_needs_it():
    image = np.full((9, 9, 4), 128, np.uint8)
    image[0, 0, 3] = 255
    assert "#ffffff" in imgcluster.quantize(image, 2, palette="#f008,#0008,#fff,#8888").palette.hex


def test_an_image_with_nothing_visible():
    result = imgcluster.quantize(np.zeros((4, 4, 4), np.uint8), "auto", lock="red", accents=True)
    assert result.palette.hex == ["#ff0000", "#00000000"]
