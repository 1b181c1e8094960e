"""What the estimators for tables and for time series share."""

from dataclasses import fields
from typing import Any

from sklearn.base import BaseEstimator

from t4sr.api.settings import Settings
from t4sr.results.result import Result, result_from_json
from t4sr.search.context import Proposer


class SearchEstimator(BaseEstimator):
    result_: Result

    def _settings(self) -> Settings:
        options = self.get_params()
        return Settings(**{field.name: options[field.name] for field in fields(Settings) if field.name in options})

    def _proposer(self) -> Proposer:
        from t4sr.network.checkpoint import read_checkpoint
        from t4sr.network.loading import bundled_model, load_for_search

        path = self.pretrained_model_path
        return load_for_search(read_checkpoint(path)) if path else bundled_model()

    def __getstate__(self) -> dict[str, Any]:
        """The result goes through its versioned format, so that a pickle names no class of ours but the estimator."""
        return {name: value.__getstate__() if name == "result_" else value for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(type(self)().get_params() | state)  # an earlier release had fewer options
        if isinstance(state.get("result_"), dict):
            self.result_ = result_from_json(state["result_"])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "result_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self.result_), "text/html": self.result_._repr_html_()}
