"""Stands before an HTTP server on the loopback interface, to add latency and faults and to count.

    with Proxy(server.port, latency=0.03) as proxy:    # clients use proxy.endpoint
        proxy.set(fault_rate=0.05, seed=1)
        ...
        assert proxy.counts().round_trips <= 8

It runs as a process of its own, so that it shares no lock with its client, and has a thread for
each connection. Large bodies pass through the kernel alone.
"""

import json
import os
import random
import re
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from fcntl import F_SETPIPE_SZ, fcntl
from pathlib import Path
from typing import Any

REFUSALS = {"error": (500, "InternalError"), "throttle": (503, "SlowDown")}
FAULTS = (
    *REFUSALS,
    "reset",  # The connection breaks, and the server gets nothing.
    "cut_request",
    "corrupt_request",
    "lost_reply",  # The request takes effect, and then the connection breaks.
    "cut_reply",
    "corrupt_reply",
)
PIECE = 1 << 20


@dataclass
class Settings:
    latency: float = 0  # Seconds, for each request.
    fault_rate: float = 0
    faults: Sequence[str] = FAULTS
    seed: int = 0
    only: str = ""  # Faults strike requests whose first line has this regular expression,
    at_most: int | None = None  # and no more of them than this.
    ignore_range: bool = False
    log: bool = False


@dataclass
class Counts:
    connections: int = 0
    requests: int = 0
    # The longest chain of requests of which each began after the reply to the one before. It
    # needs some latency, or requests that were sent together may not overlap.
    round_trips: int = 0
    most_in_flight: int = 0
    bytes_up: int = 0
    bytes_down: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)  # "TRIP METHOD TARGET RANGE STATUS"


