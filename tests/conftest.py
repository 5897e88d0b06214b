import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

# With stored fits, a test that compares two runs would only read the first back.
os.environ["OUTSAMPLE_CACHE_GB"] = "0"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("real data is not redistributable, and ../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    """No test sees another's ledger or caches."""
    monkeypatch.setenv("OUTSAMPLE_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def browser(tmp_path_factory):
    """Opens a report in Chromium, checks that every chart draws without a complaint, and returns their number."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")

    def open_report(report):
        folder = tmp_path_factory.mktemp("browser")
        (folder / "report.html").write_text(report, "utf-8")
        flags = [
            *("--headless", "--disable-gpu", "--no-first-run", "--disable-quic", "--disable-sync"),
            *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
            *("--enable-logging=stderr", "--virtual-time-budget=20000", "--dump-dom", f"--user-data-dir={folder}/user"),
            *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        ]
        page = subprocess.run(
            [chromium, *flags, (folder / "report.html").as_uri()], capture_output=True, text=True, timeout=180
        )
        # The page's own policy forbids any request, and a refused one would show in the console.
        assert [line for line in page.stderr.splitlines() if ":CONSOLE" in line] == []
        drawn = page.stdout.count('class="chart js-plotly-plot"')
        assert drawn == report.count('<div class="chart"')
        return drawn

    return open_report
