import itertools
import os

import pytest

import conda_forge
import s3_server
from http_proxy import Proxy

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    prefix = conda_forge.environment("seaweedfs")
    with s3_server.s3_server(tmp_path_factory.mktemp("server"), prefix) as running:
        yield running


@pytest.fixture(autouse=True)
def account(monkeypatch, tmp_path):
    """No test sees the user's account, and one that names no server reaches none."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, value in s3_server.variables("http://127.0.0.1:0").items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def proxy(server, account, monkeypatch):
    """s3:// URLs lead through it to the server."""
    with Proxy(server.port) as running:
        for name, value in s3_server.variables(running.endpoint).items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def folder():
    """A new "BUCKET/FOLDER" that needs credentials."""
    return f"private/{next(NUMBERS)}/run.sw"


@pytest.fixture
def public_folder():
    return f"public/{next(NUMBERS)}/run.sw"
