#include "symbol/child/dwarf_name.h"

#include <dwarf.h>

#include "base/buf.h"
#include "symbol/demangle.h"

enum {
    MAX_REFERENCES = 8
};

static const char *inherited_string(Dwarf_Die *die, unsigned attribute_name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute_name, &attribute));
}

static bool is_cxx(int language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

// Only the declaration lies inside the function's namespaces and classes.
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Attribute reference;
        Dwarf_Die next;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &reference) &&
             !dwarf_attr(&die, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &next))
            break;
        die = next;
    }
    return die;
}

// Entries do not know their parents, but a child's bytes lie between it and its next sibling.
static bool descend_toward(Dwarf_Die *scope, Dwarf_Off target)
{
    Dwarf_Die child, next;
    if (dwarf_child(scope, &child))
        return false;
    while (!dwarf_siblingof(&child, &next) && dwarf_dieoffset(&next) <= target)
        child = next;
    *scope = child;
    return dwarf_dieoffset(scope) < target;
}

static const char *scope_name(Dwarf_Die *scope)
{
    const char *name = inherited_string(scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return name ? name : "{unnamed type}";
    default:
        return name;
    }
}

static char *qualified_name(Dwarf_Die *function, const char *name, struct arena *strings)
{
    AUTO(buf_deinit) struct buf text = {0};
    Dwarf_Die declaration = declaration_of(*function), scope;
    if (dwarf_diecu(&declaration, &scope, NULL, NULL)) {
        while (descend_toward(&scope, dwarf_dieoffset(&declaration))) {
            const char *outer = scope_name(&scope);
            if (outer)
                buf_printf(&text, "%s::", outer);
        }
    }
    buf_puts(&text, name);
    return text.failed ? NULL : arena_strdup(strings, buf_str(&text));
}

void frame_set_dwarf_name(struct source_frame *frame, Dwarf_Die *function, int language,
                          struct arena *strings)
{
    const char *symbol = inherited_string(function, DW_AT_linkage_name);
    if (!symbol)
        symbol = inherited_string(function, DW_AT_MIPS_linkage_name);
    const char *name = inherited_string(function, DW_AT_name);
    // In C a symbol that differs from the name is an internal alias, such as __GI_memcpy.
    if (symbol && (symbol_is_mangled(symbol) || !name)) {
        frame_set_symbol(frame, symbol, strings);
    } else if (name) {
        // GCC records no symbol for a function that is private to its file.
        bool has_scopes = is_cxx(language) || language == DW_LANG_Rust;
        char *qualified = has_scopes ? qualified_name(function, name, strings) : NULL;
        if (qualified && is_cxx(language))
            cxx_name_shorten(qualified);
        frame->name = qualified ? qualified : name;
    }
}
