import sys

import pytest

from outsample.errors import InputError
from outsample.features.imports import import_object, import_path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    yield tmp_path
    sys.modules.pop("desk_signals", None)


def test_a_module_in_the_working_folder_is_found(folder):
    (folder / "desk_signals.py").write_text("class Desk:\n    def edge():\n        return 7\n")
    edge = import_object("desk_signals:Desk.edge")
    assert edge() == 7
    assert import_path(edge) == "desk_signals:Desk.edge"


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("math.sqrt", "not an import path"),
        ("no_such_module:f", "No module named"),
        ("math:sqr", "has no 'sqr'"),
        ("desk_signals:f", "ZeroDivisionError"),
    ],
)
def test_a_bad_path_is_refused(folder, path, message):
    (folder / "desk_signals.py").write_text("1 / 0\n")
    with pytest.raises(InputError, match=message):
        import_object(path)


def test_what_another_process_could_not_find_has_no_path():
    def local():
        pass

    assert [import_path(each) for each in (local, lambda: 1, InputError("an instance"))] == [None] * 3
