import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from pathjudge.errors import InputError, TooLargeError
from pathjudge.images.prepare import prepare_image, read_rgb
from tests.support.cpu import cpu_limit
from tests.support.study import encoded, picture

PINK = (220, 120, 170)


def prepared(data, **options):
    return Image.open(io.BytesIO(prepare_image(data, **options).data))


def assert_colour(image, expected, at=(2, 2), tolerance=4):
    assert image.convert("RGB").getpixel(at) == pytest.approx(expected, abs=tolerance)


def exif(**tags):
    data = Image.Exif()
    data.update({274: tags.get("orientation", 1), 270: "Jane Doe"})
    return data


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
def test_every_format_gives_the_picture_without_metadata(kind):
    text = PngImagePlugin.PngInfo()
    text.add_text("Patient", "Jane Doe")
    image = Image.new("RGB", (40, 20), PINK)
    data = encoded(image, kind, exif=exif(), comment="Jane Doe", pnginfo=text, xmp=b"Jane Doe")
    result = prepare_image(data + (b"Jane Doe" if kind == "JPEG" else b""))
    assert b"Jane" not in result.data
    assert (result.width, result.height) == (40, 20)
    assert_colour(Image.open(io.BytesIO(result.data)), PINK)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_is_not_encoded_again(options):
    clean = picture(size=(64, 64), **options)
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert prepare_image(clean).data == clean
    assert (
        prepare_image(picture(size=(64, 64), exif=exif(), icc_profile=srgb, **options)).data
        == clean
    )


def test_the_longer_side_is_capped():
    assert prepared(picture(size=(200, 100)), max_size=50).size == (50, 25)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_laid_on_white(mode):
    options = {"transparency": 0} if mode == "P" else {}
    assert_colour(prepared(encoded(Image.new(mode, (8, 8), 0), "PNG", **options)), (255, 255, 255))


def test_cmyk_is_converted():
    image = prepared(encoded(Image.new("RGB", (8, 8), PINK).convert("CMYK"), "JPEG"))
    assert image.mode == "RGB"
    assert_colour(image, PINK)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_orientation_6_is_turned_upright(kind):
    image = Image.new("RGB", (64, 32), "white")
    image.paste("black", (0, 0, 16, 16))
    upright = prepared(encoded(image, kind, exif=exif(orientation=6)))
    assert upright.size == (32, 64)
    assert_colour(upright, (0, 0, 0), at=(28, 4))
    assert not upright.getexif()


def tiff(pixels, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, pixels, **options)
    return out.getvalue()


DEEP = {
    "png": imagecodecs.png_encode,
    "tiff": tiff,
    "lzw big-endian tiff": lambda pixels: tiff(pixels, compression="lzw", byteorder=">"),
}


@pytest.mark.parametrize("save", DEEP)
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("colour", [PINK, (220,)])
def test_deep_images_are_scaled_by_the_depth_in_use(save, bits, colour):
    pixels = np.squeeze(np.full((8, 8, len(colour)), colour) / 255 * (2**bits - 1)).astype(
        np.uint16
    )
    assert_colour(prepared(bytes(DEEP[save](pixels))), (colour * 3)[:3])


def test_a_scale_bar_or_hot_pixel_does_not_darken_the_picture():
    pixels = np.full((200, 200), 3520, np.uint16)
    pixels[190, 100:180], pixels[100, 100] = 65_535, 9000
    assert_colour(prepared(tiff(pixels)), (219, 219, 219))


def test_tiffs_with_several_pages():
    thumbnail, full = Image.new("RGB", (8, 8)), Image.new("RGB", (80, 80), PINK)
    assert_colour(prepared(encoded(thumbnail, "TIFF", save_all=True, append_images=[full])), PINK)
    with pytest.raises(InputError, match="export it as RGB"):
        prepare_image(tiff(np.zeros((3, 8, 8), np.uint8), imagej=True, metadata={"axes": "CYX"}))


def test_deep_tiffs_in_other_layouts():
    pixels = (np.full((8, 16, 3), PINK) * 16).astype(np.uint16)
    planar = tiff(np.moveaxis(pixels, 2, 0), planarconfig="separate", photometric="rgb")
    assert_colour(prepared(planar), PINK)
    assert prepared(tiff(pixels, extratags=[(274, "H", 1, 6)])).size == (8, 16)
    assert_colour(prepared(tiff(np.full((8, 8), 0.5, np.float32))), (128, 128, 128))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
