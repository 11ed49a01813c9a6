"""What `--mode classes` promises on images whose truth is known."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from specimens import COLORS, LEVELS, SHAPE, generated, layout, right, specimen, vignetting

import imgcluster


def classes(image, k=None, **options):
    return imgcluster.segment(image, k, mode="classes", **options)


@pytest.mark.parametrize("levels", list(permutations(LEVELS)))
@pytest.mark.parametrize(("noise", "blur"), [(3, 1), (10, 0), (18, 0.7)])
def test_any_phase_inside_any_other_keeps_its_area(levels, noise, blur):
    image, truth = specimen(levels=levels, noise=noise, blur=blur)

    labels = classes(image, 3).labels

    assert right(labels, truth) > 0.99
    assert_allclose(np.bincount(labels.ravel()), np.bincount(truth.ravel()), rtol=0.03)


def test_a_blurred_edge_makes_no_ring():
    phases = layout(hosts=[generated.MATRIX])
    image, _ = generated.imaged(phases, LEVELS, 8, 1)

    labels = classes(image, 3).labels

    assert not (labels[ndimage.distance_transform_edt(phases != 1) > 2] == 1).any()


@pytest.mark.parametrize("k", [2, None])
def test_rare_pores_are_found_and_counted(k):
    image, truth = generated.porous((500, 600), noise=18)

    pores = classes(image, k).labels == 0

    assert pores.sum() == pytest.approx((truth == 0).sum(), rel=0.03)
    assert ndimage.label(pores)[1] == ndimage.label(truth == 0)[1]


@pytest.mark.parametrize("k", [3, None])
def test_clean_data_keeps_every_pixel(k):
    truth = np.random.default_rng(0).integers(3, size=(60, 80))

    assert_array_equal(classes(np.uint8(LEVELS)[truth], k).labels, truth)


def test_single_pixels_survive_slight_noise():
    phases = layout()
    phases[5::23, 7::19] = (phases[5::23, 7::19] + 1) % 3
    image, truth = generated.imaged(phases, LEVELS, 3, 0)

    assert_array_equal(classes(image, 3).labels, truth)


def test_a_value_on_one_pixel_of_a_clean_image_is_a_class():
    image = np.full((700, 700), 40, np.uint8)
    image[:300], image[500, 123] = 90, 200

    assert np.bincount(classes(image).labels.ravel()).tolist()[2:] == [1]


@pytest.mark.parametrize(("width", "blur", "noise"), [(1, 0, 12), (2, 0.7, 15), (3, 1, 10)])
def test_thin_lines_of_middle_brightness_survive_noise(width, blur, noise):
    phases = generated.with_lines(layout(particle_share=0), 2, width, count=8)
    image, truth = generated.imaged(phases, (70, 180, 125), noise, blur)

    labels = classes(image, 3).labels

    assert (labels[truth == 1] == 1).mean() > 0.8
    assert right(labels, truth) > 0.98


def test_a_true_layer_between_two_classes_is_no_ring():
    phases = layout(particle_share=0)
    phases[(phases == 0) & (ndimage.distance_transform_edt(phases == 0) <= 4)] = 2
    image, truth = generated.imaged(phases, (70, 180, 125), 8)

    assert right(classes(image).labels, truth) > 0.99


@pytest.mark.parametrize(
    "settings",
    [
        {"levels": COLORS, "noise": 18},
        {"noise": (3, 20, 8)},
        {"levels": (-1e-6, 0, 1e-6), "noise": 3e-7, "dtype": np.float32},
        {"levels": np.subtract(LEVELS, 500), "dtype": np.int16},
        {"levels": np.outer(LEVELS, [1, 3, 2, 0.1, 5]) + 900, "noise": 60, "dtype": np.uint16},
    ],
)
def test_any_bands_and_types_work(settings):
    image, truth = specimen(**settings)

    assert right(classes(image).labels, truth) > 0.99


def test_a_large_offset_loses_no_precision():
    image, truth = specimen()

    assert right(classes(image + 1e12).labels, truth) > 0.99


def test_a_band_of_mere_noise_does_no_harm():
    image, truth = specimen(dtype=np.float32)
    static = np.random.default_rng(0).normal(0, 900, SHAPE)

    assert right(classes(np.dstack([image, static]), 3).labels, truth) > 0.99


@pytest.mark.parametrize("options", [{"space": "lab"}, {"space": "oklab"}, {"standardize": True}])
def test_other_distances_work_under_shading(options):
    image, truth = specimen(levels=COLORS, noise=8, gain=vignetting())

    assert right(classes(image, 3, **options).labels, truth) > 0.99


def test_fewer_classes_than_phases_join_whole_phases():
    image, truth = specimen(levels=(60, 170, 210))

    assert right(classes(image, 2).labels, truth > 0) > 0.99


def test_more_classes_than_phases_cut_up_no_phase():
    image, truth = specimen()

    result = classes(image, 4)

    assert len(result.table) == 4
    assert "only 3 classes" in result.notes[0]
    assert_allclose(
        np.sort(result.palette.shares)[-2:],
        np.sort(np.bincount(truth.ravel()))[1:] / truth.size,
        atol=0.02,
    )


def test_vignetting_is_corrected_and_means_stay_as_stored():
    image, truth = specimen(gain=vignetting())

    result = classes(image, 3)

    assert right(result.labels, truth) > 0.99
    assert "lighting that falls by 3" in result.notes[0]
    assert_allclose(
        [row.mean[0] for row in result.table], ndimage.mean(image, result.labels, range(3))
    )


def test_ink_on_unevenly_lit_paper_is_found():
    phases = generated.with_lines(np.zeros(SHAPE, np.uint8), 1, 2, 20)
    image, truth = generated.imaged(phases, (220, 90), 4, 0.5, vignetting(0.6))

    assert right(classes(image, 2).labels, truth) > 0.995


@pytest.mark.parametrize("noise", [0, 3, 12])
@pytest.mark.parametrize("ends", [(0, 255), (90, 170)])
def test_a_ramp_gives_bands_of_equal_width(noise, ends):
    ramp = np.linspace(*ends, SHAPE[1]) + np.random.default_rng(0).normal(0, noise, SHAPE)

    result = classes(np.uint8(np.clip(ramp, 0, 255).round()), 4)

    assert_allclose(result.palette.shares, 0.25, atol=0.03)
    assert not result.notes


def test_a_ramp_behind_even_particles_is_data():
    ramp = np.linspace(60, 140, SHAPE[1]) + np.zeros(SHAPE)
    image = np.where(layout(grain_share=0) > 0, 230, ramp)
    image += np.random.default_rng(0).normal(0, 3, SHAPE)

    result = classes(np.uint8(image), 4)

    assert not result.notes
    assert_allclose(result.palette.shares, [0.32, 0.32, 0.32, 0.03], atol=0.03)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_signed_and_float_data_are_never_corrected(dtype):
    bright, dim = (specimen(gain=gain * vignetting(0.15), dtype=dtype)[0] for gain in (1, 0.8))

    model = imgcluster.fit([bright, dim], 3, mode="classes")

    assert not classes(dim, model=model).notes + classes(dim, 3).notes


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("count", [3, 40])
def test_exposure_drift_between_files_is_corrected(k, count):
    gains = np.resize([0.8, 1, 1.12, 1], count)
    shots = [specimen(seed % 3, noise=8, gain=gain) for seed, gain in enumerate(gains)]

    model = imgcluster.fit([image for image, _ in shots], k, mode="classes")

    results = [classes(image, model=model) for image, _ in shots[:3]]
    assert all(
        right(result.labels, shot[1]) > 0.99 for result, shot in zip(results, shots, strict=False)
    )
    assert "20% dimmer" in results[0].notes[0]


@pytest.mark.parametrize("phase", range(3))
@pytest.mark.parametrize("gain", [1, 0.85, "vignetting"])
def test_a_file_of_one_phase_keeps_that_phase(phase, gain):
    light = vignetting() if gain == "vignetting" else 1
    lone, _ = generated.imaged(
        np.full(SHAPE, phase), LEVELS, 12, 0, light if gain == "vignetting" else gain
    )
    images = [lone, *(specimen(seed, gain=light)[0] for seed in range(2))]

    model = imgcluster.fit(images, mode="classes")

    assert model.k == 3
    assert right(classes(lone, model=model).labels, phase) > 0.999


def test_a_file_without_the_darkest_phase_is_not_dimmed_into_it():
    model = imgcluster.fit(specimen()[0], 3, mode="classes")
    phases = np.maximum(layout(1), 1)

    assert right(classes(generated.imaged(phases, LEVELS)[0], model=model).labels, phases) > 0.99


def test_a_phase_that_has_a_file_to_itself_is_a_class():
    pair, _ = generated.imaged(layout(particle_share=0), (125, 180))
    lone, _ = generated.imaged(np.zeros(SHAPE, int), [230])

    assert_allclose(
        imgcluster.fit([pair, lone], 3, mode="classes").centers[:, 0], [125, 180, 230], atol=2
    )


@pytest.mark.parametrize("features", ["color", "texture"])
def test_hidden_pixels_get_no_label_and_have_no_influence(features):
    image, truth = specimen(gain=vignetting())
    mask = np.hypot(*np.ogrid[-160:160, -200:200]) < 150
    mask[::7, ::5] = False

    first, second = (
        classes(np.where(mask, image, np.uint8(fill)), 3, mask=mask, features=features).labels
        for fill in (0, 255)
    )

    assert_array_equal(first, second)
    assert_array_equal(first >= 0, mask)
    assert features == "texture" or right(first[mask], truth[mask]) > 0.99


@pytest.mark.parametrize("features", ["color", "texture"])
def test_missing_values_do_not_spread(features):
    image, _ = specimen(dtype=np.float32)
    image[100:140, 50:200] = image[::31, ::17] = np.nan

    assert_array_equal(classes(image, 3, features=features).labels < 0, np.isnan(image))


@pytest.mark.parametrize("features", ["color", "texture"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (3, 5), (12, 9, 3)])
@pytest.mark.parametrize("k", [None, 1, 3])
def test_tiny_and_flat_images_get_labels(features, shape, k):
    busy = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    for image in (busy, np.zeros_like(busy)):
        result = classes(image, k, features=features)

        assert 0 <= result.labels.min() <= result.labels.max() < len(result.table)


def matched(labels, truth):
    return max(right(np.array(order)[labels], truth) for order in permutations(range(3)))


@pytest.mark.parametrize(
    ("k", "settings"), [(3, {"same_contrast": True}), (None, {"tint": (1, 0.9, 0.6)})]
)
def test_textures_of_equal_brightness_are_told_apart(k, settings):
    image, truth = generated.mosaic((400, 400), 1, 4, **settings)

    result = imgcluster.segment(image, k, features="texture")

    assert result.mode == "classes"
    assert matched(result.labels, truth) > 0.93


def test_texture_includes_colour_and_the_texture_of_hue():
    rng, truth = np.random.default_rng(0), np.arange(360)[None].repeat(240, 0) // 120
    image = rng.normal(128, 6, (240, 360, 3))
    image += (truth == 1)[..., None] * [25, 0, -25]
    image += ((truth == 2) * rng.normal(0, 25, truth.shape))[..., None] * [1, -1, 0]

    assert matched(imgcluster.segment(np.uint8(image), 3, features="texture").labels, truth) > 0.95


def test_a_band_of_denormal_numbers_does_no_harm():
    image, truth = specimen(dtype=np.float32)

    assert right(classes(np.dstack([image, image * np.float32(1e-43)]), 3).labels, truth) > 0.99
