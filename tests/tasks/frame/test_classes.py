import numpy as np

from outsample.results.charts import styles
from outsample.tasks.frame import classes


def test_a_lone_row_between_tied_scores_is_not_drawn_as_a_tenth(monkeypatch):
    scores = np.repeat([0.2, 0.3, 0.4], [499, 1, 500])
    monkeypatch.setattr(classes, "curves", lambda _, lines, **__: lines)
    lines = classes.calibration_chart({"tree": scores[None]}, np.arange(1000) % 2, styles(["tree"], []))
    np.testing.assert_allclose(lines["tree"][0], [0.2, 0.4])
