// Any text is either refused as an id, or is the spelling of the bytes that it was read as.
#include <string.h>

#include "query/ids.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(arena_deinit) struct arena arena = {0};
    const char *text = arena_copy(&arena, data, size);
    struct string_list texts = {&text, 1};
    for (size_t bytes = 8; bytes <= 16; bytes += 8) {
        AUTO(intern_deinit) struct intern ids = {0};
        pyro_error_destroy(hex_ids_parse(texts, bytes, "span", &ids));
        if (intern_count(&ids) &&
            strcasecmp(hex_id_text(intern_data(&ids, 0), bytes, &arena), text) != 0)
            abort();
    }
    AUTO(intern_deinit) struct intern uuids = {0};
    pyro_error_destroy(profile_ids_parse(texts, &uuids));
    return 0;
}
