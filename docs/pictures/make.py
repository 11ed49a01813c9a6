"""Remake the manual's pictures from its commands: ``python docs/pictures/make.py``.

It needs the dev extra, and ``chromium`` on PATH.
"""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import imgcluster

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COMMAND = [sys.executable, "-m", "imgcluster"]
PAGES = ("README.md", "docs/colours.md", "docs/regions.md")
STYLE = """<meta charset="utf-8"><style>
main { display: inline-flex; gap: 12px; padding: 8px; font: 14px sans-serif; color: #333 }
figure { margin: 0; width: 288px; text-align: center }
div { height: 192px; margin-bottom: 6px; overflow: hidden; outline: 1px solid #ddd;
      background: center / contain no-repeat }
.enlarged { background-size: 500%; background-position: 30% 76%; image-rendering: pixelated }
</style>"""


def run_examples() -> None:
    for page in PAGES:
        for block in re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
            for line in block.splitlines():
                subprocess.run([*COMMAND, *shlex.split(line)[1:]], check=True)


def panel(caption: str, *layers: str, style: str = "") -> str:
    """Return a figure of pictures laid on each other, the top one first."""
    images = ", ".join(f"url({layer})" for layer in layers)
    return (
        f'<figure><div class="{style}" style="background-image: {images}"></div>{caption}</figure>'
    )


def sized(caption: str, path: str) -> str:
    return panel(f"{caption}: {Path(path).stat().st_size / 1000:.0f} kB", path)


def figures() -> Iterator[tuple[str, list[str]]]:
    photo = panel("The photo", "images/photo.jpg")
    with Path("outputs/phases/segments.csv").open(encoding="utf-8") as table:
        particles = list(csv.DictReader(table))[2]
    found = f"{particles['objects']} particles, on {float(particles['area']):.0f} µm²"
    texture = "samples/textures/first.jpg"
    yield "shrink", [
        sized("Before", "samples/site/banner.png"),
        sized("After", "outputs/site/banner.png"),
    ]  # fmt: skip
    yield "palette", [photo, panel("Its palette", "outputs/coffee.svg")]
    yield "trace", [
        panel("The PNG, enlarged", "samples/logo.png", style="enlarged"),
        panel("The SVG, enlarged", "outputs/logo.svg", style="enlarged"),
        panel("The SVG", "outputs/logo.svg"),
    ]  # fmt: skip
    imgcluster.save(imgcluster.quantize("samples/scans/first.tif", 256), "scan.png")
    yield "phases", [
        panel("Noisy and unevenly lit", "scan.png"),
        panel(found, "outputs/phases/first-labels.png"),
    ]  # fmt: skip
    yield "examples", [
        panel("One of two pictures with strokes", "samples/strokes/first.png", texture),
        panel("A picture without", "samples/textures/third.jpg"),
        panel("Its classes", "outputs/taught/third-labels.png"),
    ]  # fmt: skip
    yield "colours", [
        panel("8 colours", "outputs/photo-k8.png"),
        panel("32 colours, dithered", "outputs/dithered.png"),
        panel("Four inks of e-paper", "outputs/panel.bmp"),
    ]  # fmt: skip
    yield "regions", [
        panel("Regions", "outputs/regions/photo-overlay.png"),
        panel("Superpixels", "outputs/superpixels/photo-overlay.png"),
    ]  # fmt: skip


def photograph_the_page(page: Page) -> bytes:
    arguments = [*COMMAND, "ui", "images/", "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            page.goto(server.stdout.readline().strip())
            page.wait_for_timeout(5000)
            return page.screenshot()
        finally:
            server.terminate()


def keep(name: str, screenshot: bytes) -> None:
    Path("screenshot.png").write_bytes(screenshot)
    imgcluster.save(imgcluster.shrink("screenshot.png"), HERE / f"{name}.png")


def main() -> None:
    for folder in ("images", "samples"):
        shutil.copytree(ROOT / folder, folder)
    run_examples()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 620})
        for name, panels in figures():
            Path("figure.html").write_text(f"{STYLE}<main>{''.join(panels)}</main>", "utf-8")
            page.goto(Path("figure.html").resolve().as_uri())
            keep(name, page.locator("main").screenshot())
        keep("page", photograph_the_page(page))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
        os.chdir(ROOT)
