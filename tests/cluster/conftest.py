"""Fixtures for the tests of a cluster. Each worker has its own PostgreSQL and SeaweedFS."""

import os

import pytest
from support import backends
from support.cluster import Cluster


@pytest.fixture(scope="session")
def installed():
    if reason := backends.refusal():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres(installed):
    with backends.Postgres(fsync="off") as running:  # the kernel never crashes here
        yield running


@pytest.fixture(scope="session")
def seaweed(installed):
    with backends.Seaweed() as running:
        yield running


@pytest.fixture
def cluster(postgres, seaweed):
    with Cluster(postgres, seaweed) as made:
        yield made
