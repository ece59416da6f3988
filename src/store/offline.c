#include "store/offline.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "store/folder.h"
#include "store/internal.h"
#include "store/symbols.h"
#include "store/view.h"

struct inspection {
    struct blobs *blobs;
    struct blobs *copies; // or NULL
    struct catalog *catalog;
    struct store_survey *survey;
    struct record_buffer buffer;
    struct arena arena;
};

static void inspection_deinit(struct inspection *inspection)
{
    blobs_release(&inspection->blobs);
    blobs_release(&inspection->copies);
    catalog_release(&inspection->catalog);
    record_buffer_deinit(&inspection->buffer);
    arena_deinit(&inspection->arena);
}

static struct pyro_error *check_records(struct inspection *inspection, struct catalog_file file)
{
    struct blobs *blobs = inspection->blobs;
    struct file_key key = file_key(file.file);
    uint8_t head[FILE_HEAD_BYTES];
    TRY(blobs->ops->read(blobs, key.text, 0, head, sizeof head));
    if (!file_head_is_sound(head, file.file))
        return error_new(PYRO_ERROR_CORRUPT, "it does not start as it should");
    for (struct place place = {file.file, sizeof head}; place.offset < file.size;
         place.offset += place.len) {
        TRY(blobs->ops->read(blobs, key.text, place.offset, head, RECORD_HEAD_BYTES));
        struct reader r = reader_of(head + 2, RECORD_HEAD_BYTES - 2);
        uint64_t len = RECORD_HEAD_BYTES + (uint64_t)read_u32le(&r) + RECORD_TAIL_BYTES;
        if (len > MIN(file.size - place.offset, UINT32_MAX))
            return error_new(PYRO_ERROR_CORRUPT, "the record at byte %" PRIu64 " is too long",
                             place.offset);
        place.len = (uint32_t)len;
        TRY(record_read(blobs, place, RECORD_ANY, &inspection->buffer, &r));
    }
    return NULL;
}

// Of attachments, only tables of symbols have checksums.
static struct pyro_error *check_attachment(struct inspection *inspection,
                                           const struct document *document, bool is_symbols)
{
    AUTO_FREE uint8_t *bytes = malloc(document->blob_len + 1);
    if (!bytes)
        return error_no_memory();
    TRY(inspection->blobs->ops->read(inspection->blobs, attachment_key(document->blob).text, 0,
                                     bytes, document->blob_len));
    if (!is_symbols)
        return NULL;
    AUTO(name_table_deinit) struct name_table table = {0};
    TRY(name_table_read_head(bytes, document->blob_len, &table));
    return name_table_check(&table, bytes, document->blob_len, SIZE_MAX,
                            &(struct name_coverage){0});
}

// Takes ownership of what the check gave.
static struct pyro_error *account_for(struct inspection *inspection, const char *key, uint64_t size,
                                      struct pyro_error *verdict)
{
    if (verdict && pyro_error_code(verdict) != PYRO_ERROR_CORRUPT)
        return verdict;
    if (verdict)
        buf_printf(&inspection->survey->damage, "%s: %s\n", key, pyro_error_message(verdict));
    pyro_error_destroy(verdict);
    inspection->survey->files++;
    inspection->survey->bytes += size;
    return inspection->copies
               ? blob_copy(inspection->blobs, key, inspection->copies, key, size, true)
               : NULL;
}

static struct pyro_error *visit_attachments(struct inspection *inspection)
{
    struct catalog *catalog = inspection->catalog;
    AUTO(vec_deinit) document_list symbols = {0}, all = {0};
    TRY(catalog->ops->read_documents(catalog, (struct shelf_key){NULL, SYMBOLS_SHELF}, NULL,
                                     &inspection->arena, &symbols));
    TRY(catalog->ops->read_documents(catalog, (struct shelf_key){0}, NULL, &inspection->arena,
                                     &all));
    AUTO(map_deinit) struct map symbol_blobs = {0};
    vec_each (document, &symbols)
        if (!map_put(&symbol_blobs, document->blob))
            return error_no_memory();
    vec_each (document, &all)
        if (document->blob && document->blob_len)
            TRY(account_for(
                inspection, attachment_key(document->blob).text, document->blob_len,
                check_attachment(inspection, document, map_find(&symbol_blobs, document->blob))));
    return NULL;
}

static void files_deinit(struct catalog_files *files)
{
    vec_deinit(&files->all);
}

static struct pyro_error *visit_all(struct inspection *inspection)
{
    if (!inspection->catalog->is_shared)
        TRY(error_wrap(catalog_check_sqlite(inspection->catalog), FOLDER_CATALOG));
    AUTO(files_deinit) struct catalog_files files = {0};
    TRY(inspection->catalog->ops->files(inspection->catalog, &files));
    vec_each (file, &files.all)
        TRY(account_for(inspection, file_key(file->file).text, file->size,
                        check_records(inspection, *file)));
    TRY(visit_attachments(inspection));
    return buf_error(&inspection->survey->damage);
}

static struct pyro_error *open_catalog(struct inspection *inspection, const char *folder)
{
    const char *path = arena_printf(&inspection->arena, "%s/" FOLDER_CATALOG, folder);
    struct catalog *before = inspection->catalog;
    TRY(path ? catalog_open_sqlite(path, CATALOG_READ, &inspection->catalog) : error_no_memory());
    catalog_release(&before);
    return NULL;
}

static struct pyro_error *open_store(struct inspection *inspection, const char *path)
{
    TRY(folder_check_format(path));
    TRY(blobs_open_directory(path, &inspection->blobs));
    TRY(blobs_pin_directory(inspection->blobs));
    return open_catalog(inspection, path);
}

struct pyro_error *store_check(const char *path, struct store_survey *out)
{
    AUTO(inspection_deinit) struct inspection inspection = {.survey = out};
    return error_wrap(open_store(&inspection, path) ?: visit_all(&inspection), "checking %s", path);
}

struct pyro_error *store_check_cluster(struct store *store, struct store_survey *out)
{
    AUTO(store_view_deinit) struct store_view view = {store};
    store_view_open(&view);
    AUTO(inspection_deinit)
    struct inspection inspection = {store->blobs, NULL, store->catalog, out};
    struct pyro_error *error = visit_all(&inspection);
    inspection.blobs = NULL; // they are the store's
    inspection.catalog = NULL;
    return error;
}

static struct pyro_error *check_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? NULL : error_errno(errno, "opening the folder");
    size_t entries = 0;
    while (readdir(folder))
        entries++;
    closedir(folder);
    return entries > 2 ? error_new(PYRO_ERROR_INVALID, "it is not empty; name a new folder") : NULL;
}

static struct pyro_error *copy_to(struct inspection *inspection, const char *path)
{
    TRY(check_empty(path));
    AUTO_CLOSE int folder = -1;
    TRY(folder_claim(path, &folder, &(bool){0}));
    TRY(folder_mark_as_partial(folder));
    TRY(blobs_open_directory(path, &inspection->copies));
    const char *catalog = arena_printf(&inspection->arena, "%s/" FOLDER_CATALOG, path);
    TRY(catalog ? catalog_copy_sqlite(inspection->catalog, catalog) : error_no_memory());
    TRY(open_catalog(inspection, path));
    TRY(visit_all(inspection));
    return folder_mark(folder);
}

struct pyro_error *store_backup(const char *path, const char *copy_path, struct store_survey *out)
{
    AUTO(inspection_deinit) struct inspection inspection = {.survey = out};
    TRY(error_wrap(open_store(&inspection, path), "opening %s", path));
    return error_wrap(copy_to(&inspection, copy_path), "copying to %s", copy_path);
}
