import json
import os
import tomllib

import pytest
from tests.site.built import hugo

from benchreport.errors import InputError
from benchreport.provision.theme import SET_ASIDE, bundled_theme, install_theme, upgrade_theme

LINES = "one\ntwo\nthree\nfour\nfive\n"
PAGE = "layouts/page.html"


@pytest.mark.parametrize(
    ("own", "new", "outcome", "result"),
    [
        (LINES, LINES, None, LINES),
        (LINES, "newer\n", "updated", "newer\n"),
        ("\ufeff" + LINES.replace("\n", "\r\n"), "newer\n", "updated", "newer\n"),
        ("mine\n", LINES, None, "mine\n"),
        ("mine\n" + LINES, LINES + "newer\n", "merged", f"mine\n{LINES}newer\n"),
        (
            LINES.replace("two", "mine"),
            LINES.replace("two", "newer"),
            "conflict",
            LINES.replace("two", "mine"),
        ),
        (LINES, None, "removed", None),
        ("mine\n", None, None, "mine\n"),
        (None, "newer\n", None, None),
    ],
)
def test_an_upgrade_never_loses_a_change(tmp_path, own, new, outcome, result):
    install_theme(tmp_path, {"hugo.toml": "", PAGE: LINES})
    path = tmp_path / PAGE
    path.unlink() if own is None else path.write_bytes(own.encode())
    theme = {"hugo.toml": ""} | ({PAGE: new} if new else {})
    assert upgrade_theme(tmp_path, theme).get(PAGE) == outcome
    assert (path.read_text() if path.exists() else None) == result
    assert (tmp_path / SET_ASIDE / PAGE).exists() == (outcome == "conflict")
    assert upgrade_theme(tmp_path, theme) == {}


def test_with_no_record_or_no_git_a_changed_file_is_kept(tmp_path, monkeypatch):
    (tmp_path / "hugo.toml").write_bytes(b"caf\xe9")
    assert upgrade_theme(tmp_path, {"hugo.toml": "a", PAGE: LINES}) == {
        "hugo.toml": "conflict",
        PAGE: "added",
    }
    (tmp_path / PAGE).write_text("mine\n" + LINES)
    monkeypatch.setenv("PATH", "")
    assert upgrade_theme(tmp_path, {"hugo.toml": "a", PAGE: LINES + "newer\n"}) == {PAGE: "conflict"}
    assert (tmp_path / "hugo.toml").read_bytes() == b"caf\xe9"


def test_a_damaged_record_or_a_wrong_folder_changes_nothing(tmp_path):
    with pytest.raises(InputError, match="not a site"):
        upgrade_theme(tmp_path, {})
    install_theme(tmp_path, {"hugo.toml": ""})
    (tmp_path / "mine").write_text("")
    (tmp_path / "site/.theme.json").write_text(json.dumps({"mine": [], "layouts/../mine": []}))
    assert upgrade_theme(tmp_path, {"hugo.toml": ""}) == {}
    (tmp_path / "site/.theme.json").write_text("<<<<<<<")
    with pytest.raises(InputError, match="damaged"):
        upgrade_theme(tmp_path, {})


@pytest.mark.real
def test_a_site_with_its_own_title_and_style_takes_the_real_theme(tmp_path, benchreport):
    older = bundled_theme()
    older["hugo.toml"] = older["hugo.toml"].replace(', "search", "searchindex"', "")
    older["layouts/section.html"] = "{{ errorf `this template is obsolete` }}"
    del older["layouts/home.search.html"]
    install_theme(tmp_path, older)
    config = tmp_path / "hugo.toml"
    config.write_text(config.read_text().replace("Benchmark reports", "Our results"))
    (tmp_path / "site/assets/css/custom.css").write_text(":root { --link: green }")

    done = benchreport("init", "--upgrade")
    assert done.stdout == "merged hugo.toml\nadded layouts/home.search.html\nremoved layouts/section.html\n"
    hugo(tmp_path)
    assert "Search · Our results" in (tmp_path / "public/search/index.html").read_text()
    assert next(tmp_path.glob("public/css/*")).read_text().endswith("green }")


@pytest.mark.real
def test_a_newer_hugo_gets_its_own_key_for_cleaning(benchreport, tmp_path):
    assert benchreport("init", "site").returncode == 0
    # conda-forge has no such release to fetch.
    (tmp_path / "hugo").write_text("#!/bin/sh\necho hugo v0.168.1+extended linux/amd64")
    (tmp_path / "hugo").chmod(0o755)
    newer = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert benchreport("init", "site", "--upgrade", env=newer).returncode == 0
    config, netlify = (
        tomllib.loads((tmp_path / f"site/{name}.toml").read_text()) for name in ("hugo", "netlify")
    )
    assert ("cleanDestinationDir" in config, config["build"]) == (
        False,
        {"cleanDestinationDir": {"enable": True}},
    )
    assert config["module"]["hugoVersion"]["min"] == "0.167.0"
    assert netlify["build"]["environment"]["HUGO_VERSION"] == "0.168.1"
