// Blocks are copied as they are. Only the low 32 bits of a file's id go into its checksums, so one
// keeps them under the number of the node that copies it.
#include "store/cluster/migrate.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "store/cluster/node.h"
#include "store/internal.h"
#include "store/shelf.h"
#include "store/upkeep.h"

static const struct shelf_key IDENTITY = {"", "identity"};

struct migration {
    struct store *from, *to;
    struct migration_progress *progress;
    struct arena arena;
    bundle_list blocks;
    const char *store;  // its identity
    int64_t done;       // the id of the last block that the cluster has
    struct map skipped; // those before it that the cluster lacks
};

static void migration_deinit(struct migration *migration)
{
    arena_deinit(&migration->arena);
    vec_deinit(&migration->blocks);
    map_deinit(&migration->skipped);
}

static struct pg_pool *pool_of(const struct migration *migration)
{
    return migration->to->node->catalog->pool;
}

// A store gets one when it is first migrated.
static struct pyro_error *find_identity(struct migration *migration)
{
    AUTO(shelf_deinit) struct shelf shelf = {migration->from, IDENTITY};
    AUTO(vec_deinit) document_list found = {0};
    uint64_t random[2];
    TRY(shelf_list(&shelf, &found));
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_errno(errno, "getrandom");
    migration->store = found.len ? arena_strdup(&migration->arena, found.items->name)
                                 : arena_printf(&migration->arena, "%016" PRIx64 "%016" PRIx64,
                                                random[0], random[1]);
    if (!migration->store)
        return error_no_memory();
    return found.len ? NULL : shelf_put(&shelf, (struct document){migration->store}, NULL);
}

// Blocks are told apart by their ids, which an upload or a compaction since then would upset.
static struct pyro_error *find_resume_point(struct migration *migration)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_text(&params, migration->store);
    TRY(pg_number(pool_of(migration), "SELECT done FROM pyrometer.imports WHERE store = $1",
                  &params, &migration->done));
    if (!migration->done)
        TRY(error_wrap(store_maintain(migration->from, true), "compacting it first"));
    struct catalog_ids last;
    TRY(migration->from->catalog->ops->last_ids(migration->from->catalog, &last));
    pg_text(&params,
            arena_printf(&migration->arena, "%" PRIu64 " %" PRIu64, last.segment, last.bundle));
    int64_t is_unchanged;
    TRY(pg_number(pool_of(migration),
                  "INSERT INTO pyrometer.imports AS known VALUES ($1, $2, 0) ON CONFLICT (store)"
                  "  DO UPDATE SET state = $2 WHERE known.done = 0 OR known.state = $2 RETURNING 1",
                  &params, &is_unchanged));
    return is_unchanged ? NULL
                        : error_new(PYRO_ERROR_INVALID,
                                    "a server has changed the store since its migration began, so "
                                    "profiles would count twice; migrate it into a new cluster");
}

static struct pyro_error *find_skipped(struct migration *migration)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    pg_text(&params, migration->store);
    TRY(pg_run(pool_of(migration), "SELECT unnest(skipped) FROM pyrometer.imports WHERE store = $1",
               &params, &rows));
    while (pg_next_row(&rows))
        if (!map_put(&migration->skipped, (uint64_t)pg_next_int(&rows)))
            return error_no_memory();
    return NULL;
}

static struct pyro_error *skip_block(struct migration *migration, uint64_t id)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_text(&params, migration->store);
    pg_int(&params, (int64_t)id);
    return pg_run(pool_of(migration),
                  "UPDATE pyrometer.imports SET skipped = skipped || $2"
                  "  WHERE store = $1 AND done < $2 AND $2 <> ALL (skipped)",
                  &params, NULL);
}

static bool is_copied(const struct migration *migration, const struct catalog_bundle *block)
{
    return block->id <= (uint64_t)migration->done && !map_find(&migration->skipped, block->id);
}

static struct pyro_error *note_damage(struct migration *migration, const char *key,
                                      struct pyro_error *error)
{
    if (!error || pyro_error_code(error) != PYRO_ERROR_CORRUPT)
        return error;
    buf_printf(&migration->progress->damage, "%s: %s\n", key, pyro_error_message(error));
    pyro_error_destroy(error);
    return NULL;
}

