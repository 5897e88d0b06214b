"""What the benchmarks share: real data, peers in environments of their own, and timing."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Sequence
from pathlib import Path

# A repeated timing must not read stored fits.
os.environ["OUTSAMPLE_CACHE_GB"] = "0"

HERE = Path(__file__).parent
SHARED_DATA = HERE.parents[1] / "shared" / "data"
SP500 = SHARED_DATA / "equities" / "sp500_daily_1995_2024.parquet"
SP500_MEMBERS = SHARED_DATA / "equities" / "membership.csv"


def peer_python(name: str, *requirements: str, python: str | None = None) -> str:
    """The interpreter of a peer's own environment, installed on first use. Peers conflict with one another."""
    folder = HERE / ".peers" / name
    interpreter, stamp = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        if python:
            subprocess.run([python, "-m", "venv", "--clear", folder], check=True)
        else:
            venv.create(folder, with_pip=True, clear=True)
        subprocess.run([interpreter, "-m", "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text(wanted)
    return str(interpreter)


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of several calls, in seconds."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def measure(command: Sequence[object], env: dict[str, str] | None = None) -> dict:
    """Run a command; return its `wall_s`, `cpu_s` and `peak_gb`, with the JSON object it prints last, if any."""
    started = time.perf_counter()
    with subprocess.Popen(
        [str(part) for part in command], stdout=subprocess.PIPE, text=True, env=os.environ | (env or {})
    ) as process:
        last_line = (process.stdout.read().strip().splitlines() or [""])[-1]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return {
        "wall_s": time.perf_counter() - started,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_gb": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
        **(json.loads(last_line) if last_line.startswith("{") else {}),
    }
