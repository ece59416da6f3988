#include "runtime/ruby/layout.h"

static const struct ruby_layout rows[] = {
#include "runtime/ruby/layouts.inc"
};

const struct ruby_layout *ruby_layout_find(unsigned major, unsigned minor, unsigned patch)
{
    const struct ruby_layout *found = NULL;
    for (const struct ruby_layout *row = rows; row < rows + ARRAY_LEN(rows); row++)
        if (row->major == major && row->minor == minor && (!found || row->patch <= patch))
            found = row;
    return found;
}

const struct ruby_layout *ruby_layout_oldest(void)
{
    return &rows[0];
}

const struct ruby_layout *ruby_layout_newest(void)
{
    return &rows[ARRAY_LEN(rows) - 1];
}
