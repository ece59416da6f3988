"""Protobuf and forms by hand, so that tests of the server share no code or schema with it."""


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(fields):
    """Encodes {number: value}. A list is a repeated field, and a dict a message."""
    out = bytearray()
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += varint(number << 3) + varint(value)
                continue
            data = encode(value) if isinstance(value, dict) else value
            data = data.encode() if isinstance(data, str) else data
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return bytes(out)


def decode(data):
    """Returns {number: [integers or bytes]}. Fixed-width fields are unsigned integers."""
    fields, rest = {}, iter(data)

    def number_from(byte):
        return byte if byte < 128 else byte & 127 | number_from(next(rest)) << 7

    def take(count):
        return bytes(next(rest) for _ in range(count))

    for first in rest:
        tag = number_from(first)
        if width := {1: 8, 5: 4}.get(tag & 7):
            value = int.from_bytes(take(width), "little")
        else:
            value = number_from(next(rest))
        if tag & 7 == 2:
            value = take(value)
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def pprof(stacks, types=("cpu:nanoseconds",), *, period_type="cpu:nanoseconds", **options):
    """Encodes {"root;leaf": value}, with that value for every type unless it is a list.

    The options are `time` and `duration` in nanoseconds, `period`, `files` as {function: file}, and
    `labels` as {stack: {name: text}}.
    """
    files, labels = options.pop("files", None) or {}, options.pop("labels", {})
    strings = {"": 0}
    names = sorted({name for stack in stacks for name in stack.split(";")})
    ids = {name: index + 1 for index, name in enumerate(names)}

    def text(value):
        return strings.setdefault(value, len(strings))

    def value_type(both):
        return dict(enumerate(map(text, both.split(":")), 1))

    def sample(stack, value):
        return {
            1: [ids[name] for name in reversed(stack.split(";"))],
            2: value if isinstance(value, list) else [value] * len(types),
            3: [{1: text(key), 2: text(word)} for key, word in labels.get(stack, {}).items()],
        }

    fields = {
        1: [value_type(both) for both in types],
        2: [sample(stack, value) for stack, value in stacks.items()],
        4: [{1: ids[name], 4: {1: ids[name], 2: 7}} for name in names],
        5: [{1: ids[name], 2: text(name), 4: text(files.get(name, ""))} for name in names],
        9: options.pop("time", 0),
        10: options.pop("duration", 0),
        11: value_type(period_type),
        12: options.pop("period", 0),
    }
    assert not options
    return encode({**fields, 6: list(strings)})


def node(name, value=0, *children):
    """Encodes a node of a tree or a trie. The root has no name."""
    name = name.encode() if isinstance(name, str) else name
    return varint(len(name)) + name + varint(value) + varint(len(children)) + b"".join(children)


def form(boundary="frontier", **parts):
    """Returns the `body` and `headers` of a multipart form."""
    body = b""
    for name, data in parts.items():
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"; filename="f"'
        body += head.encode() + b"\r\n\r\n" + data + b"\r\n"
    return {
        "body": body + f"--{boundary}--\r\n".encode(),
        "headers": {"Content-Type": f"multipart/form-data; boundary={boundary}"},
    }
