"""What --accents keeps of a plain palette's vivid colours at k = 5, and how many it adds."""

import argparse

import numpy as np
from measure import photo_paths, rgb, table
from skimage.color import rgb2lab

import imgcluster

VIVID_CHROMA, SAME_WITHIN = 50, 25  # in CIELAB


def counts(pixels):
    plain, accented = (
        rgb2lab(imgcluster.extract_palette(pixels, 5, accents=accents).colors)
        for accents in (False, True)
    )
    was_vivid, is_vivid = (np.hypot(*lab[:, 1:].T) > VIVID_CHROMA for lab in (plain, accented))
    is_near = np.linalg.norm(plain[:, None] - accented, axis=2) <= SAME_WITHIN
    return was_vivid.sum(), (was_vivid & is_near.any(1)).sum(), (is_vivid & ~is_near.any(0)).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    rows = [
        [folder, *np.sum([counts(rgb(path)) for path in photo_paths([folder])], axis=0)]
        for folder in parser.parse_args().folders
    ]
    table("Vivid colours", ["folder", "plain", "kept", "new"], rows)


if __name__ == "__main__":
    main()
