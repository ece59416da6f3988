// Whatever the JSON bridge reads, it must write in a form that it reads again as the same.
#include <string.h>

#include "net/message.h"
#include "push/v1/push.pb-c.h"
#include "querier/v1/querier.pb-c.h"

static bool rewrite(const ProtobufCMessageDescriptor *type, const void *data, size_t len,
                    struct buf *out)
{
    AUTO(arena_deinit) struct arena arena = {0};
    ProtobufCMessage *message;
    AUTO(error_release)
    struct pyro_error *error = message_read_json(type, data, len, SIZE_MAX, &arena, &message);
    if (!error)
        message_write_json(message, out);
    return !error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static const ProtobufCMessageDescriptor *const types[] = {
        &push__v1__push_request__descriptor, &querier__v1__select_series_request__descriptor,
        &google__v1__profile__descriptor};
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        AUTO(buf_deinit) struct buf first = {0}, second = {0};
        if (rewrite(types[i], data, len, &first) &&
            (!rewrite(types[i], first.data, first.len, &second) ||
             strcmp(buf_str(&first), buf_str(&second)) != 0))
            abort();
    }
    return 0;
}
