"""The app without a browser: who gets in, its file, and the keys that its controls stand for."""

import http.client
import io
import json
import re
import sys
import zipfile
from dataclasses import replace
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from browser import Server
from conftest import CASES, FIXTURES, config, run, wait_until

from functions_infer import analysis_of
from t4sr.api.analysis import Analysis
from t4sr.app import project as projects
from t4sr.app.command import arguments
from t4sr.app.follow_ups import request_for
from t4sr.app.roles import with_role
from t4sr.app.shelf import Shelf
from t4sr.results.saved import result_in
from t4sr.runtime.launch import quote_text_overrides
from t4sr.tables.questions import OpenQuestion

SOCKET = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
SOCKET["Sec-WebSocket-Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
SAVED = (FIXTURES / "project_format_1.t4sr").read_bytes()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    (script := folder / "browser").write_text(f'#!/bin/sh\necho "$1" > {folder}/opened\n')
    script.chmod(0o755)
    with Server(folder / "projects", "APP.browser=true", BROWSER=str(script)) as started:
        yield started


def answer(server, path="/", method="GET", body=None, has_token=True, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)
    connection.request(method, path + f"?token={server.token}" * has_token, body, headers)
    return connection.getresponse()


@pytest.mark.parametrize(
    ("path", "headers", "fine"), [("/", {}, 200), ("/static/app.js", {}, 200), ("/websocket/", SOCKET, 101)]
)
def test_only_its_user_gets_in(server, path, headers, fine):
    own = headers | {"Origin": f"http://127.0.0.1:{server.port}"}
    assert answer(server, path, **own).status == fine
    assert answer(server, path, has_token=False, **own).status == 403
    assert answer(server, f"{path}?token=%C3%A9{server.token[1:]}", has_token=False, **own).status == 403
    foreign = f"elsewhere.invalid:{server.port}"
    assert answer(server, path, **own | {"Host": foreign, "Origin": f"http://{foreign}"}).status == 403
    for origin in ("http://elsewhere.invalid", "http://127.0.0.1:1", "null"):
        assert answer(server, path, **own | {"Origin": origin}).status == 403


def test_a_socket_or_an_upload_without_an_origin_is_refused(server):
    assert answer(server, "/websocket/", **SOCKET).status == answer(server, "/upload", "POST", b"x").status == 403


def test_it_listens_on_loopback_alone(server):
    listening = [own.laddr.ip for own in psutil.Process(server.process.pid).net_connections() if own.status == "LISTEN"]
    assert listening == ["127.0.0.1"]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for a browser is a shell script")
def test_the_browser_gets_a_token_that_works_once(server):
    opened = server.folder.parent / "opened"
    wait_until(lambda: opened.exists() and opened.read_text())
    query = urlsplit(opened.read_text().strip()).query
    first, second = (answer(server, f"/?{query}", has_token=False) for _ in range(2))
    assert (first.status, second.status) == (200, 403) and server.token not in query
    assert answer(server, has_token=False, Cookie=first.getheader("set-cookie").split(";")[0]).status == 200


def test_uploads_have_the_readers_limit_and_name_no_path(server, tmp_path):
    from t4sr.tables.grid import MAX_BYTES

    own = {"Origin": f"http://127.0.0.1:{server.port}", "Content-Type": "multipart/form-data; boundary=B"}
    assert answer(server, "/upload", "POST", **own | {"Content-Length": str(MAX_BYTES + 1)}).status == 413
    body = f'--B\r\nContent-Disposition: form-data; name="f"; filename="{tmp_path}/out.csv"\r\n\r\nx,y\r\n--B--\r\n'
    assert answer(server, "/upload", "POST", body, **own).status == 204
    assert not list(tmp_path.iterdir()) and (server.folder / "out.t4sr").exists()
    assert answer(server, "/session/1/upload/1", "POST", body, **own).status == 405


def test_a_port_that_is_taken_is_named(server, tmp_path):
    done = run("transformer4sr.py", "mode=app", f"APP.port={server.port}", cwd=tmp_path, succeeds=False)
    assert re.fullmatch(r"error: cannot listen on port \d+ .*APP.port\n", done.stderr)


def test_a_stored_project_opens_whole():
    project = projects.from_bytes(SAVED)
    assert projects.from_bytes(projects.as_bytes(project)) == project
    assert project.analysis.leave_out == [2] and project.files["rates.csv"].startswith(b"conc,rate")
    assert result_in(project.entries[0].result, "").law.name == "Michaelis-Menten"


def changed(**parts):
    source, stream = zipfile.ZipFile(io.BytesIO(SAVED)), io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in source.namelist():
            own = source.read(name)
            archive.writestr(name, json.dumps(json.loads(own) | parts) if name == "project.json" else own)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((changed(settings={key: "notes.txt"}), key) for key in ("data_path", "catalogue", "doses", "resume_path")),
        (changed(format=2), "newer release"),
        (changed(settings={"leave_out": "3"}), "leave_out"),
        (changed(shown=5), "damaged"),
        (SAVED[:-30], "not a zip"),
    ],
    ids=lambda own: own if isinstance(own, str) else "",
)
def test_a_project_that_names_a_path_or_is_damaged_is_refused(content, cause):
    with pytest.raises(ValueError, match=cause):
        projects.from_bytes(content)


