"""The repository is public, so neither data/ nor the site may tell where a run was made."""

import json
import re
import socket

import pytest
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
