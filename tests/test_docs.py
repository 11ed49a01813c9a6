"""The manual's examples run, and the manual names every option."""

import doctest
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from pictures import ROOT

from imgcluster.cli.main import cli as commands

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "samples" / "README.md"])
WITH_EXAMPLES = [page for page in PAGES if re.search("```(sh|python)", page.read_text("utf-8"))]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("imgcluster/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.fixture(autouse=True)
def samples(scratch_folder):
    for folder in ("images", "samples"):
        shutil.copytree(ROOT / folder, folder)


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_a_pages_examples_run(cli, page):
    names = {"__name__": "__main__"}
    for language, code in re.findall(
        r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    ):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            outcome = cli(*shlex.split(line)[1:])
            assert outcome.status == 0, f"{line}\n{outcome.err}"
    assert set(Path().iterdir()) > {Path("images"), Path("samples")}


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples_run(module):
    outcome = doctest.testmod(import_module(module))
    assert outcome.attempted > outcome.failed == 0


def test_every_option_is_documented():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    flags = {
        flag
        for command in commands.commands.values()
        for option in command.params
        for flag in option.opts
    }
    assert [flag for flag in flags if flag.startswith("-") and f"`{flag}" not in text] == []


def test_the_reference_says_which_commands_take_each_option():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    rows = re.findall(r"^\| `(-[\w-]+)[^|]*\| ([^|]*) \| [^|]* \|$", text, re.MULTILINE)
    assert rows
    for flag, listed in rows:
        named = set(re.findall(r"[\w-]+", listed)) & commands.commands.keys()
        if listed.startswith("all"):  # Then a named command is an exception.
            named ^= commands.commands.keys() - {"ui"}
        takers = {
            name
            for name, command in commands.commands.items()
            if any(flag in option.opts for option in command.params)
        }
        assert named == takers, flag


def anchors(page):
    """Return the names that GitHub gives to a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
