"""A web server for what SeaweedFS cannot be made to say. It records each request, and lets a test
answer any of them in its place."""

import re
import sys
import threading
from contextlib import closing
from dataclasses import dataclass, field
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote

from s3_server import signature


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return unquote(self.target.partition("?")[0])

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def credential(self):
        """The key id, the date, the region and the rest; or None."""
        found = re.search("Credential=([^,]*)", self.headers.get("Authorization", ""))
        return found and found[1].split("/")

    def is_signed_with(self, secret):
        text = self.headers["Authorization"]
        names = re.search("SignedHeaders=([^,]*)", text)[1].split(";")
        must = {
            "host",
            *(name.lower() for name in self.headers if name.lower().startswith("x-amz-")),
        }
        query = "&".join(
            f"{name}={quote(value, safe='')}" for name, value in sorted(self.query.items())
        )
        signed = {name: self.headers[name] for name in names}
        scope = "/".join(self.credential[1:])
        wanted = signature(secret, scope, self.method, quote(self.path), query, signed)
        return must <= set(names) and text.endswith(f"Signature={wanted}")


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def s3_error(status, code, more="", **headers):
    body = f'<?xml version="1.0"?>\n<Error><Code>{code}</Code>{more}</Error>'
    return Reply(status, body.encode(), {name.replace("_", "-"): v for name, v in headers.items()})


def file_reply(path, request):
    if not path.is_file():
        return s3_error(404, "NoSuchKey")
    data = path.read_bytes()
    tag = {"ETag": f'"{hash(data):x}"'}
    if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))):
        return Reply(200, data, tag)
    first, last = int(wanted[1]), min(int(wanted[2]), len(data) - 1)
    if first >= len(data):
        return s3_error(416, "InvalidRange")
    extent = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
    return Reply(206, data[first : last + 1], tag | extent)


def listing(bucket, prefix):
    found = [path for path in (bucket / prefix).glob("*") if path.is_file()]
    entry = "<Contents><Key>{}</Key><Size>{}</Size></Contents>"
    text = "".join(entry.format(prefix + path.name, path.stat().st_size) for path in sorted(found))
    return Reply(200, f"<ListBucketResult>{text}</ListBucketResult>".encode())


def relay(port, request):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    with closing(connection):
        headers = {name: value for name, value in request.headers.items() if name != "Expect"}
        connection.request(request.method, request.target, request.body, headers)
        reply = connection.getresponse()
        headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
        return Reply(reply.status, reply.read(), headers)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        reply = self.server.hook(request) or self.server.usual(request)
        self.send_response_only(reply.status)
        usual = {"Date": self.date_time_string(), "Content-Length": len(reply.body)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_DELETE = do_CONNECT = answer

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    """Serves the folder `source`, or relays to the loopback server with that port. `hook` sees each
    Request first, and may give the Reply."""

    request_queue_size = 256

    def __init__(self, source):
        super().__init__(("127.0.0.1", 0), Handler)
        self.source = source
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.hook = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def usual(self, request):
        if isinstance(self.source, int):
            return relay(self.source, request)
        if "list-type" in request.query:
            return listing(self.source / request.path.strip("/"), request.query["prefix"])
        return file_reply(self.source / request.path.lstrip("/"), request)

    def handle_error(self, request, address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, address)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
