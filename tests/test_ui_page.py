"""The page of `imgcluster ui`, used as a person would use it."""

import os
import re
import shlex
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from browsing import clipboard, expect
from pictures import small_photo, soft_disc, tree, write
from PIL import Image
from serving import served

import imgcluster
from imgcluster.ui import routes, saving

RED, BLUE = (200, 30, 30), (20, 60, 220)


@pytest.fixture
def visit(page):
    with ExitStack() as stack:

        def open_page(*inputs):
            page.goto(stack.enter_context(served(*inputs)).address)
            expect(page.locator("#output")).to_contain_text("out")
            if inputs:
                wait(page)

        yield open_page


def wait(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def halves():
    pixels = np.full((120, 200, 3), RED, np.uint8)
    pixels[:, 100:] = BLUE
    return pixels + np.random.default_rng(0).integers(0, 9, pixels.shape, np.uint8)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, name):
    page.get_by_role("radio", name=name, exact=True).check()


def enter(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(str(text))
    field.press("Enter")


def hexes(page):
    wait(page)
    return page.locator("#colors input").evaluate_all("inputs => inputs.map(each => each.value)")


def at(page, x, y):
    """Return the place on the screen of a point given in shares of the picture."""
    box = page.locator("#stage img:visible").last.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def draw(page, start, end):
    page.mouse.move(*at(page, *start))
    page.mouse.down()
    page.mouse.move(*at(page, *end), steps=3)
    page.mouse.up()
    wait(page)


def save(page, summary="Saved"):
    page.locator("#save").click()
    expect(page.locator("#saving-summary")).to_have_text(summary)


def assert_command_gives_the_saved_files(cli, page):
    button(page, "Copy the command").click()
    expect(page.locator("#toast")).to_have_text("Copied the command")
    outcome = cli(*shlex.split(clipboard(page))[1:], "--json")
    assert outcome.status == 0
    assert {record["status"] for record in outcome.records} == {"unchanged"}


def test_the_result_and_its_size_follow_the_controls(cli, page, visit):
    visit(write("a.png", small_photo()))
    expect(page.get_by_label("Dither strength", exact=True)).to_be_hidden()
    enter(page, "Colours", 3)
    page.get_by_label("Dither", exact=True).select_option("atkinson")
    enter(page, "Dither strength", 0.4)
    assert hexes(page) == imgcluster.quantize("a.png", 3).palette.hex
    save(page)
    expect(page.locator("#size")).to_have_text(f"{Path('out/a.png').stat().st_size:,} bytes")
    expect(page.locator("#command")).to_contain_text("--dither-strength 0.4")
    assert_command_gives_the_saved_files(cli, page)
    enter(page, "Colours", 0)
    expect(page.locator("#problem")).to_contain_text("-k is 0")
    enter(page, "Colours", 4)
    assert len(hexes(page)) == 4
    save(page, "Not saved")
    button(page, "Replace").click()
    expect(page.locator("#saving-summary")).to_have_text("Saved")
    assert len(Image.open("out/a.png").getcolors()) == 4


@pytest.mark.parametrize("command", ["shrink", "segment", "trace"])
def test_each_job_shows_and_saves_its_result(cli, page, visit, command):
    visit(write("a.png", soft_disc()))
    choose(page, command)
    wait(page)
    expect(page.locator("#result")).to_be_visible()
    save(page)
    assert_command_gives_the_saved_files(cli, page)


def test_true_size_gives_a_pixel_to_each_pixel(page, visit):
    visit(write("a.png", small_photo()))
    choose(page, "Side by side")
    button(page, "1:1").click()
    left, right = (page.locator(name).bounding_box() for name in ("#original", "#result"))
    assert left["width"] == right["width"] == 150 and left["x"] + 150 < right["x"]
    button(page, "Zoom in").click()
    expect(page.locator("#result")).to_have_css("image-rendering", "pixelated")
    expect(page.locator("#result")).to_have_css("width", "300px")


def test_a_palette_is_picked_locked_changed_trimmed_and_passed_on(cli, page, visit):
    pixels = small_photo().copy()
    pixels[:9, :9] = 1, 254, 3
    visit(write("a.png", pixels))
    enter(page, "Colours", 3)
    wait(page)
    button(page, "Pick").click()
    page.mouse.click(*at(page, 0.02, 0.02))
    picked = hexes(page)
    assert len(picked) == 4 and "#01fe03" in picked
    expect(button(page, "Lock")).to_have_attribute("aria-pressed", "true")
    page.locator("#colors input").first.check()
    enter(page, "Hex", "00f")
    assert hexes(page) == ["#0000ff", *picked[1:]]
    page.locator("#colors input").last.check()
    button(page, "Copy the hex").click()
    expect(page.locator("#toast")).to_contain_text("Copied")
    assert clipboard(page) == picked[-1]
    button(page, "Remove the colour").click()
    edited = hexes(page)
    assert edited == ["#0000ff", *picked[1:-1]]
    save(page)
    assert_command_gives_the_saved_files(cli, page)
    button(page, "Export").click()
    with page.expect_download() as download:
        button(page, ".ase").click()
    download.value.save_as("mine.ase")
    assert imgcluster.load_palette("mine.ase").hex == edited
    button(page, "Refit").click()
    assert {"#0000ff", "#01fe03"} < set(hexes(page))
    with page.expect_file_chooser() as chooser:
        button(page, "Import").click()
    chooser.value.set_files("mine.ase")
    expect(page.locator("#command")).to_contain_text("mine.ase")
    assert hexes(page) == edited


@pytest.mark.parametrize("goal", ["Teach classes", "Cut out a subject"])
def test_strokes_label_the_picture_outlast_a_reload_and_can_be_undone(cli, page, visit, goal):
    visit(write("a.png", halves()))
    choose(page, "segment")
    choose(page, goal)
    wait(page)
    enter(page, "Name of class 2", "<b>blue</b>, wet")
    for number, x in ((1, 0.2), (2, 0.8)):
        page.get_by_label(f"Draw class {number}").click()
        draw(page, (x, 0.2), (x, 0.8))
    file = Path("out/strokes/a-strokes.png")
    drawn = file.read_bytes()
    page.reload()
    wait(page)
    expect(page.locator("#classes")).to_contain_text(re.compile(r"50\.0%.*50\.0%"))
    button(page, "Eraser").click()
    draw(page, (0.1, 0.5), (0.9, 0.5))
    assert file.read_bytes() != drawn
    page.keyboard.press("Control+z")
    wait(page)
    assert file.read_bytes() == drawn
    save(page)
    labels = np.asarray(Image.open("out/a-labels.png"))
    assert not labels[:, :97].any() and labels[:, 103:].all()
    assert '"<b>blue</b>, wet"' in Path("out/a-segments.csv").read_text()
    assert Path("out/a-cutout-1.png").exists() == (goal != "Teach classes")
    assert_command_gives_the_saved_files(cli, page)


def test_removing_a_class_moves_the_later_ones_up(page, visit):
    visit(write("a.png", halves()))
    choose(page, "segment")
    button(page, "Add class").click()
    wait(page)
    for number, x in ((1, 0.2), (2, 0.4), (3, 0.8)):
        page.get_by_label(f"Draw class {number}").click()
        draw(page, (x, 0.2), (x, 0.8))
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Remove class 2").click()
    expect(page.locator("#command")).to_contain_text("background,class 3")
    marks = np.asarray(Image.open("out/strokes/a-strokes.png"))
    assert marks[60, [40, 80, 160]].tolist() == [1, 0, 2]


def test_it_works_by_keyboard_alone(page, visit):
    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        wait(page)

    visit(write("a.png", halves()))
    tab_to("#controls [type=range]")
    press("ArrowLeft")
    assert len(hexes(page)) == 7
    tab_to("#commands input")
    press("ArrowRight", "ArrowRight")
    tab_to("#stage")
    press("b", *["ArrowRight"] * 8, "Enter", "ArrowDown", "Enter")
    tab_to("#classes [type=radio]")
    press("ArrowUp")
    tab_to("#stage")
    press(*["ArrowLeft"] * 16, "Enter", "ArrowDown", "Enter")
    expect(page.locator("#classes")).to_contain_text(re.compile(r"(49|50|51)\.\d%"))
    press("Control+s")
    expect(page.locator("#saving-summary")).to_have_text("Saved")


@pytest.mark.skipif(os.name == "nt", reason="needs < in names")
def test_dropped_files_open_with_their_names_as_text_and_a_bad_one_does_no_harm(cli, page, visit):
    name = "<img src=x onerror=document.title='ran'> $(x).png"
    files = [["bad.png", [1, 2, 3]], [name, list(write("a.png", soft_disc()).read_bytes())]]
    visit()
    expect(page.get_by_text("Drop pictures")).to_be_visible()
    dropped = page.evaluate_handle(
        """files => {
          const transfer = new DataTransfer();
          for (const [name, bytes] of files)
            transfer.items.add(new File([new Uint8Array(bytes)], name));
          return transfer;
        }""",
        files,
    )
    page.dispatch_event("#welcome", "drop", {"dataTransfer": dropped})
    expect(page.locator("#problem")).to_contain_text("bad.png: not an image")
    choose(page, name)
    wait(page)
    expect(page.locator("#problem")).to_be_hidden()
    save(page)
    assert_command_gives_the_saved_files(cli, page)
    assert page.title() == "imgcluster"


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_chosen_or_dropped_folder_is_saved_whole(cli, page, visit, is_dropped):
    for name in ("a.png", "sub/b.png"):
        write(f"shots/{name}", small_photo())
    visit()
    if is_dropped:
        browser = page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(Path("shots").absolute())], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            browser.send("Input.dispatchDragEvent", {"type": step, "x": 9, "y": 300, "data": data})
    else:
        with page.expect_file_chooser() as chooser:
            button(page, "Choose a folder").click()
        chooser.value.set_files("shots")
    choose(page, "All 2")
    save(page, "2 files: 2 written")
    assert Path("out/sub/b.png").is_file()
    assert_command_gives_the_saved_files(cli, page)


