"""The repository is public, so neither data/ nor the site may tell where a run was made."""

import json
import os
import random
import re
import socket
import string

import pytest
import tomlkit
from tests import daemons
from tests.running import command, only_run
from tests.site.built import hugo, new_site

pytestmark = pytest.mark.real

PASSWORD, ADDRESSES = "sw0rdfish-9", ["192.0.2.77", "2001:db8::77"]


def test_nothing_planted_reaches_the_data_or_the_site(benchreport, tmp_path, scratch):
    with daemons.sshd("secret-box") as sshd:
        (tmp_path / "config").write_text(sshd.config)
        tell = f'id -un; uname -n; pwd; echo "$HOME $DB_PASSWORD $DSN {" ".join(ADDRESSES)} {tmp_path}"'
        experiment = command(
            {"fine": ["sh", "-c", tell], "failing": ["sh", "-c", f"{tell}; exit 1"]},
            {"near": "", "far": 'host = "lab"'},
            workload=f'env = {{DB_PASSWORD = "{PASSWORD}", DSN = "pg://ann:{PASSWORD}@{ADDRESSES[0]}/x"}}',
        )
        host = f'hosts.lab = {{kind = "ssh", address = "{sshd.user}@secret-box", config = "config"}}\n'
        (new_site(tmp_path) / "benchreport.toml").write_text(host + experiment)
        assert benchreport("run").returncode == 3
    hugo(tmp_path)
    run = only_run(tmp_path)
    assert set(run.info.hosts) == {"local", "lab"}
    assert "<password>" in json.dumps([failure.log for failure in run.info.failures])

    planted = [
        PASSWORD,
        *ADDRESSES,
        "secret-box",
        "ann:",
        socket.gethostname(),
        tmp_path,
        scratch,
        sshd.folder,
    ]
    # Words such as "root" are in every stylesheet.
    planted += [sshd.user] * (sshd.user == "nobody")
    files = [path for name in ("data", "content", "public") for path in (tmp_path / name).rglob("*.*")]
    texts = {
        path: path.read_text(errors="replace")
        for path in files
        if path.is_file() and path.suffix not in (".png", ".js")
    }
    whole_word = re.compile(rf"(?<!\w)({'|'.join(re.escape(str(each)) for each in planted)})(?![a-z])")
    assert {path: found[0] for path, text in texts.items() if (found := whole_word.search(text))} == {}


def places(word):
    """Each way to give a command a secret. `word()` makes a new one."""
    arguments = [
        [f"-p{word()}"],
        ["-u", f"bob:{word()}"],
        [f"--user=bob:{word()}"],
        ["-H", f"Authorization: Bearer {word()}"],
        ["-H", f"X-Api-Key: {word()}"],
        ["--password", word()],
        [f"--token={word()}"],
        [f"https://{word().lower()}.internal/query?signature={word()}"],
        [f"postgres://bob:{word()}@{word().lower()}/db"],
        [f"/mnt/big disk/{word()}/file"],
        [f"/mnt/{word()} {word()}/file"],
        [f"mysql -p{word()} -e 'select 1'"],
        [{"secret": word()}],
        [{"secret": f"--odd={word()} it's"}],
        [{"secret": f"{word()}\n{word()}"}],
    ]
    names = ["SECRET_KEY", "DB_PASSWORD_PROD", "AUTH", "X", "MODE"]
    env = {name: word() for name in names} | {
        "PARTS": f"{word()}{{variant}}",
        "SHOWN": {"public": "in-sight"},
    }
    return arguments, env, {"CI_JOB_TOKEN": word(), "INNOCENT": word(), "DSN": f"pg://u:{word()}@h/x"}


@pytest.mark.parametrize("seed", [1, 2])
def test_a_secret_in_any_place_that_takes_text_stays_off_the_site(benchreport, tmp_path, scratch, seed):
    generator, planted = random.Random(seed), []

    def word():
        planted.append(
            "q" + "".join(generator.choices(string.ascii_letters + string.digits, k=generator.randint(7, 24)))
        )
        return planted[-1]

    arguments, env, inherited = places(word)
    generator.shuffle(arguments)
    folder = tmp_path.parent / word() / f"my {word()}"
    folder.mkdir(parents=True)
    (folder / "data.txt").touch()
    (folder / "own.lua").write_text('sysbench.cmdline.options = {key = {"", ""}}\nfunction event() end')
    (folder / "source").mkdir()

    def tell(ending):
        return [
            "sh",
            "-c",
            f'env; printf "%s\\n" "$@"; {ending}',
            "sh",
            *(a for group in arguments for a in group),
        ]

    build = {"source": str(folder / "source"), "commands": [{"secret": f"echo {word()} >/dev/null; exit 1"}]}
    commands = {
        "runner": "command",
        "hosts": {"local": {"scratch": str(scratch / word() / f"a {word()}" / "scratch")}},
        "workload": {
            "env": env,
            "files": [str(folder / "data.txt")],
            "folder": str(folder),
            "prepare": [tell("true")],
            "tests": [{"name": "fine", "argv": tell("true")}, {"name": "failing", "argv": tell("false")}],
        },
        "variant": [
            {"name": "a"},
            {"name": "b", "malloc": str(folder / "none.so")},
            {"name": "c", "build": build},
        ],
    }
    settings = {"cluster_name": {"secret": word()}, "archive_command": f"true {word()}"}
    users = {"socket": str(folder / "s"), "user": word(), "password_env": "INNOCENT"}
    script = {"path": str(folder / "own.lua"), "flags": [{"secret": f"--key={word()}"}]}
    servers = {
        "runner": "sysbench-oltp",
        "workload": {"scripts": [script], "rows": 100, "seconds": 0.1, "warmup": 0},
        "defaults": {"server": {"engine": "postgres"}},
        "variant": [
            {"name": "a", "server": {"version": "18", "settings": settings}},
            {"name": "b", "server": users},
        ],
    }
    new_site(tmp_path)
    shown = ""
    for table in (commands, servers):
        (tmp_path / "benchreport.toml").write_text(tomlkit.dumps({"title": "Test", "rounds": 1} | table))
        plan, done = (benchreport("run", *flags, env=os.environ | inherited) for flags in (["--dry-run"], []))
        assert (plan.returncode, done.returncode) == (0, 3), plan.stderr + done.stderr
        assert "will be published" in done.stderr
        shown += plan.stdout.partition("The post will show")[2]
    hugo(tmp_path)

    files = [path for name in ("data", "content", "public") for path in (tmp_path / name).rglob("*.*")]
    texts = {path: path.read_text(errors="replace").lower() for path in files if path.is_file()}
    assert "in-sight" in shown
    assert any("shown=in-sight" in text for text in texts.values())
    texts["the dry run"] = shown.lower()
    leaks = {
        text[max(at - 40, 0) : at + 30]
        for text in texts.values()
        for each in planted
        if (at := text.find(each.lower())) >= 0
    }
    assert leaks == set()


def test_a_secret_cannot_be_a_name_too(benchreport, tmp_path):
    text = command({"t": ["echo", "{level}"]}) + '[matrix]\nfactors.level = [{secret = "hunter2"}]'
    (tmp_path / "benchreport.toml").write_text(text)
    done = benchreport("run")
    assert (done.returncode, "a secret is also in" in done.stderr) == (2, True)
