import numpy as np
from sklearn.preprocessing import TargetEncoder

from outsample.models.encoding import Encoding, typical_row
from outsample.models.rules import Level
from outsample.models.tree import TreeClassifier

MANY = (tuple(map(str, range(300))),)


def test_few_categories_and_gaps_by_hand():
    table = np.array([[1, 0]] * 6 + [[3, 1]] * 5 + [[np.nan, np.nan]] * 5 + [[9, 2]], np.float32)
    levels = (None, ("car", "home", "boat"))
    encoding, _ = Encoding.learn(table, levels, np.zeros((17, 1)), complete=True)
    assert encoding.names(["age", "use"], levels, ["rate"]) == [
        "age",
        *(Level("use", value) for value in ("car", "home", "missing")),
        Level("age", "missing"),
    ]
    new = np.array([[5, 1], [np.nan, 2], [0, 3], [1, np.nan]], np.float32)
    assert encoding.apply(new).tolist() == [[5, 0, 1, 0, 0], [2, 0, 0, 0, 1], [0, 0, 0, 0, 0], [1, 0, 0, 1, 0]]
    assert encoding.sources.tolist() == [0, 1, 1, 1, 0]
    assert typical_row(table, levels).tolist() == [3, 0]


def test_many_categories_match_scikit_learn_and_an_unseen_one_gets_the_mean():
    rng = np.random.default_rng(0)
    table, y = rng.integers(0, 290, (2000, 1)).astype(np.float32), rng.normal(size=2000)
    new = np.arange(301, dtype=np.float32)[:, None]
    expected = TargetEncoder(smooth=20).fit(table, y).transform(new)[:, 0]
    np.testing.assert_allclose(Encoding.learn(table, MANY, y[:, None])[0].apply(new)[:, 1], expected, atol=1e-6)


def test_a_training_row_cannot_read_its_own_target_or_its_copys():
    rng = np.random.default_rng(0)
    table, y = rng.integers(0, 300, (600, 1)).astype(np.float32), rng.normal(size=(600, 1))
    table, y, groups = np.tile(table, (2, 1)), np.tile(y, (2, 1)), np.tile(np.arange(600), 2)
    encoding, trained = Encoding.learn(table, MANY, y, groups)
    assert np.corrcoef(encoding.apply(table)[:, 1], y[:, 0])[0, 1] > 0.4
    assert abs(np.corrcoef(trained[:, 1], y[:, 0])[0, 1]) < 0.15


def test_fences_pull_in_only_far_outliers():
    table = np.append(np.arange(100), 1e9).astype(np.float32)[:, None]
    _, fenced = Encoding.learn(table, (None,), None, complete=True, fenced=True)
    assert fenced[-2:, 0].tolist() == [99, 95 + 3 * 90]


def test_rules_name_categories():
    codes = np.repeat([0, 1, 2, 3], [10, 20, 30, 30])
    names = [Level("use", value) for value in "abcd"]
    rules = TreeClassifier().fit(np.eye(4)[codes], codes < 2).explain(names)["rules"]
    assert [each["conditions"] for each in rules] == [["use is not b or a"], ["use is a"], ["use is b"]]
