"""Strokes and deep features, beside their peers.

    python benchmarks/examples.py classes FOLDER... [--deep]   # each with images, strokes and truth
    python benchmarks/examples.py cutouts FOLDER [--deep]      # likewise, for one object a picture
    python benchmarks/examples.py regions BSDS500              # automatic regions, on val
    python benchmarks/examples.py oracle PHOTO                 # needs transformers and PyTorch

In strokes, 0 is unmarked and n marks label n - 1. In truth, 255 is not scored.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from measure import photo_paths, rgb, table
from PIL import Image

import imgcluster
from imgcluster.blas import single_threaded_blas
from imgcluster.features import deep, dinov2, weights

NOT_SCORED = 255


def partner(path, kind):
    """Return a picture's strokes or truth, if it has any."""
    file = path.parent.with_name(kind) / f"{path.stem}.png"
    return np.asarray(Image.open(file)) if file.exists() else None


def ious(labels, truths):
    """Return each class's intersection over union, pooled over the pictures."""
    found, true = (np.concatenate([each.ravel() for each in side]) for side in (labels, truths))
    found, true = found[true != NOT_SCORED], true[true != NOT_SCORED]
    return [
        ((found == label) & (true == label)).sum() / ((found == label) | (true == label)).sum()
        for label in np.unique(true)
    ]


def timed_map(work, *columns):
    """Return the results, and the median processor seconds of one, summed over the cores."""
    results, times = [], []
    for row in zip(*columns, strict=True):
        start = time.process_time()
        results.append(work(*row))
        times.append(time.process_time() - start)
    return results, float(np.median(times))


def random_forest(images, strokes):
    """Return a labeller by ilastik's recipe."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    def features(pixels):
        return multiscale_basic_features(pixels, channel_axis=-1 if pixels.ndim == 3 else None)

    pairs = zip(images, strokes, strict=True)
    forest = RandomForestClassifier(50, random_state=0).fit(
        np.concatenate([features(pixels)[marks > 0] for pixels, marks in pairs]),
        np.concatenate([marks[marks > 0] - 1 for marks in strokes]),
    )
    return lambda pixels: forest.predict(features(pixels).reshape(-1, forest.n_features_in_))


def taught(features):
    def teach(images, strokes):
        model = imgcluster.fit(images, examples=strokes, features=features)
        return lambda pixels: imgcluster.segment(pixels, model=model).labels

    return teach


def forward_seconds(patches):
    side = round(patches**0.5) * dinov2.PATCH
    pixels = np.zeros((side, side, 3), np.uint8)
    with single_threaded_blas():
        return timed_map(lambda image: dinov2.forward(image, deep.LAYERS), [pixels] * 3)[1]


def classes(arguments):
    teachers = {"random forest": random_forest, "texture": taught("texture")}
    rows = []
    if arguments.deep:
        teachers["deep"] = taught("deep")
        rows.append(["", "the bare forward pass", "", "", forward_seconds(1200)])
    for folder in arguments.paths:
        paths = photo_paths([folder / "images"])
        drawn, scored = (
            [(np.asarray(Image.open(p)), m) for p in paths if (m := partner(p, kind)) is not None]
            for kind in ("strokes", "truth")
        )
        images, truths = zip(*scored, strict=True)
        for name, teach in teachers.items():
            start = time.process_time()
            label = teach(*zip(*drawn, strict=True))
            teaching = time.process_time() - start
            labels, each = timed_map(label, images)
            rows.append([folder.name, name, np.mean(ious(labels, truths)), teaching, each])
    table("Taught classes", ["Folder", "By", "Mean IoU", "Teaching, s", "A picture, s"], rows)


def grab_cut(pixels, marks):
    import cv2

    mask = np.uint8([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD])[marks]
    cv2.grabCut(pixels, mask, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return mask % 2


def grown(features):
    return lambda pixels, marks: (
        imgcluster.segment(pixels, mode="regions", examples=marks, features=features).labels
    )


def cutouts(arguments):
    paths = photo_paths([folder / "images" for folder in arguments.paths])
    images, strokes = [rgb(path) for path in paths], [partner(path, "strokes") for path in paths]
    cutters, rows = {"grabCut": grab_cut, "color": grown(None)}, []
    if arguments.deep:
        cutters["deep"] = grown("deep")
        rows.append(["the bare forward pass", "", forward_seconds(900)])
    for name, cut in cutters.items():
        labels, each = timed_map(cut, images, strokes)
        pairs = zip(labels, paths, strict=True)
        rows.append([name, np.mean([ious([a], [partner(b, "truth")])[1] for a, b in pairs]), each])
    table("Grown regions", ["By", "Object IoU", "A picture, s"], rows)


def regions(arguments):
    import bsds

    images, truths = zip(*bsds.photos(arguments.paths[0], "val"), strict=True)
    rows = [["the bare forward pass", "", "", "", forward_seconds(900)]]
    for features in ("color", "deep"):
        labels, each = timed_map(
            lambda pixels, features=features: imgcluster.segment(pixels, features=features).labels,
            images,
        )
        scores = [
            [bsds.region_scores(bsds.overlaps(found, truth))[:3] for truth in people]
            for found, people in zip(labels, truths, strict=True)
        ]
        rows.append([features, *bsds.pooled(scores), each])
    table("Automatic regions", ["Features", "Covering", "PRI", "VI", "A picture, s"], rows)


def oracle(arguments):
    import torch
    from transformers import AutoModel
    from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

    model = AutoModel.from_pretrained(weights.REPOSITORY, revision=weights.REVISION)
    rows = []
    for shape in ((37, 37), (24, 36), (9, 50)):
        size = [dinov2.PATCH * length for length in shape[::-1]]
        pixels = np.array(Image.fromarray(rgb(arguments.paths[0])).resize(size))
        scaled = (pixels / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD
        inputs = torch.from_numpy(scaled.transpose(2, 0, 1)[None]).float()
        with torch.no_grad():
            states = model(inputs, output_hidden_states=True).hidden_states
            theirs = np.stack([model.layernorm(states[n])[0, 5:].numpy() for n in deep.LAYERS], 1)
        ours = dinov2.forward(pixels, deep.LAYERS).reshape(theirs.shape)
        cosines = (ours * theirs).sum(2) / np.prod(np.linalg.norm([ours, theirs], axis=3), axis=0)
        rows.append([f"{shape[1]}x{shape[0]}", f"{cosines.min():.6f}"])
    table("The forward pass against transformers", ["Patches", "Lowest cosine"], rows)


BENCHMARKS = {"classes": classes, "cutouts": cutouts, "regions": regions, "oracle": oracle}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=BENCHMARKS)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--deep", action="store_true")
    arguments = parser.parse_args()
    BENCHMARKS[arguments.what](arguments)


if __name__ == "__main__":
    main()
