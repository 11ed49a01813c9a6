"""The report shows what was made, and can be searched, sorted and stepped back through."""

import base64
import io
import os
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from browsing import clipboard, expect
from numpy.testing import assert_array_equal
from pictures import noise, small_photo, soft_disc, write
from PIL import Image

import imgcluster
from imgcluster.color import linear_to_srgb
from imgcluster.options.resolve import resolve
from imgcluster.pipeline.choose_k import recommend_and_show
from imgcluster.report.plots import choice_figure

HOSTILE = "<img src=x onerror=document.title='ran'>&amp;.png"


def embedded(name="r.html"):
    found = re.findall(r'src="data:image/webp;base64,([^"]*)', Path(name).read_text())
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))) for data in found]


@pytest.mark.parametrize("command", ["quantize", "segment", "palette", "shrink"])
def test_the_page_is_self_contained(cli, command):
    assert cli(command, write("a.png", small_photo()), "--report", "r.html").status == 0
    links = re.findall(r'(?:src|href)="([^"]*)', Path("r.html").read_text())
    assert [link[:11] for link in links] == ["data:image/"] * 2


@pytest.mark.parametrize("width", [600, 1000, 1800, 2700, 3600])
@pytest.mark.parametrize("is_linear", [False, True])
def test_ordered_dithering_keeps_its_tone_and_gains_no_pattern(width, is_linear):
    source = write("a.png", np.full((200, width, 3), 100, np.uint8))
    options = {"palette": "black,white", "dither": "bayer", "linear": is_linear}
    (record,) = imgcluster.run("quantize", source, report="r.html", **options)
    share = np.asarray(Image.open(record.output).convert("L")).mean() / 255
    thumbnail = embedded()[1][..., 1]
    assert abs(thumbnail.mean() - 255 * (linear_to_srgb(share) if is_linear else share)) < 4
    coarse = np.asarray(Image.fromarray(thumbnail).convert("F").reduce(8))
    assert coarse[1:-1, 1:-1].std() < 2.5


def test_the_detail_is_the_result_pixel_for_pixel_where_it_bands():
    pixels = noise(400, 2400, 3)
    pixels[:, 1500:] = np.linspace(60, 200, 900)[:, None]
    (record,) = imgcluster.run("quantize", write("a.png", pixels), 8, report="r.html")
    before, after = embedded()[2:]
    result = np.asarray(Image.open(record.output).convert("RGB"))
    left, top, width, height = record.thumbnails[-1]
    assert left + width // 2 > 1500
    assert_array_equal(after, result[top : top + height, left : left + width])
    assert_array_equal(before, pixels[top : top + height, left : left + width])


def test_a_streamed_file_is_not_held_for_its_thumbnails(monkeypatch):
    from imgcluster.load.tiff import decoder
    from imgcluster.report import pixels

    monkeypatch.setattr(pixels, "_PIXELS_AT_ONCE", 1 << 16)
    monkeypatch.setattr(decoder, "STRIP_SAMPLES", 1 << 18)
    tifffile.imwrite("a.tif", np.tile(small_photo(), (300, 6, 1)), tile=(256, 256))
    size, peaks = Path("a.tif").stat().st_size, []
    for more in ({}, {"report": "r.html"}):
        tracemalloc.start()
        imgcluster.run("quantize", "a.tif", 4, max_pixels=10**6, jobs=1, **more)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + size / 4


def test_the_plot_of_k_shows_the_picture_at_the_likeliest_values():
    levels = np.repeat(np.uint8([30, 120, 220]), 40)[:, None] + noise(120, 90) % 9
    options = resolve("choose_k", None, {})
    choice, picture, results = recommend_and_show(levels, options)
    figure = choice_figure(choice, picture, results, options)
    shown = {axes.get_title(): axes.images[0].get_array() for axes in figure.axes if axes.images}
    assert len(np.unique(shown["k = 3, recommended"].reshape(-1, 3), axis=0)) == 3
    assert len(np.unique(shown["k = 2"].reshape(-1, 3), axis=0)) == 2


