"""What each equation of a system is about."""

from typing import NamedTuple

from t4sr.data.series import Variables
from t4sr.expression.parse import quoted


class Layout(NamedTuple):
    """A system's formula is the sum of its rates, then its outputs, then its stated starts."""

    variables: Variables  # each of whose measured columns is a state or an output
    states: tuple[str, ...]
    outputs: tuple[str, ...] = ()
    started: tuple[str, ...] = ()  # the integrated variables whose starts are stated
    origin: float | None = None  # the time of those starts; None for each run's first

    @classmethod
    def plain(cls, variables: Variables) -> "Layout":
        """With a rate for each measured column, and nothing else."""
        return cls(variables, tuple(variables.states))

    @property
    def integrated(self) -> list[str]:
        return self.variables._replace(states=list(self.states)).integrated

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.states if name not in self.variables.states]

    @property
    def names(self) -> list[str]:
        """Of the formula's columns."""
        return self.integrated + self.variables.driving

    @property
    def equations(self) -> int:
        return len(self.states) + len(self.outputs) + len(self.started)

    def places(self, names: list[str]) -> list[int]:
        """Among the integrated variables, which the outputs follow."""
        known = [*self.integrated, *self.outputs]
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"the system has no {unknown[0]!r}; it has {', '.join(known)}")
        return [known.index(name) for name in names]

    @property
    def left_sides(self) -> list[str]:
        rates = [quoted(name) + "'" * self.variables.order for name in self.states]
        at = "start" if self.origin is None else f"{self.origin:.12g}"
        return [*rates, *map(quoted, self.outputs), *(f"{quoted(name)}({at})" for name in self.started)]
