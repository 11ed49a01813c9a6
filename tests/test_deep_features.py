"""``--features deep``, with the real weights where they are at hand."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import ROOT
from PIL import Image
from scenes import disc, specimen, strokes_from
from scipy import ndimage

import imgcluster
from imgcluster import InputError
from imgcluster.features import deep, dinov2, weights

hub = pytest.importorskip("huggingface_hub")
needs_weights = pytest.mark.skipif(
    not weights.local_weights(),
    reason="the pretrained weights are not downloaded; run .ci/run, or --features deep once",
)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(hub, "hf_hub_download", refuse)


@pytest.fixture(autouse=True)
def few_patches(monkeypatch):
    monkeypatch.setattr(deep, "LEAST_PATCH_SIDE", 11)


@needs_weights
def test_the_forward_pass_agrees_with_transformers():
    rows, columns, channels = np.indices((42, 70, 3))
    pixels = ((7 * rows + 3 * columns * (channels + 1)) % 256).astype(np.uint8)
    tokens = dinov2.forward(pixels, [12]).reshape(15, -1)
    from_transformers = [
        [-0.059, -0.635, -2.372, -1.259],
        [-0.833, -1.036, -3.104, -0.405],
        [-1.049, -1.152, -3.088, -0.569],
    ]
    assert_allclose(tokens[::7, :4], from_transformers, atol=0.02)
    assert_array_equal(dinov2.forward(pixels, [12], jobs=3).reshape(15, -1), tokens)


@needs_weights
def test_tiles_show_no_seams(monkeypatch):
    monkeypatch.setattr(deep, "_MOST_AT_ONCE", 0)
    monkeypatch.setattr(deep, "_TILE", 16)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(112, 520)), 2)
    features = deep.DeepFeatures(np.dstack([(128 + 150 * noise).astype(np.uint8)] * 3), 14)

    grid = features.grid(1)

    steps = np.linalg.norm(np.diff(grid, axis=1), axis=2).mean(0)[1:-1]
    assert steps.max() < 1.3 * np.median(steps)
    assert_allclose(features.at(np.array([2, 5]), np.array([13, 30]), 1), grid[[2, 5], [13, 30]])


@needs_weights
def test_a_deep_model_records_its_weights_and_gives_the_same_labels_again():
    pixels, truth = specimen(0)
    model = imgcluster.fit(pixels, examples=strokes_from(truth), features="deep")
    imgcluster.save(model, "m.json")
    other, truth = specimen(9)

    labels = imgcluster.segment(other, model=model, jobs=1).labels

    assert (labels == truth).mean() > 0.93
    assert_array_equal(imgcluster.segment(other, model="m.json", jobs=2).labels, labels)
    document = json.loads(Path("m.json").read_bytes())
    assert document["classifier"]["deep"]["weights_sha256"] == weights.SHA256
    Path("m.json").write_text(json.dumps(document).replace(weights.SHA256, "0" * 64))
    with pytest.raises(InputError, match="other weights"):
        imgcluster.segment(other, model="m.json")


@needs_weights
def test_deep_classes_need_no_strokes():
    rng = np.random.default_rng(0)
    stripes = 128 + 50 * np.sin(np.arange(200) * 0.8) + np.zeros((150, 1))
    pixels = np.hstack([stripes[:, :100], rng.normal(132, 35, (150, 100))]).clip(0, 255)
    result = imgcluster.segment(pixels.astype(np.uint8), 2, mode="classes", features="deep")
    assert (result.labels == (np.arange(200) >= 100)).mean() > 0.95


@needs_weights
def test_deep_strokes_grow_to_the_edges_of_their_object():
    pixels, alpha, marks = disc()
    labels = imgcluster.segment(pixels, mode="regions", examples=marks, features="deep").labels
    assert (labels == (alpha > 0.5)).mean() > 0.995


@needs_weights
@pytest.mark.parametrize("k", [None, 1, 7, 200])
def test_deep_regions_keep_the_promises_of_regions(k):
    photo = Image.open(ROOT / "images" / "cat.jpg").resize((160, 120))
    result = imgcluster.segment(photo, k, features="deep", min_region=20, objects=True)
    assert len(result.table) == (k or len(result.table))
    assert all(row.objects == 1 and row.pixels >= 20 for row in result.table)


@needs_weights
def test_weights_come_from_a_folder_that_the_user_names(monkeypatch):
    Path("kept").mkdir()
    Path("kept", weights.FILE_NAME).symlink_to(weights.local_weights())
    monkeypatch.setattr(hub, "try_to_load_from_cache", None)
    monkeypatch.setenv(weights.FOLDER_VARIABLE, "kept")
    assert weights.read_weights()["layernorm.bias"].shape == (dinov2.WIDTH,)


def test_missing_or_altered_weights_are_refused_with_a_remedy(monkeypatch):
    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises(InputError, match=r"could not be downloaded.*IMGCLUSTER_WEIGHTS"):
        weights.read_weights()
    monkeypatch.setenv(weights.FOLDER_VARIABLE, ".")
    with pytest.raises(InputError, match="No such file"):
        weights.read_weights()
    Path(weights.FILE_NAME).write_bytes(b"other weights")
    with pytest.raises(InputError, match="SHA-256"):
        weights.read_weights()


def test_nothing_else_imports_the_deep_extra():
    script = """
import sys, numpy as np, imgcluster
pixels, marks = np.uint8([[10, 20, 200]]), np.uint8([[1, 0, 2]])
for mode in ("classes", "regions"):
    imgcluster.segment(pixels, examples=marks, mode=mode, cutouts=True)
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    modules = set(done.stdout.split())
    assert "imgcluster.partition.growing" in modules
    assert not modules & {"huggingface_hub", "safetensors", "imgcluster.features.dinov2"}
