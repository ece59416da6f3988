#include "cli/named_process.h"

#include <string.h>

#include "base/file.h"
#include "base/procfs.h"
#include "cli/terminal.h"

enum {
    MAX_FILE = 8 << 20,
    LONGEST_COMMAND = 200
};

static const char *read_own_file(pid_t pid, const char *name, struct buf *text)
{
    char path[64];
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    else
        snprintf(path, sizeof path, "/proc/self/%s", name);
    pyro_error_destroy(file_read(path, MAX_FILE, text));
    return buf_str(text);
}

int64_t status_number(pid_t pid, const char *key, int base)
{
    AUTO(buf_deinit) struct buf text = {0};
    char line[32];
    snprintf(line, sizeof line, "\n%s", key);
    const char *found = strstr(read_own_file(pid, "status", &text), line);
    return found ? strtoll(found + strlen(line), NULL, base) : -1;
}

struct pyro_error *named_process_check(pid_t pid)
{
    int64_t group = status_number(pid, "Tgid:", 10);
    if (group < 0)
        return error_new(PYRO_ERROR_NOT_FOUND, "there is no process %d; check the pid with ps",
                         pid);
    if (group != pid)
        return error_new(PYRO_ERROR_INVALID, "%d is a thread of process %d; give that pid", pid,
                         (int)group);
    if (status_number(pid, "Threads:", 10) == 1 && status_number(pid, "VmSize:", 10) < 0)
        return error_new(PYRO_ERROR_NOT_FOUND, "process %d has exited, or is the kernel's", pid);
    return NULL;
}

void named_process_print(pid_t pid)
{
    AUTO(buf_deinit) struct buf command = {0};
    read_own_file(pid, "cmdline", &command);
    while (command.len && (unsigned char)command.data[command.len - 1] <= ' ')
        command.len--;
    for (size_t i = 0; i < command.len; i++)
        command.data[i] = command.data[i] && command.data[i] != '\n' ? command.data[i] : ' ';
    char name[PROCESS_NAME_SIZE] = "";
    procfs_name(pid, name);
    printf("Process %d: ", pid);
    terminal_print(command.len ? buf_str(&command) : name, LONGEST_COMMAND, stdout);
    putchar('\n');
}
