"""The app, as a user drives it. Every test fails on an error in the console, or on a request that leaves the app."""

import io
import re
import shlex
import zipfile

import numpy as np
import openpyxl
import psutil
import pytest
from browser import CHROMIUM, Server, chromium, tab
from conftest import FIXTURES, ROOT, run, wait_until
from playwright.sync_api import expect
from scipy.optimize import curve_fit

from t4sr import load_result

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the app's tests need Chromium on the PATH")
expect.set_options(timeout=120_000)  # it only keeps a failure from hanging
X = np.arange(1.0, 13)
Y = np.round(8 * np.exp(-0.3 * X) + 0.05 * np.random.default_rng(0).standard_normal(12), 3)


def csv(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


DECAY = csv("t (s),signal (mV)", X, Y)
_SCATTERED = np.random.default_rng(0).uniform(1, 4, (3, 200))
HARD = csv("a,b,c,y", *_SCATTERED, np.tanh(_SCATTERED[0] ** np.sin(_SCATTERED[1:].prod(0))) + np.floor(_SCATTERED[1]))


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("app") / "projects") as started:
        yield started


@pytest.fixture
def page(browser, server):
    faults, logged = [], len(server.log.read_text())
    with tab(browser, server, faults) as opened:
        yield opened
    assert not faults
    assert not re.search("Traceback|Warning", server.log.read_text()[logged:])


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def at_the_start(page):
    expect(button(page, "Other data").or_(button(page, re.compile("^Pendulum")))).to_be_visible()
    if button(page, "Other data").is_visible():
        button(page, "Other data").click()
        expect(button(page, re.compile("^Back to"))).to_be_visible()


def at_rest(page):
    """Until nothing has been drawn for a moment."""
    quiet = """() => new Promise((done) => {
        let timer;
        const check = () => $(".shiny-busy").length ? wait() : done();
        const wait = () => { clearTimeout(timer); timer = setTimeout(check, 350) };
        $(document).on("shiny:value shiny:busy shiny:inputchanged", wait); wait();
    })"""
    page.evaluate(quiet)


def give(page, **files):
    at_the_start(page)
    sent = [{"name": f"{name}.csv", "mimeType": "text/csv", "buffer": text.encode()} for name, text in files.items()]
    page.locator("#files").set_input_files(sent)
    expect(page.locator("header")).to_contain_text(next(iter(files)))
    expect(page.get_by_role("tab", name="Data")).to_be_visible()
    at_rest(page)


def example(page, title):
    at_the_start(page)
    at_rest(page)
    button(page, re.compile(f"^{title}")).click()
    expect(page.locator("#data_plot img")).to_be_visible()
    at_rest(page)


def fill(page, label, text):
    (field := page.get_by_label(label, exact=True)).fill(text)
    field.blur()
    at_rest(page)


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)
    at_rest(page)


def unfold(page):
    if not page.locator("#known details[open]").count():
        page.get_by_text("What you already know").click()


def ask(page, task):
    page.get_by_label(task, exact=True).check()
    at_rest(page)


def finish(page, name):
    """Clicks what starts a fit, and waits for its result."""
    at_rest(page)
    count = entries(page)
    button(page, name).click()
    wait_until(lambda: entries(page) > count or page.locator("#message .problem").count())
    assert not page.locator("#message .problem").all_inner_texts()
    expect(page.locator("#figure img")).to_be_visible()
    at_rest(page)


def entries(page):
    address = page.locator("#project_file").get_attribute("href")
    names = zipfile.ZipFile(io.BytesIO(page.request.get(page.url + address).body())).namelist()
    return sum(name.startswith("results/") for name in names)


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def copied(page, name):
    button(page, f"Copy {name}").click()
    expect(button(page, re.compile(f"^Copy {name}"))).to_have_class(re.compile("copied"))
    return page.evaluate("navigator.clipboard.readText()")


def fit_own(page, formula):
    ask(page, "Fit a model")
    choose(page, "Model", "My own formula")
    page.locator("#model textarea").fill(formula)
    expect(page.locator(".formula")).to_be_visible()
    finish(page, "Fit")


