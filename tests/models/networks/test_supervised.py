import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from outsample.errors import InputError
from outsample.features.images import Charts
from outsample.features.sequences import Sequences
from outsample.models import (
    CNNClassifier,
    CNNRegressor,
    Logistic,
    LSTMClassifier,
    LSTMRegressor,
    MLPClassifier,
    MLPRegressor,
    TransformerClassifier,
    TransformerRegressor,
)
from outsample.models.catalog import MODELS, WINDOW_MODELS
from outsample.models.stored import load_model, save_model
from outsample.tasks.rank.options import SIZES

torch = pytest.importorskip("torch")

CATALOG = MODELS | WINDOW_MODELS
NETWORKS = ["mlp", "maxout", "nn1", "nn2", "nn3", "nn4", "nn5", *WINDOW_MODELS]
QUICK = {"epochs": 2, "dropout": 0.2, "device": "cpu"}
SMALL = [
    MLPClassifier(batch_norm=True, **QUICK),
    MLPRegressor(**QUICK),
    LSTMClassifier(units=8, **QUICK),
    LSTMRegressor(units=8, **QUICK),
    TransformerClassifier(width=8, **QUICK),
    TransformerRegressor(width=8, **QUICK),
    CNNClassifier(channels=[2, 2], **QUICK),
    CNNRegressor(channels=[2, 2], **QUICK),
]
every = pytest.mark.parametrize("estimator", SMALL, ids=lambda each: type(each).__name__)


def simulated(rows, bars=5):
    """Each kind of input, and whether the last two returns agree in sign, which no linear model of them can tell."""
    rng = np.random.default_rng(0)
    returns = rng.choice([-1, 1], rows + 10) * rng.uniform(0.5, 1.5, rows + 10)
    wanted, close = np.arange(rows + 10) >= 10, 1000 + returns.cumsum()
    sequences = Sequences.of([returns], wanted, 5)
    opened = close - returns
    candles = {"open": opened, "high": np.maximum(opened, close), "low": np.minimum(opened, close)}
    inputs = {
        "features": sequences.batch()[:, :, 0],
        "sequences": sequences,
        "charts": Charts.of_prices(wanted, close=close, **candles, bars=bars),
    }
    return inputs, (returns[10:] * returns[9:-1] > 0).astype(int)


@pytest.fixture
def data(estimator):
    inputs, y = simulated(150)
    return inputs[
        next(each.inputs for each in CATALOG.values() if type(estimator) in (each.classifier, each.regressor))
    ], y


def scores(model, X):
    return model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)


def as_in_rank(name, **changes):
    return CATALOG[name].classifier(**{**CATALOG[name].params, **SIZES[name], "device": "cpu", **changes})


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_learns_what_a_linear_model_cannot(name):
    rows, epochs = {"cnn": (500, 2), "cnn_light": (1500, 5), "maxout": (3000, 25)}.get(name, (1500, 10))
    inputs, y = simulated(rows + 300)
    X = inputs[CATALOG[name].inputs]
    model = as_in_rank(name, epochs=epochs).fit(X[:rows], y[:rows])
    flat = inputs["features"]
    linear = roc_auc_score(y[rows:], scores(Logistic().fit(flat[:rows], y[:rows]), flat[rows:]))
    assert roc_auc_score(y[rows:], scores(model, X[rows:])) > 0.8 > 0.6 > linear


@pytest.mark.parametrize(("bars", "published"), [(5, 155_138), (20, 708_866)])
def test_the_chart_network_has_the_papers_size(bars, published):
    inputs, _ = simulated(5, bars)
    assert as_in_rank("cnn", epochs=1).fit(inputs["charts"], [0, 1, 0, 1, 0]).explain()["parameters"] == published


