"""A run that is stopped anywhere ends, once resumed, as if it never had been."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest
from pictures import COMMAND, noise, shown, small_photo, tree, write

import imgcluster
from imgcluster.batch.job import make_job
from imgcluster.batch.runner import Run

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and process groups")

# The command, killed with all its workers just before its nth step that changes a file.
KILLED_AT_A_STEP = """
import multiprocessing, os, signal, sys
from imgcluster.__main__ import main

left = multiprocessing.Value("i", int(sys.argv.pop(1)))

def count(event, arguments):
    is_step = event in ("open", "os.rename", "os.remove", "os.truncate")
    if is_step and ".imgcluster-" in str(arguments[0]):
        with left.get_lock():
            left.value -= 1
            if not left.value:
                os.killpg(0, signal.SIGKILL)

sys.addaudithook(count)
main()
"""


def folder(name="in", count=6, suffix="png"):
    for number in range(count):
        pixels = small_photo()[6 * number :, :: 1 if name == "in" else -1]
        write(f"{name}/{number:02}.{suffix}", pixels if name == "in" else 255 - pixels)


def interrupt(command, inputs, k, after=2, **options):
    with closing(iter(Run(make_job(command, k, options), [inputs]))) as records:
        list(islice(records, after))


def hidden_files(folder):
    return [name for name in tree(folder) if Path(name).name.startswith(".")]


@linux_only
@pytest.mark.parametrize(
    "line",
    [
        "quantize in --in-place --quality 60 --space oklab --skip-if-larger",
        "quantize in --in-place -k 3 --shared --dither atkinson --masks --export-palette .png "
        "--export-palette all.json --save-model model.json --report page.html",
        "segment in -k 3 --shared --overlay --export-palette .gpl --save-model model.json -o out",
    ],
)
def test_a_run_killed_at_random_ends_with_the_bytes_of_a_clean_one(cli, tmp_path, line):
    folder()
    write("in/sub/00.png", noise(30, 30, 3))
    write("in/sub/00.bmp", small_photo())
    shutil.copytree("in", tmp_path / "originals")
    rng, trees = random.Random(len(line)), []
    for attempt in range(3):
        shutil.copytree(tmp_path / "originals", tmp_path / f"{attempt}/in")
        os.chdir(tmp_path / str(attempt))
        words = [*line.split(), "-j", "2"]
        if attempt:
            kills = 0
            while subprocess.run(
                [sys.executable, "-c", KILLED_AT_A_STEP, str(rng.randint(2, 12) + 12 * kills)]
                + words
                + ["--resume"] * bool(kills),
                start_new_session=True,
                stdout=subprocess.DEVNULL,
            ).returncode:
                kills += 1
                assert kills < 20
            assert kills
        else:
            assert cli(*words).status == 0
        trees.append(tree("."))
    assert not hidden_files(".")
    assert trees[0] == trees[1] == trees[2]


@linux_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_run_that_is_asked_to_stop_leaves_only_whole_results_and_its_record(cli, photo, stop):
    for number in range(30):
        write(f"in/{number:02}.png", photo[number:], compress_level=1)
    words = ["quantize", "in", "--dither", "atkinson", "--masks", "-o"]
    with subprocess.Popen([*COMMAND, *words, "out"], stdout=subprocess.PIPE) as process:
        while not Path("out/01.png").exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(getattr(signal, stop))
        assert b"00.png: 8 colours" in process.communicate()[0]
    assert process.returncode == 128 + getattr(signal, stop)
    assert len(hidden_files("out")) == 1
    assert cli(*words, "out", "--resume").status == cli(*words, "whole").status == 0
    assert tree("out") == tree("whole")


@linux_only
def test_one_file_killed_in_place_leaves_nothing_after_a_rerun(cli):
    original = write("a.png", small_photo()).read_bytes()
    words = ["quantize", "a.png", "-k", "4", "--in-place"]
    subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, "4", *words], start_new_session=True)
    assert any(name.endswith(".tmp") for name in hidden_files("."))
    assert tree(".")["a.png"] == original
    assert cli(*words).status == 0
    assert list(tree(".")) == ["a.png"]


def test_in_place_the_same_command_continues_without_resume():
    folder()
    shutil.copytree("in", "clean")
    options = {"in_place": True, "shared": True, "dither": "bayer"}
    imgcluster.run("quantize", "clean", 5, **options)
    interrupt("quantize", "in", 5, **options)
    imgcluster.run("quantize", "in", 5, **options)
    assert tree("in") == tree("clean")


def test_a_wildcard_that_now_matches_side_files_is_the_same_job():
    folder()
    options = {"in_place": True, "shared": True, "masks": True}
    with closing(
        iter(Run(make_job("quantize", 2, options), [f"in/{n}" for n in tree("in")]))
    ) as run:
        next(run)
    records = imgcluster.run("quantize", sorted(Path("in").glob("0*")), 2, resume=True, **options)
    assert [record.status for record in records] == ["unchanged"] + ["written"] * 5
    assert len(tree("in")) == 6 * 3


def test_another_folders_record_lends_neither_its_model_nor_its_force():
    folder()
    folder("other")
    options = {"output": "out", "shared": True}
    interrupt("quantize", "in", 4, force=True, **options)
    before = tree("out")
    records = imgcluster.run("quantize", "other", 4, resume=True, **options)
    assert [record.status for record in records] == ["failed"] * 2 + ["written"] * 4
    assert before.items() <= tree("out").items()
    imgcluster.run("quantize", "other", 4, output="alone", shared=True)
    assert tree("out")["05.png"] == tree("alone")["05.png"]


def test_another_job_leaves_a_run_resumable():
    folder()
    interrupt("quantize", "in", 4, shared=True)
    (record,) = hidden_files("outputs")
    staged = Path("outputs", record.replace("run-", "") + "-0.tmp")
    staged.touch()  # as a kill leaves
    interrupt("quantize", "in", 3)
    imgcluster.run("quantize", "in", 3, resume=True)
    assert set(hidden_files("outputs")) == {record, staged.name}
    records = imgcluster.run("quantize", "in", 4, shared=True, resume=True)
    assert [record.status for record in records] == ["unchanged"] * 2 + ["written"] * 4
    assert not hidden_files("outputs")


@pytest.mark.parametrize("name", ["out/segments.csv", "page.html"])
def test_resume_replaces_no_table_or_page_of_another_run(cli, name):
    folder(count=2)
    Path("out").mkdir()
    Path(name).write_text("another run's")
    words = ["segment", "in", "-o", "out", "--report", "page.html", "--resume"]
    assert cli(*words).is_refusal(1, "--force")
    assert Path(name).read_text() == "another run's"
    assert cli(*words, "--force").status == 0
    assert not hidden_files("out")


def test_in_place_a_refused_palette_is_written_by_a_forced_resume(cli):
    folder(count=2)
    Path("all.gpl").write_text("another run's")
    words = ["quantize", "in", "-k", 3, "--in-place", "--shared", "--export-palette", "all.gpl"]
    assert cli(*words).is_refusal(1, "--force")
    assert cli(*words, "--resume", "--force").status == 0
    assert len(imgcluster.load_palette("all.gpl")) == 3


def test_an_input_added_meanwhile_takes_no_finished_ones_name():
    folder(suffix="jpg")
    interrupt("segment", "in", 2, output="out")
    write("in/00.png", noise(20, 20, 3))
    records = imgcluster.run("segment", "in", 2, output="out", resume=True)
    assert len({record.output for record in records}) == 7
    for record in records:
        assert shown(record.output).shape == shown(record.input).shape


@pytest.mark.parametrize("changed", ["in/00.png", "out/00.png", "out/00-labels.png"])
def test_each_entry_is_checked_against_its_files(changed):
    folder()
    interrupt("segment", "in", 2, output="out", force=True)
    write(changed, noise(20, 20, 3))
    imgcluster.run("segment", "in", 2, output="out", resume=True)
    imgcluster.run("segment", "in", 2, output="whole")
    assert tree("out") == tree("whole")


@pytest.mark.parametrize("command", ["quantize", "segment"])
def test_a_resumed_run_saves_the_same_model_and_plots(command):
    folder(count=2)
    for name in ("out", "whole"):
        options = {"output": name, "shared": True, "save_model": f"{name}/m.json", "jobs": 1}
        options |= {"plot": ".png"} if command == "quantize" else {}
        if name == "out":
            interrupt(command, "in", 4, after=1, **options)
        imgcluster.run(command, "in", 4, resume=True, **options)
    assert tree("out") == tree("whole")


def test_a_record_that_is_cut_short_still_resumes():
    folder()
    interrupt("segment", "in", 2, output="out")
    record = Path("out", *hidden_files("out"))
    record.write_bytes(record.read_bytes()[:-20])
    imgcluster.run("segment", "in", 2, output="out", resume=True)
    imgcluster.run("segment", "in", 2, output="whole")
    assert tree("out") == tree("whole")


@linux_only
def test_one_job_runs_only_once_at_a_time():
    folder()
    with closing(iter(Run(make_job("quantize", 4, {"output": "out"}), ["in"]))) as records:
        next(records)
        second = subprocess.run(
            [*COMMAND, "quantize", "in", "-k4", "-o", "out"], capture_output=True
        )
        assert (second.returncode, b"is running" in second.stderr) == (1, True)
        assert len(list(records)) == 5
