"""Ids that are made from what they name."""


def digest(*parts: str, length: int = 12) -> str:
    """A short id that is the same whenever its parts are."""
    import hashlib  # loads OpenSSL, which hooks cannot afford

    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:length]