def test_the_dense_networks_have_the_papers_sizes():
    X, y = np.random.default_rng(0).normal(size=(20, 31)), np.arange(20) % 2
    assert as_in_rank("maxout", epochs=1).fit(X, y).explain()["parameters"] == 2746
    for depth in range(1, 6):
        weights = as_in_rank(f"nn{depth}", epochs=1).fit(X, y).weights_.values()
        assert [len(each) for each in weights if each.ndim == 2] == [*[32, 16, 8, 4, 2][:depth], 2]


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(kind):
    differs = {"check_sample_weight_equivalence_on_dense_data": "a weight is not a repeat"}
    estimator = kind(hidden=[16], epochs=8, learning_rate=0.03, device="cpu")
    results = check_estimator(estimator, expected_failed_checks=differs, on_fail=None)
    assert len(results) > 40
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


@every
def test_only_the_seed_decides_a_fit_whatever_other_threads_do(estimator, data):
    def fitted(seed):
        torch.seed()
        return scores(clone(estimator).set_params(random_state=seed).fit(*data), data[0])

    with ThreadPoolExecutor(3) as pool:
        first, other, again = pool.map(fitted, [0, 1, 0])
    np.testing.assert_array_equal([first, again], [fitted(0)] * 2)
    assert (first != other).any()


@every
def test_a_saved_model_scores_the_same_and_later_rows_move_nothing(estimator, data, tmp_path):
    X, y = data
    model = clone(estimator).fit(X, y)
    save_model(model, tmp_path / "model")
    assert {each.suffix for each in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    np.testing.assert_array_equal(scores(load_model(tmp_path / "model"), X[:37]), scores(model, X)[:37])
    assert len(json.loads(json.dumps(model.explain(), allow_nan=False))["validation_loss"]) == 2


@every
def test_held_out_and_purged_rows_teach_nothing(estimator, data):
    X, y = data
    X, split = X.batch() if isinstance(X, Sequences) else X.copy(), (np.arange(100), np.arange(110, 150))
    once = clone(estimator).set_params(epochs=1)
    expected = scores(clone(once).fit(data[0], y, validation=split), data[0])
    X[100:], y[100:] = 3 * X[100:] + 1, 1 - y[100:]
    np.testing.assert_array_equal(scores(once.fit(X, y, validation=split), data[0]), expected)


@every
def test_a_bad_parameter_is_named(estimator):
    for name in estimator.get_params():
        with pytest.raises(InputError, match=f"{name} must be"):
            clone(estimator).set_params(**{name: -1}).check()


@pytest.mark.parametrize(
    ("at", "changes"),
    [
        (1, {"hidden": 5, "activation": "tanh", "dropout": 0, "input_dropout": 0.1, "batch_norm": True}),
        (1, {"epochs": 1, "batch_size": 8, "learning_rate": 0.1, "optimizer": "adadelta", "schedule": "cosine"}),
        (1, {"l1": 0.1, "weight_decay": 1, "rows_per_epoch": 50, "loss": "absolute"}),
        (1, {"average": not SMALL[1].average}),
        (3, {"units": 4, "layers": 2, "dropout": 0}),
        (5, {"width": 4, "heads": 2, "layers": 1, "dropout": 0, "recency": True}),
        (7, {"channels": [3], "by_day": True, "dropout": 0}),
    ],
)
def test_every_parameter_changes_the_model(at, changes):
    inputs, y = simulated(150)
    X = inputs[{1: "features", 7: "charts"}.get(at, "sequences")]
    y = y + inputs["features"][:, -1]
    usual = clone(SMALL[at]).fit(X, y).predict(X)
    for name, value in changes.items():
        assert (clone(SMALL[at]).set_params(**{name: value}).fit(X, y).predict(X) != usual).any(), name


def test_units_gaps_and_one_bad_tick_do_not_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = 1e4 + 1e-3 * np.abs(X[:, 0])
    X = X * [1e-6, 1e6, 0] + [0, 1e9, 5]
    X[rng.random(X.shape) < 0.02], X[7, 0] = np.nan, 1e6
    assert MLPRegressor(epochs=10, learning_rate=0.01).fit(X, y).score(X[8:], y[8:]) > 0.9


def test_many_classes_keep_their_names():
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = np.array(["sell", "hold", "buy"])[np.digitize(np.abs(X[:, 0]), [0.4, 1])]
    assert MLPClassifier(epochs=15, learning_rate=0.01).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("loss", "best"),
    [
        ("squared", np.mean),
        ("absolute", np.median),
        ("qlike", lambda y: np.sqrt(np.mean(y**2))),
        (lambda forecast, y: torch.maximum(0.9 * (y - forecast), 0.1 * (forecast - y)), lambda y: np.quantile(y, 0.9)),
    ],
)
def test_each_loss_finds_its_own_centre(loss, best):
    y = np.tile(np.linspace(0, 1, 50) ** 3, 20)
    X = np.repeat([[0.0], [1]], 50, axis=0)[np.arange(1000) % 100]
    model = MLPRegressor(
        loss=loss, hidden=[], epochs=30, patience=30, learning_rate=0.1, batch_size=200, schedule="cosine"
    )
    np.testing.assert_allclose(model.fit(X, y * (1 + X[:, 0])).predict([[0], [1]]), [best(y), 2 * best(y)], rtol=0.12)


