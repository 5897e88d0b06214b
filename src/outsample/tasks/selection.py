"""From `--tune`, `--space` and `--curve` to entries that the runner tunes and draws curves of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from outsample.errors import InputError, unknown_name
from outsample.extras import check_installed
from outsample.fitting.space import Space, points, space_of
from outsample.models.recipe import from_plain, to_plain
from outsample.options import split_list
from outsample.tasks.lineup import Contender, Params
from outsample.tasks.options import nested_settings
from outsample.tasks.selection_options import SelectionOptions

Chosen = TypeVar("Chosen", bound=SelectionOptions)

_GROWTH = {"max_depth": "2..16", "min_samples_leaf": "20..5000 log"}
_BOOSTING = {
    "n_estimators": "20..300 log",
    "learning_rate": "0.01..0.2 log",
    "max_depth": "1..6",
    "min_samples_leaf": "20..5000 log",
}
_DESCENT = {"learning_rate": "1e-4..1e-2 log"}
SPACES: Params = {
    "linear": {"C": "1e-6..10.0 log"},
    "tree": _GROWTH,
    "forest": {**_GROWTH, "max_features": ["sqrt", 0.1, 0.33]},
    "bagging": _GROWTH,
    "boosting": _BOOSTING,
    "lambdarank": _BOOSTING,
    "elastic_net": {"l1_ratio": "0.05..0.95"},
    "maxout": {"dropout": "0.0..0.6", "l1": "1e-6..1e-3 log"},
    **{f"nn{depth}": {**_DESCENT, "l1": "1e-5..1e-3 log"} for depth in range(1, 6)},
    **{name: {**_DESCENT, "dropout": "0.0..0.6"} for name in ("mlp", "lstm", "transformer", "cnn", "cnn_light")},
}
"""Each holds its model's defaults. Ridge, lasso and the pruned tree already choose on the validation block."""


def with_selection(options: Chosen, contenders: Sequence[Contender], fixed: Params) -> tuple[Chosen, list[Contender]]:
    """The options with every space written out, as a study file holds them, and the contenders that will use them.

    A built-in space leaves out the parameters that the user `fixed`.
    """
    _check_names(options, contenders)
    spaces: dict[str, dict[str, Any]] = {}
    curves: dict[str, dict[str, Any]] = {}
    selected = []
    for contender in contenders:
        entry = contender.entry
        if options.tune and not entry.depends_on:
            free = entry.estimator.get_params().keys() - fixed.get(entry.name, {}).keys()
            built_in = {name: values for name, values in SPACES.get(contender.kind, {}).items() if name in free}
            space, spaces[entry.name] = _read(contender, options.space.get(entry.name, built_in))
            entry = replace(entry, space=space, trials=options.tune)
        if entry.name in options.curve:
            drawn, curves[entry.name] = _read(contender, options.curve[entry.name])
            entry = replace(entry, curves=drawn)
            for name in (name for name, values in drawn.items() if len(points(values)) < 2):
                raise InputError(f"--curve {entry.name}.{name} has one value, which makes no curve. Give two or more.")
        selected.append(replace(contender, entry=entry))
    if options.tune:
        if not any(spaces.values()):
            raise InputError("--tune has nothing to choose for these models. Name parameters and values in --space.")
        check_installed("optuna", "--tune")
    return options.model_copy(update={"space": spaces, "curve": curves}), selected


def _check_names(options: SelectionOptions, contenders: Sequence[Contender]) -> None:
    if options.space and options.tune is None:
        raise InputError("--space is given without --tune. Add the number of settings to try, such as --tune 20.")
    trained = [each.entry.name for each in contenders if not each.entry.depends_on]
    for flag, named in (("--space", options.space), ("--curve", options.curve)):
        for name in named.keys() - trained:
            raise unknown_name(f"trained model in {flag}:", name, trained)


def _read(contender: Contender, written: Mapping[str, Any]) -> tuple[Space, dict[str, Any]]:
    """A space, and the plain values that give it again."""
    entry = contender.entry
    space = space_of(entry.name, entry.estimator, {name: from_plain(_listed(each)) for name, each in written.items()})
    plain = {name: to_plain(list(each)) if isinstance(each, tuple) else written[name] for name, each in space.items()}
    return space, plain


def _listed(values: Any) -> Any:
    """A shell strips the quotes from `["sqrt",0.5]`, which then arrives as text."""
    if not (isinstance(values, str) and values.startswith("[") and values.endswith("]")):
        return values
    return [nested_settings(f"model.parameter={each}")["model"]["parameter"] for each in split_list(values[1:-1])]
