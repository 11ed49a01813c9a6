import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from distributed import Client
from pictures import COMMAND, noise, photo_pixels, small_photo, tree, write

import imgcluster
from imgcluster.batch.job import make_job
from imgcluster.batch.run import processes, shared_model
from imgcluster.batch.runner import Run

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and process groups")


def folder(count, pixels=None):
    for number in range(count):
        write(
            f"in/{number % 3}/{number:03}.png",
            (small_photo() if pixels is None else pixels)[number:],
            compress_level=1,
        )


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_the_tree_is_mirrored_and_outputs_are_never_inputs(cli):
    for name in ("a/x.png", "b/x.png", "b/x.jpg", ".hidden.png", ".git/y.png"):
        write(f"in/{name}", small_photo())
    Path("in/notes.txt").write_text("not an image")
    for status in ("written", "unchanged"):
        outcome = cli("quantize", "in", "-o", "in/out", "--json")
        assert [record["status"] for record in outcome.records] == [status] * 3
        assert list(tree("in/out")) == ["a/x.png", "b/x-jpg.png", "b/x.png"]
    assert cli("quantize", "in", "-o", "in").is_refusal(2, "both input and output")


def test_names_that_clash_only_beside_the_picture_or_by_case(cli):
    for name in ("x.png", "x-labels.png", "X.jpg"):
        write(f"in/{name}", small_photo())
    assert cli("segment", "in", "-o", "out").status == 0
    assert len({name.lower() for name in tree("out")}) == 3 * 2 + 1


def test_one_result_never_lands_on_another_input(cli):
    write("a.jpg", small_photo())
    original = write("out/a.png", noise(9, 9, 3)).read_bytes()
    cli("quantize", "a.jpg", "out/a.png", "-o", "out", "--force")
    assert Path("out/a.png").read_bytes() == original


@pytest.mark.parametrize("flags", [["quantize"], ["segment", "--shared"], ["quantize", "--shared"]])
def test_a_bad_file_fails_alone(cli, flags):
    folder(4)
    Path("in/0/0-bad.png").write_bytes(b"")
    outcome = cli(*flags, "in", "-o", "out")
    assert outcome.is_refusal(1, "0-bad.png")
    assert "5 files: 1 failed, 4 written" in outcome.out


@posix_only
@pytest.mark.parametrize("shared", [False, True])
def test_a_dying_worker_fails_alone(monkeypatch, shared):
    folder(14)
    read = shared_model.read

    def fatal(image, *rest):
        if "007" in image:
            os.kill(os.getpid(), signal.SIGKILL)
        return read(image, *rest)

    monkeypatch.setattr("threading.active_count", lambda: 1)  # Only forked workers see the patches.
    monkeypatch.setattr(shared_model, "read", fatal)
    monkeypatch.setattr("imgcluster.batch.run.pictures.read", fatal)
    records = imgcluster.run("quantize", "in", output="out", shared=shared, jobs=2)
    (failed,) = (record for record in records if record.status == "failed")
    assert "007.png: its worker process died" in failed.error
    assert len(tree("out")) == 13


def test_bytes_are_the_same_for_any_jobs_start_method_or_size(monkeypatch):
    folder(9)
    imgcluster.run("segment", "in", 4, output="one", shared=True, jobs=1)
    monkeypatch.setattr("threading.active_count", lambda: 2)  # So the workers are spawned.
    monkeypatch.setattr(processes, "_SHARED_PIXELS", 14_500)  # So some files run alone.
    imgcluster.run("segment", "in", 4, output="two", shared=True, jobs=2)
    assert len(tree("one")) == 19
    assert tree("one") == tree("two")


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_resume_finishes_with_a_complete_table(cli, stop):
    folder(40, photo_pixels())
    words = ["segment", "in", "--mode", "spatial", "--shared", "-o"]
    with subprocess.Popen(
        [*COMMAND, *words, "out"], start_new_session=True, stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: len(list(Path("out").rglob("*-labels.png"))) >= 6)
        os.killpg(process.pid, getattr(signal, stop))
        assert b"Traceback" not in process.communicate()[1]
    assert not Path("out/segments.csv").exists()
    assert cli(*words, "out", "--resume", "-k", 3).is_refusal(2, "other options")
    statuses = [record["status"] for record in cli(*words, "out", "--resume", "--json").records]
    assert set(statuses) == {"unchanged", "written"}
    cli(*words, "whole")
    assert tree("out") == tree("whole")


