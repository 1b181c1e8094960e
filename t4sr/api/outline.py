"""What can be said of an analysis before anything is fitted: its likely field, the models on offer, their constants."""

from typing import Any, NamedTuple

from t4sr.api.analysis import Analysis
from t4sr.data.dataset import Dataset
from t4sr.expression.definitions import defined
from t4sr.expression.writing import Written
from t4sr.model.given import given_model
from t4sr.noise import choice
from t4sr.ode.given import given_system, with_time_if_named
from t4sr.prior.by_name import models_named
from t4sr.prior.catalogue import Catalogue
from t4sr.prior.experiments import GENERAL, Experiment, about_series, bundled_kinds, experiment_of


class Outline(NamedTuple):
    bounds: dict[str, tuple[float, float]]  # of each constant that is to be fitted
    written: Written | None  # of a formula


def experiments() -> list[str]:
    return [name for name, kind in bundled_kinds().items() if kind.within == name] + [GENERAL]


def noises(analysis: Analysis) -> list[str]:
    """Those that can be named."""
    return ["additive", "relative"] if analysis.time else choice.names()


def _experiment(analysis: Analysis, table: Any, data: Dataset) -> Experiment:
    about = about_series(*analysis.series(table)) if analysis.time else data
    return experiment_of(about, None, bundled_kinds())


def likely_experiments(analysis: Analysis, table: Any, data: Dataset) -> list[str]:
    """By the columns' names and the design, the likeliest first."""
    experiment = _experiment(analysis, table, data)
    return list(
        dict.fromkeys(own.within for own in sorted(experiment.likely, key=lambda own: -experiment.chances[own.name]))
    )


def models_for(analysis: Analysis, table: Any, data: Dataset) -> dict[str, list[str]]:
    """The titles of those with as many inputs as the data have, by field, after the usual ones for such data."""
    catalogue, width = Catalogue(True).expecting(_experiment(analysis, table, data)), len(data.names)
    usual = [str(entry.model.title) for entry in catalogue.usual(width)]
    found = {"usual for such data": usual} if usual else {}
    for entry in catalogue.for_width(width):
        if entry.model.title not in usual:
            found.setdefault(entry.field, []).append(str(entry.model.title))
    return found


def outline(formula: str, analysis: Analysis, table: Any, data: Dataset) -> Outline:
    """Of a model's name, a formula or a system. It raises what a fit would."""
    with defined(analysis.functions):
        return _outline(formula, analysis, table, data)


def _outline(formula: str, analysis: Analysis, table: Any, data: Dataset) -> Outline:
    if analysis.time:
        series = with_time_if_named(analysis.series(table)[0], [formula])
        model, written = given_system(formula, series.variables).model, None
    else:
        model, *_ = models_named(formula, Catalogue(True), data.names, None, None, []) or [
            given_model(formula, data.names)
        ]
        written = Written(model.formula, data.names, [model.names[tie] for tie in model.ties], True)
    listed = zip(model.names, model.bounds.tolist(), model.free, strict=True)
    return Outline({name: (low, high) for name, (low, high), is_free in listed if is_free}, written)
