"""Hashes of plain data and of files, which are the same on every machine and in every run."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """Return a hash of the parts as 32 hexadecimal digits. The parts must be JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def seed_from(*parts: object) -> int:
    """Return a 128-bit seed that depends on the parts, but does not reveal them."""
    return int(digest("seed", *parts), 16)


def content_hash(path: Path) -> str:
    """Return the SHA-256 of a file, or a hash of all files under a folder that are not hidden."""
    if path.is_dir():
        entries = [entry for entry in sorted(path.iterdir()) if not entry.name.startswith(".")]
        return digest([(entry.name, content_hash(entry)) for entry in entries])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
