"""In this folder an admin is an ordinary user, and the cluster has the Slurm that --slurm names."""

import functools

import pytest


@pytest.fixture(scope="session")
def start_lab(start_lab, pytestconfig):
    return functools.partial(start_lab, release=pytestconfig.getoption("slurm"), user=True)


@pytest.fixture(scope="session")
def shared_lab(start_lab):
    with start_lab(nodes=4, gpu_nodes=2, accounting=True) as lab:
        yield lab
