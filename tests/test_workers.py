"""Processes, threads and Dask workers fail in ways that a user can read."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster
from pictures import COMMAND, small_photo, tree, write

import imgcluster
from imgcluster import parallel

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and signals")

# Run by each Dask worker as it starts. It dies on opening one file, and at its first fsync.
DEADLY_FILES = """
import os, pathlib, sys

def die(event, arguments):
    if event == "open" and str(arguments[0]).endswith("deadly.png"):
        os._exit(1)

def fsync_then_die_once(descriptor):
    if not (marker := pathlib.Path({marker!r})).exists():
        marker.touch()
        os._exit(1)

sys.addaudithook(die)
os.fsync = fsync_then_die_once
"""


def folder(name="in", count=4):
    for number in range(count):
        write(f"{name}/{number}.png", small_photo()[number:])


@pytest.mark.parametrize("jobs", [1, 2])
def test_started_work_raises_and_is_not_repeated(jobs):
    calls = []

    def work():
        calls.append(1)
        raise MemoryError

    with pytest.raises(MemoryError):
        parallel.started(work, jobs)()
    assert len(calls) == 1


@pytest.mark.parametrize("jobs", [1, None])
def test_run_works_in_a_pools_worker(jobs):
    folder()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        records = pool.apply(imgcluster.run, ("quantize", "in"), {"output": "out", "jobs": jobs})
    assert [record.status for record in records] == ["written"] * 4


def test_a_piped_run_that_ends_in_an_error_prints_its_lines_first():
    folder()
    Path("page.html").write_text("mine")
    done = subprocess.run(
        [*COMMAND, "quantize", "in", "--report", "page.html"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
    )
    *lines, last = done.stdout.splitlines()
    assert (done.returncode, len(lines)) == (1, 4)
    assert "page.html: exists" in last


@linux_only
@pytest.mark.parametrize("module", ["click", "numpy._core._multiarray_umath", "multiprocessing"])
def test_ctrl_c_while_starting_is_status_130(module):
    folder()
    program = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
from imgcluster.__main__ import main
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == {module!r} and os.kill(os.getpid(), 2)
)
main()
"""
    done = subprocess.run([sys.executable, "-c", program, "quantize", "in"], capture_output=True)
    assert done.returncode == 130
    assert b"Traceback" not in done.stderr


def cluster(preload):
    return LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        preload=[preload],
        silence_logs=50,
        scheduler_kwargs={"allowed_failures": 1, "dashboard_address": "127.0.0.1:0"},
    )


@linux_only
def test_on_dask_a_deadly_file_fails_alone_and_a_lost_worker_harms_none(tmp_path):
    for name in ("far", "near"):
        folder(name)
    original = write("far/1-deadly.png", small_photo()).read_bytes()
    options = {"in_place": True, "quality": 60, "space": "oklab"}
    with cluster(DEADLY_FILES.format(marker=str(tmp_path / "died"))) as workers:
        records = imgcluster.run("quantize", "far", scheduler=workers.scheduler_address, **options)
    assert [record.input for record in records if record.error] == ["far/1-deadly.png"]
    assert Path("died").exists()
    imgcluster.run("quantize", "near", **options)
    assert tree("far") == tree("near") | {"1-deadly.png": original}


def test_on_dask_another_version_is_refused(cli):
    folder()
    with cluster("import imgcluster.version\nimgcluster.version.__version__ = '0.0.9'") as workers:
        outcome = cli("quantize", "in", "-o", "out", "--scheduler", workers.scheduler_address)
    assert outcome.is_refusal(1, "version 0.0.9", imgcluster.__version__)
    assert not Path("out").exists()
