"""--in-place loses nothing but colours, and is safe to repeat."""

import os
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import colors_of, small_photo, tree, write
from PIL import Image
from tagged import (
    CREDITS,
    GEO_TAGS,
    GPS,
    encoded,
    frames,
    opened,
    tagged,
    tiff_of,
    with_chunks,
    with_segments,
)

from imgcluster import quantize

WRITABLE = ["png", "gif", "webp", "tiff", "bmp", "jpeg"]
IN_PLACE = ["--in-place", "--format", "same"]
only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's attributes")


def file_of(format, data=None):
    path = Path(f"a.{format}")
    path.write_bytes(data or encoded(format))
    return path


def color_count(path):
    return len(colors_of(np.asarray(opened(path.read_bytes()).convert("RGB"))))


def identity(path):
    status = path.stat()
    return path.read_bytes(), status.st_ino, status.st_mtime_ns


@pytest.mark.parametrize("format", WRITABLE)
@pytest.mark.parametrize(
    "options",
    [
        "--quality 60 --space oklab",
        "-k 12 --dither floyd-steinberg",
        "-k 12 --min-region 9",
        "--palette black,white,red --dither floyd-steinberg",
    ],
)
def test_only_the_first_run_changes_a_file(cli, format, options):
    path = file_of(format)
    (first,) = cli("quantize", path, *IN_PLACE, *options.split(), "--json").records
    after = identity(path)
    (second,) = cli("quantize", path, *IN_PLACE, *options.split(), "--json", "--force").records
    assert (first["status"], second["status"]) == ("written", "unchanged")
    assert identity(path) == after
    if format != "jpeg":
        assert sorted(second["palette"]) == sorted(first["palette"])


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_an_animation_keeps_its_frames_and_credits(cli, format):
    path = file_of(format, tagged(format, animated=True))
    for status in ("written", "unchanged"):
        (record,) = cli("quantize", path, "--in-place", "--quality", 50, "--json").records
        assert record["status"] == status
    assert opened(path.read_bytes()).n_frames == 3
    assert b"XMP rights" in path.read_bytes()


def test_a_quality_floor_is_not_applied_again_and_again(cli):
    path, versions = write("a.png", small_photo()), set()
    for _ in range(4):
        options = ["--quality", 75, "--space", "oklab", "--skip-if-larger", "--in-place"]
        assert cli("quantize", path, *options).status == 0
        versions.add(path.read_bytes())
    assert len(versions) == 1
    assert color_count(path) == len(quantize(small_photo(), quality=75, space="oklab").palette)


@pytest.mark.parametrize(
    ("option", "first", "higher", "lower"),
    [("-k", 32, 64, 31), ("--quality", 60, 70, 50), ("--max-bytes", 6000, 9000, 4000)],
)
def test_a_lower_limit_still_takes_effect_and_a_higher_has_none(cli, option, first, higher, lower):
    path = write("a.png", small_photo())
    cli("quantize", path, "--in-place", option, first)
    after, colors = identity(path), color_count(path)
    assert cli("quantize", path, "--in-place", option, higher).status == 0
    assert identity(path) == after
    assert cli("quantize", path, "--in-place", option, lower).status == 0
    assert color_count(path) < colors


def test_other_options_or_another_palette_take_effect(cli):
    path, palette = write("a.png", small_photo()), Path("p.hex")
    cli("quantize", path, "--in-place", "-k", 8)
    for colors in ("000000\n808080\nffffff", "000000\nffffff"):
        palette.write_text(colors)
        (record,) = cli("quantize", path, "--in-place", "--palette", palette, "--json").records
        assert record["status"] == "written"


def test_a_repeat_makes_only_the_side_files_that_are_missing(cli):
    write("in/a.png", small_photo())
    command = ["quantize", "in/a.png", "--in-place", "-k", 5, "--dither", "floyd-steinberg"]
    command += ["--export-palette", ".gpl", "--masks"]
    assert cli(*command).status == 0
    files = tree("in")
    assert cli(*command, "--force").status == 0
    assert tree("in") == files
    assert cli(*command, "--export-palette", ".hex").status == 0
    (added,) = tree("in").keys() - files.keys()
    assert len(tree("in")[added].split()) == 5
    assert tree("in")["a.png"] == files["a.png"]


