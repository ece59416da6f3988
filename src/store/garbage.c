#include "store/garbage.h"

void garbage_init(struct garbage *garbage)
{
    *garbage = (struct garbage){PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&garbage->holds);
}

void garbage_deinit(struct garbage *garbage)
{
    vec_deinit(&garbage->files);
    pthread_mutex_destroy(&garbage->lock);
}

void garbage_take_hold(struct garbage *garbage, struct garbage_hold *hold)
{
    pthread_mutex_lock(&garbage->lock);
    hold->since = ++garbage->clock;
    hold->generation = garbage->generation;
    TAILQ_INSERT_TAIL(&garbage->holds, hold, by_age);
    pthread_mutex_unlock(&garbage->lock);
}

void garbage_drop_hold(struct garbage *garbage, struct garbage_hold *hold)
{
    pthread_mutex_lock(&garbage->lock);
    TAILQ_REMOVE(&garbage->holds, hold, by_age);
    pthread_mutex_unlock(&garbage->lock);
}

void garbage_set_generation(struct garbage *garbage, uint64_t generation)
{
    pthread_mutex_lock(&garbage->lock);
    garbage->generation = generation;
    pthread_mutex_unlock(&garbage->lock);
}

uint64_t garbage_oldest_generation(struct garbage *garbage)
{
    pthread_mutex_lock(&garbage->lock);
    const struct garbage_hold *oldest = TAILQ_FIRST(&garbage->holds);
    uint64_t generation = oldest ? oldest->generation : garbage->generation;
    pthread_mutex_unlock(&garbage->lock);
    return generation;
}

void garbage_add(struct garbage *garbage, const id_list *files)
{
    pthread_mutex_lock(&garbage->lock);
    uint64_t now = ++garbage->clock;
    pthread_mutex_unlock(&garbage->lock);
    vec_each (file, files)
        garbage->knows_all &= vec_push(&garbage->files, (struct doomed_file){*file, now});
}

void garbage_spare(struct garbage *garbage, uint64_t file)
{
    size_t kept = 0;
    vec_each (doomed, &garbage->files)
        if (doomed->file != file)
            garbage->files.items[kept++] = *doomed;
    garbage->files.len = kept;
}

struct search {
    struct catalog_files known;
    id_list strays;
};

static void search_deinit(struct search *search)
{
    vec_deinit(&search->known.all);
    vec_deinit(&search->strays);
}

static int compare_files(const void *left, const void *right)
{
    return COMPARE(((const struct catalog_file *)left)->file,
                   ((const struct catalog_file *)right)->file);
}

static struct pyro_error *note_if_stray(void *context, const char *key)
{
    struct search *search = context;
    struct catalog_file file = {file_of_key(key)};
    // Later segments are the writer's.
    if (!file.file ||
        (file.file != FILE_OF_BLOCK(file.file) && file.file > search->known.last.segment))
        return NULL;
    const __auto_type known = &search->known.all;
    if (known->len && bsearch(&file, known->items, known->len, sizeof file, compare_files))
        return NULL;
    return vec_push(&search->strays, file.file) ? NULL : error_no_memory();
}

static struct pyro_error *find_strays(struct garbage *garbage, struct catalog *catalog,
                                      struct blobs *blobs)
{
    AUTO(search_deinit) struct search search = {0};
    TRY(catalog->ops->settle(catalog));
    TRY(catalog->ops->files(catalog, &search.known));
    TRY(blobs->ops->list(blobs, SEGMENT_FOLDER, note_if_stray, &search));
    TRY(blobs->ops->list(blobs, BLOCK_FOLDER, note_if_stray, &search));
    garbage->files.len = 0;
    garbage->knows_all = true;
    garbage_add(garbage, &search.strays);
    return NULL;
}

static struct pyro_error *remove_unheld(struct garbage *garbage, struct blobs *blobs)
{
    pthread_mutex_lock(&garbage->lock);
    const struct garbage_hold *oldest = TAILQ_FIRST(&garbage->holds);
    uint64_t held_since = oldest ? oldest->since : UINT64_MAX;
    pthread_mutex_unlock(&garbage->lock);
    AUTO(error_release) struct pyro_error *first_error = NULL;
    size_t kept = 0;
    vec_each (doomed, &garbage->files) {
        bool stays = doomed->since > held_since || blobs_were_pinned(first_error);
        struct pyro_error *error =
            stays ? NULL : blobs->ops->remove(blobs, file_key(doomed->file).text);
        if (stays || error)
            garbage->files.items[kept++] = *doomed;
        if (first_error)
            pyro_error_destroy(error);
        else
            first_error = error;
    }
    garbage->files.len = kept;
    return blobs_were_pinned(first_error) ? NULL : TAKE(first_error);
}

struct pyro_error *garbage_collect(struct garbage *garbage, struct catalog *catalog,
                                   struct blobs *blobs)
{
    if (!garbage->knows_all)
        TRY(find_strays(garbage, catalog, blobs));
    return remove_unheld(garbage, blobs);
}