def test_a_truncated_image_is_refused(kind):
    whole = picture(size=(200, 200), kind=kind)
    with pytest.raises(InputError):
        prepare_image(whole[: len(whole) * 3 // 4])


OTHER_FORMATS = {
    "GIF": picture(kind="GIF"),
    "AVIF": picture(kind="AVIF"),
    "JPEG 2000": picture(kind="JPEG2000"),
    "JPEG XL": bytes(imagecodecs.jpegxl_encode(np.zeros((8, 8, 3), np.uint8))),
    "PDF": picture(kind="PDF"),
    "HEIC": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic",
    "DICOM": bytes(128) + b"DICM\2\0",
    "Zeiss CZI": b"ZISRAWFILE" + bytes(22),
    "SVG": b'<?xml version="1.0"?>\n<svg></svg>',
}


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_other_formats_are_refused_by_name(name):
    with pytest.raises(InputError, match=rf"not a JPEG.* its format is {name}\."):
        prepare_image(OTHER_FORMATS[name])


def test_tiffs_that_are_not_read_are_refused_by_cause():
    with pytest.raises(InputError, match="compression: JPEG2000"):
        prepare_image(tiff(TISSUE, compression="jpeg2000"))
    with tifffile.TiffWriter(raw := io.BytesIO()) as writer:
        writer.write(TISSUE[::8, ::8], subfiletype=1, subifds=1)
        writer.write(TISSUE)
    with pytest.raises(InputError, match="only its preview"):
        prepare_image(raw.getvalue())


TISSUE = np.asarray(
    Image.open(io.BytesIO(picture(size=(4, 3)))).resize((80, 48), Image.Resampling.BICUBIC)
)


def assert_tissue(data):
    for image in prepared(data), read_rgb(data):
        assert np.abs(np.asarray(image).astype(int) - TISSUE).mean() < 3
    assert prepare_image(data).cautions == []


def as_qupath_writes(**options):
    file = io.BytesIO(tiff(TISSUE, compression="jpeg", tile=(32, 32), **options))
    with tifffile.TiffFile(file, mode="r+") as written:
        assert written.pages[0].photometric == tifffile.PHOTOMETRIC.YCBCR
        written.pages[0].tags["PhotometricInterpretation"].overwrite(2)
    return file.getvalue()


@pytest.mark.parametrize("layout", [{}, {"byteorder": ">"}, {"byteorder": ">", "bigtiff": True}])
@pytest.mark.parametrize("subsampling", [(1, 1), (2, 2)])
def test_ycbcr_tiles_under_an_rgb_tag(subsampling, layout):
    data = as_qupath_writes(subsampling=subsampling, **layout)
    assert_tissue(data)
    with pytest.raises(InputError, match="cut short"):
        prepare_image(data[:-50])


def test_jpeg_tiffs_whose_tag_is_true():
    assert_tissue(tiff(TISSUE, compression="jpeg"))
    assert_tissue(tiff(TISSUE, compression="jpeg", compressionargs={"outcolorspace": "rgb"}))
    assert_tissue(encoded(Image.fromarray(TISSUE), "TIFF", compression="jpeg", quality=95))


@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [
        ("ImageLength", 480, "a part is missing"),
        ("StripByteCounts", 0, "a part is missing"),
        ("ImageLength", 2**22, "million pixels"),
        ("ImageWidth", 2**21, "a side of the image is longer"),
    ],
)
def test_a_tiff_that_states_more_than_it_has(tag, value, cause):
    file = io.BytesIO(tiff(TISSUE, byteorder=">", bigtiff=True))
    with tifffile.TiffFile(file, mode="r+") as written:
        written.pages[0].tags[tag].overwrite(value)
    with pytest.raises(InputError, match=cause):
        prepare_image(file.getvalue())


UNSEEN = {
    "tiff": lambda pixels: tiff(pixels, extrasamples=["unassalpha"]),
    "premultiplied tiff": lambda pixels: tiff(pixels, extrasamples=["assocalpha"]),
    "deep tiff": lambda pixels: tiff(pixels.astype(np.uint16) * 257, extrasamples=["unassalpha"]),
    "png": lambda pixels: encoded(Image.fromarray(pixels), "PNG"),
}


@pytest.mark.parametrize("save", UNSEEN)
def test_an_alpha_that_is_all_zero_hides_nothing(save):
    pixels = np.dstack([TISSUE, np.zeros(TISSUE.shape[:2], np.uint8)])
    assert_tissue(UNSEEN[save](pixels))
    pixels[24:, :, 3] = 255
    assert_colour(prepared(UNSEEN[save](pixels)), (255, 255, 255))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_picture_of_one_colour_is_noticed(kind):
    for mode, colour in ("RGB", PINK), ("L", 0):
        assert prepare_image(encoded(Image.new(mode, (40, 20), colour), kind)).is_flat
    # At an eighth of its size, this is one grey.
    fine = Image.fromarray((np.indices((32, 32)).sum(axis=0) % 2 * 255).astype(np.uint8))
    assert not prepare_image(encoded(fine, kind)).is_flat


def test_endless_pages_and_scans_cost_little():
    tags = [(256, 1), (257, 1), (258, 8), (262, 1), (273, 0), (279, 1)]
    page = struct.pack("<H", len(tags)) + b"".join(
        struct.pack("<HHII", t, 4, 1, v) for t, v in tags
    )
    pages = (page + struct.pack("<I", 8 + n * (len(page) + 4)) for n in range(1, 100_000))
    stack = b"II*\0\x08\0\0\0" + b"".join(pages) + page + bytes(4)
    jpeg = picture(progressive=True)
    last_scan = jpeg[jpeg.rindex(b"\xff\xda") : -2]
    with cpu_limit(5):
        assert "holds 1,000 or more pictures" in prepare_image(stack).cautions[0]
        with pytest.raises(InputError, match="more than 500 scans"):
            prepare_image(jpeg[:-2] + last_scan * 1000 + jpeg[-2:])


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = picture(kind="PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(TooLargeError):
        prepare_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
