#include "symbol/dwarf/abbreviations.h"

#include "symbol/dwarf/codes.h"

enum {
    MAX_FIELDS = 64 // as they may take no bytes, nothing else bounds the work for an entry
};

static enum attribute attribute_of(uint64_t code)
{
    static const struct {
        uint16_t code;
        enum attribute attribute;
    } kept[] = {
        {DW_AT_name, ATTR_NAME},
        {DW_AT_linkage_name, ATTR_SYMBOL},
        {DW_AT_MIPS_linkage_name, ATTR_SYMBOL},
        {DW_AT_abstract_origin, ATTR_ORIGIN},
        {DW_AT_specification, ATTR_ORIGIN},
        {DW_AT_decl_line, ATTR_DECL_LINE},
        {DW_AT_call_file, ATTR_CALL_FILE},
        {DW_AT_call_line, ATTR_CALL_LINE},
        {DW_AT_low_pc, ATTR_LOW_PC},
        {DW_AT_high_pc, ATTR_HIGH_PC},
        {DW_AT_ranges, ATTR_RANGES},
        {DW_AT_language, ATTR_LANGUAGE},
        {DW_AT_comp_dir, ATTR_FOLDER},
        {DW_AT_stmt_list, ATTR_LINES},
        {DW_AT_str_offsets_base, ATTR_STR_OFFSETS_BASE},
        {DW_AT_addr_base, ATTR_ADDR_BASE},
        {DW_AT_GNU_addr_base, ATTR_ADDR_BASE},
        {DW_AT_rnglists_base, ATTR_RNGLISTS_BASE},
    };
    for (size_t i = 0; i < ARRAY_LEN(kept); i++)
        if (kept[i].code == code)
            return kept[i].attribute;
    return ATTR_OTHER;
}

static bool add_field(struct abbreviations *table, struct abbreviation *owner, struct field field)
{
    int size = field.attribute == ATTR_OTHER ? form_fixed_size(field.form, table->encoding) : -1;
    if (size >= 0 && owner->field_count && !table->fields.items[table->fields.len - 1].form) {
        table->fields.items[table->fields.len - 1].constant += (uint64_t)size;
        return true;
    }
    if (size >= 0)
        field = (struct field){.constant = (uint64_t)size, .attribute = ATTR_OTHER};
    return ++owner->field_count <= MAX_FIELDS &&
           budget_push(table->unread.sections->budget, &table->fields, field);
}

static bool read_next(struct abbreviations *table)
{
    struct cursor *c = &table->unread;
    struct abbreviation next = {.code = cursor_uleb(c), .first_field = table->fields.len};
    c->failed |= !next.code; // the end of the table
    next.tag = cursor_uleb(c);
    next.has_children = cursor_number(c, 1);
    while (!c->failed) {
        uint64_t name = cursor_uleb(c), form = cursor_uleb(c);
        if (!form)
            break;
        struct field field = {.form = (uint32_t)MIN(form, UINT32_MAX),
                              .attribute = attribute_of(name)};
        if (form == DW_FORM_implicit_const)
            field.constant = (uint64_t)cursor_sleb(c);
        c->failed |= !add_field(table, &next, field);
    }
    c->failed = c->failed || !budget_push(c->sections->budget, &table->list, next);
    return !c->failed;
}

const struct abbreviation *abbreviations_find(struct abbreviations *table, uint64_t code)
{
    // Compilers number them in order.
    if (code - 1 < table->list.len && table->list.items[code - 1].code == code)
        return &table->list.items[code - 1];
    struct budget *budget = table->unread.sections->budget;
    for (size_t i = 0; budget->steps && (i < table->list.len || read_next(table)); i++) {
        budget->steps -= budget->steps > 0;
        if (table->list.items[i].code == code)
            return &table->list.items[i];
    }
    return NULL;
}

void abbreviations_deinit(struct abbreviations *table)
{
    budget_release(table->unread.sections->budget, &table->list);
    budget_release(table->unread.sections->budget, &table->fields);
}
