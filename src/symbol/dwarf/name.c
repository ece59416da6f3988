#include "symbol/dwarf/name.h"

#include "base/buf.h"
#include "symbol/demangle.h"
#include "symbol/dwarf/codes.h"
#include "symbol/dwarf/functions.h"

enum {
    MAX_REFERENCES = 8,
    MAX_SCOPES = 32,
};

// What an entry says of itself, or else its origins do.
struct identity {
    const char *name, *symbol;
    uint64_t line;
    struct entry declaration; // the last origin; only it lies inside the namespaces and classes
};

static void identify(const struct entry *entry, struct arena *strings, struct identity *out)
{
    *out = (struct identity){.declaration = *entry};
    struct entry *at = &out->declaration;
    int references = 0;
    do {
        if (!out->name)
            out->name = unit_string(at->unit, at->attributes[ATTR_NAME], strings);
        if (!out->symbol)
            out->symbol = unit_string(at->unit, at->attributes[ATTR_SYMBOL], strings);
        if (!out->line)
            out->line = at->attributes[ATTR_DECL_LINE].number;
    } while (++references <= MAX_REFERENCES && entry_follow_origin(at));
}

static bool is_cxx(uint64_t language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == DW_LANG_C_plus_plus_17 || language == DW_LANG_C_plus_plus_20;
}

static const char *scope_name(struct unit *unit, uint64_t offset, struct arena *strings)
{
    struct entry scope;
    if (!entry_read(unit, offset, &scope))
        return NULL;
    struct identity identity;
    identify(&scope, strings, &identity);
    switch (scope.tag) {
    case DW_TAG_namespace:
        return identity.name ? identity.name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return identity.name ? identity.name : "{unnamed type}";
    default:
        return identity.name;
    }
}

static char *qualified_name(const struct identity *function, struct arena *strings)
{
    struct unit *unit = function->declaration.unit;
    uint64_t scopes[MAX_SCOPES], offset = function->declaration.offset;
    size_t count = 0;
    while (count < MAX_SCOPES && (offset = functions_parent(unit, offset)))
        scopes[count++] = offset;
    AUTO(buf_deinit) struct buf text = {0};
    while (count-- > 0) {
        const char *outer = scope_name(unit, scopes[count], strings);
        if (outer)
            buf_printf(&text, "%s::", outer);
    }
    buf_puts(&text, function->name);
    return text.failed ? NULL : arena_copy(strings, text.data, text.len);
}

void frame_set_dwarf_name(struct source_frame *frame, const struct entry *function,
                          struct arena *strings)
{
    struct identity identity;
    identify(function, strings, &identity);
    frame->start_line = (uint32_t)identity.line;
    // In C a symbol that differs from the name is an internal alias, such as __GI_memcpy.
    if (identity.symbol && (symbol_is_mangled(identity.symbol) || !identity.name)) {
        frame_set_symbol(frame, identity.symbol, strings);
    } else if (identity.name) {
        // GCC records no symbol for a function that is private to its file.
        uint64_t language = function->unit->attributes[ATTR_LANGUAGE].number;
        bool has_scopes = is_cxx(language) || language == DW_LANG_Rust;
        char *qualified = has_scopes ? qualified_name(&identity, strings) : NULL;
        if (qualified && is_cxx(language))
            cxx_name_shorten(qualified);
        frame->name = qualified ? qualified : identity.name;
    }
}
