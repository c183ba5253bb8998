"""Real runs on a real cluster of two nodes."""

import json
import signal

import pytest
from tests.running import command, leftovers, only_run, processes, published_text, values, wait_for

from benchreport.api import HostLost, InputError
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport_plugins.hosts.slurm import SlurmHost, SlurmOptions


@pytest.fixture
def cluster(cluster, monkeypatch):
    """As from its login node."""
    for name, value in cluster.env.items():
        monkeypatch.setenv(name, value)
    return cluster


def experiment(site, script, **keys):
    """Each round runs the script, after leaving its node's name in the folder `nodes`."""
    (site / "nodes").mkdir()
    keys = {"kind": "slurm", "partition": "bench", "time_limit": 10} | keys
    top = 'host = "hpc"\n' + "".join(
        f"hosts.hpc.{key} = {json.dumps(value)}\n" for key, value in keys.items()
    )
    argv = ["sh", "-c", f'cd "$0" && touch "$SLURMD_NODENAME" && {script}', str(site / "nodes")]
    (site / "benchreport.toml").write_text(top + command({"t": argv}, {"a": "", "b": ""}, rounds=2))
    return lambda: sorted(path.name for path in (site / "nodes").iterdir())


@pytest.mark.real(shares="cluster")
def test_rounds_run_side_by_side_and_a_node_that_never_comes_is_given_up(tmp_path, cluster, background):
    together = "until [ $(ls | wc -l) = 2 ]; do sleep 0.1; done"
    nodes = experiment(tmp_path, together, nodes=3, arguments=["--comment=our-project"])
    run = background()
    assert run.process.wait(120) == 0, run.output
    done = only_run(tmp_path)
    assert nodes() == list(cluster.NODES)
    assert (len(values(done, "seconds")), len(set(done.info.machines.values()))) == (4, 2)
    wait_for(lambda: not cluster.jobs(), 20)
    assert not leftovers(tmp_path, run.scratch)
    assert "our-project" not in published_text(tmp_path)


@pytest.mark.real(shares="cluster")
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_every_allocation_is_released_however_the_run_ends(tmp_path, cluster, background, number, status):
    nodes = experiment(tmp_path, "sleep 600", nodes=3)
    run = background()
    wait_for(lambda: len(nodes()) == 2)
    assert cluster.jobs() == ["PENDING", "RUNNING", "RUNNING"]
    run.process.send_signal(number)
    assert run.process.wait(60) == status
    wait_for(lambda: not cluster.jobs(), 30)
    assert not leftovers(tmp_path, run.scratch)
    wait_for(lambda: not processes(f"TMPDIR={run.scratch}"), 30)


@pytest.mark.real(shares="cluster")
def test_a_job_that_slurm_ends_leaves_its_node_tidy(tmp_path, cluster, background):
    nodes = experiment(tmp_path, "sleep 600")
    run = background()
    wait_for(nodes)
    cluster.cancel_all()
    assert run.process.wait(60) == 3
    assert "was lost" in run.output
    assert "--resume" in run.output
    wait_for(lambda: not cluster.jobs(), 60)
    assert not leftovers(tmp_path, run.scratch)
    assert not only_run(tmp_path).info.failures


@pytest.mark.real(shares="cluster")
def test_slurms_refusal_is_passed_on(cluster):
    with (
        pytest.raises(HostLost, match=r"(?i)invalid partition"),
        SlurmHost(SlurmOptions(partition="x")).open(),
    ):
        pass


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"arguments": ["--oversubscribe"]}, "benchreport sets --oversubscribe"),
        ({"arguments": ["-A", "ours"]}, "one long option"),
        ({"time_limit": "2h"}, "as Slurm does"),
    ],
)
def test_mistakes_are_refused_at_planning(tmp_path, keys, message):
    experiment(tmp_path, "true", **keys)
    with pytest.raises(InputError, match=message):
        load_experiment(str(tmp_path / "benchreport.toml"), load_registry())