def test_an_example_gives_its_law_and_all_that_a_paper_needs(page, tmp_path):
    example(page, "Dose and response")
    expect(page.get_by_label("Role of drug").locator("option:checked")).to_have_text("Group")
    expect(page.get_by_label("Kind of experiment").locator("option:checked")).to_contain_text("Dose-response")
    finish(page, "Search")
    expect(page.locator("#law")).to_contain_text("Four-parameter logistic")
    result = load_result(download(page, "Result", tmp_path))

    choose(page, "Do they differ in", "EC50")
    ratio = float(page.locator("#compare_answer td").nth(2).inner_text())
    assert ratio == pytest.approx(np.divide(*result.law.group_constants["EC50"]), 0.01)
    page.get_by_role("tab", name="Read off unknowns").click()
    fill(page, "Readings of viability (%)", "50\n30")
    dose = float(page.locator("#invert_answer td").nth(2).inner_text())
    assert result.predict([[dose]], groups="A") == pytest.approx(50, 0.01)
    page.get_by_role("tab", name="Predict").click()
    fill(page, "Values of dose (uM)", f"{dose}")
    assert float(page.locator("#predict_answer td").nth(3).inner_text()) == pytest.approx(50, 0.01)
    page.get_by_role("tab", name="Derive").click()
    page.get_by_label("Expressions of").fill("Top - Bottom")
    expect(page.locator("#derive_answer")).to_contain_text("90.")

    for name, start in {
        "Figure, SVG": b"<?xml",
        "Figure, PDF": b"%PDF",
        "Figure, PNG": b"\x89PNG",
        "Report": b"<!doc",
    }.items():
        assert download(page, name, tmp_path).read_bytes().startswith(start)
    sheets = openpyxl.load_workbook(download(page, "Workbook", tmp_path)).sheetnames
    assert {"Constants", "Comparisons", "Curve", "Residuals", "Unknowns", "Predictions", "Derived"} <= set(sheets)
    assert copied(page, "Python") == result.law.python() and copied(page, "Spreadsheet") == result.law.spreadsheet()
    assert copied(page, "LaTeX").endswith(result.law.latex(rounded=True)) and copied(page, "Methods") == result.methods

    run(
        "transformer4sr.py",
        *shlex.split(copied(page, "Command"))[1:],
        f"output_dir={tmp_path}/out",
        cwd=ROOT / "examples",
    )
    assert repr(load_result(tmp_path / "out" / "result.json")) == repr(result)
    assert (tmp_path / "out" / "compared.csv").exists() and (tmp_path / "out" / "inverted.csv").exists()

    picture = page.locator("#figure img").get_attribute("src")
    page.locator("#rivals").get_by_label("Emax model").first.check()
    expect(page.locator("#law")).to_contain_text("Emax model")
    expect(page.locator("#figure img")).not_to_have_attribute("src", picture)
    expect(page.locator("#texts")).to_contain_text("was picked by the analyst")


def click_on(page, x, y):
    """Where Shiny says that these values are drawn."""
    (panel,) = page.evaluate("Shiny.shinyapp.$values.data_plot.coordmap.panels")
    domain, pixels = panel["domain"], panel["range"]
    left = np.interp(x, [domain["left"], domain["right"]], [pixels["left"], pixels["right"]])
    top = np.interp(y, [domain["bottom"], domain["top"]], [pixels["bottom"], pixels["top"]])
    page.locator("#data_plot img").click(position={"x": left, "y": top})
    at_rest(page)


def edit(page, old, new):
    page.locator("#grid td", has_text=re.compile(f"^{re.escape(old)}$")).dblclick()
    page.locator("#grid textarea").fill(new)
    page.keyboard.press("Enter")
    at_rest(page)


def test_edits_and_points_left_out_are_fitted_recorded_and_repeated(page, tmp_path):
    spoilt = np.r_[Y[:2], 7.5, Y[3:6], 6.1, Y[7:]]
    give(page, spoilt=(text := csv("t (s),signal (mV)", X, spoilt)))
    for row in (2, 4, 4):  # a second click takes a point back
        click_on(page, X[row], spoilt[row])
    expect(page.get_by_label("Rows left out")).to_have_value("3")
    expect(page.locator("#grid tbody tr", has_text="7.5")).to_contain_text("yes")
    edit(page, "6.1", str(Y[6]))
    expect(page.locator("#notes")).to_contain_text(f"from '6.1' to '{Y[6]}'")
    fill(page, "Unit of t (s)", "min")
    fit_own(page, "A*exp(-k*t)")

    result = load_result(download(page, "Result", tmp_path))
    expected, _ = curve_fit(lambda x, a, k: a * np.exp(-k * x), np.delete(X, 2), np.delete(Y, 2), [8, 0.3])
    assert result.law.constants["value"].tolist() == pytest.approx(expected, 1e-5) and result.law.units["k"] == "1/min"
    assert "by hand, where signal (mV) is 7.5 on line 4" in result.methods and "Changed signal" in result.methods
    (tmp_path / "spoilt.csv").write_text(text)
    run("transformer4sr.py", *shlex.split(copied(page, "Command"))[1:], "output_dir=out", cwd=tmp_path)
    assert repr(load_result(tmp_path / "out" / "result.json")) == repr(result)


def test_a_bad_cell_is_named_and_can_be_mended_in_the_grid(page):
    give(page, typo=DECAY.replace(str(Y[4]), "1.7x6"))
    expect(page.locator("#doubt")).to_contain_text("'1.7x6' on line 6 of typo.csv")
    edit(page, "1.7x6", "1.76")
    expect(page.locator("#data_plot img")).to_be_visible()


