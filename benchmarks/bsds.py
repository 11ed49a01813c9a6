"""BSDS500 photos, their segmentations by people, and the measures that compare with them."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat


def photos(folder, split):
    """Yield each photo's pixels and segmentations, from images/SPLIT and groundTruth/SPLIT."""
    for path in sorted(Path(folder, "images", split).glob("*.jpg")):
        cells = loadmat(Path(folder, "groundTruth", split, f"{path.stem}.mat"))["groundTruth"][0]
        yield (
            np.asarray(Image.open(path)),
            [cell["Segmentation"][0, 0].astype(int) for cell in cells],
        )


def overlaps(labels, truth):
    """Return the table of pixels by our label and theirs."""
    shape = labels.max() + 1, truth.max() + 1
    cells = (labels * shape[1] + truth).ravel()
    table = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)
    return table[:, table.any(0)]


def information(counts, axis=None):
    """Return the total, in bits times pixels, of a histogram's entropy."""
    total = counts.sum(axis)
    return total * np.log2(np.maximum(total, 1)) - (counts * np.log2(np.maximum(counts, 1))).sum(
        axis
    )


def region_scores(table):
    """Return covering, Rand index, variation of information and achievable accuracy."""
    ours, theirs, n = table.sum(1), table.sum(0), table.sum()
    best = (table / (ours[:, None] + theirs - table)).max(0)
    split_pairs = ours @ ours + theirs @ theirs - 2 * np.square(table).sum()
    variation = 2 * information(table) - information(ours) - information(theirs)
    return best @ theirs / n, 1 - split_pairs / (n * n - n), variation / n, table.max(1).sum() / n


def _borders(labels):
    grown = np.pad(labels, [(0, 1), (0, 1)], mode="edge")
    return (labels != grown[1:, :-1]) | (labels != grown[:-1, 1:])


def border_scores(labels, truths):
    """Return the share of people's border pixels within 2 of ours, and the density of ours."""
    ours = _borders(labels)
    near = ndimage.maximum_filter(ours, 5)
    return np.mean([near[_borders(truth)].mean() for truth in truths]), ours.mean()


def pooled(scores):
    """Average region scores, given for each photo by person; covering weighs every person alike."""
    means = np.mean([np.mean(photo, axis=0) for photo in scores], axis=0)
    means[0] = np.concatenate(scores)[:, 0].mean()
    return means
