"""What servers may answer, by the documentation of S3 and of HTTP."""

import email.utils
import itertools
import os
import socket
import subprocess
import time
from urllib.parse import quote

import pytest
from mock_server import Reply, s3_error
from numbered import check_steps, write_steps

import stepwell as sw
from http_proxy import Proxy
from s3_server import SECRET

URL = "s3://bucket/run.sw"


def test_a_server_that_ignores_range(proxy, folder):
    write_steps(f"s3://{folder}", "w", range(2), size=500_000)
    proxy.set(ignore_range=True)
    with pytest.raises(sw.UnsupportedError, match="ignores Range"):
        check_steps(f"s3://{folder}")


def test_a_range_other_than_was_asked_for(mock, monkeypatch):
    monkeypatch.setenv("STEPWELL_RETRY_SECONDS", "0")
    mock.hook = lambda request: Reply(206, b"x", {"Content-Range": "bytes 7-7/100000"})
    with pytest.raises(sw.StorageError, match="not with what was asked for"):
        sw.open(URL)


def test_a_missing_dataset_bucket_and_file(direct, folder):
    with pytest.raises(sw.NoDatasetError, match=folder):
        sw.open(f"s3://{folder}")
    with pytest.raises(sw.NoDatasetError):
        sw.open(f"{direct.endpoint}/public/absent.sw")
    with pytest.raises(sw.Error, match='no bucket "absent"'):
        sw.open("s3://absent/run.sw")
    write_steps(f"s3://{folder}", "w", range(1), size=100_000)
    direct.request("DELETE", f"{folder}/shard.0")
    with pytest.raises(sw.Error, match=r'"shard\.0".*(?i:no such|missing)'):
        check_steps(f"s3://{folder}")


@pytest.mark.parametrize("scheme", ["s3", "http"])
def test_a_refusal_is_not_taken_for_a_missing_file(scheme, mock):
    url = URL if scheme == "s3" else f"{mock.endpoint}/bucket/run.sw"
    with sw.open(url) as ds:
        mock.hook = lambda request: s3_error(403, "AccessDenied")
        for call in (ds.refresh, lambda: sw.open(url)):
            with pytest.raises(PermissionError, match="403"):
                call()


@pytest.mark.parametrize(("offset", "word"), [(3600, "behind"), (-3600, "ahead of")])
def test_a_clock_that_is_off(offset, word, mock):
    date = email.utils.formatdate(time.time() + offset, usegmt=True)
    mock.hook = lambda request: s3_error(403, "RequestTimeTooSkewed", Date=date)
    with pytest.raises(PermissionError, match=rf"clock is 3\d\d\d s {word} the server's"):
        sw.open(URL)


def test_a_port_where_nothing_listens(monkeypatch):
    monkeypatch.setenv("STEPWELL_RETRY_SECONDS", "0.1")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(sw.StorageError, match=r"(?i)connect"):
            sw.open(f"http://127.0.0.1:{unused.getsockname()[1]}/run.sw")


def test_tls_is_verified(mock, certificate, monkeypatch):
    with Proxy(mock.server_port, certificate) as secure:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", secure.endpoint)
        for url in (URL, f"{secure.endpoint}/bucket/run.sw"):
            with pytest.raises(sw.StorageError, match="certificate"):
                sw.open(url)
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"https://localhost:{secure.port}")
        with pytest.raises(sw.StorageError, match="certificate"):
            sw.open(URL)
        assert not mock.requests
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", secure.endpoint)
        assert check_steps(URL) == [0, 0, 0]


def test_a_folder_of_certificates(mock, certificate, monkeypatch):
    subprocess.run(["openssl", "rehash", certificate.parent], check=True, timeout=60)
    monkeypatch.setenv("SSL_CERT_DIR", str(certificate.parent))
    with Proxy(mock.server_port, certificate) as secure:
        assert check_steps(f"{secure.endpoint}/bucket/run.sw") == [0, 0, 0]


