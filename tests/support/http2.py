"""An HTTP/2 client that does only what it is told, so that it can also misbehave."""

import socket
from collections import defaultdict
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events
from h2.settings import SettingCodes


@dataclass
class Stream:
    headers: dict = field(default_factory=dict)
    trailers: dict = field(default_factory=dict)
    body: bytes = b""
    may_continue: bool = False
    ended: bool = False
    reset: int | None = None

    @property
    def is_over(self):
        return self.ended or self.reset is not None

    @property
    def status(self):
        return int(self.headers[":status"])


class Http2:
    """A context manager. With a `window` of 0 it takes no reply's body until it is given more."""

    def __init__(self, server, *, window=1 << 30, tls=None):
        self.streams = defaultdict(Stream)
        self.goodbye = None  # the error code of a GOAWAY
        self._pongs = 0
        config = h2.config.H2Configuration(header_encoding="utf-8", validate_outbound_headers=False)
        self.h2 = h2.connection.H2Connection(config)
        self.h2.initiate_connection()
        self.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: window})
        self.h2.increment_flow_control_window(1 << 30)
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=120)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="localhost")
        self.flush()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def flush(self):
        if data := self.h2.data_to_send():
            self.socket.sendall(data)

    def open(self, method, path, headers=None, *, end=False, host="localhost"):
        """Queues a request's headers, and returns its stream's id."""
        stream = self.h2.get_next_available_stream_id()
        head = {":method": method, ":scheme": "http", ":authority": host, ":path": path}
        more = headers if isinstance(headers, list) else (headers or {}).items()
        self.h2.send_headers(stream, [*head.items(), *more], end_stream=end)
        return stream

    def send(self, stream, data, *, end=True):
        """Sends as flow control allows, unless the server answers meanwhile."""
        rest = memoryview(data)
        while rest and not self.streams[stream].is_over:
            room = min(self.h2.local_flow_control_window(stream), self.h2.max_outbound_frame_size)
            if room:
                self.h2.send_data(stream, bytes(rest[:room]))
                rest = rest[room:]
            else:
                self.hear()
        if end and not self.streams[stream].is_over:
            self.h2.end_stream(stream)
        self.flush()

    def hear(self):
        self.flush()
        data = self.socket.recv(1 << 16)
        assert data, "the server hung up"
        for event in self.h2.receive_data(data):
            self._note(event)

    def _note(self, event):
        match event:
            case h2.events.InformationalResponseReceived():
                self.streams[event.stream_id].may_continue = True
            case h2.events.ResponseReceived():
                self.streams[event.stream_id].headers = dict(event.headers)
            case h2.events.TrailersReceived():
                self.streams[event.stream_id].trailers = dict(event.headers)
            case h2.events.DataReceived():
                self.streams[event.stream_id].body += event.data
            case h2.events.StreamEnded():
                self.streams[event.stream_id].ended = True
            case h2.events.StreamReset():
                self.streams[event.stream_id].reset = event.error_code
            case h2.events.PingAckReceived():
                self._pongs += 1
            case h2.events.ConnectionTerminated():
                self.goodbye = event.error_code

    def until(self, condition):
        while not condition():
            self.hear()

    def sync(self):
        """Waits until the server has read all that was sent."""
        pongs = self._pongs
        self.h2.ping(b"anybody?")
        self.until(lambda: self._pongs > pongs)

    def reply(self, stream):
        self.until(lambda: self.streams[stream].is_over)
        return self.streams[stream]

    def request(self, method, path, body=b"", headers=None, **options):
        stream = self.open(method, path, headers, end=not body, **options)
        if body:
            self.send(stream, body)
        return self.reply(stream)
