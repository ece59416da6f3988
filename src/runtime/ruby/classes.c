#include "runtime/ruby/classes.h"

#include <string.h>

enum {
    MAX_VARIABLES = 1024 // of one class
};

// An instance variable that the VM keeps for itself. Its id is learnt by reading names.
struct hidden_variable {
    const char *name;
    uint64_t *id;
};

static bool is_variable(struct runtime *runtime, struct hidden_variable wanted, uint64_t id)
{
    const struct ruby_process *process = runtime->own;
    char name[16];
    if (!*wanted.id && ruby_read_id(runtime, process->symbols, id, name, sizeof name) &&
        !strcmp(name, wanted.name))
        *wanted.id = id;
    return id && id == *wanted.id;
}

static uint64_t find_in_table(struct runtime *runtime, uint64_t class,
                              struct hidden_variable wanted)
{
    const struct ruby_layout *at = ruby_layout_of(runtime);
    struct remote *memory = runtime->memory;
    uint64_t extension = remote_word(memory, class + at->class.extension);
    uint64_t table = remote_word(memory, extension + at->class.variables);
    uint64_t start = remote_word(memory, table + at->table.start);
    uint64_t count = remote_word(memory, table + at->table.bound) - start;
    uint64_t entries = remote_word(memory, table + at->table.entries);
    for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_VARIABLES); i++) {
        struct {
            uint64_t hash, key, value;
        } entry;
        if (!remote_read(memory, entries + (start + i) * sizeof entry, &entry, sizeof entry))
            break;
        if (entry.hash != UINT64_MAX && is_variable(runtime, wanted, entry.key)) // not deleted
            return entry.value;
    }
    return 0;
}

static uint32_t read_u32(struct remote *memory, uint64_t runtime_addr)
{
    uint32_t value;
    remote_read(memory, runtime_addr, &value, sizeof value);
    return value;
}

// A shape adds one variable to its parent, which is older and so has a lower number.
static uint64_t find_in_shape(struct runtime *runtime, uint64_t class,
                              struct hidden_variable wanted)
{
    const struct ruby_layout *at = ruby_layout_of(runtime);
    struct remote *memory = runtime->memory;
    uint64_t vm = remote_word(memory, runtime->plan.ruby.vm_pointer);
    uint64_t shapes = remote_word(memory, vm + at->shape.vm_list);
    uint64_t number = ruby_flags(runtime, class) >> at->shape.id_shift;
    for (int i = 0; i < MAX_VARIABLES; i++) {
        uint64_t shape = shapes + number * at->shape.size;
        if (is_variable(runtime, wanted, remote_word(memory, shape + at->shape.name))) {
            uint64_t index = read_u32(memory, shape + at->shape.next_index) - 1;
            return remote_word(memory,
                               remote_word(memory, class + at->class.variables) + index * 8);
        }
        uint64_t parent = read_u32(memory, shape + at->shape.parent);
        if (parent >= number)
            break;
        number = parent;
    }
    return 0;
}

static uint64_t find(struct runtime *runtime, uint64_t class, uint16_t member,
                     struct hidden_variable variable)
{
    switch (ruby_layout_of(runtime)->class.style) {
    case RUBY_CLASS_TABLE:
        return find_in_table(runtime, class, variable);
    case RUBY_CLASS_SHAPE:
        return find_in_shape(runtime, class, variable);
    case RUBY_CLASS_MEMBERS:
        break;
    }
    return remote_word(runtime->memory, class + member);
}

static bool is_class_or_module(uint64_t flags)
{
    return (flags & MRI_TYPE_MASK) == MRI_CLASS || (flags & MRI_TYPE_MASK) == MRI_MODULE;
}

bool ruby_method_prefix(struct runtime *runtime, uint64_t class, char out[RUBY_TEXT_SIZE])
{
    const struct ruby_layout *at = ruby_layout_of(runtime);
    struct ruby_process *process = runtime->own;
    uint64_t flags = ruby_flags(runtime, class);
    *out = '\0';
    if (!is_class_or_module(flags))
        return false;

    bool is_singleton = (flags & MRI_TYPE_MASK) == MRI_CLASS && flags & at->class.singleton_flag;
    if (is_singleton) {
        class = find(runtime, class, at->class.attached,
                     (struct hidden_variable){"__attached__", &process->attached_id});
        flags = ruby_flags(runtime, class);
        if (!is_class_or_module(flags))
            return flags && (flags & MRI_TYPE_MASK) != MRI_MOVED;
    }
    uint64_t path = find(runtime, class, at->class.path,
                         (struct hidden_variable){"__classpath__", &process->path_id});
    if (!ruby_read_string(runtime, path, out, RUBY_TEXT_SIZE - 1))
        return !ruby_is_object(path);

    // What lies in a nameless module has that one's address in its name.
    size_t len = *out == '#' ? 0 : strlen(out);
    if (len)
        out[len++] = is_singleton ? '.' : '#';
    out[len] = '\0';
    return true;
}