def test_weights_tilt_the_fit_and_rows_of_none_are_left_out():
    X, y = np.zeros((300, 1)), np.tile([0.0, 1, 1000], 100)
    model = MLPRegressor(epochs=5).fit(X, y, sample_weight=np.tile([1, 3, 0], 100))
    assert model.predict(X[:1]) == pytest.approx(0.75, abs=0.02)


def test_bad_input_is_told_why():
    inputs, y = simulated(60)
    X, model = inputs["features"], LSTMRegressor(epochs=1, units=2)
    for fault, attempt in {
        "rows held out": lambda: MLPRegressor().fit(X[:1], y[:1]),
        "never negative": lambda: MLPRegressor(loss="qlike").fit(X, X[:, 0]),
        "diverged": lambda: MLPRegressor(learning_rate=1e4).fit(X, y),
        "three dimensions": lambda: model.fit(X, y),
        "the fit's had": lambda: model.fit(X[:, :, None], y).predict(X[:, 1:, None]),
        "multiple of its 4 heads": lambda: TransformerRegressor(width=6).check(),
        "too small": lambda: CNNRegressor().fit(X[:, :, None], y),
    }.items():
        with pytest.raises(InputError, match=fault):
            attempt()
    assert MLPRegressor(epochs=1).fit(X, np.full(60, 3)).predict(X).tolist() == [3] * 60


def test_a_fit_leaves_torch_as_it_was():
    inputs, y = simulated(60)
    threads = torch.get_num_threads()
    with torch.no_grad():
        MLPRegressor(epochs=1).fit(inputs["features"], y)
    assert (torch.get_num_threads(), np.float32(1e-40) * np.float32(0.5) > 0) == (threads, True)


def test_the_estimators_import_and_check_without_torch():
    code = "import sys, outsample.models as m; m.CNNClassifier().check(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_named():
    with pytest.raises(InputError, match="no cuda device"):
        MLPRegressor(device="cuda").fit(np.eye(9), np.arange(9))


def test_only_networks_that_gain_from_a_gpu_take_it_unasked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "a GPU")
    gaining = [LSTMRegressor(), TransformerRegressor(), CNNRegressor(), MLPRegressor(hidden=[512, 256])]
    assert all(each.fingerprint().endswith("a GPU") for each in (*gaining, MLPRegressor(device="cuda")))
    assert MLPRegressor(epochs=1).fit(np.eye(9), np.arange(9)).explain()["device"] == "cpu"


@every
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_agrees_with_the_cpu(estimator, data):
    on_cpu, on_gpu = (clone(estimator).set_params(device=device).fit(*data) for device in ("cpu", "cuda"))
    assert on_gpu.explain()["device"] == "cuda"
    np.testing.assert_allclose(scores(on_gpu, data[0]), scores(on_cpu, data[0]), atol=2e-3)
