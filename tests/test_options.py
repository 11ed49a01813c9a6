"""The option table is the one source of the command line, the checks and the default names."""

import inspect
import re
from itertools import chain
from typing import get_args

import numpy as np
import pytest
from pictures import small_photo, tree, write

import imgcluster
from imgcluster.cli.main import cli as commands
from imgcluster.options.resolve import resolve
from imgcluster.options.table import TABLE, rows_of

FUNCTIONS = {
    "quantize": "quantize",
    "quantize_to_tiff": "quantize",
    "segment": "segment",
    "segment_to_tiff": "segment",
    "extract_palette": "palette",
    "fit": "fit",
    "choose_k": "choose_k",
    "cluster_points": "cluster_points",
    "pixel_features": "pixel_features",
}


@pytest.mark.parametrize(("function", "command"), FUNCTIONS.items())
def test_a_functions_typed_keywords_are_its_rows(function, command):
    parameters = inspect.signature(getattr(imgcluster, function)).parameters
    (keywords,) = get_args(parameters["options"].annotation)
    named = parameters.keys() & TABLE.keys()
    assert keywords.__optional_keys__ | named == rows_of(command).keys()


@pytest.mark.parametrize("command", commands.commands)
def test_help_lists_a_commands_rows_after_its_examples(cli, command):
    text = cli(command, "--help").out
    rows = rows_of(command.replace("-", "_"), "cli").values()
    assert [row.flag for row in rows if f" {row.flag} " not in text] == []
    first_section = re.search(r"^\w[\w ]*:\n.*", text, re.MULTILINE)[0]
    assert first_section.startswith(f"Examples:\n  imgcluster {command}")
    assert [row.flag for row in rows if not row.help] == []


def test_the_groups_help_starts_with_examples_and_cuts_no_summary_short(cli):
    text = cli("--help").out
    assert re.findall(r"^(\w+):$", text, re.MULTILINE) == ["Examples", "Commands", "Options"]
    assert "..." not in text.partition("Commands:")[2]


@pytest.mark.parametrize(
    ("command", "k", "options", "tag"),
    [
        ("quantize", None, {}, "-k8"),
        ("quantize", "auto", {"space": "rgb", "method": "kmeans", "seed": 0}, "-kauto"),
        ("quantize", None, {"dither": "atkinson", "space": "oklab"}, "-k8-oklab-atkinson"),
        ("quantize", None, {"quality": 75, "background": "#fff"}, "-q75-onfff"),
        ("quantize", 3, {"value_range": (0, 4095), "alpha": False}, "-k3-range0to4095-noalpha"),
        ("segment", None, {"space": "lab"}, "-regions"),
        ("segment", None, {"shared": True, "min_region": 20}, "-classes-min20-shared"),
    ],
)
def test_default_names(command, k, options, tag):
    assert resolve(command, k, options, "run").tag == tag


def test_every_option_that_changes_the_result_changes_the_default_name():
    masks = np.eye(4, dtype=bool), np.tri(4, dtype=bool)
    models = [imgcluster.fit(small_photo(), k) for k in (2, 3)]
    quantize = [
        *({"method": "fuzzy", "fuzziness": value} for value in (2, 3)),
        *({"method": "dbscan", name: value} for name in ("eps", "min_share") for value in (0.5, 1)),
        *({name: value} for name in ("max_iter", "tol", "nodata", "outliers") for value in (1, 2)),
        *({"channel_axis": value} for value in (0, 2)),
        *({"alpha": value} for value in (True, False)),
        *({"value_range": (0, value)} for value in (255, 4095)),
        *({"init": value} for value in ("red,blue", "red,green", [[0, 0, 0], [9, 9, 9]])),
        *({"background": value} for value in ((0, 0, 0), (9, 9, 9))),
        *({"model": model} for model in models),
        {"skip_if_larger": True},
        {},
    ]
    tags = [
        *(resolve("quantize", None, options, "run").tag for options in quantize),
        *(resolve("segment", None, {"mask": mask}, "run").tag for mask in masks),
    ]
    assert len(set(tags)) == len(tags)


def test_two_experiments_with_default_names_both_stay(cli):
    write("a.png", small_photo())
    for value in (2, 3):
        assert cli("quantize", "a.png", "--method", "fuzzy", "--fuzziness", value).status == 0
    assert list(tree("outputs")) == ["a-k8-fuzzy-m2.png", "a-k8-fuzzy-m3.png"]


def test_in_place_must_say_what_to_keep(cli):
    original = write("a.png", small_photo()).read_bytes()
    assert cli("quantize", "a.png", "--in-place", "--space", "oklab").is_refusal(2, "-k")
    with pytest.raises(imgcluster.OptionError, match="--quality"):
        imgcluster.run("quantize", "a.png", in_place=True)
    assert tree(".") == {"a.png": original}


def test_a_function_takes_no_option_of_a_run_and_a_run_none_of_the_console():
    with pytest.raises(imgcluster.OptionError, match="no option 'force'"):
        imgcluster.quantize(small_photo(), force=True)
    with pytest.raises(imgcluster.OptionError, match="no option 'json'"):
        imgcluster.run("quantize", "a.png", json=True)


def test_every_conflict_has_a_message_that_can_be_shown():
    for conflict in chain.from_iterable(row.conflicts for row in TABLE.values()):
        message = conflict.message.format(flag="--flag", method="gmm")
        assert "--flag" in message
        assert ";" in message  # A remedy follows the cause.