def test_two_apps_do_not_write_over_each_others_project(tmp_path):
    first, second, project = Shelf(tmp_path), Shelf(tmp_path), projects.from_bytes(SAVED)
    first.save(project, is_new=True)
    second.take(*first.recent())
    first.save(replace(project, analysis=Analysis(target="one")))
    second.save(replace(project, analysis=Analysis(target="another")))
    assert {first.take(path).analysis.target for path in first.recent()} == {"one", "another"}


def test_the_command_says_what_the_app_did(rng):
    pieces = ["a", " ", "(", ")", "[", "]", ",", "=", "'", '"', "\\", "${seed}", "µ", "1", "null", "*", ":", "."]
    for _ in range(60):
        a, b, c = ("x" + "".join(rng.choice(pieces, 4)) + "y" for _ in range(3))
        keys = {
            "target": a,
            "inputs": [b, c],
            "units": {a: "µm/s^2", c: None},
            "corrections": [[3, b, "1.50"]],
            "formula": c,
        }
        analysis = Analysis(data_path=a, leave_out=[1, 2], varying=[], across=False, seed=3, **keys)
        assert analysis_of(config(*quote_text_overrides(arguments(analysis, {})))) == analysis


def test_stating_the_roles_that_were_read_changes_nothing():
    compared = 0
    for path in sorted(own for own in CASES.iterdir() if own.suffix in (".csv", ".txt", ".xlsx")):
        try:
            table = (analysis := Analysis(str(path))).read()
        except ValueError:
            continue
        again = with_role(analysis, table.roles, table.y.name, "target").read()
        assert again.by_row.keys() == table.by_row.keys() and set(table.row_numbers) <= set(analysis.cells().index)
        assert all(pd.DataFrame(own).equals(pd.DataFrame(again.by_row[name])) for name, own in table.by_row.items()), (
            path
        )
        compared += 1
    assert compared > 20


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("x\ty\n" + "".join(f"{k}\t{k},{k}00\n" for k in range(1, 9)), "decimal"),
        ("day,y\n" + "".join(f"0{k}/02/2024,{k * k}.5\n" for k in range(1, 9)), "dayfirst"),
        ("x,y\n1,2\n2,4\n3,7\n4,9\nu,v\n1,5\n2,4\n3,2\n4,1\n", "sheet"),
        ("x,y1,y2\n" + "".join(f"{k},{k * k + 0.1 * (-1) ** k},{k * k}\n" for k in range(1, 9)), "replicates"),
    ],
    ids=lambda own: own if own.isalpha() else "",
)
def test_each_answer_to_a_question_settles_it(text, key, tmp_path):
    (path := tmp_path / "in.csv").write_text(text)
    with pytest.raises(OpenQuestion) as raised:
        Analysis(str(path)).read()
    tables = [Analysis(str(path), **{key: own}).read() for own in raised.value.answers.values()]
    assert raised.value.key == key and len({own.X.to_csv() + own.y.to_csv() for own in tables}) == 2


def test_a_decimal_comma_is_never_read_as_two_numbers():
    assert request_for("invert", {"invert": "0.5, 2\n3"}, [])["levels"] == [0.5, 2, 3]
    with pytest.raises(ValueError, match="'0,5' is not a number"):
        request_for("invert", {"invert": "0,5"}, [])
