// What the symbolizer and its child say to each other, in packets over a socket.
//
// The child greets once. Each request then gets one reply, which answers at least its first query.
// A request carries all that is needed to answer it, so a new child can take over at any time.
#pragma once

#include "base/buf.h"
#include "base/reader.h"
#include "profile/source_frame.h"

/** The hidden command that runs the child, given its memory in bytes. Its socket is its input. */
#define CHILD_COMMAND "symbolize"
#define CHILD_GREETING "pyrometer symbols " PYRO_VERSION

enum {
    DEFAULT_CHILD_BYTES = 1 << 30,
    MAX_QUERIES = 256,
    MAX_REPLY = 64 << 10,
    MAX_REPLY_STRING = 2048, // longer ones are cut
};

enum detail {
    DETAIL_NONE,
    DETAIL_SYMBOLS,
    DETAIL_DWARF,
};

/** The descriptors that come with a request, in this order. */
enum request_file {
    FILE_BINARY,
    FILE_DEBUG,
    FILE_ALT,
    FILE_COUNT,
};

struct query {
    uint64_t elf_vaddr;
    uint64_t function_start; // by the CFI, or 0
};

struct request {
    uint64_t key; // stands for these files, so that the child can keep what it has loaded
    enum detail detail;
    uint32_t count;
    bool has_file[FILE_COUNT];
    bool is_vdso;
    struct query queries[MAX_QUERIES];
};

/** `fds` has -1 for each file that is absent. Never blocks, and raises no SIGPIPE. */
bool request_send(int socket, struct request *request, const int fds[FILE_COUNT]);

/** Blocks. The caller owns the descriptors. False once the other end is closed. */
bool request_receive(int socket, struct request *request, int fds[FILE_COUNT]);

/** Appends an answer of at most MAX_REPLY bytes, for which it may drop the innermost frames. */
void answer_write(struct buf *reply, const struct source_frames *frames);

/** Reads an answer, trusting none of it. The frames point into the reply. */
bool answer_read(struct reader *reply, struct source_frames *out);
