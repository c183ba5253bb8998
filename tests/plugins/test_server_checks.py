import json
import shutil
import socket
from dataclasses import replace

import pytest
from tests.running import oltp
from tests.servers import runner_on, serving

from benchreport.execution.machines import software
from benchreport.testing import run_experiment
from benchreport_plugins.servers.checks import check_setting, check_version
from benchreport_plugins.servers.mysql.server import MysqlServer


def statuses(engine, **options):
    with serving(engine, **options) as bench:
        found = bench.database.inspect()
    return {check.name: check.status for check in found.checks}, found


@pytest.mark.real
def test_postgres_settings_are_read_back():
    settings = {
        "shared_buffers": "0.125GB",
        "temp_buffers": "1001kB",
        "checkpoint_timeout": 600,
        "random_page_cost": 1.1,
        "jit": False,
        "wal_compression": "on",
        "wal_level": "hot_standby",
        "data_checksums": "off",
        "search_path": """"a b", "$(c)'" """.strip(),
        "auto_explain": {"log_analyze": True},
    }
    found, inspection = statuses("postgres", version="18", settings=settings)
    assert {name: status for name, status in found.items() if status != "passed"} == {
        "temp_buffers": "adjusted",
        "auto_explain.log_analyze": "failed",
    }
    assert len(found) == len(settings) + 1
    assert (inspection.cache_mib, inspection.traits["checksums"]) == (128, "off")
    assert "checksums" in inspection.asked
    assert inspection.facts["compiler"].startswith("gcc ")


@pytest.mark.real
def test_mariadb_settings_are_read_back():
    settings = {
        "innodb-buffer-pool-size": "64M",
        "max_allowed_packet": 5_000_000,
        "log_bin": "OFF",
        "skip_name_resolve": True,
        "skip_innodb_doublewrite": True,
        "transaction_isolation": "READ-COMMITTED",
        "optimizer_switch": "mrr=on",
        "character_set_server": "utf8",
        "innodb_write_io_threads": 100,
        "loose_no_such_thing": 1,
        "performance_schema_instrument": "%=ON",
        "skip_host_cache": True,
    }
    found, inspection = statuses("mariadb", settings=settings)
    assert {name: status for name, status in found.items() if status != "passed"} == {
        "max_allowed_packet": "adjusted",
        "innodb_write_io_threads": "failed",
        "loose_no_such_thing": "failed",
        "performance_schema_instrument": "failed",
    }
    assert ["skip_host_cache" in caution.text for caution in inspection.cautions] == [True]
    assert (inspection.traits["binlog"], inspection.traits["isolation"]) == ("off", "read committed")
    assert not {"hostname", "datadir", "general_log_file"} & set(inspection.settings)


@pytest.mark.parametrize(
    ("asked", "live", "status"),
    [
        (200 << 20, 256 << 20, "adjusted"),
        (1 << 20, 5 << 20, "failed"),
        (1000, 214, "failed"),
        (1, 2, "failed"),
    ],
)
def test_rounding_is_told_from_clamping(asked, live, status):
    assert check_setting("x", str(asked), str(live), (asked, live)).status == status


@pytest.mark.parametrize(
    ("asked", "status"), [("17", "passed"), ("17.1", "failed"), ("17.10", "passed"), ("1", "failed")]
)
def test_a_version_matches_by_whole_numbers(asked, status):
    assert check_version(asked, "17.10").status == status


@pytest.mark.real
def test_innodb_settling_is_bounded_and_puts_its_settings_back():
    with serving("mariadb", settings={"innodb_flush_log_at_trx_commit": 0}) as bench:
        database = bench.database
        runner_on(bench, rows=100).prepare(bench)
        before = database.inspect().settings
        # An open snapshot keeps the history from being purged.
        reader = bench.workspace.shell.spawn(database.client_command(inside=True))
        reader.send("START TRANSACTION WITH CONSISTENT SNAPSHOT; SELECT SLEEP(60);\n")
        database.query("SELECT SLEEP(0.3);" + "UPDATE sbtest1 SET k = k + 1 WHERE id = 1;" * 1500)
        settled = database.settle(1)
        reader.kill()
        assert not settled.finished
        assert int(settled.state["history length"]) >= 1500
        assert database.inspect().settings == before


@pytest.mark.real
def test_a_users_build_runs_from_a_private_folder_and_the_wrong_product_is_refused(tmp_path, scratch):
    (tmp_path / "my pg").symlink_to(software.fetch(["postgresql=17"]))
    servers = {
        "build": f'{{engine = "postgres", prefix = {json.dumps(str(software.fetch(["postgresql=17"])))}}}',
        "linked": '{engine = "postgres", prefix = "my pg"}',
        "impostor": '{engine = "mysql", prefix = "/usr"}',
    }
    run = run_experiment(tmp_path, oltp(servers))
    assert [variant.facts.get("version", "")[:3] for variant in run.info.variants] == ["17.", "17.", ""]
    assert ["is MariaDB, not MySQL" in failure.cause for failure in run.info.failures] == [True]


@pytest.mark.real
@pytest.mark.parametrize(
    ("version", "settings", "collation"),
    [
        ("5.7", {}, "latin1_swedish_ci"),
        ("8.4", {}, "utf8mb4_0900_ai_ci"),
        ("8.4", {"character_set_server": "utf8"}, "utf8mb3_general_ci"),
        ("5.7", {"collation_server": "utf8_bin"}, "utf8mb3_bin"),
    ],
)
def test_a_fetched_mysql_has_upstreams_collation_and_says_what_it_lacks(version, settings, collation):
    found, inspection = statuses("mysql", version=version, settings=settings)
    assert (inspection.traits["collation"], set(found.values())) == (collation, {"passed"})
    assert [caution.kind for caution in inspection.cautions] == ["no-native-aio"]


@pytest.mark.real
def test_tls_is_what_the_load_generators_own_connection_has(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    class Listening(MysqlServer):
        def start_command(self, workspace, data):
            command = super().start_command(workspace, data)
            flags = ["--skip-networking=0", "--bind-address=127.0.0.1", f"--port={port}"]
            return replace(command, argv=[*command.argv, *flags])

    with serving("mysql", Listening, version="8.4") as bench:
        database = bench.database
        database.connection = replace(database.connection, socket=None, host="127.0.0.1", port=port)
        # As a sysbench does whose library encrypts by default.
        for ours, theirs in {
            "cacert": "ca",
            "client-cert": "client-cert",
            "client-key": "client-key",
        }.items():
            shutil.copy(f"{database.data_folder}/{theirs}.pem", tmp_path / f"{ours}.pem")
        wrapper = tmp_path / "sysbench"
        wrapper.write_text(
            f'#!/bin/sh\ncp -- "$1" {tmp_path}; cd {tmp_path} && exec sysbench --mysql-ssl=on "$@"\n'
        )
        wrapper.chmod(0o755)
        assert runner_on(bench).inspect(bench).traits == {"TLS": "off"}
        assert runner_on(bench, sysbench=str(wrapper)).inspect(bench).traits == {"TLS": "on"}


@pytest.mark.real
def test_asking_a_fetched_postgres_for_jit_is_a_caveat():
    _, inspection = statuses("postgres", version="18", settings={"jit_above_cost": 0})
    assert [caution.kind for caution in inspection.cautions] == ["no-jit"]
