"""What the factor and cluster benchmarks share: our command beside a plain script, each as a whole process."""

import json
import sys
import tempfile
from pathlib import Path

from harness import HERE, SP500, SP500_MEMBERS, measure, peer_python


def side_by_side(task: str, ours: list[object], theirs: list[object], shown: dict[str, tuple[str, str]]) -> None:
    """`shown` gives, for each figure that the script prints, our entry and metric. `theirs` may name `{out}`."""
    python = peer_python("plain", "pandas==3.1.*", "pyarrow", "scikit-learn==1.9.*", "xgboost-cpu==3.2.*")
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "outsample", task, SP500, "--members", SP500_MEMBERS, *ours, "--no-progress"]
        # Both sides are timed with their bytecode and kernels compiled.
        warm = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{scratch}/bytecode"}
        measure([python, "-c", "import pandas, pyarrow.parquet, pyarrow.dataset, sklearn.cluster"], warm)
        for name, more in (("first", ["--start", "2024-01-02"]), ("timed", [])):
            run = measure(
                [*command, *more, "--out", f"{scratch}/{name}"], warm | {"OUTSAMPLE_HOME": f"{scratch}/{name}-home"}
            )
        entries = json.loads(Path(scratch, "timed", "summary.json").read_text())["entries"]
        arguments = [str(each).format(out=scratch) for each in theirs]
        plain = measure([python, HERE / f"{task}_plain.py", SP500, SP500_MEMBERS, *arguments], warm)
    run |= {figure: entries[entry]["metrics"][metric] for figure, (entry, metric) in shown.items()}
    print(f"{'':14}{'wall s':>8}{'CPU s':>8}{'peak GB':>9}" + "".join(f"{figure:>14}" for figure in shown))
    for name, each in (("Outsample", run), ("plain script", plain)):
        figures = "".join(f"{each[figure]:14.4f}" for figure in shown)
        print(f"{name:14}{each['wall_s']:8.1f}{each['cpu_s']:8.1f}{each['peak_gb']:9.2f}{figures}")
    print(f"{plain['wall_s'] / run['wall_s']:.1f} times as fast, {plain['cpu_s'] / run['cpu_s']:.1f} in CPU (target 2)")
