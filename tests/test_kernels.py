"""Each kernel against a plain NumPy, SciPy or standard-library oracle."""

import zlib
from importlib.machinery import ExtensionFileLoader

import numpy as np
import png
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import noise, piece_sizes, squared_distances
from scipy import ndimage
from scipy.cluster.hierarchy import fcluster, ward
from skimage.color import rgb2lab
from skimage.measure import label
from sklearn.metrics import adjusted_rand_score

import imgcluster
from imgcluster import color, kernels
from imgcluster.cluster import search, splitting
from imgcluster.cluster.lloyd import Sweep, move
from imgcluster.cluster.summary import Curve, label_sums, merge
from imgcluster.containers import PNG_SIGNATURE, png_chunk
from imgcluster.load import ImageFile, Reading, load
from imgcluster.partition import cues, graph, levels, merging
from imgcluster.reconstruct.lookup import color_lookup, distinct_colors
from imgcluster.reconstruct.tally import ColorTally, LabelTally
from imgcluster.types import Summary
from imgcluster.write.compress import compressed_rows
from imgcluster.write.png import encode_png


def weighted(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return Summary(rng.normal(size=(n, d)).astype(np.float32), rng.uniform(0.5, 3, n))


def blobs(shape, count, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).random((count, *shape)), (0, 2, 2))
    return field.argmax(0).astype(np.int32)


def test_kernels_are_compiled():
    assert isinstance(kernels.nearest.__spec__.loader, ExtensionFileLoader)


