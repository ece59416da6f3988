"""Builds OTLP requests with the classes of the opentelemetry-proto package."""

from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.profiles.v1development import profiles_pb2

PATH = "/v1development/profiles"
START_NS = 1_700_000_000_000_000_000
SAMPLES = ("samples", "count")
CPU_TIME = ("cpu", "nanoseconds")


def any_value(value):
    if isinstance(value, AnyValue):
        return value
    if isinstance(value, list):
        return AnyValue(array_value=ArrayValue(values=[any_value(item) for item in value]))
    field = {str: "string", bool: "bool", int: "int", float: "double"}[type(value)]
    return AnyValue(**{f"{field}_value": value})


def key_values(attributes):
    return [KeyValue(key=key, value=any_value(value)) for key, value in (attributes or {}).items()]


def index_in(table, entry):
    if entry not in table:
        table.append(entry)
    return list(table).index(entry)


class Request:
    """Call profile(), then sample() for each of its samples. `message` is the result."""

    def __init__(self):
        self.message = profiles_service_pb2.ExportProfilesServiceRequest()
        self.tables = self.message.dictionary
        self.string("")
        for name in ["mapping", "location", "function", "link", "attribute", "stack"]:
            getattr(self.tables, f"{name}_table").add()

    def __bytes__(self):
        return self.message.SerializeToString()

    def string(self, text):
        return index_in(self.tables.string_table, text)

    def attributes(self, attributes):
        entries = (
            profiles_pb2.KeyValueAndUnit(key_strindex=self.string(key), value=any_value(value))
            for key, value in (attributes or {}).items()
        )
        return [index_in(self.tables.attribute_table, entry) for entry in entries]

    def value_type(self, name, unit):
        return profiles_pb2.ValueType(
            type_strindex=self.string(name), unit_strindex=self.string(unit)
        )

    def profile(self, resource=None, scope=None, *, kind=SAMPLES, every=(*CPU_TIME, 1000)):
        """`every` is the period's type, unit and length, or None."""
        group = self.message.resource_profiles.add()
        group.resource.attributes.extend(key_values(resource))
        inner = group.scope_profiles.add()
        inner.scope.attributes.extend(key_values(scope))
        self.latest = inner.profiles.add(
            sample_type=self.value_type(*kind), time_unix_nano=START_NS, duration_nano=5 * 10**9
        )
        if every:
            self.latest.period_type.CopyFrom(self.value_type(*every[:2]))
            self.latest.period = every[2]
        return self

    def named(self, name):
        function = profiles_pb2.Function(name_strindex=self.string(name))
        line = profiles_pb2.Line(function_index=index_in(self.tables.function_table, function))
        return profiles_pb2.Location(lines=[line])

    def native(self, address, file, build_id, **extent):
        """Returns a frame without a name, for sample(). `extent` has the mapping's numbers."""
        mapping = profiles_pb2.Mapping(
            filename_strindex=self.string(file),
            attribute_indices=self.attributes({"process.executable.build_id.gnu": build_id}),
            **extent,
        )
        index = index_in(self.tables.mapping_table, mapping)
        return profiles_pb2.Location(mapping_index=index, address=address)

    def sample(self, stack, *values, ticks=0, attributes=None, link=None):
        """`stack` is "root;leaf" or a list of frames. `link` has a trace and a span id."""
        frames = [self.named(name) for name in stack.split(";")] if type(stack) is str else stack
        indexes = [index_in(self.tables.location_table, frame) for frame in reversed(frames)]
        sample = self.latest.samples.add(
            stack_index=index_in(
                self.tables.stack_table, profiles_pb2.Stack(location_indices=indexes)
            ),
            values=values,
            timestamps_unix_nano=[START_NS + tick for tick in range(ticks)],
            attribute_indices=self.attributes(attributes),
        )
        if link:
            trace_id, span_id = map(bytes.fromhex, link)
            entry = profiles_pb2.Link(trace_id=trace_id, span_id=span_id)
            sample.link_index = index_in(self.tables.link_table, entry)
        return self


def export(server, request, content_type="application/x-protobuf", **headers):
    return server.request("POST", PATH, bytes(request), {"Content-Type": content_type, **headers})