def test_a_run_shows_its_progress_and_can_be_cancelled_and_resumed(cli, page, visit, monkeypatch):
    class Paused(saving.Run):
        def _commit(self, task, *rest):
            if task.name == "2.png":
                assert cancelled.wait(60)
            return super()._commit(task, *rest)

    cancelled = threading.Event()
    monkeypatch.setattr(saving, "Run", Paused)
    for number in range(6):
        write(f"in/{number}.png", soft_disc())
    visit("in")
    choose(page, "All 6")
    save(page, "Saving: 2 of 6 done")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        button(page, "Cancel").click()
    cancelled.set()
    expect(page.locator("#saving-summary")).to_have_text("Cancelled after 3 of 6: 3 written")
    assert len(list(Path("out").glob("*.png"))) == 3
    assert cli(*shlex.split(page.locator("#command").inner_text())[1:], "--resume").status == 0
    assert len(tree("out")) == 6


def test_a_late_result_gets_a_marked_preview_and_never_replaces_a_newer_one(
    page, visit, monkeypatch
):
    def show(order, entry, pictures, drawings, is_draft):
        if order.keywords.get("k") == 3 and not is_draft:
            assert released.wait(60)
        return real(order, entry, pictures, drawings, is_draft)

    released, real = threading.Event(), routes.show
    monkeypatch.setattr(routes, "show", show)
    visit(write("a.png", np.tile(small_photo(), (3, 3, 1))))
    enter(page, "Colours", 3)
    expect(page.locator("#draft")).to_be_visible()
    expect(page.locator("#colors input")).to_have_count(3)
    page.wait_for_timeout(1600)  # after which the page stops waiting for it
    enter(page, "Colours", 5)
    assert len(hexes(page)) == 5
    with page.expect_response(lambda response: response.url.endswith("/results")):
        released.set()
    page.wait_for_timeout(300)
    assert len(hexes(page)) == 5
    expect(page.locator("#draft")).to_be_hidden()


def test_it_fits_a_narrow_window_and_follows_dark_mode(page, visit):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    visit(write(f"{'long' * 20}.png", small_photo()), write("b.png", soft_disc()))
    for command in ("quantize", "segment", "palette"):
        choose(page, command)
        wait(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 22, 22)")
    save(page)
