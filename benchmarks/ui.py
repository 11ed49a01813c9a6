"""From a control or a stroke to the new picture on the screen, and the memory of a report.

    python benchmarks/ui.py PHOTO [--deep] [--report]

PHOTO should have about 2.5 MP. It needs Playwright, and Chromium on PATH.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from measure import command, program, rgb
from playwright.sync_api import sync_playwright

# Notes the user's last event, and when each picture of a result reaches the screen.
_WATCH = """
window.Image = class extends Image {
  constructor() { super(); this.setAttribute("elementtiming", ""); }
};
for (const name of ["change", "pointerup"]) {
  addEventListener(name, ({ timeStamp }) => { window.start = timeStamp; window.drawn = []; }, true);
}
new PerformanceObserver((list) => window.drawn?.push(...list.getEntries()))
  .observe({ type: "element" });
"""
_TIMES = """() => {
  const results = drawn.filter(({ url }) => url.includes("/results/"));
  const isDone = document.querySelector("main").ariaBusy === "false";
  return isDone && results.at(-1)?.url === document.getElementById("result").src
    && [results[0].renderTime - start, results.at(-1).renderTime - start];
}"""
_STREAMED_SIDE = 20_000


def wait(page):
    page.wait_for_selector("main[aria-busy=false]", state="attached")
    assert page.locator("#problem").is_hidden(), page.locator("#problem").inner_text()


def measure(page, title, act, values):
    times = []
    for value in values:
        wait(page)
        page.wait_for_timeout(100)
        act(value)
        times.append(page.wait_for_function(_TIMES, polling=100).json_value())
    first, last = map(statistics.median, zip(*times[1:], strict=True))
    print(
        f"| {title} | {first:.0f} | {last:.0f} | {max(t[1] for t in times[1:]):.0f} |", flush=True
    )


def latencies(page, is_deep):
    def set_k(k):
        page.locator("#option-k").fill(str(k))
        page.locator("#option-k").press("Enter")

    def stroke(number):
        page.get_by_label(f"Draw class {number % 2 + 1}").click()
        box = page.locator("#stage img:visible").last.bounding_box()
        x, y = box["x"] + box["width"] * (0.1 + 0.05 * (number % 14)), box["y"]
        y += box["height"] * (0.1, 0.7)[number % 2]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 60, y + 60, steps=8)
        page.mouse.up()

    print("| Median, ms | First picture | Result | Slowest result |\n|---|---|---|---|")
    for k in (8, 64, 256):
        measure(page, f"`quantize -k {k}`", set_k, [k, k - 1] * 3)
    for dither in ("floyd-steinberg", "bayer"):
        page.locator("#option-dither").select_option(dither)
        measure(page, f"`-k 32 --dither {dither}`", set_k, [32, 31] * 3)
    page.get_by_role("radio", name="segment", exact=True).check()
    for number in range(2):
        wait(page)
        stroke(number)
    measure(page, "A stroke that teaches classes", stroke, range(2, 8))
    if is_deep:
        page.locator("#option-features").select_option("deep")
        measure(page, "The same with `--features deep`", stroke, range(8, 14))
        page.locator("#option-features").select_option("")
    page.locator("#option-mode").select_option("regions")
    measure(page, "A stroke that grows regions", stroke, range(14, 20))


def report_memory(photo, folder):
    tile, scan = np.ascontiguousarray(rgb(photo)[:512, :512]), Path(folder, "scan.tif")
    count = (-(-_STREAMED_SIDE // 512)) ** 2
    layout = {"shape": (_STREAMED_SIDE, _STREAMED_SIDE, 3), "dtype": np.uint8, "tile": (512, 512)}
    tifffile.imwrite(scan, (tile for _ in range(count)), **layout)
    for more in ([], ["--report", Path(folder, "report.html")]):
        words = "quantize", scan, "-o", f"{folder}/out/", "--force", *more
        elapsed, peak = command("imgcluster", *words, repeats=1)
        print(f"400 MP, {'with' if more else 'without'} --report: {elapsed:.1f} s, {peak:.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    parser.add_argument("--deep", action="store_true", help="also time strokes on deep features")
    parser.add_argument("--report", action="store_true", help="measure the report instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.report:
            return report_memory(arguments.photo, folder)
        words = [sys.executable, "-m", "imgcluster", "ui", arguments.photo, "-o", folder]
        server = subprocess.Popen([*words, "--no-browser"], stdout=subprocess.PIPE, text=True)
        try:
            with sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=program("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 900}, bypass_csp=True)
                page.add_init_script(_WATCH)
                page.set_default_timeout(120_000)
                page.goto(server.stdout.readline().strip())
                return latencies(page, arguments.deep)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
