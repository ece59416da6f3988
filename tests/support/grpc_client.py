"""Unary calls by grpcio, with messages as bytes, and gRPC's frames for calls made by hand."""

import struct

import grpc
import pytest

COMPRESSED, TRAILERS = 0x01, 0x80


def channel(server, certificate=None):
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    address = f"127.0.0.1:{server.port}"
    if not certificate:
        return grpc.insecure_channel(address, options)
    trust = grpc.ssl_channel_credentials(certificate.read_bytes())
    options.append(("grpc.ssl_target_name_override", "localhost"))
    return grpc.secure_channel(address, trust, options)


def call(channel, path, message, **options):
    return channel.unary_unary(path)(message, timeout=120, **options)


def refusal(channel, path, message, **options):
    """Returns the grpc.RpcError with which a call must fail."""
    with pytest.raises(grpc.RpcError) as failure:
        call(channel, path, message, **options)
    return failure.value


def frame(message, flags=0):
    return struct.pack(">BI", flags, len(message)) + message


def frames(body):
    """Returns [(flags, content)]."""
    found = []
    while body:
        flags, length = struct.unpack_from(">BI", body)
        assert len(body) >= 5 + length
        found.append((flags, body[5 : 5 + length]))
        body = body[5 + length :]
    return found
