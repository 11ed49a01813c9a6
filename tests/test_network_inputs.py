import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pictures import noise

from imgcluster.partition import cues, merging
from imgcluster.partition.cues import NETWORK_INPUTS


@pytest.mark.parametrize("name", ["regions", "superpixels"])
def test_weight_files_name_the_inputs_that_the_code_computes(name):
    stored = json.loads(merging.network_file(name).read_text())
    assert tuple(stored["inputs"]) == NETWORK_INPUTS
    assert np.shape(stored["layers"]) == merging.LAYERS_SHAPE


def test_weights_fitted_on_inputs_in_another_order_are_refused(tmp_path, monkeypatch):
    stored = json.loads(merging.network_file("regions").read_text())
    stored["inputs"].reverse()
    (tmp_path / "other.json").write_text(json.dumps(stored))
    monkeypatch.setattr(merging, "network_file", lambda name: tmp_path / f"{name}.json")
    with pytest.raises(RuntimeError, match="other inputs"):
        merging.fitted_network("other")


def test_each_input_is_what_its_name_says():
    labels = np.tile(np.int32(np.arange(40) >= 10), (20, 1))
    planes = np.float32(noise(3, 20, 40) // np.where(labels, 4, 16))
    graph = cues.describe(planes, labels, 2, lambda p, k: (np.int32(p[:, 0] // 2), p[:k]))
    _, trace = merging.merge_order(graph, merging.fitted_network("regions"), trace_rows=1)
    found = dict(zip(NETWORK_INPUTS, trace[0, 3:], strict=True))

    small, large = planes[:, labels == 0], planes[:, labels == 1]
    gaps = np.square(small.mean(1) - large.mean(1))
    gradient = cues._gradient(planes[:1], np.empty_like(planes[0]))
    colors, textures = (
        np.sqrt(graph.nodes[:, 11:] / graph.nodes[:, :1]).reshape(2, 2, -1).swapaxes(0, 1)
    )
    expected = {
        "joint_size": 200 * 600 / 800**2,
        "large_size": 600 / 800,
        "border_length": 20 / np.sqrt(200),
        "small_border_share": 1,
        "lightness_gap": gaps[0] + 1,
        "chroma_gap": gaps[1:].sum() + 1,
        "horizontal_gap_over_vertical": (20**2 + 50) / 50,
        "lightness": (small[0].mean() + large[0].mean()) / 2 + 40,
        "color_histogram_distance": 1.005 - colors[0] @ colors[1],
        "texture_histogram_distance": 1.005 - textures[0] @ textures[1],
        "small_gradient": gradient[:, :10].mean() + 0.2,
        "large_gradient": gradient[:, 10:].mean() + 0.2,
        "small_lightness_variance": small[0].var() + 1,
        "large_lightness_variance": large[0].var() + 1,
        "small_chroma_variance": small[1:].var(1).sum() + 1,
        "large_chroma_variance": large[1:].var(1).sum() + 1,
        "color_histogram_contrast": np.linalg.norm(colors[0] - colors[1]) + 0.05,
        "texture_histogram_contrast": np.linalg.norm(textures[0] - textures[1]) + 0.05,
        "mean_color_contrast": np.sqrt(gaps.sum()) + 0.05,
    }
    for name, value in expected.items():
        # The kernel's logarithm is up to 0.06 too low.
        assert_allclose(found[name], np.log(value) - 0.03, atol=0.04, err_msg=name)
