#include "symbol/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(FILE_COUNT * sizeof(int))];
};

bool request_send(int socket, struct request *request, const int fds[FILE_COUNT])
{
    int present[FILE_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < FILE_COUNT; i++)
        if ((request->has_file[i] = fds[i] >= 0))
            present[count++] = fds[i];
    union descriptor_space space = {.bytes = {0}};
    space.header.cmsg_level = SOL_SOCKET;
    space.header.cmsg_type = SCM_RIGHTS;
    space.header.cmsg_len = CMSG_LEN(count * sizeof(int));
    memcpy(space.bytes + CMSG_LEN(0), present, count * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL)) > 0;
}

bool request_receive(int socket, struct request *request, int fds[FILE_COUNT])
{
    union descriptor_space space = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, 0)) != sizeof *request ||
        !message.msg_controllen || request->count > MAX_QUERIES)
        return false;
    struct reader present =
        reader_of(space.bytes + CMSG_LEN(0), space.header.cmsg_len - CMSG_LEN(0));
    for (size_t i = 0; i < FILE_COUNT; i++) {
        fds[i] = -1;
        if (request->has_file[i])
            read_into(&present, &fds[i], sizeof(int));
    }
    return !present.failed;
}

static void write_string(struct buf *reply, const char *text)
{
    buf_append(reply, text, strnlen(text, MAX_REPLY_STRING));
    buf_u8(reply, 0);
}

// Each frame follows a 1, and a 0 ends them.
void answer_write(struct buf *reply, const struct source_frames *frames)
{
    size_t start = reply->len;
    for (size_t i = 0; i < frames->count; i++) {
        const struct source_frame *frame = &frames->items[i];
        size_t before = reply->len;
        buf_u8(reply, 1);
        write_string(reply, frame->name);
        write_string(reply, frame->system_name);
        write_string(reply, frame->file);
        buf_u32le(reply, frame->line);
        buf_u32le(reply, frame->start_line);
        if (reply->len - start >= MAX_REPLY) {
            reply->len = before;
            break;
        }
    }
    buf_u8(reply, 0);
}

static const char *read_string(struct reader *reply)
{
    const char *text = read_cstr(reply);
    reply->failed |= strlen(text) > MAX_REPLY_STRING;
    return text;
}

bool answer_read(struct reader *reply, struct source_frames *out)
{
    for (out->count = 0; read_u8(reply);) {
        if (out->count == MAX_INLINE_DEPTH)
            return false;
        struct source_frame *frame = &out->items[out->count++];
        frame->name = read_string(reply);
        frame->system_name = read_string(reply);
        frame->file = read_string(reply);
        frame->line = read_u32le(reply);
        frame->start_line = read_u32le(reply);
    }
    return !reply->failed;
}
