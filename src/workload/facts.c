#include "workload/facts.h"

#include <string.h>

#include "base/procfs.h"

enum {
    LONGEST_PROGRAM = 128,
    LONGEST_COMMAND_LINE = 1024,
};

static struct process_facts *copy_of(struct process_facts model)
{
    size_t executable = strlen(model.executable) + 1, program = strlen(model.program) + 1;
    size_t command_line = strlen(model.command_line) + 1;
    struct process_facts *facts = malloc(sizeof *facts + executable + program + command_line);
    if (!facts)
        return NULL;
    char *text = (char *)(facts + 1);
    *facts = model;
    facts->references = 1;
    facts->executable = memcpy(text, model.executable, executable);
    facts->program = memcpy(text + executable, model.program, program);
    facts->command_line = memcpy(text + executable + program, model.command_line, command_line);
    return facts;
}

static void join_words(struct command_line command, char out[static LONGEST_COMMAND_LINE + 1])
{
    size_t len = MIN(command.len, LONGEST_COMMAND_LINE);
    while (len && !command.data[len - 1])
        len--;
    for (size_t i = 0; i < len; i++)
        out[i] = (char)(command.data[i] ?: ' ');
    out[len] = '\0';
}

struct process_facts *facts_create(const struct process_evidence *evidence)
{
    AUTO(buf_deinit) struct buf program = {0};
    if (evidence->is_kernel_thread) // "kworker/3:1" and its like are all one program
        buf_append(&program, evidence->name, strcspn(evidence->name, "/"));
    else
        program_name(*evidence->executable ? evidence->executable : evidence->name,
                     evidence->command, &program);
    program.len = MIN(program.len, LONGEST_PROGRAM);
    char command_line[LONGEST_COMMAND_LINE + 1];
    join_words(evidence->command, command_line);
    const char *name = buf_str(&program);
    return copy_of((struct process_facts){.executable = evidence->executable,
                                          .program = *name ? name : "unknown",
                                          .command_line = command_line,
                                          .is_kernel_thread = evidence->is_kernel_thread,
                                          .placement = *evidence->placement});
}

struct process_facts *facts_moved(const struct process_facts *facts,
                                  const struct placement *placement)
{
    struct process_facts model = *facts;
    model.placement = *placement;
    return copy_of(model);
}

struct process_facts *facts_ref(struct process_facts *facts)
{
    if (facts)
        facts->references++;
    return facts;
}

void facts_unref(struct process_facts *facts)
{
    if (facts && !--facts->references)
        free(facts);
}

bool placement_of_thread(pid_t tid, struct placement *out)
{
    AUTO(buf_deinit) struct buf listing = {0};
    if (!procfs_read(tid, "cgroup", 64 << 10, &listing))
        return false;
    placement_of_listing(buf_str(&listing), out);
    return true;
}
