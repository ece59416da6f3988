#include "runtime/jit/dotnet.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/reader.h"
#include "runtime/jit/conversation.h"

#define MAGIC "DOTNET_IPC_V1"

enum {
    HEADER_SIZE = sizeof MAGIC + 6,
    SET_PROCESS = 4,
    COMMAND_ENABLE_MAPS = 5,
    COMMAND_DISABLE_MAPS = 6,
    // jitdump alone lists precompiled code, but .NET 10 stops writing it at its next block of
    // stubs.
    BOTH_MAPS = 1,
};

const char *dotnet_setting(const struct jit_target *target, const char *name)
{
    static const char *const prefixes[] = {"DOTNET_", "COMPlus_"};
    const char *value = NULL;
    for (size_t i = 0; !value && i < ARRAY_LEN(prefixes); i++) {
        char full_name[64];
        snprintf(full_name, sizeof full_name, "%s%s", prefixes[i], name);
        value = jit_target_variable(target, full_name);
    }
    return value;
}

struct port {
    struct conversation conversation;
    char name[80];
};

static void port_init(struct port *port, const struct jit_target *target, int64_t deadline_ns)
{
    const char *folder = jit_target_variable(target, "TMPDIR");
    snprintf(port->name, sizeof port->name, "dotnet-diagnostic-%d-%" PRIu64 "-socket",
             target->own_pid, target->start_ticks);
    port->conversation = (struct conversation){
        target, jit_target_open_folder(target, folder && *folder ? folder : "/tmp"), port->name,
        deadline_ns};
}

static void port_deinit(struct port *port)
{
    close_fd(&port->conversation.folder_fd);
}

struct pyro_error *dotnet_check_port(const struct jit_target *target)
{
    AUTO(port_deinit) struct port port = {0};
    port_init(&port, target, 0);
    if (conversation_is_possible(&port.conversation))
        return NULL;
    return error_new(PYRO_ERROR_UNSUPPORTED,
                     "it has no diagnostics port, as with DOTNET_EnableDiagnostics=0");
}

static struct pyro_error *command(const struct jit_target *target, uint8_t id, uint32_t argument,
                                  int64_t deadline_ns)
{
    AUTO(port_deinit) struct port port = {0};
    port_init(&port, target, deadline_ns);
    AUTO(buf_deinit) struct buf request = {0};
    AUTO(buf_deinit) struct buf reply = {0};
    uint8_t size = HEADER_SIZE + (argument ? sizeof argument : 0);
    buf_append(&request, MAGIC, sizeof MAGIC);
    buf_append(&request, (uint8_t[]){size, 0, SET_PROCESS, id, 0, 0}, HEADER_SIZE - sizeof MAGIC);
    buf_u32le(&request, argument);
    TRY(buf_error(&request));
    TRY(conversation_hold(&port.conversation, request.data, size, HEADER_SIZE + sizeof(uint32_t),
                          &reply));
    struct reader r = reader_of(reply.data, reply.len);
    read_bytes(&r, HEADER_SIZE);
    uint32_t result = read_u32le(&r);
    if (r.failed)
        return error_new(PYRO_ERROR_CORRUPT, "its answer was cut short");
    return result ? error_new(PYRO_ERROR_UNSUPPORTED,
                              "it refused with code %#x, as versions before 8 do", result)
                  : NULL;
}

struct pyro_error *dotnet_start_maps(const struct jit_target *target, int64_t deadline_ns)
{
    TRY(dotnet_check_port(target));
    return command(target, COMMAND_ENABLE_MAPS, BOTH_MAPS, deadline_ns);
}

struct pyro_error *dotnet_stop_maps(const struct jit_target *target, int64_t deadline_ns)
{
    return command(target, COMMAND_DISABLE_MAPS, 0, deadline_ns);
}
