#include "store/view.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "store/cluster/sweep.h"
#include "store/internal.h"

void store_view_open(struct store_view *view)
{
    if (view->is_open)
        return;
    view->is_open = true;
    pthread_mutex_init(&view->lock, NULL);
    garbage_take_hold(&view->store->garbage, &view->hold);
}

void store_view_deinit(struct store_view *view)
{
    if (!view->is_open)
        return;
    vec_each (bundle, &view->bundles) {
        cached_unref(bundle->index);
        vec_deinit(&bundle->pages);
    }
    vec_deinit(&view->bundles);
    arena_deinit(&view->arena);
    map_deinit(&view->warned);
    pthread_mutex_destroy(&view->lock);
    garbage_drop_hold(&view->store->garbage, &view->hold);
    view->is_open = false;
}

static bool is_first_time(struct map *seen, uint64_t key)
{
    struct map_entry *entry = map_put(seen, key);
    return !entry || !entry->number++;
}

void store_view_warn(struct store_view *view, const char *format, ...)
{
    if (!view->warnings)
        return;
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&view->lock);
    // One answer may take several views.
    if (is_first_time(&view->warned, hash_bytes(line, strlen(line))) &&
        !strstr(buf_str(view->warnings), line))
        buf_printf(view->warnings, "%s\n", line);
    pthread_mutex_unlock(&view->lock);
}

struct pyro_error *store_view_absorb(struct store_view *view, uint64_t file,
                                     struct pyro_error *error, bool *is_damaged)
{
    *is_damaged = error && pyro_error_code(error) == PYRO_ERROR_CORRUPT;
    if (!*is_damaged)
        return error;
    struct store *store = view->store;
    struct pyro_error *excuse = store->node ? sweep_check_is_kept(store, file) : NULL;
    if (excuse) {
        pyro_error_destroy(error);
        return excuse;
    }
    struct file_key key = file_key(file);
    pthread_mutex_lock(&store->damage_lock);
    bool is_news = is_first_time(&store->damaged_files, file);
    pthread_mutex_unlock(&store->damage_lock);
    if (is_news)
        log_error(store->options.log, "%s/%s is damaged: %s; the rest is still served", store->name,
                  key.text, pyro_error_message(error));
    if (view->refuses_damage && file == FILE_OF_BLOCK(file))
        return error_wrap(error, "%s is damaged", key.text);
    pyro_error_destroy(error);
    store_view_warn(view, "%s is damaged; what it held is missing or shown as " FRAME_DAMAGED,
                    key.text);
    return NULL;
}

void record_buffer_deinit(struct record_buffer *buffer)
{
    buf_deinit(&buffer->stored);
    buf_deinit(&buffer->plain);
}

void record_expect(struct blobs *blobs, struct place place)
{
    if (blobs->is_remote && place.len)
        blobs->ops->expect(blobs, file_key(place.file).text, place.offset, place.len);
}

struct pyro_error *record_read(struct blobs *blobs, struct place place, enum record_kind kind,
                               struct record_buffer *buffer, struct reader *payload)
{
    uint8_t *room = buf_reserve(&buffer->stored, place.len + (size_t)1);
    if (!room)
        return error_no_memory();
    TRY(blobs->ops->read(blobs, file_key(place.file).text, place.offset, room, place.len));
    return record_open(room, place, kind, &buffer->plain, payload);
}
