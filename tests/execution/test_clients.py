"""Any client against a managed server, on the server's host or on one of its own."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from tests import daemons
from tests.running import (
    MARIADB,
    MYSQL,
    POSTGRES,
    command,
    leftovers,
    oltp,
    only_run,
    pgbench,
    processes,
    published_text,
    values,
    wait_for,
)

from benchreport.api import InputError
from benchreport.execution.measure.client import client_report
from benchreport.execution.measure.variant import Apart
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport.testing import run_experiment

COUNT = "SELECT count(*) FROM generate_series(1, 1500000)"
TWO = {"a": POSTGRES, "b": POSTGRES}


@pytest.fixture(scope="module")
def wire():
    with ExitStack() as stack:
        wire = daemons.Wire(stack)
        wire.sshd = stack.enter_context(daemons.sshd("lab-driver", wire.far, wire.FAR))
        yield wire


def from_afar(site, wire, top=""):
    (site / "config").write_text(wire.sshd.config)
    driver = '{kind = "ssh", address = "lab-driver", config = "config"}'
    return f'{top}\nclient_host = "driver"\nhosts.driver = {driver}\n'


def with_servers(text, top, servers):
    return f"{top}\n{text}".replace('name = "a"\n', f'name = "a"\nserver = {servers["a"]}\n').replace(
        'name = "b"\n', f'name = "b"\nserver = {servers["b"]}\n'
    )


def ports(pid):
    """Those that are listened on in a process's network, as (address, port)."""
    lines = re.findall(r"(\w+):(\w{4}) \S+ 0A ", Path(f"/proc/{pid}/net/tcp").read_text())
    return [(".".join(map(str, reversed(bytes.fromhex(ip)))), int(port, 16)) for ip, port in lines]


@pytest.mark.real(shares="wire")
def test_a_client_host_gets_in_only_with_the_password_which_is_never_shown(tmp_path, wire, background):
    top = from_afar(tmp_path, wire, 'profile = "all"')
    (tmp_path / "benchreport.toml").write_text(oltp(TWO, top=top, seconds=2))
    started = background(inside=wire.near)
    wait_for(lambda: "round 1, point-query" in started.output or started.process.poll() is not None)
    (client, *_) = wait_for(
        lambda: [p for p, line in processes(wire.NEAR).items() if re.match(r"sysbench .*--histogram", line)]
    )
    assert os.readlink(f"/proc/{client}/ns/net") != os.readlink(f"/proc/{started.process.pid}/ns/net")
    password = re.search(r"PGPASSWORD=(\w+)", Path(f"/proc/{client}/environ").read_text())[1]
    listening = ports(started.process.pid)
    assert [address for address, _ in listening] == [wire.NEAR] * 2
    for given, refusal in ((None, "no password supplied"), ("guess", "authentication failed")):
        argv = [
            *wire.far,
            "psql",
            "-wh",
            wire.NEAR,
            "-p",
            str(listening[0][1]),
            "-U",
            "sbtest",
            "-c",
            "SELECT 1",
        ]
        env = {"PATH": os.environ["PATH"], **({"PGPASSWORD": given} if given else {})}
        assert refusal in subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60).stderr

    assert started.process.wait(300) == 0, started.output
    run, site = only_run(tmp_path), published_text(tmp_path)
    assert run.info.schedule == "turns"
    for metric in ("cpu_us_per_op", "peak_rss_mib", "client_cpu_pct", "round_trip_ms"):
        assert [value > 0 for value in values(run, metric).values()] == [True] * 2, metric + started.output
    assert "PostgresMain" in [frame.name for frame in run.profiles[0].frames]
    assert "A round trip took" in site
    assert "client_cpu_pct" in site
    journals = "".join(path.read_text() for path in tmp_path.glob(".benchreport/*.json"))
    assert password not in site + journals + started.output
    assert wire.NEAR not in site