def test_an_ambiguous_file_asks_its_question(page):
    give(page, marks="x\ty\n" + "".join(f"{k}\t{k},{k}00\n" for k in range(1, 9)))
    expect(page.locator(".asking")).to_contain_text("Which number is '1,100'")
    button(page, "1.1").click()
    expect(page.locator("#data_plot img")).to_be_visible()
    expect(page.get_by_label("Decimal mark").locator("option:checked")).to_have_text("Comma")


def test_cells_are_pasted_and_roles_are_set(page):
    at_the_start(page)
    page.get_by_text("Or paste cells").click()
    page.get_by_label("Cells").fill(csv("signal,t,other", Y, X, X**2 % 7).replace(",", "\t"))
    button(page, "Use these cells").click()
    expect(page.get_by_label("Role of other")).to_be_visible()
    at_rest(page)
    choose(page, "Role of signal", "Measured (y)")
    expect(page.get_by_label("Role of other").locator("option:checked")).to_have_text("Input (x)")
    choose(page, "Role of other", "Not used")
    ask(page, "Fit a model")
    finish(page, "Fit")
    expect(page.locator("#texts")).to_contain_text("12 rows of signal against t,")


def test_dropped_files_become_groups_whose_constants_are_shared_bounded_or_held(page, tmp_path):
    at_the_start(page)
    files = {"first.csv": DECAY, "second.csv": csv("t (s),signal (mV)", X, 2 * Y)}
    dropped = page.evaluate_handle(
        """files => {
            const own = new DataTransfer();
            files.forEach(([name, text]) => own.items.add(new File([text], name)));
            return own;
        }""",
        [list(pair) for pair in files.items()],
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.locator("#notes")).to_contain_text("Read 2 files as groups")
    at_rest(page)
    ask(page, "Fit a model")
    choose(page, "Model", "My own formula")
    page.locator("#model textarea").fill("A*exp(-k*t) + c")
    ask(page, "I say what they share")
    choose(page, "How k is fitted", "Shared")
    choose(page, "How c is fitted", "Held")
    button(page, "Fit").click()
    expect(page.locator("#message")).to_contain_text("c is to be held, and has no value")
    fill(page, "Value of c", "0.01")
    fill(page, "Most of k", "0.25")
    finish(page, "Fit")
    law = load_result(download(page, "Result", tmp_path)).law
    assert list(law.group_constants) == ["A"] and law.constants["value"].to_dict() == {"k": 0.25, "c": 0.01}


def test_what_is_known_steers_the_search(page, tmp_path):
    give(page, known=DECAY)
    unfold(page)
    fill(page, "Shape, one statement to a line", "signal falls with t")
    fill(page, "Partial form, with an unknown f", "A*exp(f(t))")
    choose(page, "Length of the search", "Quick")
    finish(page, "Search")
    result = load_result(download(page, "Result", tmp_path))
    assert (result.constraints, result.template) == (["signal falls with t"], "A*exp(f(t))") and result.law.rmse < 0.1


def test_a_function_of_ones_own_can_be_fitted(page):
    give(page, own=DECAY)
    ask(page, "Fit a model")
    unfold(page)
    fill(page, "Your own functions, one to a line", "fade(u) = exp(-u)")
    fit_own(page, "A*fade(k*t)")
    expect(page.locator("#law")).to_contain_text("where fade(u) = exp(-u)")


def test_differential_equations_are_found_and_fitted(page, tmp_path):
    give(page, series=DECAY)
    ask(page, "Find differential equations")
    expect(page.get_by_label("Role of t (s)").locator("option:checked")).to_have_text("Time")
    unfold(page)
    choose(page, "Length of the search", "Quick")
    finish(page, "Search")
    assert load_result(download(page, "Result", tmp_path)).law.constants["value"].abs().tolist() == pytest.approx(
        [0.3], 0.03
    )
    ask(page, "Fit differential equations")
    expect(page.locator(".outdated")).to_be_visible()
    fill(page, "Equations", "signal' = -k*signal")
    finish(page, "Fit")
    fill(page, "Values of t (s)", "5")
    assert float(page.locator("#predict_answer td").nth(2).inner_text()) == pytest.approx(8 * np.exp(-1.5), 0.03)
    page.get_by_label("Result", exact=True).and_(page.locator("select")).select_option(index=0)
    expect(button(page, "Search on from here")).to_be_visible()


def start_a_long_search(page):
    give(page, hard=HARD)
    unfold(page)
    choose(page, "Length of the search", "Long")
    button(page, "Search").click()
    expect(page.locator(".best code")).to_be_visible()


def stop(page):
    button(page, "Stop, and keep the best so far").click()
    expect(page.locator("#numbers")).to_contain_text("interrupted")
    at_rest(page)


