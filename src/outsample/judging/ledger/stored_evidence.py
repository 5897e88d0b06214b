"""Trials and their evidence, into the ledger and out again."""

import hashlib
import json
import math
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from outsample.judging.evidence import Evidence
from outsample.judging.ledger.file import DamageError
from outsample.judging.ledger.fingerprint import Arrays
from outsample.judging.multiplicity import History
from outsample.judging.scores import checked_values, labels

_OUTLINE_UNITS = 2000
_SAME_RESULT = 0.05
"""The gap between two results, as a share of their spread, that rounding the data can explain."""
_MOST_VALUES_KEPT = 1_000_000
_MOST_BYTES_RECALLED = 100_000_000
_MOST_TRIALS_RECALLED = 1000
_SETTINGS = ("metric", "baselines", "higher_is_better", "statistic", "resample", "overlap", "periods_per_year")


def pack(arrays: Arrays) -> bytes:
    """A checksum, a line of JSON and the raw values. Every run reads every trial, and NumPy's archives are too slow."""
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    body = b"".join([json.dumps(layout).encode(), b"\n", *(array.tobytes() for array in arrays.values())])
    return zlib.crc32(body).to_bytes(4) + body


def unpack(blob: bytes) -> Arrays:
    """Read-only views of what `pack` stored."""
    if not isinstance(blob, bytes) or len(blob) <= 4 or zlib.crc32(memoryview(blob)[4:]).to_bytes(4) != blob[:4]:
        raise DamageError("stored numbers fail their checksum")
    arrays, offset = {}, blob.index(b"\n", 4) + 1
    for name, dtype, shape in json.loads(blob[4:offset]):
        arrays[name] = np.frombuffer(blob, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays


def outline(evidence: Evidence, entry: str) -> Arrays:
    """Enough of an entry's result to tell a rerun from a new try that was described in the same words."""
    values = checked_values(evidence, entry)
    stretches = np.arange(0, values.shape[1], -(-values.shape[1] // _OUTLINE_UNITS) or 1)
    return {"shape": np.array(values.shape), "values": np.add.reduceat(values.mean(axis=0), stretches)}


def same_result(new: Arrays, old: Arrays) -> bool:
    if not np.array_equal(new["shape"], old["shape"]):
        return False
    return not len(old["values"]) or bool(
        np.sqrt(np.mean((new["values"] - old["values"]) ** 2)) <= _SAME_RESULT * old["values"].std()
    )


def store(db: sqlite3.Connection, evidence: Evidence, trials: Mapping[str, int]) -> None:
    """Keep the evidence of the entries in `trials`. The units and baselines that runs share are kept once."""
    values = {name: checked_values(evidence, name) for name in trials if name in evidence.values}
    values = {name: each for name, each in values.items() if 0 < each.size <= _MOST_VALUES_KEPT}
    if not values:
        return
    settings = json.dumps({name: getattr(evidence, name) for name in _SETTINGS}, default=lambda number: number.item())
    frame = {"settings": np.array(settings), "labels": labels(evidence)}
    frame |= {f"baseline{place}": checked_values(evidence, name) for place, name in enumerate(evidence.baselines)}
    packed = pack(frame)
    digest = hashlib.sha256(packed).hexdigest()
    db.execute("INSERT OR IGNORE INTO frames (digest, arrays) VALUES (?, ?)", (digest, packed))
    db.executemany(
        "INSERT OR IGNORE INTO evidence SELECT ?, ?, id, ? FROM frames WHERE digest = ?",
        [(trials[name], evidence.metric, pack({"values": each}), digest) for name, each in values.items()],
    )


def recall(db: sqlite3.Connection, trials: Sequence[int], metric: str) -> History:
    """The latest of `trials` with their evidence on `metric`, as far as memory allows, and the rest as a count."""
    frames: dict[int, Evidence] = {}
    values: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
    room, recalled = _MOST_BYTES_RECALLED, 0
    for trial in reversed(trials):
        if room <= 0 or recalled == _MOST_TRIALS_RECALLED:
            break
        row = db.execute(
            "SELECT frame, arrays FROM evidence WHERE trial = ? AND metric = ?", (trial, metric)
        ).fetchone()
        if row is None:
            continue
        if row["frame"] not in frames:
            blob = db.execute("SELECT arrays FROM frames WHERE id = ?", (row["frame"],)).fetchone()[0]
            frames[row["frame"]], room = _frame(unpack(blob)), room - len(blob)
        values[row["frame"]][f"trial {trial}"] = unpack(row["arrays"])["values"]
        room, recalled = room - len(row["arrays"]), recalled + 1
    evidence = tuple(replace(frame, values={**frame.values, **values[key]}) for key, frame in frames.items())
    return History(evidence, len(trials) - recalled)


def _frame(arrays: Arrays) -> Evidence:
    settings = json.loads(arrays["settings"].item())
    baselines = tuple(settings.pop("baselines"))
    values = {name: arrays[f"baseline{place}"] for place, name in enumerate(baselines)}
    return Evidence(values=values, baselines=baselines, units=arrays["labels"], groups=arrays["labels"], **settings)
