from types import SimpleNamespace

from outsample.fitting import progress


def test_the_time_left_follows_the_pace_since_the_start(monkeypatch, capsys):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter([0, 10, 30]).__next__))
    with progress.progress_bar("fits", 8, shown=True) as advance:
        advance(1)
        advance(1)
    assert capsys.readouterr().err.strip() == "fits: 25% done, about 0:01:30 left"