class Proxy:
    def __init__(self, port: int, certificate: Path | None = None, **settings: Any) -> None:
        """With `certificate`, a PEM file that also has its key, clients use TLS."""
        command = [sys.executable, "-S", __file__, str(port), str(certificate or "")]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.port: int = self._ask("port")
        self.endpoint = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        self.set(**settings)

    def set(self, **settings: Any) -> None:
        """Takes fields of Settings. The others go back to their defaults, and the counts to 0."""
        self._ask(asdict(Settings(**settings)))

    def counts(self) -> Counts:
        """What passed since the last call of this or of `set`."""
        return Counts(**self._ask("counts"))

    def _ask(self, question: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(question), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()


class State:
    """What the connections share."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.in_flight = 0
        self.set(Settings())

    def set(self, settings: Settings) -> None:
        self.settings, self.counts = settings, Counts()
        self.random = random.Random(settings.seed)
        self.struck = 0

    def choose_fault(self, line: str, has_body: bool) -> str:
        settings = self.settings
        if not settings.fault_rate or not re.search(settings.only, line):
            return ""
        faults = [name for name in settings.faults if has_body or not name.endswith("_request")]
        if not faults or self.struck == settings.at_most:
            return ""
        if self.random.random() >= settings.fault_rate:
            return ""
        fault = self.random.choice(faults)
        self.struck += 1
        self.counts.faults[fault] = self.counts.faults.get(fault, 0) + 1
        return fault


def header(head: bytes, name: bytes) -> bytes:
    start = head.lower().find(b"\r\n" + name + b":")
    return b"" if start < 0 else head[start + len(name) + 3 : head.find(b"\r", start + 2)].strip()


def without(head: bytes, name: bytes) -> bytes:
    return re.sub(rb"(?i)\r\n" + name + rb":[^\r]*", b"", head)


class Side:
    """A socket, and what was read from it but not yet used."""

    def __init__(self, connected: socket.socket) -> None:
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connected
        self.ahead = b""

    def receive(self, size: int) -> bytes:
        if not (data := self.socket.recv(size)):
            raise EOFError
        return data

    def until(self, end: bytes) -> bytes:
        while (at := self.ahead.find(end)) < 0:
            self.ahead += self.receive(65536)
        return self.take(at + len(end))

    def take(self, size: int) -> bytes:
        pieces, self.ahead = [self.ahead[:size]], self.ahead[size:]
        size -= len(pieces[0])
        while size:
            pieces.append(self.receive(min(size, PIECE)))
            size -= len(pieces[-1])
        return b"".join(pieces)

    def body_size(self, head: bytes) -> tuple[bytes, int]:
        """A body in chunks is read ahead whole, and its head then gives its length."""
        if not header(head, b"transfer-encoding"):
            return head, int(header(head, b"content-length") or 0)
        body = b""
        while size := int(self.until(b"\r\n").split(b";")[0], 16):
            body += self.take(size + 2)[:-2]
        while self.until(b"\r\n") != b"\r\n":
            pass
        self.ahead = body + self.ahead
        head = without(head, b"transfer-encoding")[:-2]
        return head + b"Content-Length: %d\r\n\r\n" % len(body), len(body)

    def forward(self, head: bytes, size: int, to: "Side", fault: str, where: float) -> None:
        """`fault` is "cut", "corrupt" or nothing, and `where` a fraction of the body."""
        if fault:
            body, at = bytearray(self.take(size)), int(where * size)
            if fault == "cut":
                to.socket.sendall(head + body[:at] if size else head[: int(where * len(head))])
                raise EOFError
            if size:
                body[at] ^= 1 << at % 8
            to.socket.sendall(head + body)
        elif size <= PIECE // 4 or ssl.SSLSocket in (type(self.socket), type(to.socket)):
            to.socket.sendall(head + self.take(size))
        else:
            first = self.take(min(size, len(self.ahead)))
            to.socket.sendall(head + first)
            splice(self.socket, to.socket, size - len(first))


def splice(source: socket.socket, target: socket.socket, size: int) -> None:
    out, into = os.pipe()
    try:
        with suppress(OSError):
            fcntl(into, F_SETPIPE_SZ, PIECE)
        while size:
            if not (held := os.splice(source.fileno(), into, min(size, PIECE))):
                raise EOFError
            size -= held
            while held:
                held -= os.splice(out, target.fileno(), held)
    finally:
        os.close(out)
        os.close(into)


def refusal(fault: str, method: str) -> bytes:
    status, code = REFUSALS[fault]
    body = f"<Error><Code>{code}</Code><Message>The proxy refuses.</Message></Error>"
    head = f"HTTP/1.1 {status} {code}\r\nContent-Length: {len(body)}\r\n\r\n"
    return (head if method == "HEAD" else head + body).encode()


def exchange(state: State, client: Side, server: Side) -> None:
    """One request and its reply."""
    head = client.until(b"\r\n\r\n")
    if header(head, b"expect"):
        client.socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        head = without(head, b"expect")
    head, size = client.body_size(head)
    line = head[: head.find(b" HTTP/")].decode("latin-1")
    method = line.partition(" ")[0]
    with state.lock:
        settings, counts = state.settings, state.counts
        fault, where = state.choose_fault(line, size > 0), state.random.random()
        trip = counts.round_trips + 1
        state.in_flight += 1
        counts.most_in_flight = max(counts.most_in_flight, state.in_flight)
        counts.requests += 1
        counts.bytes_up += size
    how, _, what = fault.partition("_")
    status, reply_size = fault, 0
    try:
        if settings.latency:
            time.sleep(settings.latency)
        if fault == "reset":
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raise EOFError
        if fault in REFUSALS:
            client.take(size)
            reply = refusal(fault, method)
        else:
            sent = without(head, b"range") if settings.ignore_range else head
            # A server may refuse a request before it has the body, and its reply then still counts.
            with suppress(BrokenPipeError, ConnectionResetError):
                client.forward(sent, size, server, how if what == "request" else "", where)
            reply = server.until(b"\r\n\r\n")
            status = f"{reply[9:12].decode()} {fault}".strip()
            if method != "HEAD":
                reply, reply_size = server.body_size(reply)
    finally:
        # This comes before the client hears anything, so that its next request counts as later.
        with state.lock:
            state.in_flight -= 1
            counts.round_trips = max(counts.round_trips, trip)
            counts.bytes_down += reply_size
            if settings.log:
                wanted = header(head, b"range").decode() or "-"
                counts.log.append(f"{trip} {line} {wanted} {status}")
    if fault == "lost_reply":
        raise EOFError
    server.forward(reply, reply_size, client, how if what == "reply" else "", where)
    if header(reply, b"connection").lower() == b"close":
        raise EOFError


def serve(state: State, accepted: socket.socket, port: int, tls: ssl.SSLContext | None) -> None:
    with state.lock:
        state.counts.connections += 1
    with (
        suppress(EOFError, OSError),
        tls.wrap_socket(accepted, server_side=True) if tls else accepted as near,
        socket.create_connection(("127.0.0.1", port)) as far,
    ):
        client, server = Side(near), Side(far)
        while True:
            exchange(state, client, server)


def main(port: int, certificate: str) -> None:
    state = State()
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    tls = None
    if certificate:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)

    def accept() -> None:
        while True:
            arguments = (state, listener.accept()[0], port, tls)
            threading.Thread(target=serve, args=arguments, daemon=True).start()

    threading.stack_size(256 << 10)
    threading.Thread(target=accept, daemon=True).start()
    for question in map(json.loads, sys.stdin):
        answer: object = None
        with state.lock:
            if question == "port":
                answer = listener.getsockname()[1]
            elif question == "counts":
                answer, state.counts = asdict(state.counts), Counts()
            else:
                state.set(Settings(**question))
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