static struct pyro_error *copy_block(struct migration *migration, struct catalog_bundle block)
{
    uint64_t former_id = block.id;
    block.id |= migration->to->node->catalog->node << NODE_SHIFT;
    TRY(blob_copy(migration->from->blobs, file_key(FILE_OF_BLOCK(former_id)).text,
                  migration->to->blobs, file_key(FILE_OF_BLOCK(block.id)).text, block.size, false));
    AUTO(pg_params_deinit) struct pg_params params = {0};
    postgres_describe_change(&(struct catalog_change){.added = {&block, 1}}, &params);
    pg_text(&params, migration->store);
    pg_int(&params, migration->done);
    pg_int(&params, (int64_t)former_id);
    TRY(pg_run(
        pool_of(migration),
        "WITH moved AS (UPDATE pyrometer.imports "
        "    SET done = greatest(done, $16), skipped = array_remove(skipped, $16)"
        "    WHERE store = $14 AND done = $15 AND ($16 > done OR $16 = ANY (skipped)) RETURNING 1)"
        "  SELECT pyrometer.require(count(*) = 1, 'the store is being migrated twice at once'),"
        "    " REPLACE_BUNDLES " FROM moved",
        &params, NULL));
    migration->done = MAX(migration->done, (int64_t)former_id);
    return NULL;
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const struct catalog_bundle *)left)->id,
                   ((const struct catalog_bundle *)right)->id);
}

static struct pyro_error *copy_blocks(struct migration *migration,
                                      void (*show)(const struct migration_progress *))
{
    struct catalog *catalog = migration->from->catalog;
    struct migration_progress *progress = migration->progress;
    TRY(catalog->ops->bundles(catalog, &EVERY_BUNDLE, &migration->arena, &migration->blocks));
    vec_sort(&migration->blocks, compare_ids);
    progress->all_blocks = migration->blocks.len;
    vec_each (block, &migration->blocks) {
        bool is_done = is_copied(migration, block);
        progress->all_bytes += block->size;
        progress->blocks += is_done;
        progress->bytes += is_done ? block->size : 0;
    }
    show(progress);
    vec_each (block, &migration->blocks) {
        if (is_copied(migration, block))
            continue;
        struct pyro_error *error = copy_block(migration, *block);
        bool has_failed = error != NULL;
        TRY(note_damage(migration, file_key(FILE_OF_BLOCK(block->id)).text, error));
        if (has_failed)
            TRY(skip_block(migration, block->id));
        progress->blocks++;
        progress->bytes += block->size;
        show(progress);
    }
    return NULL;
}

// One that the cluster has already stays as it is.
static struct pyro_error *copy_document(struct migration *migration,
                                        const struct document *document)
{
    AUTO(shelf_deinit) struct shelf from = {migration->from}, to = {migration->to, document->shelf};
    struct document there;
    TRY(shelf_find(&to, document->name, &there));
    if (there.name)
        return NULL;
    void *blob = document->blob ? arena_alloc(&from.arena, document->blob_len + 1) : NULL;
    if (document->blob)
        TRY(blob ? shelf_read_blob(&from, document, 0, blob, document->blob_len)
                 : error_no_memory());
    return shelf_put(&to, *document, blob);
}

static struct pyro_error *copy_documents(struct migration *migration)
{
    AUTO(shelf_deinit) struct shelf everything = {migration->from};
    AUTO(vec_deinit) document_list documents = {0};
    TRY(shelf_list(&everything, &documents));
    vec_each (document, &documents) {
        if (!*document->shelf.tenant) // the store's own
            continue;
        TRY(note_damage(migration, document->name, copy_document(migration, document)));
        migration->progress->documents++;
    }
    return NULL;
}

struct pyro_error *store_migrate(struct store *from, struct store *to,
                                 void (*show)(const struct migration_progress *),
                                 struct migration_progress *progress)
{
    AUTO(migration_deinit) struct migration migration = {from, to, progress};
    TRY(find_identity(&migration));
    TRY(find_resume_point(&migration));
    TRY(find_skipped(&migration));
    TRY(copy_blocks(&migration, show));
    return copy_documents(&migration) ?: buf_error(&progress->damage);
}
