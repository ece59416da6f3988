#include "net/message.h"

#include <string.h>

#include "push/v1/push.pb-c.h"
#include "querier/v1/querier.pb-c.h"
#include "support/test.h"

#define SERIES (&querier__v1__select_series_request__descriptor)
#define PROFILE (&google__v1__profile__descriptor)
#define PUSH (&push__v1__push_request__descriptor)
#define MEMORY_LIMIT 65536

// Goes from JSON to protobuf and back to JSON.
static struct pyro_error *round_trip(const ProtobufCMessageDescriptor *type, const char *json,
                                     const char *expected)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(buf_deinit) struct buf packed = {0}, text = {0};
    ProtobufCMessage *message;
    TRY(message_read_json(type, json, strlen(json), MEMORY_LIMIT, &arena, &message));
    message_write_proto(message, &packed);
    TRY(message_read_proto(type, packed.data, packed.len, MEMORY_LIMIT, &arena, &message));
    message_write_json(message, &text);
    assert_string_equal(buf_str(&text), expected);
    return NULL;
}

TEST(json_is_read_in_any_spelling_and_written_in_one)
{
    assert_ok(round_trip(
        SERIES,
        "{\"profile_typeID\":\"a\\n\",\"labelSelector\":null,\"start\":1e3,\"end\":\"-7\","
        "\"group_by\":[\"x\",\"\"],\"step\":\"0.5\",\"aggregation\":1,\"unknown\":[{}],"
        "\"stackTraceSelector\":{\"go_pgo\":{\"keepLocations\":\"3\",\"aggregateCallees\":true}},"
        "\"limit\":0,\"exemplarType\":\"EXEMPLAR_TYPE_SPAN\"}",
        "{\"profileTypeID\":\"a\\u000a\",\"start\":\"1000\",\"end\":\"-7\",\"groupBy\":[\"x\",\"\"]"
        ","
        "\"step\":0.5,\"aggregation\":\"TIME_SERIES_AGGREGATION_TYPE_AVERAGE\","
        "\"stackTraceSelector\":{\"goPgo\":{\"keepLocations\":3,\"aggregateCallees\":true}},"
        "\"exemplarType\":\"EXEMPLAR_TYPE_SPAN\"}"));
}

TEST(extreme_numbers_and_bytes_survive_json)
{
    const char *profile = "{\"location\":[{\"address\":\"18446744073709551615\"}],"
                          "\"period\":\"-9223372036854775808\"}";
    const char *push = "{\"series\":[{\"samples\":[{\"rawProfile\":\"AP8A\"},{}]}]}";
    const char *odd = "{\"step\":\"-Infinity\",\"aggregation\":9}";
    assert_ok(round_trip(PROFILE, profile, profile));
    assert_ok(round_trip(PUSH, push, push));
    assert_ok(round_trip(SERIES, odd, odd));
}

TEST(a_wrong_json_value_is_named_by_its_path)
{
    assert_error(round_trip(SERIES, "{\"start\":1.5}", ""), "start: expected a 64-bit integer");
    assert_error(round_trip(SERIES, "{\"end\":\"9223372036854775808\"}", ""), "end: expected");
    assert_error(round_trip(SERIES, "{\"groupBy\":\"x\"}", ""), "groupBy: expected an array");
    assert_error(round_trip(SERIES, "{\"aggregation\":\"SUM\"}", ""), "\"SUM\" is not a");
    assert_error(round_trip(PROFILE, "{\"location\":[{},{\"id\":-1}]}", ""),
                 "location: item 1: id: expected an unsigned");
    assert_error(round_trip(PUSH, "{\"series\":[{\"samples\":[{\"rawProfile\":\"!\"}]}]}", ""),
                 "base64");
    assert_error(round_trip(SERIES, "[]", ""), "expected an object");
    assert_error(round_trip(SERIES, "{\n\"start\"", ""), "line 2");
}

TEST(a_small_message_cannot_unpack_into_much_memory)
{
    AUTO(buf_deinit) struct buf json = {0}, proto = {0};
    buf_puts(&json, "{\"series\":[{}");
    for (int i = 0; i < 2000; i++) {
        buf_puts(&json, ",{}");
        buf_append(&proto, "\x0a\x00", 2);
    }
    buf_puts(&json, "]}");
    assert_error(round_trip(PUSH, buf_str(&json), ""), "more than 256 JSON values");

    AUTO(arena_deinit) struct arena arena = {0};
    ProtobufCMessage *message;
    assert_error(message_read_proto(PUSH, proto.data, proto.len, MEMORY_LIMIT, &arena, &message),
                 "unpacks to more than");
}
