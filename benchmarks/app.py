"""Times the app as a user meets it, once its code is compiled. It needs Chromium, and the `test` extra.

python app.py [--rounds 3]
"""

import argparse
import re
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from browser import Server, chromium, tab  # noqa: E402

times = defaultdict(list)


def timed(name, page, act, condition):
    started = time.perf_counter()
    act()
    page.wait_for_function(condition, polling=20)
    times[name].append(time.perf_counter() - started)
    page.wait_for_timeout(700)


def has(selector, text=""):
    test = f"own => own.offsetParent && own.textContent.includes({text!r})"
    return f"() => [...document.querySelectorAll({selector!r})].some({test})"


def another(page, selector):
    page.evaluate(f"window.before = document.querySelector({selector!r}).src")
    return f"() => document.querySelector({selector!r}).src != window.before"


def enter(page, label, text):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def one_round(browser, folder):
    started = time.perf_counter()
    with Server(folder / "projects") as server, tab(browser, server, []) as page:
        example = page.get_by_role("button", name=re.compile("^Dose"))
        example.wait_for()
        times["from the command to a usable page"].append(time.perf_counter() - started)
        search = page.get_by_role("button", name="Search", exact=True)
        timed("an example and its plot, at once after that", page, example.click, has("#data_plot img"))
        page.wait_for_timeout(2000)
        timed("from the click to a first formula", page, search.click, has(".best code", "dose"))
        page.locator("#figure img").wait_for()

        page.get_by_role("button", name="Other data").click()
        send = partial(page.locator("#files").set_input_files, folder.parent / "long.csv")
        timed("100,000 rows: opened and plotted", page, send, another(page, "#data_plot img"))
        timed("100,000 rows: another page", page, partial(enter, page, "From row", "90001"), has("#grid td", "90001"))
        timed(
            "100,000 rows: a point left out",
            page,
            partial(enter, page, "Rows left out", "5"),
            another(page, "#data_plot img"),
        )
        page.locator("#grid td").nth(2).dblclick()
        page.locator("#grid textarea").fill("3.5")
        timed("100,000 rows: a cell changed", page, lambda: page.keyboard.press("Enter"), has("#notes li", "Changed"))
        timed("100,000 rows: a first formula", page, search.click, has(".best code, #law *", "x"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, rng = parser.parse_args().rounds, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch, chromium() as launched:
        x, z = rng.uniform(1, 9, (2, 100_000))
        table = pd.DataFrame({"x": x, "z": z, "y": x**2 / z * rng.normal(1, 0.02, len(x))})
        table.round(4).to_csv(Path(scratch, "long.csv"), index=False)
        for turn in range(rounds):
            (folder := Path(scratch, str(turn))).mkdir()
            one_round(launched, folder)
    for name, seconds in times.items():
        print(f"{name:46} {np.median(seconds):5.2f} s, at most {max(seconds):5.2f}")
