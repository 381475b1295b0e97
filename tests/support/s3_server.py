"""A real S3 server on the loopback interface: SeaweedFS, with dummy credentials.

Its bucket "private" needs them. Anyone may read and list the bucket "public", so that it also
serves plain HTTP. `S3Server.request` and rclone reach the objects without Stepwell.

Usage: s3_server.py FOLDER    serves until it is ended, and prints the variables for a shell
"""

import hashlib
import hmac
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import conda_forge

KEY_ID = "DUMMYKEYID"
SECRET = "dummy/secret+NotForAnyService"
REGION = "us-east-1"
PARTS = ("master", "volume", "filer", "s3")


def variables(endpoint: str) -> dict[str, str]:
    """What points a client at `endpoint`, and away from the user's own account."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": REGION,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1,localhost",
    }


def signature(
    secret: str, scope: str, method: str, path: str, query: str, headers: Mapping[str, str]
) -> str:
    """Signature Version 4. `headers` are the signed ones, with names in lower case."""
    names = sorted(headers)
    lines = [method, path, query, *(f"{name}:{headers[name]}" for name in names), ""]
    request = "\n".join([*lines, ";".join(names), headers["x-amz-content-sha256"]])
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in [
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


class S3Server:
    def __init__(self, programs: Path, port: int) -> None:
        self.programs = programs
        self.port = port
        self.endpoint = f"http://127.0.0.1:{port}"

    def request(
        self, method: str, key: str, body: bytes = b"", query: Mapping[str, str] = {}
    ) -> bytes:
        """`key` starts with its bucket. Raises OSError unless the server agrees."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        path = quote(f"/{key}")
        text = "&".join(f"{name}={quote(query[name], safe='')}" for name in sorted(query))
        scope = f"{now[:8]}/{REGION}/s3/aws4_request"
        headers = {
            "host": f"127.0.0.1:{self.port}",
            "x-amz-content-sha256": "UNSIGNED-PAYLOAD",
            "x-amz-date": now,
        }
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY_ID}/{scope}, SignedHeaders={';'.join(headers)}, "
            f"Signature={signature(SECRET, scope, method, path, text, headers)}"
        )
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, f"{path}?{text}" if text else path, body, headers)
            reply = connection.getresponse()
            content = reply.read()
        finally:
            connection.close()
        if reply.status >= 300:
            raise OSError(f"{method} {key}: {reply.status} {content!r}")
        return content

    def sizes(self, folder: str) -> dict[str, int]:
        """Every object below "BUCKET/FOLDER", by the rest of its key."""
        bucket, _, prefix = f"{folder}/".partition("/")
        query = {"list-type": "2", "prefix": prefix}
        sizes = {}
        while True:
            page = ElementTree.fromstring(self.request("GET", bucket, query=query))
            for entry in page.iterfind("{*}Contents"):
                name = entry.findtext("{*}Key", "").removeprefix(prefix)
                sizes[name] = int(entry.findtext("{*}Size", ""))
            if page.findtext("{*}IsTruncated") != "true":
                return sizes
            query["continuation-token"] = page.findtext("{*}NextContinuationToken", "")

    def rclone(self, *arguments: str | Path) -> None:
        """Runs rclone, in whose arguments this server is "s3:"."""
        remote = {
            "TYPE": "s3",
            "PROVIDER": "SeaweedFS",
            "ENDPOINT": self.endpoint,
            "ACCESS_KEY_ID": KEY_ID,
            "SECRET_ACCESS_KEY": SECRET,
            "NO_CHECK_BUCKET": "true",
        }
        subprocess.run(
            [self.programs / "rclone", "--quiet", "--config", os.devnull, *arguments],
            env={f"RCLONE_CONFIG_S3_{name}": value for name, value in remote.items()},
            check=True,
            timeout=600,
        )

    def upload(self, source: Path, folder: str) -> None:
        self.rclone("sync", "--checksum", source, f"s3:{folder}")

    def download(self, folder: str, target: Path) -> None:
        self.rclone("sync", "--checksum", f"s3:{folder}", target)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def start(programs: Path, folder: Path, ports: dict[str, int]) -> subprocess.Popen[bytes]:
    owner = {
        "name": "owner",
        "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "List", "Write"],
    }
    anyone = {"name": "anonymous", "actions": ["Read:public", "List:public"]}
    (folder / "keys.json").write_text(json.dumps({"identities": [owner, anyone]}))
    options = {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.electionTimeout": "100ms",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 200,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "keys.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
        **ports,
    }
    # setpriv ends the server with this process, however that ends.
    command = ["setpriv", "--pdeathsig", "KILL", str(programs / "weed"), "-logtostderr", "server"]
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            [*command, *(f"-{name}={value}" for name, value in options.items())],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder), "GOMEMLIMIT": "1GiB"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def make_buckets(process: subprocess.Popen[bytes], server: S3Server) -> bool:
    """Waits for the server. False if it ended, as it does when another took one of its ports."""
    deadline = time.monotonic() + 180
    # A bucket's first object makes its volumes, which the server holds up in its first 15 s.
    for key in ["private", "public", "private/ready", "public/ready"]:
        while True:
            try:
                server.request("PUT", key, b"yes" if "/" in key else b"")
                break
            except OSError:
                if process.poll() is not None:
                    return False
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
    return True


@contextmanager
def s3_server(folder: Path, prefix: Path | None = None) -> Iterator[S3Server]:
    """Serves from `folder`. A test gives conda_forge.environment("seaweedfs") as `prefix`."""
    programs = (prefix or conda_forge.make("seaweedfs")) / "bin"
    for attempt in range(3):
        (home := folder / f"seaweedfs{attempt}").mkdir(parents=True)
        names = [f"{part}.port{kind}" for part in PARTS for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        process, server = start(programs, home, ports), S3Server(programs, ports["s3.port"])
        try:
            if make_buckets(process, server):
                yield server
                return
        finally:
            process.kill()
            process.wait()
            # No option moves these.
            for part in PARTS:
                left = f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock"
                Path(left).unlink(missing_ok=True)
    raise OSError(f"SeaweedFS does not start:\n{(home / 'log').read_text()[-2000:]}")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with s3_server(Path(sys.argv[1])) as running:
        for name, value in variables(running.endpoint).items():
            print(f"export {name}={value}", flush=True)
        signal.pause()
