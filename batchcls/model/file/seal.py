"""A checksum inside the model file, over all the rest of it.

It is read from the bytes, because onnxruntime must not be given a damaged graph. A metadata entry
is stored as its key, the byte 0x12, the length of its value, and the value.
"""

import hashlib
import re

CHECKSUM_KEY = "batchcls.checksum"
UNSEALED = "0" * 64
_ENTRY = CHECKSUM_KEY.encode() + bytes([0x12, len(UNSEALED)])
_VERSION = re.compile(rb"batchcls\.format_version\x12[\x01-\x04](\d+)")


def sealed(content: bytes) -> bytes:
    """The file with its checksum in place of `UNSEALED`."""
    start = content.rindex(_ENTRY) + len(_ENTRY)
    return content[:start] + _checksum(content, start) + content[start + len(UNSEALED) :]


def is_intact(content: bytes) -> bool:
    """Files of version 1 have no checksum, so nothing speaks against them."""
    if (entry := content.rfind(_ENTRY)) < 0:
        return stated_version(content) in (None, 1)
    start = entry + len(_ENTRY)
    return content[start : start + len(UNSEALED)] == _checksum(content, start)


def stated_version(content: bytes) -> int | None:
    found = _VERSION.match(content, max(content.rfind(b"batchcls.format_version\x12"), 0))
    return int(found[1]) if found else None


def _checksum(content: bytes, start: int) -> bytes:
    digest, view = hashlib.sha256(), memoryview(content)
    digest.update(view[:start])
    digest.update(view[start + len(UNSEALED) :])
    return digest.hexdigest().encode()
