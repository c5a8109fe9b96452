"""The conversations in a chat service's export: a zip, or the JSON list out of one."""

import io
import json
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import IO

from total_recall.agents.transcript import Transcript
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.workspace.records import Record

_LIST = r"(?:.*/)?conversations(?:[- ][^/]*)?\.json"
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_READ_CHARACTERS = 2**20


def has_conversations_with(transcript: Transcript, key: str) -> bool:
    is_renamed = transcript.head.lstrip().startswith("[") and f'"{key}"' in transcript.head
    if not (is_zip(transcript) or is_renamed or re.fullmatch(_LIST, transcript.path)):
        return False
    with closing(conversations(transcript)) as found:
        return key in next(found, {})


def is_zip(transcript: Transcript) -> bool:
    return transcript.head.startswith("PK\3\4")


def conversations(transcript: Transcript) -> Generator[Record, None, None]:
    """One at a time, since an export can be larger than the machine's memory."""
    import zipfile  # an idle run has no use for these
    import zlib

    if not is_zip(transcript):
        with open(transcript.path, "rb") as file:
            yield from _items(file, "it")
        return
    try:
        with zipfile.ZipFile(transcript.path) as archive:
            lists = [one for one in archive.infolist() if re.fullmatch(_LIST, one.filename)]
            _check_size(
                sum(one.file_size for one in lists), sum(one.compress_size for one in lists)
            )
            for member in sorted(lists, key=lambda one: one.filename):
                with archive.open(member) as packed:  # it yields no more than the stated size
                    yield from _items(packed, member.filename)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Failure(f"the zip cannot be read ({error}); download it again") from None


def _check_size(unpacked: int, packed: int) -> None:
    if unpacked > min(limits.EXPORT_BYTES, max(limits.STREAM_BYTES, limits.EXPORT_RATIO * packed)):
        raise Failure(
            f"its conversations unpack to {unpacked >> 20:,} MB; the limit is "
            f"{limits.EXPORT_BYTES >> 20:,} MB, and {limits.EXPORT_RATIO} times their packed size"
        )


def _items(file: IO[bytes], name: str) -> Iterator[Record]:
    """The streaming parsers refuse what real exports hold, such as half of an emoji."""
    text, decoder = io.TextIOWrapper(file, "utf-8-sig", "replace"), json.JSONDecoder(strict=False)
    held, place = text.read(_READ_CHARACTERS).lstrip(), 1
    while held.startswith("["):
        place = between.end() if (between := _BETWEEN_ITEMS.match(held, place)) else place
        if held.startswith("]", place):
            return
        try:
            item, place = decoder.raw_decode(held, place)
        except (ValueError, RecursionError):  # it is not all there yet
            if len(held) - place > limits.STREAM_BYTES:
                limit = limits.STREAM_BYTES >> 20
                raise Failure(f"{name} is damaged, or has a conversation over {limit} MB") from None
            if not (more := text.read(max(_READ_CHARACTERS, len(held) - place))):
                break
            held, place = f"[{held[place:]}{more}", 1
        else:
            if isinstance(item, dict):
                yield item
    raise Failure(f"{name} is damaged or cut off; download the export again")
