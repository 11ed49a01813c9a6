import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from pictures import small_photo, soft_disc, write

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
HOSTILE = "<img src=x onerror=document.title='ran'>&amp;.png"
PROBE = """<script>onload = () => {
  const one = (selector) => document.querySelector(selector);
  const set = (input, value) => {
    input.value = value;
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };
  set(one(".compare input"), 20);
  const found = {
    names: [...document.querySelectorAll("article h2")].map((heading) => heading.textContent),
    title: document.title,
    width: one(".compare img").naturalWidth,
    failures: one("#failures").textContent,
    clip: getComputedStyle(one(".compare img + img")).clipPath,
  };
  set(one("#find"), "DISC");
  found.shown = [...document.querySelectorAll("article")].filter((one) => one.offsetHeight).length;
  document.body.textContent = "FOUND" + encodeURIComponent(JSON.stringify(found));
};</script>"""


@pytest.mark.parametrize("command", ["quantize", "segment", "palette"])
def test_the_page_is_self_contained(cli, command):
    assert cli(command, write("a.png", small_photo()), "--report", "r.html").status == 0
    links = re.findall(r'(?:src|href)="([^"]*)', Path("r.html").read_text())
    assert [link[:11] for link in links] == ["data:image/"] * 2


@pytest.mark.skipif(
    not CHROMIUM or os.name == "nt", reason="needs Chromium on PATH, and < in names"
)
def test_the_page_in_a_browser(cli, tmp_path):
    write(f"in/{HOSTILE}", small_photo())
    write("in/disc.png", soft_disc())
    Path("in/<b>bad.png").touch()
    assert cli("quantize", "in", "--report", "r.html").status == 1
    Path("probe.html").write_text(Path("r.html").read_text() + PROBE)
    flags = ["headless", "no-first-run", "dump-dom"]
    flags += [
        f"disable-{part}"
        for part in ("gpu", "quic", "background-networking", "component-update", "sync")
    ]
    flags += [f"user-data-dir={tmp_path / 'profile'}", "virtual-time-budget=3000"] + [
        "no-sandbox"
    ] * (os.geteuid() == 0)
    line = [CHROMIUM, *(f"--{flag}" for flag in flags), (tmp_path / "probe.html").as_uri()]
    page = subprocess.run(line, capture_output=True, text=True, timeout=120, check=True).stdout
    found = json.loads(unquote(re.search("<body>FOUND([^<]*)", page)[1]))
    assert found["names"] == [f"in/{HOSTILE}", "in/disc.png"]
    assert "in/<b>bad.png: the file is empty" in found["failures"]
    assert (found["title"], found["width"], found["shown"]) == (
        "imgcluster quantize: 3 files",
        150,
        1,
    )
    assert "20%" in found["clip"]
