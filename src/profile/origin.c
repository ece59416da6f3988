#include "profile/origin.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"

static bool ends_with(const char *text, const char *ending)
{
    size_t len = strlen(text);
    return len >= strlen(ending) && !strcmp(text + len - strlen(ending), ending);
}

// Folded stacks have no files, but their writers put one in the name: "work (app.py:3)".
static bool names_script(const char *text)
{
    static const char *const endings[] = {".py", ".rb", ".erb", ".php",  ".js", ".mjs",   ".cjs",
                                          ".ts", ".cs", ".kt",  ".java", ".ex", ".scala", ".lua"};
    for (const char *dot = strchr(text, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < ARRAY_LEN(endings); i++)
            if (!strncmp(dot, endings[i], strlen(endings[i])) &&
                strchr(":) ", dot[strlen(endings[i])]))
                return true;
    return false;
}

// As in java/util/HashMap.get, where Go has net/http.Serve.
static bool is_of_jvm(const char *name)
{
    const char *last = strrchr(name, '/');
    return last && isupper((unsigned char)last[1]) && strchr(last, '.');
}

enum code_kind frame_kind(const struct frame *frame)
{
    if (!strcmp(frame->binary, MAPPING_KERNEL) || ends_with(frame->name, "_[k]"))
        return CODE_KERNEL;
    if (*frame->file
            ? names_script(frame->file)
            : names_script(frame->name) || is_of_jvm(frame->name) || ends_with(frame->name, "_[j]"))
        return CODE_INTERPRETED;
    bool is_in_no_binary = frame->is_among_binaries && !*frame->binary;
    bool is_code = *frame->file || (strpbrk(frame->name, ".:") && !frame_is_unnamed(frame->name));
    return is_in_no_binary && is_code && !ends_with(frame->file, ".go") ? CODE_INTERPRETED
                                                                        : CODE_NATIVE;
}

const char *code_kind_name(enum code_kind kind)
{
    return kind == CODE_KERNEL ? "kernel" : kind == CODE_INTERPRETED ? "interpreted" : "native";
}

static bool append_installed_package(const char *file, struct buf *out)
{
    static const char *const homes[] = {"site-packages/", "dist-packages/", "node_modules/",
                                        "/gems/", "/vendor/"};
    const char *start = NULL;
    for (size_t i = 0; i < ARRAY_LEN(homes); i++)
        for (const char *at = file; (at = strstr(at, homes[i])); at++)
            start = start && start > at + strlen(homes[i]) ? start : at + strlen(homes[i]);
    if (!start)
        return false;
    size_t len = strcspn(start, "/");
    if (*start == '@' && start[len])
        len += 1 + strcspn(start + len + 1, "/");
    buf_append(out, start, len);
    return true;
}

// Returns how much of "net/http.(*conn).serve" or "java/util/HashMap.get" is its package.
static size_t package_len(const char *name)
{
    size_t head = strcspn(name, "([< "), slash = 0;
    for (size_t at = 0; at < head; at++)
        slash = name[at] == '/' ? at : slash;
    size_t dot = slash + strcspn(name + slash, ".");
    return slash && is_of_jvm(name) ? slash : dot < head ? dot : 0;
}

static void append_folder(const char *file, struct buf *out)
{
    const char *name = path_basename(file), *start = name - (name > file);
    while (start > file && start[-1] != '/')
        start--;
    if (name - start > 1)
        buf_append(out, start, (size_t)(name - start - 1));
    else
        buf_puts(out, name);
}

void frame_module(const struct frame *frame, struct buf *out)
{
    enum code_kind kind = frame_kind(frame);
    const char *crate = frame->name + strspn(frame->name, "<&");
    size_t crate_len = strcspn(crate, ": <");
    bool is_in_binary = *frame->binary && kind == CODE_NATIVE;
    bool is_in_package =
        *frame->file ? ends_with(frame->file, ".go")
                     : is_of_jvm(frame->name) || !(is_in_binary || frame_is_unnamed(frame->name));
    if (kind == CODE_KERNEL)
        buf_puts(out, "[kernel]");
    else if (ends_with(frame->file, ".rs") && crate[crate_len] == ':')
        buf_append(out, crate, crate_len);
    else if (is_in_package)
        buf_append(out, frame->name, package_len(frame->name));
    else if (is_in_binary)
        buf_puts(out, path_basename(frame->binary));
    else if (!*frame->file)
        buf_append(out, frame->name,
                   (size_t)((strrchr(frame->name, '+') ?: frame->name) - frame->name));
    else if (!append_installed_package(frame->file, out))
        append_folder(frame->file, out);
}
