"""Reads zstd, which may unpack to far more than fits in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from total_recall.core import limits

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# zstd packs at most 32,768 to 1, so this much input cannot unpack to more than 32 MB.
_PACKED_BYTES = 1024


@contextmanager
def decompressed(packed: IO[bytes]) -> Iterator[IO[bytes]]:
    """A seekable copy. Of an overlong line it keeps just enough for a reader to refuse it."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(2 * limits.LINE_BYTES) as copy:
        line_bytes = 0
        for chunk in _chunks(packed):
            end = chunk.rfind(b"\n")
            if end >= 0 or line_bytes <= limits.LINE_BYTES:
                copy.write(chunk)
            if copy.tell() > max(limits.FILE_BYTES, limits.COMPRESSION_RATIO * packed.tell()):
                raise ValueError(
                    f"it unpacks to over the limit of {limits.COMPRESSION_RATIO:,} times its size"
                )
            line_bytes = line_bytes + len(chunk) if end < 0 else len(chunk) - end - 1
        copy.seek(0)
        yield copy


def decompress_line(packed: bytes) -> bytes:
    """Stops as soon as the line is over the limit."""
    line = bytearray()
    for chunk in _chunks(io.BytesIO(packed)):
        line += chunk
        if len(line) > limits.LINE_BYTES:
            break
    return bytes(line)


def _chunks(packed: IO[bytes]) -> Iterator[bytes]:
    """Frame by frame, since zstandard's stream reader takes a cut-off file for a whole one."""
    import zstandard

    zstd = zstandard.ZstdDecompressor()
    frame, data = zstd.decompressobj(), b""
    while data := data or packed.read(_PACKED_BYTES):
        frame = zstd.decompressobj() if frame.eof else frame
        try:
            yield frame.decompress(data)
        except zstandard.ZstdError as error:
            raise ValueError(f"its zstd data is damaged ({error})") from None
        data = frame.unused_data
    if not frame.eof:
        raise ValueError("its zstd data is cut off")
