"""What `imgcluster shrink` promises of a folder."""

import os
from pathlib import Path

import pytest
from drawn import screenshot
from pictures import small_photo, tree, write
from PIL import Image
from tagged import tagged

OTHERS = {
    "index.html": b"<img src=a.png>",
    "notes.txt": b"P1 1 is the first priority",
    "empty.png": b"",
    ".htaccess": b"Deny",
    ".nojekyll": b"",
    ".well-known/security.txt": b"Contact",
    "css/site.css": b"a{}",
}


@pytest.fixture
def site():
    for name, data in {**OTHERS, ".env": b"SECRET", ".git/config": b"SECRET"}.items():
        Path("site", name).parent.mkdir(parents=True, exist_ok=True)
        Path("site", name).write_bytes(data)
    write("site/img/a.png", small_photo())
    write("site/img/a.jpg", small_photo())
    write("site/img/Shot.PNG", screenshot())
    Image.fromarray(small_photo()).save("site/img/really-png.jpg", "PNG")
    return tree("site")


def test_the_output_is_the_site_and_nothing_grows(cli, site):
    outcome = cli("shrink", "site", "-o", "out", "-j", 1)
    result = tree("out")
    assert outcome.status == 0
    assert set(result) == set(site) - {".env", ".git/config"}
    assert {name: result[name] for name in OTHERS} == OTHERS
    assert all(len(result[name]) <= len(site[name]) for name in result)
    assert all(result[name][:4] == site[name][:4] for name in result)
    assert len(result["img/a.png"]) < len(site["img/a.png"]) / 2
    saved = sum(len(site[name]) - len(result[name]) for name in result)
    assert f"{saved:,} saved" in outcome.out
    assert "7 kept: not a picture" in outcome.out and "1 kept: lossy already" in outcome.out
    assert ".env (hidden)" in outcome.err and ".git (hidden)" in outcome.err


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_are_left_out_and_listed(cli, site):
    write("private/x.png", small_photo())
    Path("site/linked").symlink_to("../private")
    Path("site/x.png").symlink_to("../private/x.png")
    before = tree("private")
    for place in (["-o", "out"], ["--in-place"]):
        assert cli("shrink", "site", *place, "-j", 1).err.count("(a link)") == 2
    assert not {"x.png", "linked/x.png"} & set(tree("out"))
    assert tree("private") == before


def test_workers_and_wildcards_give_the_same_tree(cli, site):
    cli("shrink", "site", "-o", "one", "-j", 1)
    cli("shrink", "site/img", "site/index.html", "-o", "two", "-j", 2)
    assert len(tree("two")) == 5 and tree("two").items() <= tree("one").items()


@pytest.mark.parametrize("options", [[], ["--quality", 70], ["--max-bytes", "6k"]])
def test_a_second_run_changes_nothing(cli, site, options):
    assert cli("shrink", "site", "--in-place", "-j", 1, *options).status == 0
    once = tree("site")
    assert once != site and set(once) == set(site)
    for place in (["--in-place"], ["-o", "out"], ["-o", "out"]):
        assert cli("shrink", "site", *place, "-j", 1, *options).status == 0
    assert tree("site") == once and tree("out").items() <= once.items()


def test_a_lower_quality_takes_effect_and_a_higher_one_does_not(cli):
    source, sizes = write("a.png", small_photo(), compress_level=0), []
    for quality in (100, None, 95, 60, 70, None):
        cli("shrink", source, "--in-place", *(["--quality", quality] if quality else []))
        sizes.append(source.stat().st_size)
    assert sizes[0] > sizes[1] == sizes[2] > sizes[3] == sizes[4] == sizes[5]


@pytest.mark.parametrize("format", ["jpeg", "png", "gif", "webp", "tiff"])
@pytest.mark.parametrize("options", [[], ["--quality", 50]])
def test_only_a_file_that_is_replaced_keeps_private_metadata(cli, format, options):
    source = Path(f"a.{format}")
    source.write_bytes(tagged(format))
    assert cli("shrink", source, "-o", "out/", *options).status == 0
    assert b"SECRET" not in tree("out")[source.name]
    assert cli("shrink", source, "--in-place", *options).status == 0
    assert b"SECRET" in source.read_bytes()


def test_a_damaged_picture_is_copied_without_secrets_or_fails_by_name(cli):
    Path("site").mkdir()
    Path("site/cut.png").write_bytes(tagged("png")[:-3000])
    Path("site/page.jpg").write_bytes(b"<html>SECRET")
    outcome = cli("shrink", "site", "-o", "out", "--json", "--report", "r.html", "-j", 1)
    assert [record["status"] for record in outcome.records] == ["kept", "failed"]
    assert outcome.status == 1 and "page.jpg" in outcome.err
    assert list(tree("out")) == ["cut.png"] and b"SECRET" not in tree("out")["cut.png"]


def test_an_output_inside_the_site_is_not_read_again(cli, site):
    for _ in range(2):
        assert (
            cli(
                "shrink", "site", "-o", "site/out", "--report", "site/r.html", "--force", "-j", 1
            ).status
            == 0
        )
    assert not {"out/index.html", "r.html"} & set(tree("site/out"))


def test_what_would_lose_a_file_or_mislead_is_refused(cli):
    first, second = write("x/a.png", small_photo()), write("y/a.png", screenshot())
    before = tree(".")
    assert cli("shrink", first, second, "-o", "out").is_refusal(1, "both")
    assert cli("shrink", first, "-o", first, "--force").is_refusal(1, "--in-place")
    assert cli("shrink", first, "-o", second).is_refusal(1, "--force")
    assert cli("shrink", first, "-o", "a.webp").is_refusal(1, "keeps the format")
    assert cli("shrink", first, "-o", "out", "--in-place").is_refusal(2, "one of them")
    assert cli("shrink", first, "--max-bytes", "lots").is_refusal(2, "50k")
    first.chmod(0o444)
    assert cli("shrink", first, "--in-place").is_refusal(1, "read-only")
    assert tree(".") == before
