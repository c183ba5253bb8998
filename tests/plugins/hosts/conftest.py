import pytest
from tests import daemons


@pytest.fixture(scope="session")
def sshd():
    with daemons.sshd("lab-alpha") as server:
        yield server


@pytest.fixture(scope="session")
def cluster():
    with daemons.cluster() as running:
        yield running
