#include "symbol/demangle.h"

#include <libiberty/demangle.h>
#include <libiberty/safe-ctype.h>
#include <setjmp.h>
#include <string.h>

#include "base/buf.h"

enum {
    MAX_DEMANGLED = 1 << 20 // a short symbol can stand for a name of exponential length
};

// The classes of characters that libiberty's Rust demangler asks about. Both demanglers may be
// linked into any program, but libiberty's own table has no such exception to the LGPL.
const unsigned short _sch_istable[256] = {
    ['0' ... '9'] = _sch_isdigit | _sch_isxdigit,
    ['A' ... 'F'] = _sch_isupper | _sch_isxdigit,
    ['G' ... 'Z'] = _sch_isupper,
    ['a' ... 'f'] = _sch_islower | _sch_isxdigit,
    ['g' ... 'z'] = _sch_islower,
};

// Returns the length of the first of `words` that `text` begins with, or 0.
static size_t match_any(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (!strncmp(text, *words, strlen(*words)))
            return strlen(*words);
    return 0;
}

static size_t len_without_clone_suffix(const char *symbol)
{
    static const char *const suffixes[] = {".cold",     ".isra",       ".part",  ".constprop",
                                           ".llvm",     ".localalias", ".clone", ".specialized",
                                           ".lto_priv", ".__uniq",     NULL};
    for (const char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
        size_t len = match_any(dot, suffixes);
        if (len && (!dot[len] || dot[len] == '.'))
            return (size_t)(dot - symbol);
    }
    return strlen(symbol);
}

// Returns the length of a piece whose brackets open and close no list, or 0.
static size_t literal_len(const char *name, const char *at)
{
    static const char *const literals[] = {"operator()", "operator<=>", "operator<<", "operator<",
                                           "operator>>", "operator>",   "operator->", NULL};
    bool inside_word = at > name && (ISALNUM(at[-1]) || at[-1] == '_');
    if (inside_word)
        return 0;
    return *at == '(' ? match_any(at, (const char *const[]){"(anonymous namespace)", NULL})
                      : match_any(at, literals);
}

// Returns what follows the list that opens at `at`, or NULL if it never closes.
static const char *skip_list(const char *name, const char *at)
{
    size_t angles = 0, parentheses = 0;
    do {
        size_t literal = literal_len(name, at);
        if (!*at)
            return NULL;
        if (!literal && (*at == '(' || (*at == ')' && parentheses)))
            parentheses += *at == '(' ? 1 : -1;
        else if (!literal && !parentheses && (*at == '<' || *at == '>')) // else maybe comparisons
            angles += *at == '<' ? 1 : -1;
        at += literal ? literal : 1;
    } while (angles || parentheses);
    return at;
}

void cxx_name_shorten(char *name)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &", NULL};
    char *out = name;
    const char *at = name;
    while (*at) {
        if (!strncmp(at, "[abi:", 5) && strchr(at, ']')) {
            at = strchr(at, ']') + 1;
            continue;
        }
        size_t len = literal_len(name, at);
        const char *after = !len && (*at == '(' || *at == '<') ? skip_list(name, at) : NULL;
        if (after) {
            out -= out > name && out[-1] == ' '; // as in "operator< <int>"
            for (at = after; after[-1] == ')' && (len = match_any(at, qualifiers));)
                at += len;
            continue;
        }
        for (len = MAX(len, 1); len > 0; len--)
            *out++ = *at++;
    }
    *out = '\0';
}

// The v0 mangling spells out a function's generic arguments, which the older one left to its hash.
static void drop_rust_arguments(char *name)
{
    char *out = name;
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        if (!depth && !strncmp(at, "::<", 3)) {
            depth = 1;
            at += 2;
        } else if (!depth) {
            *out++ = *at;
        } else if (*at == '<' || (*at == '>' && at[-1] != '-')) {
            depth += *at == '<' ? 1 : -1;
        }
    }
    *out = '\0';
}

struct output {
    struct buf text;
    jmp_buf give_up; // the demanglers have no other way to be stopped
};

static void append_piece(const char *piece, size_t len, void *context)
{
    struct output *out = context;
    buf_append(&out->text, piece, len);
    if (out->text.len > MAX_DEMANGLED || out->text.failed)
        longjmp(out->give_up, 1);
}

static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
                          const char *symbol, struct output *out)
{
    out->text.len = 0;
    if (setjmp(out->give_up))
        return false;
    return demangler(symbol, DMGL_NO_OPTS, append_piece, out);
}

// Rust first: its older mangling is also valid as C++.
static char *demangle(const char *symbol, struct arena *strings)
{
    struct output out = {.text = {0}};
    bool is_rust = run_demangler(rust_demangle_callback, symbol, &out);
    bool ok = is_rust || run_demangler(cplus_demangle_v3_callback, symbol, &out);
    AUTO(buf_deinit) struct buf text = out.text;
    char *name = ok && text.len ? arena_copy(strings, text.data, text.len) : NULL;
    if (name && !is_rust)
        cxx_name_shorten(name);
    else if (name && symbol[1] == 'R')
        drop_rust_arguments(name);
    return name;
}

bool symbol_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

void frame_set_symbol(struct source_frame *frame, const char *symbol, struct arena *strings)
{
    size_t len = len_without_clone_suffix(symbol);
    const char *name = symbol[len] ? arena_copy(strings, symbol, len) : symbol;
    const char *demangled = name && symbol_is_mangled(name) ? demangle(name, strings) : NULL;
    frame->name = demangled && *demangled ? demangled : name ? name : symbol;
    frame->system_name = frame->name == symbol ? "" : symbol;
}
