"""ImageDecoder, on the kinds of file that the backend cases leave out, and on damaged ones."""

import struct
import zlib

import numpy as np
import pytest
from onnx.backend.test.case.node import _image_decoder_data

import lanner
from tests import support
from tests.ops.classical import one_node

GENERATOR = np.random.default_rng(0)
RGB = GENERATOR.integers(256, size=(3, 9, 3), dtype=np.uint8)
PALETTE = GENERATOR.integers(256, size=(256, 3), dtype=np.uint8)
GREY, BITS = RGB[..., 0], RGB[..., 0] & 1


@pytest.fixture(scope="module")
def decode():
    session = support.session(one_node("ImageDecoder", np.uint8([])))
    return lambda data: session.run(None, {"x0": np.frombuffer(data, np.uint8)})[0]


def grey(samples):
    return np.repeat(np.uint8(samples)[..., None], 3, 2)


def text(samples):
    return " ".join(map(str, samples.ravel())).encode()


def padded(rows):
    return b"".join(row.tobytes() + bytes(-row.nbytes % 4) for row in rows)


def bmp(bits, pixels, compression=0, masks=(), width=9, height=3):
    colours = np.pad(PALETTE[: 2**bits if bits <= 8 else 0, ::-1], [(0, 0), (0, 1)])
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression)
    header += np.uint32(masks).tobytes() + colours.tobytes()
    return b"BM" + struct.pack("<8xI", 14 + len(header)) + header + pixels


def png(depth, kind, rows, *extras):
    chunks = [
        b"IHDR" + struct.pack(">IIBB3x", 9, 3, depth, kind),
        *extras,
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in chunks
    )


RUNS = bytes([2, 7, 0, 3, 1, 2, 3, 0, 0, 0, 5, 9, 0, 1])
FILES = {
    "P1": (b"P1 9 3\n" + text(BITS).replace(b" ", b""), grey(255 - 255 * BITS)),
    "P2": (b"P2 # a comment\n9 3 15\n" + text(GREY % 16), grey(GREY % 16 * 17)),
    "P3": (b"P3 9 3 255\n" + text(RGB), RGB),
    "P4": (b"P4 9 3\n" + np.packbits(BITS, 1).tobytes(), grey(255 - 255 * BITS)),
    "P5": (b"P5 9 3 65535\n" + GREY.repeat(2).tobytes(), grey(GREY)),
    "BMP 1": (bmp(1, padded(np.packbits(BITS[::-1], 1))), PALETTE[BITS]),
    "BMP 8 from the top": (bmp(8, padded(GREY), height=-3), PALETTE[GREY]),
    "BMP 16": (
        bmp(16, padded(np.uint16(BITS[::-1]) * 0x07E0), 3, [0xF800, 0x07E0, 0x1F]),
        grey(BITS) * np.uint8([0, 255, 0]),
    ),
    "BMP 32": (bmp(32, padded(RGB[::-1][..., [2, 1, 0, 0]])), RGB),
    "BMP runs": (bmp(8, RUNS, 1, width=5, height=2), PALETTE[[[9] * 5, [7, 7, 1, 2, 3]]]),
    "PNG with alpha": (png(8, 6, RGB[..., [0, 1, 2, 0]]), RGB),
    "PNG with a palette": (png(8, 3, GREY, b"PLTE" + PALETTE.tobytes()), PALETTE[GREY]),
    "PNG 16": (png(16, 2, RGB.repeat(2, 2)), RGB),
    "PNG 1": (png(1, 0, np.packbits(BITS, 1)), grey(255 * BITS)),
}
STORED = {
    name: getattr(_image_decoder_data, f"image_decoder_decode_{name}_rgb").data.tobytes()
    for name in ("jpeg", "jpeg2k", "bmp", "png", "tiff", "webp", "pnm")
}


@pytest.mark.parametrize("name", FILES)
def test_kinds_of_file(decode, name):
    data, expected = FILES[name]
    support.assert_close(decode(data), expected)


@pytest.mark.parametrize("data", [b"", b"P", b"GIF89a", b"P6 99999 99999 255 ", bmp(3, bytes(99))])
def test_what_is_no_image_gives_an_empty_one(decode, data):
    assert decode(data).shape == (0, 0, 3)


def test_an_absurd_size_is_refused(decode):
    with pytest.raises(lanner.Fail, match="BMP: it has 99999 by 99999 pixels"):
        decode(bmp(8, RUNS, 1, width=99999, height=99999))


@pytest.mark.parametrize("name", STORED)
def test_half_a_file_is_empty_and_silent(decode, name, capfd):
    assert decode(STORED[name][: len(STORED[name]) // 2]).shape == (0, 0, 3)
    assert capfd.readouterr() == ("", "")


def test_damage_is_survived_in_silence(decode, capfd):
    generator = np.random.default_rng(1)
    for data in [*STORED.values(), *(data for data, _ in FILES.values())]:
        for place in generator.integers(min(len(data), 200), size=20):
            damaged = bytearray(data)
            damaged[place] ^= 1 << generator.integers(4)
            try:
                assert decode(damaged).shape[2] == 3
            except lanner.NotImplemented as error:
                assert "pixels" in str(error)
    assert capfd.readouterr() == ("", "")
