#include "net/message.h"

struct budget {
    struct arena *arena;
    size_t left;
    bool exceeded;
};

static void *allocate(void *context, size_t size)
{
    struct budget *budget = context;
    void *memory = size <= budget->left ? arena_alloc(budget->arena, size) : NULL;
    budget->exceeded |= !memory;
    budget->left -= memory ? size : 0;
    return memory;
}

static void leave_to_arena(void *context, void *memory)
{
    (void)context, (void)memory;
}

struct pyro_error *message_read_proto(const ProtobufCMessageDescriptor *type, const void *data,
                                      size_t len, size_t memory_limit, struct arena *arena,
                                      ProtobufCMessage **out)
{
    struct budget budget = {.arena = arena, .left = memory_limit};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &budget};
    *out = protobuf_c_message_unpack(type, &allocator, len, data);
    if (budget.exceeded)
        return error_new(PYRO_ERROR_LIMIT, "the message unpacks to more than %zu bytes",
                         memory_limit);
    return *out ? NULL : error_new(PYRO_ERROR_INVALID, "not a protobuf %s", type->name);
}

void message_write_proto(const ProtobufCMessage *message, struct buf *out)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *room = size ? buf_reserve(out, size) : NULL;
    if (room)
        out->len += protobuf_c_message_pack(message, room);
}

void *message_list(const ProtobufCMessageDescriptor *type, size_t count, struct arena *arena)
{
    void **list = arena_array(arena, void *, count);
    char *messages = arena_calloc(arena, count, type->sizeof_message);
    if (!list || !messages)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        list[i] = messages + i * type->sizeof_message;
        protobuf_c_message_init(type, list[i]);
    }
    return list;
}