@pytest.mark.real(shares="wire")
@pytest.mark.parametrize(
    ("runner", "schedule"),
    [
        ("sysbench", "blocks"),
        ("pgbench", "blocks"),
        ("pgbench", "turns"),
        ("command", "blocks"),
        ("command", "turns"),
    ],
)
def test_every_runner_works_from_a_client_host(tmp_path, wire, background, runner, schedule):
    top = from_afar(tmp_path, wire, f'schedule = "{schedule}"\nprofile = "off"')
    if runner == "command":
        workload = 'metric = "cpu_seconds"\nprepare = [["touch", "loaded"]]\nbefore = ["rm", "loaded"]'
        text = command({"count": ["psql", "-c", COUNT]}, {"a": "", "b": ""}, workload=workload)
        experiment = with_servers(text, top, TWO)
    elif runner == "pgbench":
        experiment = pgbench(TWO, top=top)
    else:
        experiment = oltp({"a": MARIADB, "b": MYSQL}, top=top, seconds=1)
    (tmp_path / "benchreport.toml").write_text(experiment)
    started = background(inside=wire.near)
    assert started.process.wait(300) == 0, started.output
    run = only_run(tmp_path)
    assert run.info.schedule == schedule
    for metric in (run.info.metric, "peak_rss_mib", "client_cpu_pct", "round_trip_ms"):
        assert len([value for value in values(run, metric).values() if value > 0]) == 2
    assert not list(wire.sshd.scratch.iterdir())


@pytest.mark.real(shares="wire")
@pytest.mark.parametrize("lost", ["client", "server"])
def test_losing_either_host_tidies_both_and_the_run_resumes(tmp_path, scratch, wire, background, lost):
    top = from_afar(tmp_path, wire)
    if lost == "server":
        top = top.replace('client_host = "driver"', 'client_host = "local"\nhost = "driver"')
    (tmp_path / "benchreport.toml").write_text(oltp({"a": MARIADB}, rounds=2, top=top, seconds=2))
    started = background(inside=wire.near)
    wait_for(lambda: "round 2, point-query" in started.output or started.process.poll() is not None)
    wait_for(lambda: [line for line in processes("--histogram").values() if "--mysql-host=192.0.2." in line])
    wire.sshd.cut()
    assert started.process.wait(60) == 3
    assert re.search(r'error: Host "lab-driver" was lost: .*--resume', started.output)
    wait_for(lambda: not leftovers(tmp_path, scratch) and not leftovers(tmp_path, wire.sshd.scratch), 60)
    cut = only_run(tmp_path)
    assert (cut.info.status, cut.info.failures, len(cut.latencies)) == ("interrupted", [], 1)

    resumed = background("--resume", inside=wire.near)
    assert resumed.process.wait(120) == 0, resumed.output
    assert len(values(only_run(tmp_path))) == len(only_run(tmp_path).latencies) == 2


@pytest.mark.real
def test_on_loopback_no_account_gets_in_without_the_password(tmp_path, scratch):
    client = "mariadb --no-defaults --protocol=tcp -e 'SELECT 1'"
    others = f"for user in root sbtest mysql ''; do ! MYSQL_PWD= {client} --user=$user || exit; done"
    text = command({"in": ["sh", "-c", f"{client} --user={{user}} && {others}"]}, {"a": "", "b": ""})
    run = run_experiment(tmp_path, with_servers(text, 'client_host = "local"', {"a": MARIADB, "b": MYSQL}))
    assert (run.info.failures, len(values(run, "seconds"))) == ([], 2)