def test_file_names_stay_text_in_the_table(cli):
    write("in/=1+1, x.png", small_photo())
    write("in/grey.png", small_photo()[..., 0])
    assert cli("segment", "in", "-k", 1, "-o", "out").status == 0
    first, second = csv.DictReader(Path("out/segments.csv").read_text().splitlines())
    assert (first["file"], first["mean_grey"], second["mean_red"]) == ("'=1+1, x.png", "", "")


def test_one_palette_for_a_folder(cli):
    folder(5)
    (document,) = cli("palette", "in", "-k", 4, "--json").records
    expected = imgcluster.extract_palette("in", 4)
    assert [(row["hex"], row["share"]) for row in document["colors"]] == list(
        zip(expected.hex, expected.shares, strict=True)
    )


@posix_only
def test_a_terminal_gets_a_progress_bar():
    folder(3)
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    subprocess.run(
        [*COMMAND, "quantize", "in"], stdout=theirs, stderr=theirs, env=environment, check=True
    )
    os.close(theirs)
    screen = b""
    with suppress(OSError):  # how Linux ends a terminal's output
        while text := os.read(ours, 1 << 16):
            screen += text
    os.close(ours)
    assert b"/3" in screen
    assert b"3 files: 3 written" in screen


@posix_only
def test_dask_gives_the_same_bytes_though_a_worker_is_killed(cli, tmp_path):
    folder(30, photo_pixels())
    Path("elsewhere").mkdir()
    started, scheduler_file = [], tmp_path / "scheduler.json"

    def start(*words):
        line = [
            sys.executable,
            "-m",
            "dask",
            *map(str, words),
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        started.append(subprocess.Popen(line, cwd="elsewhere", stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", 0, "--scheduler-file", scheduler_file)
        wait_for(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        address = json.loads(scheduler_file.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", 1, "--no-nanny")
        with Client(address) as client:
            client.wait_for_workers(2, 60)
        words = ["segment", "in", "-k", "5", "--shared", "-o"]
        started.append(subprocess.Popen([*COMMAND, *words, "far", "--scheduler", address]))
        wait_for(lambda: len(list(Path("far").rglob("*-labels.png"))) >= 3)
        started[1].kill()
        assert started[-1].wait(120) == 0
    finally:
        for process in started:
            process.kill()
            process.wait()
    cli(*words, "near")
    assert tree("far") == tree("near")


def test_resume_is_not_force(cli):
    folder(3)
    assert (
        cli("segment", "in", "-k", 3, "--save-model", "m.json", "--shared", "-o", "out").status == 0
    )
    before = tree(".")
    assert (
        cli(
            "segment", "in", "-k", 4, "--save-model", "m.json", "--shared", "-o", "new", "--resume"
        ).status
        == 1
    )
    write("in/more.png", small_photo())
    assert cli("segment", "in", "-k", 4, "--shared", "-o", "out", "--resume").status == 1
    assert before.items() <= tree(".").items()


def test_a_forced_run_resumes_as_forced():
    folder(8)
    imgcluster.run("quantize", "in", 3, output="out")
    records = iter(
        Run(make_job("quantize", 4, {"output": "out", "force": True, "jobs": 1}), ["in"])
    )
    next(records)
    records.close()
    assert {
        record.colors for record in imgcluster.run("quantize", "in", 4, output="out", resume=True)
    } == {4}
