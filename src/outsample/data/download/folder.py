"""The user's folder: files, a record of where each came from, and no overwriting."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from outsample.data.download.snapshots import sha256, write_whole
from outsample.errors import InputError

_RECORD = "downloads.json"


@dataclass(frozen=True)
class File:
    """A download that is ready to be saved."""

    content: bytes
    summary: str
    sources: Mapping[str, str]
    """The SHA-256 of each reply that went into it, by address or symbol."""


def check_free(folder: Path, names: Iterable[str]) -> dict[str, Any]:
    """Refuse to replace anything but an untouched earlier download. Returns the folder's record."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    path = folder / _RECORD
    try:
        record = json.loads(path.read_bytes()) if path.exists() else {}
        hashes = {name: entry["sha256"] for name, entry in record.items()}
    except (ValueError, AttributeError, KeyError, TypeError):
        raise InputError(f"{path} is not a record of downloads. Move it, or choose another --out.") from None
    for name in names:
        path = folder / name
        if path.exists() and (path.is_dir() or sha256(path.read_bytes()) != hashes.get(name)):
            raise InputError(f"{path} was not downloaded, or has been edited since. Move it, or choose another --out.")
    return record


def save(folder: Path, files: Mapping[str, File], day: date) -> list[Path]:
    """Write the files whole, never appending: adjusted prices change all the way back with each dividend.

    Returns where the different, earlier downloads of the same names went.
    """
    record, moved = check_free(folder, files), []
    for name, file in files.items():
        digest, earlier = sha256(file.content), record.get(name)
        if (folder / name).exists() and earlier and earlier["sha256"] != digest:
            kept = f"earlier/{earlier['date']}-{earlier['sha256'][:8]}-{name}"
            (folder / "earlier").mkdir(exist_ok=True)
            moved.append((folder / name).replace(folder / kept))
            record[kept] = earlier
        record[name] = {"date": str(day), "sha256": digest, "contents": file.summary, "sources": dict(file.sources)}
        write_whole(folder / _RECORD, json.dumps(record, indent=1).encode())
        write_whole(folder / name, file.content)
    return moved