@pytest.mark.parametrize("width", [1, 3, 4, 9])
@pytest.mark.parametrize("k", [1, 5, 13, 300])
@pytest.mark.parametrize("manhattan", [False, True])
def test_search_finds_the_first_nearest_center(width, k, manhattan):
    points = Curve(Summary(np.float32(noise(1001, width) // 8), np.ones(1001))).summary.points
    centers = noise(k, width, seed=1) // 8.0
    gaps = np.abs(points[:, None] - centers)
    table = (gaps if manhattan else gaps**2).sum(2)
    labels, distances = search.nearest(points, centers, manhattan)
    assert_array_equal(labels, table.argmin(1))
    assert_array_equal(distances, table.min(1))


def test_a_lloyd_step_gives_weighted_means_and_reseeds_empty_clusters():
    summary = weighted(500, 4)
    centers = np.vstack([summary.points[:3], np.full(4, 99)]).astype(float)
    table = squared_distances(summary.points, centers)
    found = Sweep(summary)(centers)
    move(centers, found)
    assert found.sse == pytest.approx(table.min(1) @ summary.weights)
    for j in range(3):
        members = table.argmin(1) == j
        assert_allclose(
            centers[j], np.average(summary.points[members], 0, summary.weights[members])
        )
    assert_array_equal(centers[3], summary.points[(table.min(1) * summary.weights).argmax()])


def test_splitting_separates_two_groups_at_their_means():
    summary = weighted(400, 3)
    summary.points[:100] += 30
    centers = splitting.grow(Sweep(summary), 2, np.empty((0, 3)))
    sums = label_sums(summary, (np.arange(400) < 100).astype(np.int32), 2)
    assert_allclose(centers[centers[:, 0].argsort()], sums[:, :3] / sums[:, 3:], atol=1e-5)


def test_merging_centers_and_touching_pieces_follows_ward():
    points = np.random.default_rng(0).normal(size=(40, 3))
    groups = fcluster(ward(points), 6, "maxclust")
    by_axis = points.T.copy()
    kernels.lloyd.merge(by_axis, np.ones(40), 6, np.empty((3, 40)), np.empty(40, np.int32))
    means = [points[groups == group, 0].mean() for group in range(1, 7)]
    assert_allclose(np.sort(by_axis[0, :6]), np.sort(means))

    values = np.sort(points[:, :1], axis=0)  # In a row, the cheapest pair always touches.
    owners = graph.ward_owners(np.arange(40, dtype=np.int32)[None], np.ones(40), values, 5)
    assert adjusted_rand_score(owners, fcluster(ward(values), 5, "maxclust")) == 1


def test_curve_order_is_morton_order():
    cells = np.random.default_rng(0).permutation(np.indices((8, 8)).reshape(2, -1).T)
    places = sum((cells >> bit & 1) @ [1, 2] << 2 * bit for bit in range(3))
    assert_array_equal(
        Curve(Summary(cells.astype(np.float32), np.ones(64))).order, places.argsort()
    )


def test_merged_summaries_stay_bounded_and_keep_weight_mean_and_extremes():
    parts = [weighted(60_000, 3, seed) for seed in range(7)]
    points, weights = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("points", "weights")
    )
    merged = merge(parts)
    assert len(merged) < 100_000
    assert merged.weights.sum() == pytest.approx(weights.sum())
    assert_allclose(
        np.average(merged.points, 0, merged.weights), np.average(points, 0, weights), atol=2e-3
    )
    assert_array_equal(merged.points.max(0), points.max(0))


def test_color_spaces_match_their_definitions_and_round_trip():
    colors = noise(5000, 3)
    assert_allclose(color.to_space(colors, "lab"), rgb2lab(colors), atol=0.02)
    roots = np.cbrt(color.srgb_to_linear(colors / 255) @ np.transpose(color._SRGB_TO_LMS) + 0.01)
    assert_allclose(
        color.to_space(colors, "oklab"), 100 * roots @ np.transpose(color._LMS_TO_OKLAB), atol=1e-3
    )
    for space in color.SPACES:
        assert_allclose(color.from_space(color.to_space(colors, space), space), colors, atol=0.05)


@pytest.mark.parametrize("channels", [3, 4])
def test_color_counts_tables_and_tallies(channels):
    pixels, palette = noise(70_001, channels) // 16 * 17, noise(300, 4)
    plain = color.with_alpha(pixels)
    table = np.zeros((1 << 17, 2), np.uint32)
    kernels.colors.count(pixels, np.empty(0, np.uint8), table, 1 << 17)
    counted = dict(table[: kernels.colors.compact(table)].tolist())
    packed = (plain * (plain[:, 3:] > 0)).view("<u4")
    assert counted == dict(zip(*np.unique(packed, return_counts=True), strict=True))

    def label_of(colors):
        return (colors[:, :3] @ [7, 3, 1] % 300).astype(np.uint16)

    indices = color_lookup(distinct_colors(pixels, 2), label_of, 300, 2)(pixels)
    assert_array_equal(indices, label_of(pixels))
    tally, seen = ColorTally(palette, 2), plain[:, 3] > 0
    tally.add(pixels, indices)
    assert_array_equal(tally.counts, np.bincount(indices[seen], minlength=300))
    assert tally.error == np.square(palette[indices, :channels] - pixels.astype(int))[seen].sum()


def test_smoothness_falls_with_the_steps_along_a_row():
    pixels, rates = noise(7, 9, 3) // 8, np.empty(21, np.uint8)
    kernels.colors.smoothness(pixels.reshape(-1, 3), 9, np.arange(63)[::3].copy(), rates)
    steps = np.abs(np.diff(np.pad(pixels[..., 1].astype(int), [(0, 0), (1, 1)], "edge")))
    assert_array_equal(rates, (1 + 155 // (5 + steps[:, 1:] + steps[:, :-1])).ravel()[::3])


def test_sampled_places_are_one_a_step_wherever_the_cuts_fall():
    def places(first, stop):
        out = np.empty(stop - first + 2, np.int64)
        return out[: kernels.rows.sample_places(first, stop, 7, 5, out)] + first

    assert_array_equal(places(0, 700) // 7, np.arange(100))
    assert_array_equal(np.concatenate([places(0, 333), places(333, 700)]), places(0, 700))


@pytest.mark.parametrize(("channels", "color_type"), [(1, 0), (3, 2), (4, 6)])
def test_unfiltering_matches_an_independent_decoder(channels, color_type):
    lines = noise(60, 1 + 101 * channels)
    lines[:, 0] = np.arange(60) % 7 % 5
    lines[30:, 1:] &= 3  # Small steps reach the ties of the Paeth predictor.
    header = (101).to_bytes(4) + (60).to_bytes(4) + bytes([8, color_type, 0, 0, 0])
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(lines.tobytes())), (b"IEND", b"")]
    data = PNG_SIGNATURE + b"".join(png_chunk(*chunk) for chunk in chunks)
    pixels = load(ImageFile("x", data), Reading()).pixels
    assert_array_equal(pixels.reshape(60, -1), list(png.Reader(bytes=data).read()[2]))


@pytest.mark.parametrize("k", [2, 4, 16, 256])
def test_packed_scanlines_match_an_independent_decoder(k):
    indices = (noise(9, 37) % np.uint16(k)).astype(np.uint8)
    assert_array_equal(list(png.Reader(bytes=encode_png(indices, noise(k, 3))).read()[2]), indices)


@pytest.mark.parametrize("mask", [0, 3, 63, 255])  # from all matches to stored blocks
def test_joined_deflate_pieces_are_one_stream(mask):
    for extra in range(6):  # Other lengths end on other bits.
        rows = noise(600, 900 + extra) & mask
        pieces = compressed_rows(rows.__getitem__, *rows.shape, 4, 2)
        assert zlib.decompress(b"".join(pieces)) == rows.tobytes()


def test_label_statistics():
    labels, pixels = blobs((700, 800), 4) - 1, noise(700, 800, 2, dtype=np.uint16)
    tally = LabelTally(3, np.array([9, 9]), 2).add(pixels, labels)
    for row in tally.table(imgcluster.Palette(noise(3, 3))):
        y, x = np.nonzero(labels == row.label)
        assert (row.pixels, row.bbox) == (len(x), (x.min(), y.min(), x.max() + 1, y.max() + 1))
        assert_allclose([*row.centroid, *row.mean], [x.mean(), y.mean(), *pixels[y, x].mean(0)])
    errors = np.square(pixels - tally.means[labels]).sum(2)
    assert tally.mse(tally.means) == pytest.approx(errors[labels >= 0].mean())


def test_pieces_and_borders():
    labels = (noise(40, 50) % 4).astype(np.int32) - 1
    expected, plane = label(labels + 1, connectivity=1) - 1, np.float32(noise(1, 40, 50))
    count = graph.split_pieces(labels)
    assert_array_equal(labels, expected)
    sums = np.zeros((count + 1, count + 1, 2))
    for first, second in [(np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])]:
        ends = np.sort([labels[first], labels[second]], axis=0) + 1
        middle = (plane[0][first] + plane[0][second]) / 2
        np.add.at(sums, tuple(ends), np.dstack([np.ones_like(middle), middle]))
    borders = graph.BorderSums(labels, count)
    pairs, found = borders.pairs, np.column_stack([borders.lengths, borders.of(plane[0])])
    assert len(pairs) == np.count_nonzero(np.triu(sums[1:, 1:, 0], 1))
    assert_allclose(found, sums[tuple(pairs.T + 1)])


def test_filters_moments_and_shrinking():
    planes, labels = np.float32(noise(3, 20, 30)), blobs((20, 30), 3)
    taps, blurred = np.array([1, 0, 4, 0, 6, 0, 4, 0, 1]) / 16, planes
    for axis in (1, 2):
        blurred = ndimage.convolve1d(blurred, taps, axis, mode="nearest")
    assert_allclose(cues._blur(planes.copy(), np.empty_like(planes[0]), 2), blurred, rtol=1e-5)
    strength = np.empty((20, 30), np.float32)
    kernels.superpixels.gradient(planes, strength)
    lengths = 2 * np.sqrt(np.square(np.gradient(planes, axis=(1, 2))).sum((0, 1)))
    assert_allclose(strength[1:-1, 1:-1], lengths[1:-1, 1:-1], rtol=1e-5)
    y, x = np.nonzero(labels == 1)
    values = planes[:, y, x].astype(float)
    expected = [len(x), x.sum(), y.sum(), *values.sum(1), *np.square(values).sum(1)]
    assert_allclose(levels.moments(planes, labels, 3)[1], expected)
    pixels, valid = noise(20, 30, 3), noise(20, 30) > 100
    boxes = np.ma.array(pixels, mask=np.dstack([~valid] * 3)).reshape(10, 2, 15, 2, 3).mean((1, 3))
    assert_allclose(levels.Level(pixels, valid).shrunk(2).pixels, boxes.filled(0), atol=0.51)


def test_texture_bins_tell_direction_and_strength():
    y, x = np.float32(np.indices((9, 9)))
    sums = np.zeros((2, 33), np.float32)
    arguments = np.full((9, 9), 4, np.float32), np.zeros((9, 9), np.int32), np.zeros(9, np.int32)
    kernels.superpixels.add_textures(5 * x + y, *arguments, sums)
    assert (sums[1, 16 + 8 + 4 + 2], sums[1, 32]) == (9 * 7, 4 * 81)


def test_color_bins_count_for_the_four_pixels_that_they_cover():
    bins, labels = np.int32(noise(5, 6) % 7), np.int32(noise(9, 11) % 4) - 1
    counts, expected = np.zeros((2, 4, 7), np.int32)
    kernels.superpixels.add_colors(bins, labels, counts)
    np.add.at(expected, (labels + 1, bins.repeat(2, 0).repeat(2, 1)[:9, :11]), 1)
    assert_array_equal(counts, expected)


def test_local_assignment_with_full_reach_is_plain_assignment():
    planes, centers = (
        np.float32(noise(3, 16, 24)),
        np.float32(noise(6, 5) % [24, 16, 256, 256, 256]),
    )
    labels, best = np.zeros((16, 24), np.int32), np.full((16, 24), np.inf, np.float32)
    kernels.superpixels.assign(planes, centers, 30, 4, best, labels)
    points = np.vstack([2 * np.indices((16, 24))[::-1], planes]).reshape(5, -1).T
    assert_array_equal(
        labels.ravel(), squared_distances(points, centers * [2, 2, 1, 1, 1]).argmin(1)
    )


def test_refining_moves_borders_to_edges_and_never_cuts_a_piece():
    planes = np.zeros((3, 20, 30), np.float32)
    planes[:, :, 17:] = 90
    labels = np.tile(np.arange(30) >= 14, (20, 1)).astype(np.int32)
    models = levels.color_models(levels.moments(planes, (planes[0] > 0).astype(np.int32), 2), 4, 1)
    levels.refine(np.moveaxis(planes, 0, 2), labels, np.arange(2), models, 0.3, 8)
    assert_array_equal(labels, planes[0] > 0)

    planes, labels = np.float32(noise(3, 60, 60)), blobs((60, 60), 5)
    count, before = graph.split_pieces(labels), labels.copy()
    models = levels.color_models(levels.moments(planes, labels, count), 4, 1)
    unowned = labels.copy()
    levels.refine(np.moveaxis(planes, 0, 2), labels, np.arange(count), models, 0, 9)
    levels.refine(np.moveaxis(planes, 0, 2), unowned, None, models, 0, 9)
    assert_array_equal(unowned, labels)
    assert (labels != before).any()
    assert len(piece_sizes(labels)) == count


def test_agglomeration_takes_the_pair_of_least_predicted_cost():
    labels = blobs((60, 60), 5)
    count, network = graph.split_pieces(labels), merging.fitted_network("regions")
    planes = np.float32(noise(3, 60, 60) // 8 + labels * 7 % 60)
    described = cues.describe(planes, labels, count, lambda p, k: (np.int32(p[:, 0] % k), p[:k]))
    merges, trace = merging.merge_order(described, network, trace_rows=10_000)
    inputs, rows = trace[:, 3:], network.layers
    hidden = np.maximum(inputs @ rows[1 : inputs.shape[1] + 1] + rows[0], 0)
    costs = (
        np.maximum(hidden @ rows[-33:-1] + rows[-34], 0) @ rows[-1]
        + network.size_power * inputs[:, 0]
    )
    pairs = {}
    for step, (kept, absorbed, cost) in enumerate(merges):
        is_new = trace[:, 0] == step
        pairs |= dict(zip(map(frozenset, trace[is_new, 1:3]), costs[is_new], strict=True))
        assert_allclose([pairs[frozenset([kept, absorbed])], cost], min(pairs.values()), atol=1e-4)
        pairs = {pair: value for pair, value in pairs.items() if not pair & {kept, absorbed}}
    assert len(merges) == count - 1
