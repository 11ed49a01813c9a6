"""Folders, gigapixel scans and very many files, made from a folder of 0.4 MP photos."""

import argparse
import shutil
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from measure import command, photo_paths, program, rgb, table
from PIL import Image


def folders(photos, scratch):
    for copies in (1, 8):
        source, output = scratch / f"photos{copies}", scratch / "out"
        source.mkdir()
        for number, pixels in enumerate(photos):
            Image.fromarray(pixels).save(first := source / f"{number}.png")
            for copy in range(1, copies):
                shutil.copy(first, source / f"{number}-{copy}.png")
        ours, _ = command("imgcluster", "quantize", source, "-k", 64, "--force", "-o", output)
        line = f"ls {source}/*.png | xargs -P2 -n1 {program('pngquant')} --nofs --force --ext .q 64"
        theirs, _ = command("sh", "-c", line)
        yield len(photos) * copies, ours, theirs, theirs / ours


def scans(photos, scratch):
    tiles = [imagecodecs.deflate_encode(pixels[:512, :512].tobytes(), 1) for pixels in photos]
    for side in (16384, 32768):
        source = scratch / "scan.tif"
        stored = (tiles[number % len(tiles)] for number in range((side // 512) ** 2))
        layout = {"shape": (side, side, 3), "dtype": np.uint8, "tile": (512, 512)}
        tifffile.imwrite(source, stored, **layout, compression="zlib", bigtiff=True)
        for words in (["quantize"], ["segment", "--mode", "color"]):
            output = ["--force", "-o", scratch / "out.tif"]
            elapsed, peak = command("imgcluster", *words, source, "-k", 16, *output, repeats=1)
            yield " ".join(words), f"{side}x{side}", elapsed, elapsed / side**2 * 1e9, peak


def many(photos, scratch):
    rng = np.random.default_rng(0)
    for count in (1000, 10000):
        source = scratch / f"small{count}"
        source.mkdir()
        for number in range(count):
            top, left = rng.integers(448, size=2)
            crop = photos[number % len(photos)][top : top + 64, left : left + 64]
            Image.fromarray(crop).save(source / f"{number}.png", compress_level=1)
        for words in (["quantize"], ["segment", "--shared", "--mode", "color"]):
            output = ["--force", "-o", scratch / f"{words[0]}{count}"]
            elapsed, peak = command("imgcluster", *words, source, *output, repeats=1)
            yield " ".join(words), count, elapsed, 1000 * elapsed / count, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="photos of at least 512x512")
    photos = [rgb(path) for path in photo_paths([parser.parse_args().folder])]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        header = ["files", "imgcluster, s", "pngquant, s", "speed-up"]
        table("A folder at k=64", header, folders(photos, scratch))
        table(
            "Tiled TIFF at k=16",
            ["", "size", "s", "ns a pixel", "peak MiB"],
            scans(photos, scratch),
        )
        table("64x64 files", ["", "files", "s", "ms a file", "peak MiB"], many(photos, scratch))


if __name__ == "__main__":
    main()
