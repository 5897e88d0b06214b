"""A panel in a file of its own, exactly as it is, for runs whose data came from memory."""

import json
import os
import zipfile
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np

from outsample.data.findings import Finding
from outsample.data.panel import Panel, Source
from outsample.data.reading.files import MAX_UNPACKED_BYTES, explained
from outsample.errors import InputError

STORED_SUFFIX = ".npz"


def save_panel(panel: Panel, path: Path) -> None:
    values = {each.name: getattr(panel, each.name) for each in fields(panel)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    arrays |= {f"characteristic_{number}": grid for number, grid in enumerate(panel.characteristics.values())}
    about = {
        "tickers": panel.tickers,
        "name": panel.source.name,
        "understood": dict(panel.source.understood),
        "simulated": panel.source.simulated,
        "as_traded": panel.as_traded,
        "inputs_lagged": panel.inputs_lagged,
        "characteristics": list(panel.characteristics),
        "findings": [asdict(each) for each in panel.findings],
    }
    text = json.dumps(about, default=lambda number: number.item())
    np.savez(path, about=np.frombuffer(text.encode(), np.uint8), allow_pickle=False, **arrays)


def load_panel(source: str | os.PathLike[str]) -> Panel:
    path = Path(source).absolute()
    with explained(str(source)), zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > min(MAX_UNPACKED_BYTES * 4, path.stat().st_size):
            raise InputError(f"{source} is not a panel that a run stored: it is packed or too large.")
    try:
        with explained(str(source)), np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        about = json.loads(arrays.pop("about").tobytes())
        names = about["characteristics"]
        characteristics = {name: arrays.pop(f"characteristic_{number}") for number, name in enumerate(names)}
        return Panel(
            tickers=tuple(about["tickers"]),
            source=Source(about["name"], {"prices": str(path)}, about["understood"], about["simulated"], (str(path),)),
            as_traded=about["as_traded"],
            inputs_lagged=about["inputs_lagged"],
            characteristics=characteristics,
            findings=tuple(Finding(**{**each, "places": tuple(each["places"])}) for each in about["findings"]),
            **arrays,
        )
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{source} is not a panel that a run stored. Give prices as CSV or Parquet.") from None
