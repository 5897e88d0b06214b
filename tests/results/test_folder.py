import json

import pytest

import outsample
from outsample.errors import InputError
from outsample.results.folder import writing


def test_a_failed_save_leaves_no_part_of_a_run(tmp_path):
    def fail_midway():
        with writing(tmp_path) as scratch:
            (scratch / "study.toml").write_text("")
            raise OSError("disk full")

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"cannot be saved.*disk full"):
        fail_midway()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_folder_of_a_newer_format_or_with_no_run_is_refused(tmp_path):
    with pytest.raises(outsample.InputError, match="not a finished run"):
        outsample.load(tmp_path)
    (tmp_path / "summary.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(outsample.InputError, match="Upgrade"):
        outsample.load(tmp_path)
