"""An HTTP server that keeps each request's bytes as they came, and accepts them all."""

import http.client
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass


@dataclass
class Request:
    raw: bytes
    target: str
    headers: http.client.HTTPMessage
    body: bytes


class Tee:
    def __init__(self, stream):
        self.stream, self.seen = stream, b""

    def keep(self, data):
        self.seen += data
        return data

    def read(self, size):
        return self.keep(self.stream.read(size))

    def readline(self, size=-1):
        return self.keep(self.stream.readline(size))


def read_chunks(stream):
    body = b""
    while size := int(stream.readline(), 16):
        body += stream.read(size)
        stream.readline()
    stream.readline()
    return body


def read_request(stream):
    """Returns None at the end of the stream."""
    stream = Tee(stream)
    if not (line := stream.readline()):
        return None
    headers = http.client.parse_headers(stream)
    if headers["Transfer-Encoding"] == "chunked":
        body = read_chunks(stream)
    else:
        body = stream.read(int(headers["Content-Length"]))
    return Request(stream.seen, line.split()[1].decode(), headers, body)


@contextmanager
def capturing():
    """Yields a URL on loopback, and the list of the requests that it has had."""
    requests = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                while request := read_request(self.rfile):
                    requests.append(request)
                    self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", requests
        finally:
            server.shutdown()
