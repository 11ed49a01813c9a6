import json
from dataclasses import dataclass

import pytest
from browsing import browser, page  # noqa: F401
from pictures import ROOT, photo_pixels

from imgcluster.cli.main import execute


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def is_refusal(self, status, *words):
        one_line = len(self.err.splitlines()) == 1
        return self.status == status and one_line and all(word in self.err for word in words)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def photo():
    return photo_pixels()


@pytest.fixture
def photo_file():
    return ROOT / "images" / "photo.jpg"


@pytest.fixture
def cli(capfd):
    """Run a command line in this process."""

    def run(*words):
        status = execute([str(word) for word in words])
        return Outcome(status, *capfd.readouterr())

    return run
