#include "runtime/jit/names.h"

#include <string.h>

#define DIGITS "0123456789"

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static void cut_out(char *at, size_t len)
{
    memmove(at, at + len, strlen(at + len) + 1);
}

// "instance int64 [shop] Shop.Basket`1[System.__Canon]::Total(!0,int32)[OptimizedTier1]"
static const char *clean_dotnet(char *text)
{
    if (starts_with(text, "stub ") || starts_with(text, "stub<"))
        return "[stub]";
    char *colons = strstr(text, "::"), *out = text;
    if (!colons)
        return text;
    int depth = 0;
    for (const char *in = text; in < colons; in++) {
        if (*in == '[' || (*in == ']' && depth)) {
            depth += *in == '[' ? 1 : -1;
        } else if (!depth && *in == ' ') {
            out = text; // that was the return type, or the assembly
        } else if (!depth && *in == '`') {
            in += strspn(in + 1, DIGITS);
        } else if (!depth) {
            *out++ = (char)(*in == '+' ? '.' : *in);
        }
    }
    *out++ = '.';
    size_t len = strcspn(colons + 2, "([");
    memmove(out, colons + 2, len);
    out[len] = '\0';
    return text;
}

void jit_clean_java_method(char *name)
{
    for (char *at = name; (at = strstr(at, "0x"));) {
        size_t len = 2 + strspn(at + 2, DIGITS "abcdef");
        if (at > name && strchr("/+", at[-1]))
            cut_out(--at, len + 1);
        else
            at += len;
    }
    char *lambda = strstr(name, "$$Lambda$");
    if (lambda) {
        lambda += strlen("$$Lambda");
        cut_out(lambda, 1 + strspn(lambda + 1, DIGITS));
    }
}

// "void shop.Shop$Basket.pay(int)", or the name of a stub, such as "StubRoutines (1)".
static const char *clean_java(char *text)
{
    if (!strcmp(text, "Interpreter"))
        return FRAME_INTERPRETED;
    char *end = text + strcspn(text, "(");
    while (end > text && end[-1] == ' ')
        end--;
    *end = '\0';
    char *space = strchr(text, ' ');
    char *name = space && strchr(space, '.') ? space + 1 : text;
    jit_clean_java_method(name);
    return name;
}

// Takes ":NUMBER" off the end of a text, and returns that number or 0.
static uint32_t take_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, DIGITS)])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

// Both a function's name and a path may have spaces.
static char *find_space_before_script(char *text)
{
    static const char *const starts[] = {" file://", " node:", " /"};
    for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
        char *space = strstr(text, starts[i]);
        if (space)
            return space;
    }
    return strrchr(text, ' ');
}

// "JS:*pay /srv/shop.js:36:6". The mark after the colon tells the tier.
static void clean_javascript(char *text, struct source_frame *frame)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
    static const char *const wasm_tiers[] = {"-liftoff", "-turbofan"};
    size_t kind = 0;
    while (kind < ARRAY_LEN(kinds) && !starts_with(text, kinds[kind]))
        kind++;
    if (kind == ARRAY_LEN(kinds))
        return;
    char *name = text + strlen(kinds[kind]);
    name += *name && strchr("~^+*", *name);
    name += *name == '\'';
    char *space = find_space_before_script(name);
    if (space) {
        *space = '\0';
        uint32_t last = take_number(space + 1), before_last = take_number(space + 1);
        frame->line = frame->start_line = before_last ?: last;
        frame->file = space + 1 + (starts_with(space + 1, "file://") ? strlen("file://") : 0);
    }
    char *dash = strrchr(name, '-');
    for (size_t i = 0; dash && i < ARRAY_LEN(wasm_tiers); i++)
        if (!strcmp(dash, wasm_tiers[i]))
            *dash = '\0';
    frame->name = *name ? name : "(anonymous)";
}

struct source_frame jit_clean_name(enum jit_runtime runtime, char *text)
{
    struct source_frame frame = {text, "", ""};
    if (runtime == JIT_DOTNET)
        frame.name = clean_dotnet(text);
    else if (runtime == JIT_JVM)
        frame.name = clean_java(text);
    else
        clean_javascript(text, &frame); // other programs embed V8 too
    return frame;
}
