"""The server answers only its own page, keeps to its folders, and gives the command's bytes."""

import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import webbrowser
from pathlib import Path
from queue import Queue
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
import tifffile
from pictures import small_photo, soft_disc, tree, write
from PIL import Image
from serving import Client, served

from imgcluster.options.table import rows_of
from imgcluster.ui.controls import COMMANDS, controls_of
from imgcluster.ui.routes import ROUTES

TWO_STROKES = [
    {"mark": 1, "radius": 3, "points": [[5, 5], [40, 8]]},
    {"mark": 2, "radius": 3, "points": [[70, 40], [80, 55]]},
]


@pytest.fixture
def ui():
    write("in/a.png", small_photo())
    write("in/sub/b's.png", small_photo()[::-1])
    with served("in") as client:
        yield client


def settings(command="quantize", picture=0, is_for_all=False, force=False, **values):
    named = {"command": command, "picture": picture, "classes": ["table, wood", 'the "cup"']}
    return named | {"is_for_all": is_for_all, "force": force, "values": values}


def test_the_first_line_is_the_address_and_ctrl_c_ends_it_quietly():
    words = [sys.executable, "-m", "imgcluster", "ui", "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            address = run.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", address)
            assert b"<title>imgcluster" in Client(address).file("")
        finally:
            run.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
        errors = run.communicate(timeout=60)[1]
    assert "Traceback" not in errors and address.split("/")[-2] not in errors
    assert not list(Path().iterdir())


def test_a_port_in_use_gets_one_line(cli, ui):
    assert cli("ui", "--port", ui.port, "--no-browser").is_refusal(2, f"--port {ui.port}")


def test_quantize_imports_nothing_of_the_server():
    code = "import sys, imgcluster.cli.main; print({'werkzeug', 'imgcluster.ui'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_address_needs_the_token(ui):
    for rule in ROUTES.iter_rules():
        path = re.sub("<.*?>", "1", rule.rule)
        for start in ("", "/wrong", ui.prefix[:-2], "/%C3%A9"):
            assert ui.raw(min(rule.methods), start + path)[0] == 403
    assert not Path("out").exists()


