#include "base/maps_line.h"

SIGNAL_SAFE uint64_t proc_number(const char **text, unsigned base)
{
    uint64_t value = 0;
    for (; **text; ++*text) {
        char c = **text;
        unsigned digit = c >= 'a'   ? (unsigned)(c - 'a' + 10)
                         : c <= '9' ? (unsigned)(c - '0')
                                    : base;
        if (digit >= base) {
            ++*text;
            break;
        }
        value = value * base + digit;
    }
    return value;
}

// The line reads "start-end rwxp offset major:minor inode path".
SIGNAL_SAFE bool maps_line_parse(const char *line, struct mapped_region *region)
{
    region->start = proc_number(&line, 16);
    region->end = proc_number(&line, 16);
    bool is_executable = false;
    while (*line && *line++ != ' ')
        is_executable |= *line == 'x';
    region->file_offset = proc_number(&line, 16);
    uint64_t major = proc_number(&line, 16), minor = proc_number(&line, 16);
    region->device = (minor & 0xff) | major << 8 | (minor >> 8) << 20; // as makedev() does
    region->inode = proc_number(&line, 10);
    while (*line == ' ')
        line++;
    region->path = line;
    return is_executable;
}
