"""Calibration and credits that lie among other things, outside EXIF's usual places."""

import io
from pathlib import Path

import tifffile
from pictures import noise, small_photo, write

from imgcluster.write.metadata import stripped

FEI = (
    "[User]\r\nDate=01/02/2020\r\nUser=secret\r\n\r\n[Scan]\r\nDwelltime=1e-005\r\n"
    "PixelWidth=2.5e-009\r\nPixelHeight=2.5e-009\r\n\r\n[Stage]\r\nStageX=0.01\r\n"
)
ZEISS = (
    "0\r\n0\r\n0\r\n2.5e-009\r\n3\r\nSV_USER_NAME\r\nUser Name = secret\r\nAP_IMAGE_PIXEL_SIZE\r\n"
    "Image Pixel Size = 2.5 nm\r\nAP_DATE\r\nDate :2 Jan 2020\r\n"
)


def test_a_copy_keeps_an_electron_microscopes_scale_and_not_its_operator(cli):
    tags = [(34682, "s", 0, FEI, True), (34118, "s", 0, ZEISS, True)]
    tifffile.imwrite("a.tif", noise(40, 40) // 64 * 60, extratags=tags, metadata=None)
    copy = stripped("a.tif", "tiff", Path("a.tif").read_bytes())
    assert stripped("a.tif", "tiff", copy) == copy
    assert cli("shrink", "a.tif", "-o", "b.tif").status == 0
    for data in (copy, Path("b.tif").read_bytes()):
        assert b"secret" not in data
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            assert tiff.fei_metadata == {"Scan": {"PixelWidth": 2.5e-9, "PixelHeight": 2.5e-9}}
            assert tiff.sem_metadata.keys() == {"", "ap_image_pixel_size"}
            assert tiff.sem_metadata["ap_image_pixel_size"][1:] == (2.5, "nm")


def test_resizing_in_place_is_refused_where_a_microscopes_scale_would_be_wrong(cli):
    tifffile.imwrite("a.tif", noise(40, 40), extratags=[(34682, "s", 0, FEI, True)], metadata=None)
    outcome = cli("quantize", "a.tif", "-k", 4, "--resize", "20x20", "--in-place")
    assert outcome.is_refusal(1, "calibration")


def test_an_avif_keeps_the_copyright_in_a_box_of_xmp_and_loses_the_place():
    box = bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + (
        b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        b'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:p="http://ns.adobe.com/photoshop/1.0/">'
        b"<dc:rights>Mine</dc:rights><p:City>secret</p:City></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    plain = write("a.avif", small_photo()[:32, :32]).read_bytes()
    copy = stripped("a.avif", "avif", plain + (len(box) + 8).to_bytes(4) + b"uuid" + box)
    assert copy.startswith(plain)
    assert b"Mine" in copy
    assert b"secret" not in copy
    assert stripped("a.avif", "avif", copy) == copy
