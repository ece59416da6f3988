#include "support/profiles.h"

#include <string.h>

#include "format/folded.h"
#include "support/test.h"

struct pyro_profile *folded(const char *text)
{
    struct pyro_profile *profile = NULL;
    assert_ok(folded_read(text, strlen(text), &profile));
    return profile;
}

const char *folded_text(const struct pyro_profile *profile, size_t column)
{
    static struct buf text;
    text.len = 0;
    assert_ok(folded_write(profile, column, &text));
    return buf_str(&text);
}
