"""Files with credits that must survive, and with private metadata, all marked SECRET."""

import io
import struct

import numpy as np
import PIL
import pytest
import tifffile
from pictures import small_photo
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

from imgcluster.containers import png_chunk

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GPS, EXIF = 0x8825, 0x8769
GEO_TAGS = [
    (33550, "d", 3, (10.0, 10.0, 0.0), True),
    (33922, "d", 6, (0, 0, 0, 500000.0, 4100000.0, 0), True),
    (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633), True),
]


def xmp_of(attributes="", elements=""):
    return f"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:d="http://purl.org/dc/elements/1.1/" {attributes}>
   <d:creator><rdf:Seq><rdf:li>XMP author</rdf:li></rdf:Seq></d:creator>
   <d:rights><rdf:Alt><rdf:li xml:lang="x-default">XMP rights</rdf:li></rdf:Alt></d:rights>
   {elements}
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()


XMP = xmp_of(
    'xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" drone-dji:LRFTargetLat="SECRET-1" '
    'xmlns:dwc="http://rs.tdwg.org/dwc/index.htm"',
    "<dwc:decimalLatitude>SECRET-2</dwc:decimalLatitude><!-- SECRET-3 -->"
    "<d:description>SECRET-4</d:description><undeclared:Place>SECRET-5</undeclared:Place>",
)
IPTC = b"".join(
    struct.pack(">BBBH", 0x1C, 2, number, len(text)) + text
    for number, text in [(80, b"IPTC author"), (90, b"SECRET-city"), (116, b"IPTC rights")]
)


def resource(number, value):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(value)) + value + bytes(len(value) % 2)


def exif_of(orientation=1, private=True):
    exif = Image.Exif()
    exif.update({274: orientation, 315: "EXIF author", 33432: "EXIF rights"})
    if private:
        exif[272] = "SECRET-model"
        exif[GPS] = {1: "N", 2: (48.0, 51.0, 29.0), 18: "SECRET-datum"}
        exif[EXIF] = {37500: b"SECRET-maker-note", 40961: 65535, 40962: 4000, 42033: "SECRET-no"}
    return exif.tobytes()


def encoded(format, pixels=None, **settings):
    if format.upper() == "AVIF" and {"save_all", "exif"} <= {*settings} and PIL.__version__ < "13":
        pytest.skip("Pillow 12 crashes while it writes an AVIF animation with an orientation")
    stream = io.BytesIO()
    Image.fromarray(small_photo() if pixels is None else pixels).save(stream, format, **settings)
    return stream.getvalue()


def tiff_of(*pages, **settings):
    """Write pages, each given as the keywords of `TiffWriter.write`."""
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream, **settings) as writer:
        for page in pages:
            writer.write(**{"data": small_photo()} | page)
    return stream.getvalue()


def with_segments(jpeg, *segments):
    framed = (struct.pack(">BBH", 0xFF, kind, len(body) + 2) + body for kind, body in segments)
    return b"".join([jpeg[:2], *framed, jpeg[2:]])


def with_chunks(png, *chunks):
    return png[:33] + b"".join(png_chunk(*chunk) for chunk in chunks) + png[33:]


def with_blocks(gif, *blocks):
    return b"".join([b"GIF89a", gif[6:-1], *blocks, b";"])


def frames(animated):
    photo = small_photo()
    more = [Image.fromarray(photo[::-1]), Image.fromarray(255 - photo)]
    return {"save_all": True, "append_images": more, "duration": 50} if animated else {}


def tagged(format, orientation=1, animated=False):
    """Return a file with credits and secrets in each place that its format has for them."""
    settings = {"exif": exif_of(orientation), "xmp": XMP, **frames(animated)}
    if format == "jpeg":
        photoshop = b"Photoshop 3.0\0" + resource(0x0404, IPTC) + resource(0x0FA0, b"SECRET-6")
        plain = encoded("JPEG", comment="SECRET-7", icc_profile=PROFILE, **settings)
        return with_segments(plain, (0xED, photoshop), (0xE6, b"GoPro\0SECRET-8"))
    if format == "png":
        text = PngImagePlugin.PngInfo()
        text.add_text("Author", "PNG author")
        text.add_text("Copyright", "PNG rights")
        text.add_text("Location", "SECRET-6")
        text.add_itxt("XML:com.adobe.xmp", XMP.decode())
        plain = encoded("PNG", pnginfo=text, icc_profile=PROFILE, dpi=(300, 150), **settings)
        return with_chunks(plain, (b"prVt", b"SECRET-7"))
    if format == "gif":
        xmp = b"!\xff\x0bXMP DataXMP" + XMP + bytes([1, *range(255, -1, -1), 0])
        plain = encoded("GIF", comment="SECRET-6\nCopyright GIF rights", **frames(animated))
        return with_blocks(plain, xmp, b"!\xff\x0bSomeProgram\x08SECRET-7\0")
    if format == "tiff":
        tags = Image.Exif()
        tags.load(settings["exif"])
        tags.update({270: "SECRET-6", 700: XMP, 34377: resource(0x0404, IPTC)})
        return encoded("TIFF", exif=tags, icc_profile=PROFILE, dpi=(300, 150))
    if format == "heic":
        import pillow_heif

        stream = io.BytesIO()
        pillow_heif.from_pillow(Image.fromarray(small_photo()[:64, :64])).save(stream, **settings)
        return stream.getvalue()
    if format == "avif":
        return encoded("AVIF", speed=10, icc_profile=PROFILE, **settings)
    return encoded("WEBP", icc_profile=PROFILE, **settings)


CREDITS = {
    format: [f"{place} {what}".encode() for place in places for what in ("author", "rights")]
    for format, places in {
        "jpeg": ["EXIF", "XMP", "IPTC"],
        "png": ["EXIF", "XMP", "PNG"],
        "gif": ["XMP"],
        "tiff": ["EXIF", "XMP", "IPTC"],
        "webp": ["EXIF", "XMP"],
        "avif": ["EXIF", "XMP"],
        "heic": ["EXIF", "XMP"],
    }.items()
}


def opened(data):
    return Image.open(io.BytesIO(data))


def all_pixels(data):
    """Return the bytes of every frame, page or further picture."""
    if data[8:12] == b"heic":
        import pillow_heif

        return [np.array(image).tobytes() for image in pillow_heif.open_heif(data)]
    return [frame.convert("RGBA").tobytes() for frame in ImageSequence.Iterator(opened(data))]
