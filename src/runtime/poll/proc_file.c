#include "runtime/poll/proc_file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int proc_file_open(const char *format, ...)
{
    char path[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool proc_file_read(int fd, char *text, size_t size)
{
    ssize_t len = fd < 0 ? 0 : pread(fd, text, size - 1, 0);
    text[MAX(len, 0)] = '\0';
    return len > 0;
}

uint64_t proc_stat_field(const char *stat, int number)
{
    const char *at = strrchr(stat, ')'); // the second field is a name, which may hold anything
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}
