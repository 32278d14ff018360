"""The checksum of a `.net` file: the SHA-256 of its HDF5 bytes, in a line after them, which HDF5 ignores.

It covers bytes and not values, so damage is found before it reaches the HDF5 library, which can crash on it.
"""

from hashlib import sha256

from netx_export.errors import InputError

_LABEL = b"\nlava-sgn sha256 "
_LINE_BYTES = len(_LABEL) + 2 * sha256().digest_size


def append_checksum(content: bytes) -> bytes:
    return content + _LABEL + sha256(content).hexdigest().encode()


def remove_checksum(content: bytes) -> bytes:
    return content[:-_LINE_BYTES] if content[-_LINE_BYTES:].startswith(_LABEL) else content


def verify_checksum(content: bytes) -> bool:
    """Whether there is a checksum. One that does not match is refused."""
    body = remove_checksum(content)
    if len(body) == len(content):
        return False
    if append_checksum(body) != content:
        raise refusal("does not match its contents")
    return True


def refusal(problem: str) -> InputError:
    return InputError(
        f"Its checksum {problem}, so it was damaged or changed after it was written. Copy or export it "
        "again. If you edited it on purpose, call netx_export.files.renew_checksum on it."
    )