def test_another_host_or_origin_is_refused(ui):
    own, address = f"127.0.0.1:{ui.port}", ui.prefix + "session"
    for headers in (
        {"Host": f"other.invalid:{ui.port}"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.invalid"},
        {"Origin": f"http://{own}.other.invalid"},
        {"Origin": "null"},
    ):
        assert ui.raw("GET", address, headers=headers)[0] == 403
    assert ui.raw("GET", address, headers={"Origin": f"http://{own}"})[0] == 200


def test_the_browser_is_given_an_address_that_works_once(monkeypatch):
    from werkzeug.test import Client as Caller

    from imgcluster.ui.server import Server

    opened = Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    server = Server([], "out")
    server.open_browser()
    address, token = opened.get(timeout=30), urlsplit(server.address).path
    assert token not in address
    parts = urlsplit(address)
    first, second = (Caller(server).get(parts.path, f"http://{parts.netloc}") for _ in range(2))
    assert (first.location, second.status_code) == (token, 403)


def test_no_request_reads_or_writes_a_file_of_its_choosing(ui):
    other = str(write("other.png", soft_disc()))
    before, data = tree("."), Path(other).read_bytes()
    for path in ("web/../server.py", "web/..%2Fserver.py", "pictures/2/thumbnail", "originals/0"):
        assert ui.ask("GET", path)[0] == 404
    for name in ("../x.png", "../../x.png", str(Path("x.png").absolute()), "..", "", "a/b.png"):
        for route in ("pictures", "attachments", "folders"):
            assert ui.ask("POST", f"{route}?name={quote(name)}", data)[0] == 422
    for command, name, value in [
        ("quantize", "palette", other),
        ("quantize", "palette", [other]),
        ("quantize", "init", other),
        ("quantize", "output", "elsewhere/"),
        ("quantize", "export_palette", "x.gpl"),
        ("quantize", "in_place", True),
        ("quantize", "scheduler", "x"),
        ("segment", "mask", other),
        ("segment", "examples", other),
        ("palette", "output", "x.gpl"),
    ]:
        for route in ("results", "saving"):
            assert ui.ask("POST", route, settings(command, **{name: value}))[0] == 422
    assert tree(".") == before


@pytest.mark.parametrize("command", COMMANDS)
def test_with_every_switch_on_all_files_go_under_the_output_folder(ui, command):
    flags = {name: True for name, each in controls_of(command).items() if each.widget == "flag"}
    flags.pop("plot", None)  # Its bare suffix is that of the others, and matplotlib is slow.
    flags.pop("standardize", None)
    before = tree(".")
    progress = ui.save(settings(command, **flags))
    assert (progress["state"], progress["errors"]) == ("done", [])
    assert Path("out/report.html").is_file()
    shutil.rmtree("out")
    assert tree(".") == before


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_link_does_not_lead_out_of_the_output_folder(ui):
    Path("elsewhere").mkdir()
    Path("out").mkdir()
    for name in ("sub", "dropped"):
        Path("out", name).symlink_to("../elsewhere")
    assert "lies outside" in ui.save(settings(picture=1))["errors"][0]
    assert ui.ask("POST", "pictures?name=x.png", b"x")[0] == 422
    assert not tree("elsewhere")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_that_changes_the_result_has_a_control(command):
    wanted = {name for name, row in rows_of(command, "cli").items() if row.word is not None}
    of_the_brush = {"examples", "names"}
    assert wanted - of_the_brush <= controls_of(command).keys()


def test_an_option_without_effect_is_left_out_and_explained(ui):
    chosen = settings(dither_strength="0.5", palette=["#000", "#fff"], lock=["#f00"])
    _, answer = ui.ask("POST", "command", chosen)
    assert shlex.split(answer["line"])[3:] == ["--palette", "#000000,#ffffff", "-o", "out/"]
    assert "without --dither" in answer["idle"]["dither_strength"]
    assert "--palette" in answer["idle"]["lock"]


@pytest.mark.parametrize(
    ("chosen", "drawn_on"),
    [
        (settings(k="5", dither="bayer", dither_strength="0.35", lock=["#ff0000", "#00f"]), []),
        (settings(picture=1, palette=["#102030", "#eeddcc"], format="gif", resize="40x40"), []),
        (settings(is_for_all=True, shared=True, k="3", value_range="10 200"), []),
        (settings("shrink", quality="60"), []),
        (settings("trace", k="3", sheet=True), []),
        (settings("palette", k="4", output=".ase"), []),
        (settings("palette", is_for_all=True), []),
        (settings("segment", mode="color", k="auto", overlay=True, objects=True), []),
        (settings("segment", k="7"), [0]),
        (settings("segment", picture=1), [0]),
        (settings("segment", is_for_all=True), [0]),
        (settings("segment", is_for_all=True), [0, 1]),
        (settings("segment", mode="regions", cutouts=True), [0, 1]),
    ],
)
def test_what_is_shown_saved_and_made_by_the_command_are_the_same(cli, ui, chosen, drawn_on):
    for picture in drawn_on:
        assert ui.ask("PUT", f"pictures/{picture}/strokes", TWO_STROKES)[0] == 200
    strokes = tree(".")
    _, result = ui.ask("POST", "results", chosen)
    shown = [ui.file(f"results/{result['id']}/{n}") for n in range(len(result["views"]))]
    assert tree(".") == strokes
    line = ui.ask("POST", "command", chosen)[1]["line"]
    assert ("--examples" in line) == bool(drawn_on)
    assert ui.save(chosen)["errors"] == []
    saved = tree(".")
    if chosen["command"] == "palette":
        suffix = chosen["values"].get("output", ".gpl")
        (written,) = Path("out").iterdir()
        exported = ui.file(f"results/{result['id']}/palette{suffix}")
        assert exported.splitlines()[-8:] == written.read_bytes().splitlines()[-8:]
    else:
        assert shown and all(data in saved.values() for data in shown)
    for name in saved.keys() - strokes.keys():
        Path(name).unlink()
    assert cli(*shlex.split(line)[1:]).status == 0
    assert tree(".") == saved


def test_a_different_file_is_replaced_only_when_forced(ui):
    assert ui.save(settings(k="2"))["statuses"] == {"written": 1}
    first = tree("out")
    assert ui.save(settings(k="2"))["statuses"] == {"unchanged": 1}
    assert "pass --force" in ui.save(settings(k="3"))["errors"][0]
    assert tree("out") == first
    assert ui.save(settings(k="3", force=True))["statuses"] == {"written": 1}


def test_an_earlier_visits_strokes_and_drops_are_never_replaced(ui):
    ui.ask("PUT", "pictures/0/strokes", TWO_STROKES)
    ui.ask("POST", "pictures?name=x.png", b"first")
    earlier = tree("out")
    with served("in") as again:
        again.ask("PUT", "pictures/0/strokes", TWO_STROKES[:1])
        again.ask("POST", "pictures?name=x.png", b"second")
        (file,) = Path("out/strokes").iterdir()
        _, loaded = again.ask("POST", "pictures/1/strokes?name=s.png", file.read_bytes())
    assert earlier.items() < tree("out").items()
    assert Path(loaded["file"]).read_bytes() == file.read_bytes()


def test_a_bad_or_oversized_file_gets_the_commands_message(cli, ui):
    _, picture = ui.ask("POST", "pictures?name=bad.png", Path("in/a.png").read_bytes()[:99])
    for chosen, words in [
        (settings(picture=picture), ["out/dropped/bad.png"]),
        (settings(max_pixels="50"), ["in/a.png", "--max-pixels", 50]),
    ]:
        message = ui.ask("POST", "results", chosen)[1]["error"]
        assert cli("quantize", *words).err == f"imgcluster: {message}\n"
    assert ui.ask("POST", "results", settings())[1]["colors"] == 8


@pytest.mark.parametrize("command", ["quantize", "segment", "trace", "palette"])
def test_a_preview_is_smaller_and_says_so(command):
    with served(write("a.png", np.tile(small_photo(), (3, 3, 1)))) as ui:
        ui.ask("PUT", "pictures/0/strokes", TWO_STROKES)
        _, result = ui.ask("POST", "results?draft", settings(command))
        data = ui.file(f"results/{result['id']}/0")
    assert result["isDraft"] and result["original"]["width"] == 450
    assert b"225" in data[:300] if command == "trace" else Image.open(io.BytesIO(data)).width == 225


def test_a_stack_is_shown_and_drawn_on_by_one_plane():
    planes = np.stack([small_photo()[..., 0].astype(np.uint16) * 9 + z for z in range(3)])
    tifffile.imwrite("a.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    with served("a.tif") as ui:
        _, plain = ui.ask("POST", "results", settings("segment", k="2"))
        assert ui.ask("POST", "command", settings("segment"))[1]["defaults"]["mode"] == "classes"
        ui.ask("PUT", "pictures/0/strokes", TWO_STROKES)
        _, taught = ui.ask("POST", "results", settings("segment"))
        for path in (plain["original"]["url"], *(f"results/{r['id']}/1" for r in (plain, taught))):
            assert Image.open(io.BytesIO(ui.file(path))).size == planes.shape[:0:-1]
        assert ui.save(settings("segment"))["errors"] == []


def test_one_palette_for_all_leaves_out_the_results_and_strokes():
    write("a.png", small_photo())
    write("b.png", soft_disc())
    with served(".") as ui:
        ui.ask("PUT", "pictures/0/strokes", TWO_STROKES)
        assert ui.save(settings("palette", is_for_all=True))["total"] == 2