def test_a_redirect_does_not_leave_tls(mock, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    mock.hook = lambda r: Reply(302, headers={"Location": f"{mock.endpoint}/x"})
    with Proxy(mock.server_port, certificate) as secure, pytest.raises(sw.StorageError):
        sw.open(f"{secure.endpoint}/bucket/run.sw")
    assert all(request.path != "/x" for request in mock.requests)


@pytest.mark.parametrize("name", ["a b+c", "水=é&<>'\"", "100%25 #1?~*(:@,;$)", "a\x01\\b"])
def test_keys_are_escaped(name, relay, server):
    folder = f"public/{name}/run.sw"
    write_steps(f"s3://{folder}", "w", range(2), size=200_000)
    write_steps(f"s3://{folder}", "w", range(1), writer=1, size=200_000)
    assert all(request.is_signed_with(SECRET) for request in relay.requests)
    assert server.request("GET", f"{folder}/header")
    assert check_steps(f"s3://{folder}") == check_steps(f"{server.endpoint}/{quote(folder)}") == [1]


def test_listings_in_pages_of_which_some_are_empty(relay, server, folder):
    def one_key_a_page(request):
        if "list-type" not in request.query:
            return None
        token = request.query.get("continuation-token", "empty+/=")
        kind, _, last = token.partition("+/=")
        sizes = server.sizes(folder)
        later = sorted(name for name in sizes if name > last)
        if kind == "empty":
            text, token = "", f"full+/={last}"
        elif later:
            key = request.query["prefix"] + later[0]
            text, token = (
                f"<Contents><Key>{key}</Key><Size>{sizes[later[0]]}</Size></Contents>",
                f"empty+/={later[0]}",
            )
        else:
            return Reply(200, b"<ListBucketResult/>")
        more = (
            f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>"
        )
        return Reply(200, f"<ListBucketResult>{more}{text}</ListBucketResult>".encode())

    url = f"s3://{folder}"
    write_steps(url, "w", range(4), max_shard_size="16KiB")
    relay.hook = one_key_a_page
    write_steps(url, "w", range(1), writer=1)
    assert check_steps(url) == [1]
    assert [name for name in server.sizes(folder) if "shard" in name] == ["shard.0"]
    assert all(request.is_signed_with(SECRET) for request in relay.requests)


def test_errors_inside_a_200_are_retried(relay, server, folder):
    failed = set()

    def fail_once(request):
        kind = "copy" if "x-amz-copy-source" in request.headers else request.query.get("list-type")
        if kind and (kind, request.path) not in failed:
            failed.add((kind, request.path))
            return Reply(200, b" \n" + s3_error(200, "InternalError").body)

    url = f"s3://{folder}"
    write_steps(url, "w", range(1))
    relay.hook = fail_once
    write_steps(url, "w", range(1), writer=1, size=300_000)
    assert {kind for kind, _ in failed} == {"copy", "2"}
    assert check_steps(url) == [1]


@pytest.mark.parametrize(
    "reply",
    [s3_error(409, "ConditionalRequestConflict"), s3_error(400, "RequestTimeout"), Reply(429)],
)
def test_puts_that_s3_asks_to_repeat(reply, relay, folder):
    count = itertools.count()
    relay.hook = lambda request: reply if request.method == "PUT" and next(count) % 2 else None
    write_steps(f"s3://{folder}", "w", range(1))
    assert check_steps(f"s3://{folder}") == [0]


def test_a_program_that_is_started_inherits_no_connection(mock):
    with sw.open(URL):
        sockets = [fd for fd in map(int, os.listdir("/proc/self/fd")) if is_connection(fd, mock)]
        assert sockets and not any(map(os.get_inheritable, sockets))


def is_connection(descriptor, mock):
    try:
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as copy:
            return copy.getpeername() == mock.server_address
    except OSError:
        return False