def test_a_search_shows_its_best_outlives_its_tab_and_can_be_stopped_and_resumed(page, browser, server, tmp_path):
    start_a_long_search(page)
    formula, picture = page.locator(".best code").inner_text(), page.locator("#search_plot img").get_attribute("src")
    expect(page.locator(".best code")).not_to_have_text(formula)
    expect(page.locator("#search_plot img")).not_to_have_attribute("src", picture)
    page.goto("about:blank")
    page.goto(server.address)
    stop(page)
    first = load_result(download(page, "Result", tmp_path))
    button(page, "Search on from here").click()
    expect(page.locator(".best code")).to_be_visible()
    stop(page)
    expect(button(page, "Search on from here")).to_be_visible()
    expect(page.locator("body")).to_contain_text("INFER.resume_path=")
    assert entries(page) == 2 and first.stopped == "interrupted"


def test_the_death_of_the_search_is_a_message(page, server):
    start_a_long_search(page)
    (worker,) = (
        own for own in psutil.Process(server.process.pid).children() if "spawn_main" in " ".join(own.cmdline())
    )
    worker.kill()
    expect(page.locator("#message")).to_contain_text("has ended")
    fit_own(page, "k*a + m*b")
    expect(page.locator("#numbers")).to_contain_text("The formula was given")


def test_a_killed_server_loses_nothing_and_leaves_no_process(browser, tmp_path):
    with Server(tmp_path / "projects") as first, tab(browser, first, []) as page:
        give(page, kept=DECAY)
        fit_own(page, "A*exp(-k*t)")
        law, children = page.locator("#law").inner_text(), psutil.Process(first.process.pid).children()
        first.process.kill()
        expect(page.locator("#trouble")).to_contain_text("lost the app")
        wait_until(lambda: all(not own.is_running() or own.status() == psutil.STATUS_ZOMBIE for own in children))
    faults = []
    with (
        Server(tmp_path / "projects") as second,
        tab(browser, second, faults) as page,
    ):
        expect(page.locator("#model textarea")).to_have_value("A*exp(-k*t)")
        expect(page.locator("#law")).to_have_text(law, use_inner_text=True)
    assert not faults


def test_the_first_compilation_starts_with_the_app_and_shows(browser, tmp_path):
    with Server(tmp_path / "projects", NUMBA_CACHE_DIR=str(tmp_path / "empty")) as cold, tab(browser, cold, []) as page:
        expect(page.locator("#compiling progress")).to_have_attribute("value", re.compile(r"0\.0*[1-9]"))


def test_a_project_is_one_file(page, tmp_path):
    at_the_start(page)
    page.locator("#files").set_input_files(FIXTURES / "project_format_1.t4sr")
    expect(page.locator("#law")).to_contain_text("Michaelis-Menten")
    saved = download(page, "Download the project", tmp_path)
    example(page, "Pendulum")
    at_the_start(page)
    page.locator("#files").set_input_files(saved)
    expect(page.locator("header .title")).to_contain_text("rates")
    expect(page.locator("#law")).to_contain_text("Michaelis-Menten")
    at_the_start(page)
    at_rest(page)
    button(page, re.compile("^pendulum")).first.click()
    expect(page.get_by_label("Role of mass")).to_be_visible()


def test_users_text_stays_text(page):
    name, label = "<img src=//x.invalid/a onerror=alert(1)>", "<script>alert(2)</script>"
    give(page, marked=csv(f"<b>g</b>,{name},$y_<i>$", [label, "<u>b"] * 6, X, Y))
    fit_own(page, f"A*exp(-k*`{name}`)")
    choose(page, "Do they differ in", "k")
    expect(page.locator("#compare_answer")).to_contain_text(label)
    page.get_by_role("tab", name="Data").click()
    expect(page.locator("#grid")).to_contain_text(label)
    assert not page.locator(".work :is(u, i:not([class]), img[src*=invalid]), .work script:not([type])").count()


def test_a_search_needs_only_the_keyboard(page):
    def press_on(control):
        for _ in range(40):
            page.keyboard.press("Tab")
            if control.evaluate("own => own === document.activeElement"):
                return page.keyboard.press("Enter")
        pytest.fail("Tab never reaches it")

    at_the_start(page)
    at_rest(page)
    press_on(button(page, re.compile("^Pendulum")))
    expect(page.locator("#data_plot img")).to_be_visible()
    at_rest(page)
    press_on(button(page, "Search"))
    expect(page.locator("#law msqrt")).to_have_text("length")


def test_a_long_table_is_shown_by_the_page(page):
    x = np.linspace(1, 9, 5000).round(4)
    give(page, long=csv("x,y", x, (x**2).round(3)))
    fill(page, "From row", "4500")
    expect(page.locator("#grid tbody tr").first).to_contain_text(str(x[4499]))