@pytest.mark.real
def test_a_command_gets_fresh_data_and_the_server_gets_the_treatment(tmp_path, scratch, monkeypatch):
    monkeypatch.setenv("PGSERVICE", "production")
    in_client = 'test -z "$LD_PRELOAD" && psql -h {host} -p {port} -U {user} {database} -Atc "$0"'
    workload = f"""metric = "peak_rss_mib"
prepare = [["psql", "-c", "CREATE TABLE runs (n int)"]]
before = [["psql", "-c", "INSERT INTO runs VALUES (1)"], ["sleep", "2"]]
after = ["sh", "-c", "echo >>'{tmp_path}/after'"]
metrics.rows = {{pattern = 'rows (\\d+)', unit = "rows", better = "lower"}}"""
    tests = {"count": ["sh", "-c", in_client, "SELECT 'rows ' || count(*) FROM runs, pg_sleep(0.3)"]}
    variants = {"a": f'server = {POSTGRES}\nmalloc = "jemalloc"'}
    run = run_experiment(tmp_path, command(tests, variants, rounds=2, workload=workload))
    assert (run.info.metric, run.info.failures) == ("peak_rss_mib", [])
    assert list(values(run, "rows").values()) == [1, 1]
    assert (tmp_path / "after").read_text() == "\n\n"
    assert min(values(run, "seconds").values()) < 2
    assert min(values(run, "peak_rss_mib").values()) > 20
    assert any("jemalloc" in check.detail and check.status == "passed" for check in run.info.checks)
    assert run.info.variants[0].settings["shared_buffers"]


@pytest.mark.real
def test_a_client_can_have_cores_of_its_own_and_no_port_is_opened(tmp_path, scratch):
    cores = "grep -h Cpus_allowed_list /proc/self/status /proc/$(head -1 data/postmaster.pid)/status"
    script = f"{cores} >'{tmp_path}/cores'; psql -Atc 'SHOW listen_addresses' >'{tmp_path}/ports'"
    text = command({"look": ["sh", "-c", script]}, {"a": f"server = {POSTGRES}"})
    run = run_experiment(tmp_path, "hosts.local = {cores = 1, client_cores = 1}\n" + text)
    client, server = (int(line.split()[1]) for line in (tmp_path / "cores").read_text().splitlines())
    assert client != server
    assert (tmp_path / "ports").read_text() == "\n"
    assert run.info.hosts["local"]["pinning"] == "1 core for the server, and 1 for its clients"


@pytest.mark.parametrize(
    ("threads", "cpu", "ops", "kinds"),
    [
        (1, 3, 1000, []),
        (1, 9, 1000, ["client-limit"]),
        (8, 9, 1000, []),
        (8, 39, 1000, ["client-limit"]),
        (2, 1, 60_000, ["network-limit"]),
    ],
)
def test_the_client_or_the_network_is_named_when_it_is_the_limit(threads, cpu, ops, kinds):
    report = client_report(Apart([0, 1, 2, 3], 0.2), threads, 10, cpu, ops)
    assert [caution.kind for caution in report.cautions] == kinds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (oltp(TWO, top='client_host = "nowhere"'), 'unknown host "nowhere"'),
        (oltp(TWO, top='client_host = "local"\nschedule = "duet"'), "share one core"),
        (oltp(TWO, top='hosts.local.listen = "0.0.0.0"'), "one IP address"),
        (
            oltp(TWO, top='client_host = "p"\nhosts.p = {kind = "ssh", address = ["x", "y"]}'),
            "several machines",
        ),
        ('client_host = "local"\n' + command({"t": ["true"]}), "a variant has no server"),
    ],
)
def test_a_client_that_cannot_run_apart_is_refused(tmp_path, text, message):
    (tmp_path / "e.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_experiment(str(tmp_path / "e.toml"), load_registry())


@pytest.mark.real(shares="wire")
def test_kept_data_takes_the_next_runs_password(tmp_path, wire, background):
    top = from_afar(tmp_path, wire, 'keep_data = true\nprofile = "off"')
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES, "b": MARIADB}, top=top, seconds=0.1))
    for kept in (0, 2):
        started = background(inside=wire.near)
        assert started.process.wait(300) == 0, started.output
        assert started.output.count("taking the data that was kept") == kept