def test_a_folder_that_was_done_in_part_ends_as_after_one_run(cli):
    for folder in ("part", "clean"):
        for format in WRITABLE:
            write(f"{folder}/a.{format}", small_photo())
    options = [*IN_PLACE, "--quality", 60, "--dither", "atkinson", "--jobs", 1]
    assert cli("quantize", "part/a.png", "part/a.jpeg", "part/a.webp", *options).status == 0
    assert cli("quantize", "part", *options).status == 0
    assert cli("quantize", "clean", *options).status == 0
    assert tree("part") == tree("clean")


def test_a_shared_palette_is_not_applied_again(cli):
    write("in/a.png", small_photo()), write("in/b.png", 255 - small_photo())
    command = ["quantize", "in", "--in-place", "--shared", "-k", 9, "--dither", "floyd-steinberg"]
    command += ["--export-palette", "all.gpl", "--save-model", "model.json"]
    assert cli(*command).status == 0
    files = tree(".")
    assert cli(*command).status == 0
    assert tree(".") == files


@pytest.mark.parametrize("format", ["png", "gif", "webp", "tiff", "jpeg"])
def test_a_replaced_file_keeps_its_own_metadata_and_is_upright(cli, format):
    path = file_of(format, tagged(format, orientation=6))
    assert cli("quantize", path, *IN_PLACE, "-k", 8).status == 0
    data = path.read_bytes()
    assert [text for text in [*CREDITS[format], b"SECRET-1", b"SECRET-5"] if text not in data] == []
    if format != "gif":
        assert opened(data).getexif().get_ifd(GPS)[2] == (48, 51, 29)
        assert opened(data).getexif().get(274, 1) == 1
        assert opened(data).size == small_photo().shape[:2]
        assert not opened(data).info.get("icc_profile")


def test_the_byte_limit_counts_the_metadata(cli):
    text = (b"tEXt", b"Comment\0" + b"x" * 3000)
    path = file_of("png", with_chunks(encoded("PNG"), text))
    assert cli("quantize", path, "--in-place", "--max-bytes", 8000).status == 0
    assert 7000 < path.stat().st_size <= 8000
    assert text[1] in path.read_bytes()


def test_a_geotiff_keeps_its_position_and_loses_its_thumbnail(cli):
    thumbnail = {"data": small_photo()[::8, ::8], "subfiletype": 1}
    path = file_of("tif", tiff_of({"extratags": GEO_TAGS}, thumbnail))
    assert cli("quantize", path, "--in-place", "-k", 8).status == 0
    with tifffile.TiffFile(path) as tiff:
        (page,) = tiff.pages
        assert [page.tags[tag[0]].value for tag in GEO_TAGS] == [tag[3] for tag in GEO_TAGS]
        assert len(np.unique(tiff.asarray())) == 8


def test_a_streamed_file_keeps_its_position_and_is_replaced_once(cli, photo):
    path = file_of("tif", tiff_of({"data": photo, "extratags": GEO_TAGS, "tile": (16, 16)}))
    command = ["quantize", path, "--in-place", "-k", 8, "--dither", "atkinson"]
    command += ["--max-pixels", 200_000]
    assert cli(*command).status == 0
    after = identity(path)
    assert cli(*command).status == 0
    assert identity(path) == after
    assert color_count(path) <= 8
    assert opened(after[0]).tag_v2[33922] == GEO_TAGS[1][3]


