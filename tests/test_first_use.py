"""What a newcomer meets: every file is named, and a stopped run leaves nothing for long."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import ROOT
from PIL import Image

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="sends signals")
# Runs ACTION just before the first file would move into place.
STOPPED = """
import os, subprocess, sys
from imgcluster.__main__ import main
def stop(event, arguments, seen=[]):
    if event == "os.rename" and ".imgcluster-" in str(arguments[0]) and not seen:
        seen.append(event)
        ACTION
sys.addaudithook(stop)
main()
"""


@pytest.fixture(autouse=True)
def inputs(scratch_folder):
    Path("in").mkdir()
    for seed, name in enumerate("ab"):
        blocks = np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8)
        Image.fromarray(blocks).resize((48, 48), Image.Resampling.BOX).save(f"in/{name}.png")


def results():
    return {str(path) for path in Path().rglob("*.*") if path.parts[0] != "in"}


def hidden():
    return list(Path().rglob(".imgcluster-*"))


def stopped(action, command):
    program = STOPPED.replace("ACTION", action)
    return subprocess.run([sys.executable, "-c", program, *command.split()], capture_output=True)


@pytest.mark.parametrize(
    "command",
    [
        "palette in/a.png -o a.ase -o a.svg --save-model m.json --report r.html",
        "palette in -o all.gpl",
        "palette in/a.png --each -o a.css",
        "palette in --each -o all.csv",
        "quantize in/a.png --svg --export-palette .gpl",
        "segment in/a.png -k 2 --objects --masks --overlay",
        "trace in/a.png --sheet sheet.svg",
        "choose-k in/a.png --max-k 3 --plot curve.svg",
    ],
)
def test_every_file_that_is_written_is_named(cli, command):
    outcome = cli(*command.split())
    assert results()
    assert [name for name in results() if name not in outcome.out + outcome.err] == []


def test_a_long_series_of_files_is_named_by_its_ends(cli):
    out = cli("quantize", "in/a.png", "-k", 5, "--masks", "-o", "a.png").out
    assert "a-mask-0.png to a-mask-4.png" in out
    assert "mask-2" not in out


def test_a_folders_summary_points_to_the_labels(cli):
    assert "a-labels.png" in cli("segment", "in", "-k", 2, "-o", "out").out.splitlines()[-1]


def test_palettes_that_are_only_printed_are_not_called_unchanged(cli):
    assert cli("palette", "in", "--each").out.splitlines()[-1] == "2 files"


def test_naming_files_leaves_output_for_programs_alone(cli):
    assert cli("palette", "in/a.png", "-o", "a.gpl", "-q").err == ""
    assert len(cli("palette", "in/a.png", "-o", "a.gpl", "--json").records) == 1
    assert len(cli("palette", "in/a.png", "-k", 3, "-o", "b.gpl", "-o", "-").out.split()) == 3


def test_a_missing_folder_is_named_once_and_makes_no_folder(cli):
    assert cli("shrink", "nowhere/").err.count("nowhere") == 1
    assert not Path("outputs").exists()


@linux_only
@pytest.mark.parametrize(
    "command",
    [
        "quantize in/a.png --export-palette other/a.gpl",
        "quantize in/a.png -k 4 --in-place",
        "segment in/a.png -k 2 --objects -o out/",
        "palette in --each -o all.csv",
        "palette in -o all.gpl",
    ],
)
def test_repeating_a_killed_run_removes_its_temporary_files(cli, command):
    stopped("os.kill(os.getpid(), 9)", command)
    assert any(path.suffix == ".tmp" for path in hidden())
    assert cli(*command.split()).status == 0
    assert hidden() == []


@linux_only
def test_the_same_command_beside_a_running_one_leaves_its_files_alone():
    again = "subprocess.run([sys.executable, '-m', 'imgcluster', *sys.argv[1:]], check=True)"
    assert stopped(again, "quantize in/a.png").returncode == 0
    assert hidden() == []


@linux_only
def test_ctrl_c_at_the_first_import_of_a_library_prints_no_traceback():
    program = """
import _signal, os, sys
_signal.signal(2, _signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and not arguments[0].startswith(("imgcluster", "gc")):
        os.kill(os.getpid(), 2)
sys.addaudithook(interrupt)
from imgcluster.__main__ import main
main()
"""
    done = subprocess.run(  # Without site, no library is loaded beforehand.
        [sys.executable, "-S", "-c", program],
        capture_output=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert (done.returncode, done.stderr) == (130, b"")
