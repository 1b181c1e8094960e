"""The installed commands, and what the case's two scripts do around Hydra."""

import argparse
import atexit
import gc
import io
import os
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_TEXTS, _LISTS = (
    "target|time|template|uncertainty|sheet|decimal|encoding|group|catalogue|scheduler|formula|trials|folder",
    "inputs|states|constraints|operators|functions|guesses|derive|targets|compare|varying|ignore",
)
_TEXT_OVERRIDE = re.compile(
    rf"(\+*(?:output_dir|[A-Z_]+\.\w+_path|(?:INFER|BATCH|APP)\.(?:{_TEXTS}|{_LISTS})))=(.+)", re.DOTALL
)
_BY_COLUMN = re.compile(r"\+*INFER\.(units|at)\.(.+)=([^=]*)", re.DOTALL)
_CODED = "utf8-"  # before the bytes of a column's name, since Hydra's keys have only ASCII letters and digits


def column_of(key: str) -> str:
    """The name that a key of INFER.units or INFER.at stands for."""
    return bytes.fromhex(key.removeprefix(_CODED)).decode(errors="replace") if key.startswith(_CODED) else key


def _by_column(group: str, name: str, value: str) -> str:
    name = name[1:-1] if name[0] + name[-1] in ("''", '""', "``") else name
    key = name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else _CODED + os.fsencode(name).hex()
    return f"++INFER.{group}.{key}={value if group == 'at' or _is_hydras(value) else _in_quotes(value)}"


def _is_hydras(value: str) -> bool:
    return value == "null" or value[:1] + value[-1:] in ("''", '""') or "${" in value


def _items(listed: str) -> list[str]:
    """A comma inside quotes or brackets, as in max(x, 0), does not end an item."""
    items: list[str] = []
    for part in re.findall(r"""\s*("[^"]*"|'[^']*'|[^,]+?)\s*(?:,|$)""", listed):
        is_open = items and not items[-1].startswith(("'", '"')) and items[-1].count("(") > items[-1].count(")")
        items.append(f"{items.pop()}, {part}" if is_open else part)
    return items


def quote_text_overrides(arguments: list[str]) -> list[str]:
    """Hydra's grammar refuses spaces, brackets and most scripts in a bare value; paths and column names have them."""

    def quoted(argument: str) -> str:
        if match := _BY_COLUMN.fullmatch(argument):
            return _by_column(*match.groups())
        match = _TEXT_OVERRIDE.fullmatch(argument)
        if not match or _is_hydras(match[2]):
            return argument
        if match[1].endswith("catalogue") and match[2].lower() in ("true", "false"):
            return argument
        if match[1].endswith(tuple(_LISTS.split("|"))) and match[2][0] + match[2][-1] == "[]":
            items = _items(match[2][1:-1])
            listed = ",".join(item if item.startswith(("'", '"')) else _in_quotes(item) for item in items)
            return f"{match[1]}=[{listed}]"
        return f"{match[1]}={_in_quotes(match[2])}"

    return [quoted(argument) for argument in arguments]


def _in_quotes(text: str) -> str:
    """Hydra reads backslashes as escapes only before a quote, the closing one included."""
    doubled = re.sub(r"(\\+)(?='|\Z)", r"\1\1", text)
    return "'" + doubled.replace("'", "\\'") + "'"


def spare_the_collector() -> None:
    """The libraries make a million lasting objects. Scanning them again and again, and at exit, takes seconds."""
    gc.set_threshold(2_000_000 if "mode=infer" in sys.argv else 100_000)  # a long run must still free its garbage
    atexit.register(gc.freeze)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Bad input or a missing library ends the command with its cause, and without a traceback."""
    try:
        yield
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit(130)


def run_command(main: Callable[[], None]) -> None:
    """Calls a function under `hydra.main` as this process's command."""
    if not any(argument.startswith("output_dir=") for argument in sys.argv):  # as in the published case
        sys.argv = [re.sub(r"^hydra\.run\.dir=", "output_dir=", argument) for argument in sys.argv]
    sys.argv = quote_text_overrides(sys.argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has R² or a column's letters
    if sys.version_info >= (3, 14):  # argparse now refuses a help text that is no string, and Hydra 1.3 has one
        argparse.ArgumentParser._check_help = lambda parser, action: None
    main()


def _run(script: str) -> None:
    package = Path(__file__).parent.parent
    case = package / "case" if (package / "case").is_dir() else package.parent  # in a wheel, or in a checkout
    sys.path.insert(0, str(case))  # ahead of any `utils` or `deploy` of the user's
    runpy.run_path(str(case / script), run_name="__main__")


def transformer4sr() -> None:
    _run("transformer4sr.py")


def generate_datasets() -> None:
    _run("generate_datasets.py")
