"""The two hashes that saved models hold, compiled: a call to Python's costs more than the rest of a link."""

import zlib

import numpy as np

from pdhp.text.cells import Cells
from pdhp.text.characters import CASE, Bytes
from pdhp.text.compiling import inlined, jit
from pdhp.text.instructions import cell_at, rotated

_ONES = 0xFFFFFFFF
_CRC = np.array([zlib.crc32(bytes([byte]), _ONES) ^ _ONES for byte in range(256)])
_A, _Z = b"AZ"

# BLAKE2b, as RFC 7693 has it.
_BLOCK, _ROUNDS = 128, 12
_SEVEN_BYTES_NO_KEY = 0x01010007
_IV = np.array(
    [
        0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B, 0xA54FF53A5F1D36F1,
        0x510E527FADE682D1, 0x9B05688C2B3E6C1F, 0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179,
    ],
    np.uint64,
).view(np.int64)  # fmt: skip
_SIGMA = (
    "0123456789abcdef", "ea489fd61c02b753", "b8c052fdae367194", "7931dcbe265a40f8", "905724afe1bc683d",
    "2c6a0b834d75fe19", "c51fed4a0763928b", "db7ec13950f4862a", "6fe9b308c2d714a5", "a2847615fb9e3cd0",
)  # fmt: skip
_OFFSETS = np.array([[8 * int(digit, 16) for digit in _SIGMA[r % 10]] for r in range(_ROUNDS)]).ravel()


@jit
def short_hash(data: Bytes, start: int, stop: int) -> int:
    """From 1 to 65,535: enough to tell whether two posts have the same site or subreddit.

    It is of the name in lower case, and leaves ASCII's letters so.
    """
    crc = _ONES
    for at in range(start, stop):
        data[at] |= CASE * (_A <= data[at] <= _Z)
        crc = _CRC[(crc ^ data[at]) & 0xFF] ^ crc >> 8
    return (crc ^ _ONES) % 0xFFFF + 1


@inlined
def _mix(a: int, b: int, c: int, d: int, data: Bytes, block: int, turn: int) -> tuple[int, int, int, int]:
    a += b + cell_at(data, block + _OFFSETS[turn])
    d = rotated(d ^ a, 32)
    c += d
    b = rotated(b ^ c, 24)
    a += b + cell_at(data, block + _OFFSETS[turn + 1])
    d = rotated(d ^ a, 16)
    c += d
    return a, rotated(b ^ c, 63), c, d


@jit
def page_hash(data: Bytes, start: int, stop: int, h: Cells) -> int:
    """One more than the seven bytes of BLAKE2b, read as big-endian. It overwrites a block after `stop`."""
    for at in range(stop, stop + _BLOCK):
        data[at] = 0
    for i in range(8):
        h[i] = _IV[i]
    h[0] ^= _SEVEN_BYTES_NO_KEY
    for block in range(start, stop, _BLOCK):
        a0, a1, a2, a3, b0, b1, b2, b3 = h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7]
        c0, c1, c2, c3, d1, d3 = _IV[0], _IV[1], _IV[2], _IV[3], _IV[5], _IV[7]
        d0, d2 = _IV[4] ^ min(block + _BLOCK, stop) - start, _IV[6] ^ -1 * (block + _BLOCK >= stop)
        for turn in range(0, 16 * _ROUNDS, 16):
            a0, b0, c0, d0 = _mix(a0, b0, c0, d0, data, block, turn)
            a1, b1, c1, d1 = _mix(a1, b1, c1, d1, data, block, turn + 2)
            a2, b2, c2, d2 = _mix(a2, b2, c2, d2, data, block, turn + 4)
            a3, b3, c3, d3 = _mix(a3, b3, c3, d3, data, block, turn + 6)
            a0, b1, c2, d3 = _mix(a0, b1, c2, d3, data, block, turn + 8)
            a1, b2, c3, d0 = _mix(a1, b2, c3, d0, data, block, turn + 10)
            a2, b3, c0, d1 = _mix(a2, b3, c0, d1, data, block, turn + 12)
            a3, b0, c1, d2 = _mix(a3, b0, c1, d2, data, block, turn + 14)
        for i, cell in enumerate((a0 ^ c0, a1 ^ c1, a2 ^ c2, a3 ^ c3, b0 ^ d0, b1 ^ d1, b2 ^ d2, b3 ^ d3)):
            h[i] ^= cell
    digest = 0
    for i in range(7):
        digest = digest << 8 | h[0] >> 8 * i & 0xFF
    return digest + 1
