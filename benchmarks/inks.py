"""How dithering to fixed inks keeps brightness and hue: a table, and a sheet to look at."""

import argparse
import colorsys

import numpy as np
from measure import table
from PIL import Image

import imgcluster
from imgcluster.color import LUMA

PALETTES = {
    "black and white": "black,white",
    "with red": "black,white,red",
    "six inks": "black,white,yellow,red,blue,green",
    "seven inks": "black,white,lime,blue,red,yellow,#ff8000",
    "six dull inks": "#191e21,#e8e8e8,#efde44,#b21318,#2157ba,#125f20",
    "six dim inks": "#1f2226,#b9c7c9,#c1bb1e,#62201e,#233f8e,#35563a",
}
DITHERS = ("floyd-steinberg", "atkinson", "bayer", "blue-noise")
BARS = 255 * np.uint8([[1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]])
WIDTH, BAR_ROWS, RAMP_ROWS = 384, 64, 32


def chart(photo):
    """Return colour bars, a grey ramp, all hues from dark to light, and a photo."""
    bars = np.tile(BARS.repeat(WIDTH // len(BARS), 0), (BAR_ROWS, 1, 1))
    ramp = np.tile(np.linspace(0, 255, WIDTH)[:, None], (RAMP_ROWS, 1, 3))
    hues = [[colorsys.hls_to_rgb(x / WIDTH, y / 64, 1) for x in range(WIDTH)] for y in range(64)]
    small = Image.open(photo).convert("RGB").resize((WIDTH, 256))
    return np.vstack([bars, ramp, 255 * np.array(hues), small]).astype(np.uint8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("sheet", help="the PNG to write")
    arguments = parser.parse_args()
    image, rows, sheet = chart(arguments.photo), [], []
    for name, palette in PALETTES.items():
        results = [imgcluster.quantize(image, palette=palette, dither=d) for d in DITHERS]
        shown = [result.to_array() for result in results]
        bars = [each[:BAR_ROWS].reshape(BAR_ROWS, len(BARS), -1, 3).mean((0, 2)) for each in shown]
        errors = [np.abs((each - BARS) @ LUMA).mean() / 2.55 for each in bars]
        inked = (results[0].indices[BAR_ROWS : BAR_ROWS + RAMP_ROWS] > 1).mean()
        rows.append([name, *errors, 100 * inked])
        sheet.append(np.hstack([image, *shown]))
    header = ["Palette", *DITHERS, "coloured ink in the grey ramp"]
    table("Mean brightness error of the bars, in % of white", header, rows)
    Image.fromarray(np.vstack(sheet)).save(arguments.sheet)


if __name__ == "__main__":
    main()
