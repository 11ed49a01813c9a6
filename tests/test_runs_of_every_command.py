"""What holds for a run of `quantize` holds for the other commands and their side files."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from distributed import Client, LocalCluster
from pictures import small_photo, tree, write

import imgcluster
from imgcluster.batch.job import make_job
from imgcluster.batch.runner import Run


def make_inputs():
    photo = small_photo()[:48, :64]
    strokes = np.zeros(photo.shape[:2], np.uint8)
    strokes[5:9, 5:40], strokes[35:40, 5:40] = 1, 2
    for number in range(3):
        write(f"in/{number}.png", np.roll(photo, 9 * number, 1))
    write("strokes/0.png", strokes)


def test_dask_workers_in_another_folder_give_the_files_and_records_of_a_local_run(monkeypatch):
    jobs = [
        ("segment", "in/0.png", {"k": 2, "mode": "color", "polygons": "a.geojson"}),
        ("segment", "in", {"mode": "regions", "examples": "strokes", "output": "grown"}),
        ("trace", "in/0.png", {"k": 2, "sheet": "sheet.svg"}),
        ("palette", "in/0.png", {"each": True, "output": "a.gpl"}),
        ("palette", "in", {"each": True, "output": ["swatches/", ".css"]}),
        ("shrink", "in", {"output": "site"}),
    ]
    root, results = Path.cwd(), []
    (root / "workers").mkdir()
    settings = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", silence_logs=50, **settings) as cluster:
        with Client(cluster, set_as_default=False) as client:
            client.run(os.chdir, root / "workers")
        for where in ({"jobs": 1}, {"scheduler": cluster.scheduler_address}):
            folder = root / next(iter(where))
            folder.mkdir()
            monkeypatch.chdir(folder)
            make_inputs()
            runs = [imgcluster.run(*job, **options, **where) for *job, options in jobs]
            told = [(each.output, each.outputs, each.error) for run in runs for each in run]
            results.append((tree(folder), told))
    assert results[0] == results[1]
    assert not tree(root / "workers")


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("shrink", {"in_place": True}),
        ("shrink", {"output": "out"}),
        ("palette", {"each": True, "output": ["out/", ".css", "all.csv"]}),
    ],
)
def test_a_resumed_run_skips_what_is_finished_and_gives_a_clean_runs_bytes(command, options):
    options = options | {"report": "page.html", "jobs": 1}
    make_inputs()
    imgcluster.run(command, "in", **options)
    clean = tree(".")
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    make_inputs()
    records = iter(Run(make_job(command, None, options), ["in"]))
    next(records)
    records.close()
    resumed = Run(make_job(command, None, options | {"resume": True}), ["in"])
    assert [record.status for record in resumed] == ["unchanged", "written", "written"]
    assert tree(".") == clean


def test_resuming_is_refused_where_there_is_no_record(cli):
    make_inputs()
    assert cli("palette", "in", "--resume").is_refusal(2, "no output folder")


@pytest.mark.parametrize("where", [["--in-place"], ["-o", "out"]])
def test_a_report_replaces_an_earlier_report_but_no_page_of_the_site(cli, where):
    make_inputs()
    Path("in/index.html").write_text("<title>Home</title>")
    before = tree(".")
    outcome = cli("shrink", "in", *where, "-j1", "--force", "--report", "in/index.html")
    assert outcome.is_refusal(1, "is an input")
    assert tree(".") == before
    for _ in range(2):
        assert cli("shrink", "in", *where, "-j1", "--force", "--report", "in/r.html").status == 0
    assert not Path("out/r.html").exists()


def test_in_place_is_offered_only_for_a_pictures_own_file(cli):
    make_inputs()
    assert cli("quantize", "in/0.png", "-o", "in/0.png").is_refusal(1, "--in-place")
    outcome = cli("quantize", "in/0.png", "--palette", "strokes/0.png", "-o", "strokes/0.png")
    assert outcome.is_refusal(1, "is an input")
    assert "--in-place" not in outcome.err


def test_a_scan_over_the_limit_is_told_how_to_stream_only_if_it_can(cli):
    tifffile.imwrite("scan.tif", small_photo(), tile=(16, 16))
    tifffile.imwrite("strip.tif", small_photo(), compression="zlib", rowsperstrip=9999)
    limit = "-k", 2, "--max-pixels", 4000
    assert cli("segment", "scan.tif", *limit).is_refusal(1, "--mode classes", "--max-pixels")
    assert cli("segment", "scan.tif", *limit, "--mode", "classes").status == 0
    assert cli("quantize", "scan.tif", *limit, "--masks").is_refusal(1, "extra pictures")
    assert "--mode" not in cli("segment", "strip.tif", *limit).err


@pytest.mark.parametrize(
    ("command", "variants"),
    [
        (["palette", "--each", "-o", ".gpl"], [["--sort", "hue"]]),
        (
            ["segment", "-k", 2, "--mode", "color"],
            [["--objects"], ["--names", "a,b"], ["--names", "b,a"]]
            + [["--pixel-size", size] for size in ("0.25um", "0.5um", "0.5 mm", "0.5x1 mm")],
        ),
    ],
)
def test_options_that_change_only_a_table_or_a_palette_show_in_default_names(
    cli, command, variants
):
    make_inputs()
    for variant in [[], *variants]:
        assert cli(*command, "in/0.png", *variant).status == 0


def test_a_finished_run_leaves_no_rows_of_an_input_that_has_gone():
    make_inputs()
    options = {"mode": "color", "objects": True, "output": "out", "jobs": 1}
    records = iter(Run(make_job("segment", 2, options), ["in"]))
    next(records)
    records.close()
    Path("in/0.png").unlink()
    imgcluster.run("segment", "in", 2, resume=True, **options)
    assert not list(Path("out").glob(".*"))