def holding(what):
    half = small_photo()[::2, ::2]
    if what == "page":
        return "tif", tiff_of({"metadata": None}, {"data": half, "metadata": None})
    if what == "pyramid":
        return "tif", tiff_of({"subifds": 1}, {"data": half, "subfiletype": 1})
    if what == "layers":
        return "tif", tiff_of({"extratags": [(37724, 7, 8, b"Adobe Ph", True)]})
    if what == "gain map":
        return "jpg", encoded("MPO", save_all=True, append_images=[Image.fromarray(half)])
    if what == "video":
        return "jpg", encoded("JPEG") + b"\0\0\0\x10ftypmp42\0\0\0\0"
    if what == "signature":
        return "jpg", with_segments(encoded("JPEG"), (0xEB, b"JP\0\1\0\0\0\1jumbc2pa"))
    return "png", encoded("PNG", default_image=True, **frames(True))


@pytest.mark.parametrize(
    "what", ["page", "pyramid", "layers", "gain map", "video", "signature", "poster"]
)
def test_a_file_that_holds_more_than_the_result_can_is_refused(cli, what):
    path = file_of(*holding(what))
    before = tree(".")
    assert cli("quantize", path, *IN_PLACE, "-k", 8).is_refusal(1, path.name, "holds")
    assert tree(".") == before


@pytest.mark.parametrize("format", ["png", "jpeg", "tiff"])
def test_a_kept_file_is_not_touched(cli, format):
    path = file_of(format, tagged(format))
    before = identity(path)
    (record,) = cli("quantize", path, *IN_PLACE, "--quality", 100, "--json").records
    assert record["status"] == "kept"
    assert identity(path) == before


@pytest.mark.parametrize("format", ["png", "jpeg", "tiff", "webp", "avif"])
def test_a_kept_copy_has_the_credits_and_no_position(cli, format):
    path = file_of(format, tagged(format))
    assert cli("quantize", path, "--quality", 100, "-o", "out").status == 0
    (copy,) = tree("out").values()
    assert b"SECRET" not in copy
    assert [credit for credit in CREDITS[format] if credit not in copy] == []


def test_naming_the_input_as_the_output_is_as_careful(cli):
    path = file_of("png", tagged("png"))
    assert cli("quantize", path, "--in-place", "-o", path, "--quality", 60).status == 0
    after = identity(path)
    assert b"PNG rights" in after[0]
    assert cli("quantize", path, "--in-place", "-o", path, "--quality", 60).status == 0
    assert identity(path) == after


def test_a_read_only_file_is_refused(cli):
    path = file_of("png")
    path.chmod(0o444)
    before = identity(path)
    assert cli("quantize", path, "--in-place", "-k", 4, "--force").is_refusal(1, "read-only")
    assert identity(path) == before


def set_acl(path, name, user):
    """Let one more user read and write. The entries are tags, permissions and identifiers."""
    entries = [(1, 6, -1), (2, 6, user), (4, 4, -1), (16, 6, -1), (32, 0, -1)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{name}", value)
        os.setxattr(path, "user.origin", b"scanner")
    except OSError:
        pytest.skip("this file system has no ACLs or no extended attributes")


def attributes(path):
    status = path.stat()
    extended = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, extended


@only_on_linux
@pytest.mark.parametrize("has_acl", [False, True])
def test_owner_permissions_and_attributes_are_kept_and_none_inherited(cli, has_acl):
    path = file_of("png")
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o2640)
    if has_acl:
        set_acl(path, "access", 4321)
    set_acl(".", "default", 9999)
    before = attributes(path)
    assert cli("quantize", path, "--in-place", "-k", 4).status == 0
    assert color_count(path) == 4
    assert attributes(path) == before


@only_on_linux
def test_a_symbolic_link_stays_one_and_a_hard_link_keeps_the_original(cli):
    path = file_of("png")
    original = path.read_bytes()
    Path("soft.png").symlink_to(path)
    Path("hard.png").hardlink_to(path)
    (record,) = cli("quantize", "soft.png", "--in-place", "-k", 4, "--json").records
    assert Path("soft.png").is_symlink()
    assert color_count(path) == 4
    assert Path("hard.png").read_bytes() == original
    assert "hard link" in record["notes"][0]
