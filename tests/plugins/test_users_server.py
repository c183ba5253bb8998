"""A server that the user already runs: only our own database is touched, and the password goes nowhere."""

import getpass
import os
import signal
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from tests.running import oltp, only_run, processes, published_text, values
from tests.servers import serving

from benchreport_plugins.servers.mysql.server import MariadbServer

PASSWORD = "c0rrect, h#rse $(x) 'b@ttery"
USER = "annabel"


@pytest.fixture(params=["mariadb", "postgres"])
def server(request):
    """The live database, its server table in an experiment, and the query that lists databases."""
    quoted = PASSWORD.replace("'", "''")
    if request.param == "postgres":
        with serving("postgres", version="18") as bench:
            database = bench.database
            rules = Path(database.data_folder, "pg_hba.conf")
            rules.write_text(f"local all {USER} scram-sha-256\n{rules.read_text()}")
            database.query(f"CREATE ROLE {USER} LOGIN CREATEDB PASSWORD '{quoted}'; SELECT pg_reload_conf()")
            where = f'engine = "postgres", socket = "{database.connection.socket}/.s.PGSQL.5432"'
            yield database, where, "SELECT datname FROM pg_database ORDER BY 1"
        return

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    class Listening(MariadbServer):
        def start_command(self, workspace, data):
            command = super().start_command(workspace, data)
            flags = [
                "--skip-networking=0",
                "--skip-name-resolve",
                "--bind-address=127.0.0.1",
                f"--port={port}",
            ]
            return replace(command, argv=[*command.argv, *flags])

    with serving("mariadb", Listening) as bench:
        bench.database.query(f"GRANT ALL ON *.* TO {USER}@'127.0.0.1' IDENTIFIED BY '{quoted}'")
        yield bench.database, f'engine = "mariadb", address = "127.0.0.1:{port}"', "SHOW DATABASES"


@pytest.mark.real
def test_a_visit_survives_a_crash_and_leaves_no_trace(
    tmp_path, scratch, server, background, benchreport, monkeypatch
):
    database, where, listing = server
    database.query("CREATE TABLE sbtest1 (n int); INSERT INTO sbtest1 VALUES (7)")
    databases, settings = database.query(listing), database.inspect().settings
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    (tmp_path / "secret").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    servers = {
        "env": f'{{{where}, user = "{USER}", password_env = "DB_PASSWORD"}}',
        "file": f'{{{where}, user = "{USER}", password_file = "secret"}}',
    }
    (tmp_path / "benchreport.toml").write_text(
        oltp(servers, tests=["update-index", "point-query"], write_seconds=1)
    )

    run = background()
    run.wait_until_measuring("update-index")
    assert not [command for command in processes("").values() if "c0rrect" in command]
    run.process.send_signal(signal.SIGKILL)
    run.process.wait()
    assert len(database.query(listing)) == len(databases) + 1

    resumed = benchreport("run", "--resume")
    assert resumed.returncode == 0, resumed.stderr
    assert len(values(only_run(tmp_path))) == 4
    assert database.query(listing) == databases
    assert database.query("SELECT n FROM sbtest1") == [["7"]]
    assert database.inspect().settings == settings

    wrong = benchreport("run", env=os.environ | {"DB_PASSWORD": "wr0ng-one"})
    assert (wrong.returncode, "env: Your server can't be reached" in wrong.stderr) == (3, True)

    local = "".join(path.read_text() for path in tmp_path.glob(".benchreport/*.json"))
    published = published_text(tmp_path)
    for password in ("c0rrect", "wr0ng"):
        assert password not in published + local + run.output + resumed.stderr + wrong.stderr
    place = database.connection.socket.rpartition("/")[0] if "socket" in where else where.split('"')[-2]
    for private in (USER, place, str(tmp_path), str(scratch), f"{Path.home()}/", f"'{getpass.getuser()}'"):
        assert private not in published


def test_a_password_that_is_not_there_stops_the_run_before_it_starts(tmp_path, benchreport):
    server = f'{{engine = "postgres", socket = "{tmp_path}", user = "u", password_env = "NOT_SET"}}'
    (tmp_path / "benchreport.toml").write_text(oltp({"a": server}))
    done = benchreport("run")
    assert (done.returncode, "password_env" in done.stderr) == (2, True)
    assert not (tmp_path / "data").exists()
