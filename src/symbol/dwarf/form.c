#include "symbol/dwarf/form.h"

#include "symbol/dwarf/codes.h"

enum storage {
    UNKNOWN,
    FIXED,
    OFFSET,
    ULEB,
    SLEB,
    TEXT,
    BLOCK, // after its length, which takes `size` bytes or with 0 is a LEB128 number
};

struct layout {
    enum storage storage;
    uint8_t size;
    enum value_kind kind;
    enum dwarf_section section;
};

static const struct layout layouts[] = {
    [DW_FORM_addr] = {FIXED, ADDRESS_SIZE, VALUE_ADDRESS},
    [DW_FORM_addrx] = {ULEB, 0, VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx1] = {FIXED, 1, VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx2] = {FIXED, 2, VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx3] = {FIXED, 3, VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx4] = {FIXED, 4, VALUE_ADDRESS_INDEX},
    [DW_FORM_block] = {BLOCK, 0},
    [DW_FORM_block1] = {BLOCK, 1},
    [DW_FORM_block2] = {BLOCK, 2},
    [DW_FORM_block4] = {BLOCK, 4},
    [DW_FORM_data1] = {FIXED, 1, VALUE_NUMBER},
    [DW_FORM_data2] = {FIXED, 2, VALUE_NUMBER},
    [DW_FORM_data4] = {FIXED, 4, VALUE_NUMBER},
    [DW_FORM_data8] = {FIXED, 8, VALUE_NUMBER},
    [DW_FORM_data16] = {FIXED, 16},
    [DW_FORM_exprloc] = {BLOCK, 0},
    [DW_FORM_flag] = {FIXED, 1},
    [DW_FORM_flag_present] = {FIXED, 0},
    [DW_FORM_implicit_const] = {FIXED, 0}, // its value is in the abbreviation
    [DW_FORM_line_strp] = {OFFSET, 0, VALUE_STRING, DWARF_LINE_STR},
    [DW_FORM_loclistx] = {ULEB},
    [DW_FORM_ref1] = {FIXED, 1, VALUE_ENTRY},
    [DW_FORM_ref2] = {FIXED, 2, VALUE_ENTRY},
    [DW_FORM_ref4] = {FIXED, 4, VALUE_ENTRY},
    [DW_FORM_ref8] = {FIXED, 8, VALUE_ENTRY},
    [DW_FORM_ref_addr] = {OFFSET, 0, VALUE_FAR_ENTRY},
    [DW_FORM_ref_sig8] = {FIXED, 8},
    [DW_FORM_ref_sup4] = {FIXED, 4, VALUE_ALT_ENTRY},
    [DW_FORM_ref_sup8] = {FIXED, 8, VALUE_ALT_ENTRY},
    [DW_FORM_ref_udata] = {ULEB, 0, VALUE_ENTRY},
    [DW_FORM_rnglistx] = {ULEB, 0, VALUE_RANGES_INDEX},
    [DW_FORM_sdata] = {SLEB, 0, VALUE_NUMBER},
    [DW_FORM_sec_offset] = {OFFSET, 0, VALUE_NUMBER},
    [DW_FORM_string] = {TEXT, 0, VALUE_STRING},
    [DW_FORM_strp] = {OFFSET, 0, VALUE_STRING, DWARF_STR},
    [DW_FORM_strp_sup] = {OFFSET, 0, VALUE_ALT_STRING},
    [DW_FORM_strx] = {ULEB, 0, VALUE_STRING_INDEX},
    [DW_FORM_strx1] = {FIXED, 1, VALUE_STRING_INDEX},
    [DW_FORM_strx2] = {FIXED, 2, VALUE_STRING_INDEX},
    [DW_FORM_strx3] = {FIXED, 3, VALUE_STRING_INDEX},
    [DW_FORM_strx4] = {FIXED, 4, VALUE_STRING_INDEX},
    [DW_FORM_udata] = {ULEB, 0, VALUE_NUMBER},
};

static struct layout layout_of(uint64_t form, struct encoding encoding)
{
    switch (form) {
    case DW_FORM_GNU_addr_index:
        return layouts[DW_FORM_addrx];
    case DW_FORM_GNU_str_index:
        return layouts[DW_FORM_strx];
    case DW_FORM_GNU_strp_alt:
        return layouts[DW_FORM_strp_sup];
    case DW_FORM_GNU_ref_alt:
        return (struct layout){OFFSET, 0, VALUE_ALT_ENTRY};
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? (struct layout){FIXED, ADDRESS_SIZE, VALUE_FAR_ENTRY}
                                     : layouts[form];
    default:
        return form < ARRAY_LEN(layouts) ? layouts[form] : (struct layout){UNKNOWN};
    }
}

int form_fixed_size(uint64_t form, struct encoding encoding)
{
    struct layout layout = layout_of(form, encoding);
    return layout.storage == FIXED    ? layout.size
           : layout.storage == OFFSET ? encoding.offset_size
                                      : -1;
}

struct value form_read(struct cursor *c, uint64_t form, struct encoding encoding)
{
    struct layout layout = layout_of(form == DW_FORM_indirect ? cursor_uleb(c) : form, encoding);
    struct value value = {.kind = layout.kind, .section = layout.section};
    switch (layout.storage) {
    case FIXED:
        if (layout.kind)
            value.number = cursor_number(c, layout.size);
        else
            cursor_skip(c, layout.size);
        break;
    case OFFSET:
        value.number = cursor_number(c, encoding.offset_size);
        break;
    case ULEB:
        value.number = cursor_uleb(c);
        break;
    case SLEB:
        value.number = (uint64_t)cursor_sleb(c);
        break;
    case TEXT:
        value = (struct value){c->pos, VALUE_STRING, c->section};
        cursor_skip_string(c);
        break;
    case BLOCK:
        cursor_skip(c, layout.size ? cursor_number(c, layout.size) : cursor_uleb(c));
        break;
    case UNKNOWN:
        c->failed = true;
    }
    return value;
}
