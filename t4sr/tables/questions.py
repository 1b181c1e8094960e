"""What only the user can tell of a file."""

from typing import Any

YES_OR_NO = {"Yes": True, "No": False}


class OpenQuestion(ValueError):
    """Its message names the `key` that settles it. `answers` maps each answer to the `question` to that key's value."""

    def __init__(self, message: str, key: str = "", question: str = "", answers: dict[str, Any] = YES_OR_NO) -> None:
        super().__init__(message)
        self.key, self.question, self.answers = key, question, answers


def placed(error: ValueError, where: str) -> ValueError:
    """The error with the place that cannot be read. A question stays one."""
    message = f"cannot read {where}: {error}"
    return OpenQuestion(message, **vars(error)) if isinstance(error, OpenQuestion) else ValueError(message)
