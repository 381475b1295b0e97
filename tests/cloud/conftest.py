import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mock_server import MockServer
from numbered import write_steps

import conda_forge
import s3_server
from http_proxy import Proxy

# For its golden datasets, and its stories.
sys.path.append(str(Path(__file__).parents[1] / "format"))
pytest.register_assert_rewrite("compare")

NUMBERS = itertools.count()


def point_at(endpoint, monkeypatch):
    for name, value in s3_server.variables(endpoint).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    prefix = conda_forge.environment("seaweedfs")
    with s3_server.s3_server(tmp_path_factory.mktemp("server"), prefix) as running:
        yield running


@pytest.fixture(autouse=True)
def account(monkeypatch, tmp_path):
    """No test sees the user's account, and one that names no server reaches none."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "SSL_CERT_")) or name.upper().endswith(
            ("_PROXY", "_CA_BUNDLE")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    point_at("http://127.0.0.1:0", monkeypatch)


@pytest.fixture
def proxy(server, account, monkeypatch):
    """s3:// URLs lead through it to the server."""
    with Proxy(server.port) as running:
        point_at(running.endpoint, monkeypatch)
        yield running


@pytest.fixture
def folder():
    """A new "BUCKET/FOLDER" that needs credentials."""
    return f"private/{next(NUMBERS)}/run.sw"


@pytest.fixture
def public_folder():
    return f"public/{next(NUMBERS)}/run.sw"


@pytest.fixture
def direct(server, account, monkeypatch):
    """s3:// URLs lead straight to the server."""
    point_at(server.endpoint, monkeypatch)
    return server


@pytest.fixture
def relay(server, account, monkeypatch):
    """s3:// URLs lead to the server, unless this one's hook answers."""
    with MockServer(server.port) as running:
        point_at(running.endpoint, monkeypatch)
        yield running


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_steps(folder / "bucket" / "run.sw", "w", range(3))
    return folder


@pytest.fixture
def mock(site, account, monkeypatch):
    """It has three numbered steps at s3://bucket/run.sw, for anyone."""
    with MockServer(site) as running:
        point_at(running.endpoint, monkeypatch)
        yield running


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """For 127.0.0.1, signed by itself, and with its key."""
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", *key, *names, "-out", path]
    subprocess.run(command, check=True, capture_output=True, timeout=60)
    return path