@pytest.fixture
def report(cli, page, tmp_path):
    if os.name == "nt":
        pytest.skip("needs < in names")
    write(f"in/{HOSTILE}", small_photo())
    write("in/disc.png", soft_disc())
    frames = [Image.fromarray(np.roll(small_photo(), shift, 1)) for shift in (0, 9, 18)]
    frames[0].save("in/moving.png", save_all=True, append_images=frames[1:], duration=50)
    Image.fromarray(small_photo()).save("in/tiny.jpg", quality=5, optimize=True)
    Path("in/<b>bad.png").touch()
    outcome = cli("quantize", "in", "-k", 12, "--skip-if-larger", "--json", "--report", "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    return {record["input"]: record for record in outcome.records}


def names(page):
    return page.locator("article:visible h2").all_text_contents()


def test_names_stay_text_and_each_file_says_what_became_of_it(page, report):
    assert sorted(names(page)) == sorted(report)
    assert page.title() == "imgcluster quantize: 5 files"
    done = [record for record in report.values() if not record["error"]]
    savings = {each["input"]: each["bytes_before"] - each["bytes_after"] for each in done}
    expect(page.locator("#summary")).to_contain_text(f"{sum(savings.values()):,} bytes saved")
    for name, text in {
        f"in/{HOSTILE}": f"{savings[f'in/{HOSTILE}']:,} bytes saved",
        "in/<b>bad.png": "the file is empty",
        "in/tiny.jpg": f"Kept the original: {report['in/tiny.jpg']['notes'][0]}",
        "in/moving.png": "Animation: frame 1 of 3",
    }.items():
        expect(page.locator("article", has_text=name)).to_contain_text(text)
    image = page.locator("article", has_text="disc").get_by_alt_text("result")
    expect(image).to_have_css("background-image", re.compile("conic-gradient"))
    assert page.evaluate("find('tiny.jpg')")


def test_back_undoes_each_filter_and_order_and_a_reload_keeps_them(page, report):
    everything = names(page)
    done = [record for record in report.values() if not record["error"]]
    done.sort(key=lambda each: each["bytes_after"] - each["bytes_before"])
    page.get_by_label("Order").select_option("saved")
    by_saving = [*(each["input"] for each in done), "in/<b>bad.png"]
    assert names(page) == by_saving
    page.get_by_label("Name", exact=True).press_sequentially("DISC")
    page.reload()
    assert names(page) == ["in/disc.png"]
    page.go_back()
    expect(page.locator("article:visible h2")).to_have_text(by_saving)
    page.go_back()
    expect(page.locator("article:visible h2")).to_have_text(everything)


def test_files_are_found_by_status_saving_and_error(page, report):
    for label, value, wanted in [
        ("Saving below", "1", "in/tiny.jpg"),
        ("PSNR below", str(min(r["psnr"] or 99 for r in report.values()) + 1e-6), None),
    ]:
        page.get_by_label(label).fill(value)
        assert names(page) == [wanted or min(report, key=lambda name: report[name]["psnr"] or 99)]
        page.get_by_label(label).fill("")
    page.locator("[name=status]").select_option("failed")
    assert names(page) == ["in/<b>bad.png"]


def test_a_hex_is_copied_and_the_divider_follows_keys_and_the_pointer(page, report):
    card = page.locator("article", has_text="onerror")
    card.get_by_role("button").first.click()
    expect(page.locator("#toast")).to_contain_text("Copied")
    assert clipboard(page) == report[f"in/{HOSTILE}"]["palette"][0]
    view = card.locator(".compare")
    view.click(position={"x": view.bounding_box()["width"] / 5, "y": 50})
    card.get_by_role("slider").press("ArrowRight")
    expect(card.locator(".after")).to_have_css("clip-path", re.compile("22%"))
