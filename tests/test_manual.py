"""The manual's examples run, and its links and keys exist."""

import re
import shlex
import shutil

import pytest
from conftest import CASE, ROOT, config, needs_paddlescience, run
from omegaconf import OmegaConf

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = {"transformer4sr": "transformer4sr.py", "transformer4sr-generate": "generate_datasets.py"}
#: Later overrides win, so these shorten every example. The README's output is checked as typed.
BRISK = ["INFER.work_limit=0.5", "TRAIN.minutes=1e-4", "TRAIN.iters_per_epoch=1", "STREAM.validation_size=4"]
BRISK += ["DATA_GENERATE.num_init_trials=200", "DATA_GENERATE.num_sampling_per_eq=3", "DATA_GENERATE.num_workers=1"]


def name(page):
    return page.name


def pages_with_examples():
    for page in PAGES:
        if re.search("```python|```bash\n[^`]*^transformer4sr", page.read_text(), re.MULTILINE):
            yield pytest.param(page, id=page.name, marks=[needs_paddlescience] if page.name == "training.md" else [])


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names, ran = {}, 0
    for language, code in re.findall(r"```(python|bash)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
            ran += 1
            continue
        for command, *overrides in map(shlex.split, code.splitlines()):
            if command in SCRIPTS:
                run(SCRIPTS[command], *overrides, *BRISK, cwd=tmp_path)
                ran += 1
    assert ran


@pytest.mark.skipif(CASE != ROOT, reason="links point into the checkout")
@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_and_keys_exist(page):
    text, known = page.read_text(), OmegaConf.to_container(config())
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / (target or page.name)
        assert path.exists()
        assert not heading or heading in anchors(path)
    for group, key in re.findall(r"\b(DATA_GENERATE|DATA|MODEL|TRAIN|STREAM|EVAL|INFER|BATCH)\.(\w+)", text):
        assert key in known[group]
