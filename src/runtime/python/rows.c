#include "runtime/python/rows.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_OFFSET = 1 << 20
};

static const struct python_row rows[] = {
#include "runtime/python/layouts.inc"
};

const struct python_row *python_find_row(unsigned minor, bool is_free_threaded)
{
    for (size_t index = 0; index < ARRAY_LEN(rows); index++)
        if (rows[index].minor == minor && rows[index].is_free_threaded == is_free_threaded)
            return &rows[index];
    return NULL;
}

void python_list_versions(char *out, size_t size)
{
    unsigned newest_free_threaded = 0;
    for (size_t index = 0; index < ARRAY_LEN(rows); index++)
        if (rows[index].is_free_threaded)
            newest_free_threaded = rows[index].minor;
    snprintf(out, size, "3.%u to 3.%u are, and free-threaded builds up to 3.%u", rows[0].minor,
             rows[ARRAY_LEN(rows) - 1].minor, newest_free_threaded);
}

/** Takes each field that the row says is published from the table. */
static bool take_published(const struct python_row *row, const struct python_published *table,
                           struct python_layout *layout)
{
    uint32_t places[sizeof *layout / sizeof(uint32_t)], fields[ARRAY_LEN(places)];
    memcpy(places, &row->published, sizeof places);
    memcpy(fields, &row->layout, sizeof fields);
    for (size_t index = 0; index < ARRAY_LEN(places); index++) {
        uint64_t offset;
        if (!places[index])
            continue;
        memcpy(&offset, (const char *)table + places[index], sizeof offset);
        if (offset > MAX_OFFSET)
            return false;
        fields[index] = (uint32_t)offset;
    }
    memcpy(layout, fields, sizeof fields);
    return true;
}

/** Gives the whole words that hold some fields. An absent field is 0, and is left out. */
static uint32_t span(const uint32_t *fields, size_t count, uint32_t *start)
{
    uint32_t last = *start;
    for (size_t index = 0; index < count; index++) {
        *start = fields[index] ? MIN(*start, fields[index]) : *start;
        last = MAX(last, fields[index]);
    }
    *start &= ~7U;
    return (last & ~7U) + 8 - *start;
}

static bool make_plan(struct python_engine *python)
{
    const struct python_stack_layout *at = &python->layout.stack;
    const uint32_t frame[] = {at->frame.previous,   at->frame.index,    at->frame.globals,
                              at->frame.generator,  at->frame.state,    at->frame.instruction,
                              at->frame.copy_index, at->frame.is_entry, at->frame.owner};
    const uint32_t code[] = {at->code.file,      at->code.name,    at->code.qualified_name,
                             at->code.lines,     at->code.version, at->code.flags,
                             at->code.first_line};
    struct python_plan *plan = &python->plan;
    *plan = (struct python_plan){
        .at = *at, .frame_start = at->frame.code, .code_start = at->object.type};
    plan->kept_name = at->code.qualified_name ? at->code.qualified_name : at->code.name;
    plan->ascii_data = python->layout.string.ascii_data;
    plan->frame_len = span(frame, ARRAY_LEN(frame), &plan->frame_start);
    plan->code_len = span(code, ARRAY_LEN(code), &plan->code_start);
    return MAX(plan->frame_len, plan->code_len) <= MAX_VIEW_WORDS * sizeof(uint64_t);
}

bool python_settle_layout(const struct python_row *row, const struct python_published *table,
                          struct python_engine *out)
{
    *out = (struct python_engine){.minor = row->minor, .is_free_threaded = row->is_free_threaded};
    return !*table->cookie == !row->published.modules && take_published(row, table, &out->layout) &&
           make_plan(out);
}
