#include "store/catalog/postgres/postgres.h"

#include <string.h>

#include "base/utf8.h"
#include "store/catalog/postgres/schema.h"
#include "store/limits.h"

static struct postgres_catalog *postgres_of(struct catalog *catalog)
{
    return CONTAINER_OF(catalog, struct postgres_catalog, catalog);
}

static struct pg_pool *pool_of(struct catalog *catalog)
{
    return postgres_of(catalog)->pool;
}

static void add_bundles(const bundle_list *bundles, struct pg_params *params)
{
    PG_INTS(params, bundle, bundles, bundle->id);
    PG_TEXTS(params, bundle, bundles, bundle->key.tenant);
    PG_TEXTS(params, bundle, bundles, bundle->key.service);
    PG_TEXTS(params, bundle, bundles, bundle->key.name);
    PG_INTS(params, bundle, bundles, bundle->first_ms);
    PG_INTS(params, bundle, bundles, bundle->last_ms);
    PG_INTS(params, bundle, bundles, bundle->kept_until_ms);
}

static void add_keys(const upload_key_list *keys, struct pg_params *params)
{
    PG_INTS(params, key, keys, key->time_ns);
    PG_INTS(params, key, keys, key->hash[0]);
    PG_INTS(params, key, keys, key->hash[1]);
}

// An epoch's parts come back end to end, as one value.
static void add_part(uint64_t segment, const struct catalog_part *part, struct pg_params *params)
{
    AUTO(buf_deinit) struct buf bytes = {0};
    const uint64_t numbers[] = {
        segment,           part->additions.offset, part->additions.len, part->vectors.offset,
        part->vectors.len, part->index_len};
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        buf_uleb(&bytes, numbers[i]);
    buf_append(&bytes, part->index, part->index_len);
    pg_bytes(params, bytes.data, bytes.len);
    params->bytes.failed |= bytes.failed;
}

static struct place read_place(struct reader *bytes, uint64_t segment)
{
    uint64_t offset = read_uleb(bytes);
    return (struct place){segment, offset, (uint32_t)read_uleb(bytes)};
}

static struct pyro_error *read_parts(struct reader bytes, struct arena *arena,
                                     struct catalog_bundle *epoch)
{
    AUTO(vec_deinit) VEC(struct catalog_part) parts = {0};
    while (bytes.data && reader_left(&bytes)) {
        uint64_t segment = read_uleb(&bytes);
        struct catalog_part part = {.additions = read_place(&bytes, segment)};
        part.vectors = read_place(&bytes, segment);
        part.index_len = read_uleb(&bytes);
        part.index = read_bytes(&bytes, part.index_len);
        if (!vec_push(&parts, part))
            return error_no_memory();
    }
    if (bytes.failed)
        return error_new(PYRO_ERROR_CORRUPT,
                         "the catalog is damaged (a part); restore it from a backup");
    epoch->parts = (void *)arena_copy(arena, parts.items, parts.len * sizeof *parts.items);
    epoch->part_count = parts.len;
    return bytes.data && epoch->parts ? NULL : error_no_memory();
}

static struct pyro_error *commit_segment(struct catalog *catalog,
                                         const struct catalog_commit *commit)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_int(&params, (int64_t)commit->segment);
    pg_int(&params, (int64_t)commit->size);
    pg_int(&params, commit->now_ms);
    pg_int(&params, commit->now_ms - RETRY_MINUTES * MS_PER_MINUTE);
    add_bundles(&commit->epochs, &params);
    PG_INTS(&params, epoch, &commit->epochs, epoch->earlier_parts);
    pg_array(&params, PG_BYTES, commit->epochs.len);
    vec_each (epoch, &commit->epochs)
        add_part(commit->segment, epoch->parts, &params);
    add_keys(&commit->uploads, &params);
    return pg_run(pool_of(catalog),
                  "SELECT pyrometer.commit_segment($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,"
                  "  $12, $13, $14, $15, $16)",
                  &params, NULL);
}

static struct pyro_error *find_uploads(struct catalog *catalog, const upload_key_list *keys,
                                       int64_t since_ms, bool *are_found)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    add_keys(keys, &params);
    pg_int(&params, since_ms);
    TRY(pg_run(pool_of(catalog),
               "SELECT (SELECT written_ms >= $4 FROM pyrometer.uploads"
               "    WHERE (time_ns, hash_low, hash_high) = (time, low, high))"
               "  FROM unnest($1, $2, $3) WITH ORDINALITY AS keys (time, low, high, number)"
               "  ORDER BY number",
               &params, &rows));
    for (size_t i = 0; i < keys->len && pg_next_row(&rows); i++)
        are_found[i] = pg_next_int(&rows);
    return NULL;
}

static struct pyro_error *last_ids(struct catalog *catalog, struct catalog_ids *out)
{
    uint64_t before_first = postgres_of(catalog)->node << NODE_SHIFT;
    *out = (struct catalog_ids){before_first, before_first};
    return NULL;
}

// Each statement is planned with its values, so the tests of those cost nothing.
#define SELECT_BUNDLES(parts)                                                                      \
    "SELECT id, tenant, service, name, first_ms, last_ms, written_ms, kept_until_ms, size,"        \
    "    index_len, weight, is_thinned, is_sealed, " parts " FROM pyrometer.bundles"               \
    "  WHERE ($1 IS NULL OR tenant = $1) AND ($2 IS NULL OR service = $2)"                         \
    "    AND ($3 IS NULL OR name = $3) AND ($7 = 0 OR ($7 >> shard) & 1 = 1)"                      \
    "    AND CASE WHEN $6 = 0 THEN last_ms >= $4 AND first_ms <= $5 ELSE id = $6 END"

static bool is_text(const char *text)
{
    return !text || utf8_valid(text, strlen(text));
}

static struct pyro_error *bundles(struct catalog *catalog, const struct catalog_filter *filter,
                                  struct arena *arena, bundle_list *out)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    const struct bundle_key *key = &filter->key;
    if (!is_text(key->tenant) || !is_text(key->service) || !is_text(key->name))
        return NULL; // a query may ask for anything
    pg_text(&params, key->tenant);
    pg_text(&params, key->service);
    pg_text(&params, key->name);
    pg_int(&params, filter->start_ms);
    pg_int(&params, filter->end_ms);
    pg_int(&params, (int64_t)filter->id);
    pg_int(&params, (int64_t)filter->shards);
    TRY(pg_run(pool_of(catalog),
               filter->with_parts
                   ? SELECT_BUNDLES("CASE WHEN size = 0 THEN (SELECT string_agg(part, '' ORDER BY "
                                    "segment) FROM pyrometer.parts WHERE bundle = id) END")
                   : SELECT_BUNDLES("NULL"),
               &params, &rows));
    while (pg_next_row(&rows)) {
        struct catalog_bundle bundle = {.id = (uint64_t)pg_next_int(&rows)};
        bundle.key.tenant = pg_next_text(&rows, arena);
        bundle.key.service = pg_next_text(&rows, arena);
        bundle.key.name = pg_next_text(&rows, arena);
        bundle.first_ms = pg_next_int(&rows);
        bundle.last_ms = pg_next_int(&rows);
        bundle.written_ms = pg_next_int(&rows);
        bundle.kept_until_ms = pg_next_int(&rows);
        bundle.size = (uint64_t)pg_next_int(&rows);
        bundle.index_len = (uint32_t)pg_next_int(&rows);
        bundle.weight = (uint64_t)pg_next_int(&rows);
        bundle.is_thinned = pg_next_int(&rows);
        bundle.is_sealed = pg_next_int(&rows);
        if (filter->with_parts && !bundle.size)
            TRY(read_parts(pg_next_bytes(&rows, arena), arena, &bundle));
        if (!bundle.key.tenant || !bundle.key.service || !bundle.key.name || !vec_push(out, bundle))
            return error_no_memory();
    }
    return NULL;
}

void postgres_describe_change(const struct catalog_change *change, struct pg_params *params)
{
    PG_INTS(params, id, &change->removed, *id);
    add_bundles(&change->added, params);
    PG_INTS(params, block, &change->added, block->written_ms);
    PG_INTS(params, block, &change->added, block->size);
    PG_INTS(params, block, &change->added, block->index_len);
    PG_INTS(params, block, &change->added, block->weight);
    PG_INTS(params, block, &change->added, block->is_thinned);
}

static struct pyro_error *replace(struct catalog *catalog, const struct catalog_change *change,
                                  id_list *freed)
{
    (void)freed;
    AUTO(pg_params_deinit) struct pg_params params = {0};
    postgres_describe_change(change, &params);
    return pg_run(pool_of(catalog), "SELECT " REPLACE_BUNDLES, &params, NULL);
}

static struct pyro_error *files(struct catalog *catalog, struct catalog_files *out)
{
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    TRY(pg_run(pool_of(catalog),
               "SELECT 0, id, size FROM pyrometer.segments"
               "  UNION ALL SELECT 1, id, size FROM pyrometer.bundles WHERE size > 0 ORDER BY 1, 2",
               PG_NO_PARAMS, &rows));
    while (pg_next_row(&rows)) {
        bool is_block = pg_next_int(&rows);
        uint64_t id = (uint64_t)pg_next_int(&rows);
        struct catalog_file file = {is_block ? FILE_OF_BLOCK(id) : id,
                                    (uint64_t)pg_next_int(&rows)};
        if (!vec_push(&out->all, file))
            return error_no_memory();
    }
    return NULL;
}

// The database's own files are left out, as deleting profiles does not make them smaller.
static struct pyro_error *usage(struct catalog *catalog, struct catalog_usage *out)
{
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    TRY(pg_run(pool_of(catalog),
               "SELECT (SELECT sum(size) FROM pyrometer.segments)::bigint,"
               "  (SELECT sum(size) FROM pyrometer.bundles)::bigint,"
               "  (SELECT sum(blob_len) FROM pyrometer.documents)::bigint",
               PG_NO_PARAMS, &rows));
    pg_next_row(&rows);
    *out = (struct catalog_usage){.segments = (uint64_t)pg_next_int(&rows)};
    out->blocks = (uint64_t)pg_next_int(&rows);
    out->attachments = (uint64_t)pg_next_int(&rows);
    return NULL;
}

// In pieces, so that however many there are, each statement ends in time.
static struct pyro_error *tidy(struct catalog *catalog, int64_t forget_before_ms)
{
    enum {
        PIECE = 500000
    };
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_int(&params, forget_before_ms);
    pg_int(&params, PIECE);
    for (int64_t count = PIECE; count == PIECE;)
        TRY(pg_number(pool_of(catalog),
                      "WITH gone AS (DELETE FROM pyrometer.uploads WHERE written_ms < $1 AND ctid ="
                      "    ANY (ARRAY(SELECT ctid FROM pyrometer.uploads WHERE written_ms < $1"
                      "      LIMIT $2)) RETURNING 1) SELECT count(*) FROM gone",
                      &params, &count));
    return NULL;
}

static struct pyro_error *times(struct catalog *catalog, const char *tenant,
                                struct catalog_times *out)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    pg_text(&params, tenant);
    TRY(pg_run(pool_of(catalog),
               "SELECT count(*), min(first_ms), max(last_ms) FROM pyrometer.bundles"
               "  WHERE tenant = $1",
               &params, &rows));
    pg_next_row(&rows);
    *out = (struct catalog_times){.found = pg_next_int(&rows)};
    out->oldest_ms = pg_next_int(&rows);
    out->newest_ms = pg_next_int(&rows);
    return NULL;
}

static struct pyro_error *read_documents(struct catalog *catalog, struct shelf_key shelf,
                                         const char *name, struct arena *arena, document_list *out)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    if (!is_text(name))
        return NULL;
    pg_text(&params, shelf.tenant);
    pg_text(&params, shelf.kind);
    pg_text(&params, name);
    TRY(pg_run(pool_of(catalog),
               "SELECT tenant, kind, name, value, time_ms, blob, blob_len FROM pyrometer.documents"
               "  WHERE ($1 IS NULL OR tenant = $1) AND ($2 IS NULL OR kind = $2)"
               "    AND ($3 IS NULL OR name = $3) ORDER BY time_ms, serial",
               &params, &rows));
    while (pg_next_row(&rows)) {
        struct document document = {.shelf.tenant = pg_next_text(&rows, arena)};
        document.shelf.kind = pg_next_text(&rows, arena);
        document.name = pg_next_text(&rows, arena);
        struct reader value = pg_next_bytes(&rows, arena);
        document.value = value.data;
        document.len = value.len;
        document.time_ms = pg_next_int(&rows);
        document.blob = (uint64_t)pg_next_int(&rows);
        document.blob_len = (uint64_t)pg_next_int(&rows);
        if (!document.shelf.tenant || !document.shelf.kind || !document.name || !document.value ||
            !vec_push(out, document))
            return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *change_documents(struct catalog *catalog,
                                           const struct document_change *changes, size_t count)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    const struct {
        const struct document_change *items;
        size_t len;
    } all = {changes, count};
    PG_TEXTS(&params, change, &all, change->shelf.tenant);
    PG_TEXTS(&params, change, &all, change->shelf.kind);
    PG_TEXTS(&params, change, &all, change->document.name);
    pg_array(&params, PG_BYTES, count);
    vec_each (change, &all)
        pg_bytes(&params, change->document.value, change->document.len);
    PG_INTS(&params, change, &all, change->document.time_ms);
    PG_INTS(&params, change, &all, change->document.blob);
    PG_INTS(&params, change, &all, change->document.blob_len);
    PG_INTS(&params, change, &all, change->former_blob);
    PG_INTS(&params, change, &all, change->is_removal);
    return pg_run(pool_of(catalog),
                  "SELECT pyrometer.change_documents($1, $2, $3, $4, $5, $6, $7, $8, $9)", &params,
                  NULL);
}

static void close_catalog(struct catalog *catalog)
{
    pg_pool_close(pool_of(catalog));
    free(postgres_of(catalog));
}

struct pyro_error *postgres_enrol(struct postgres_catalog *catalog)
{
    return pg_number(catalog->pool,
                     "INSERT INTO pyrometer.fences DEFAULT VALUES"
                     "  RETURNING node, pyrometer.be_durable()",
                     PG_NO_PARAMS, (int64_t *)&catalog->node);
}

struct pyro_error *catalog_open_postgres(const char *url, struct postgres_catalog **out)
{
    static const struct catalog_ops ops = {
        .commit = commit_segment,
        .find_uploads = find_uploads,
        .last_ids = last_ids,
        .bundles = bundles,
        .replace = replace,
        .files = files,
        .usage = usage,
        .tidy = tidy,
        .times = times,
        .read_documents = read_documents,
        .change_documents = change_documents,
        .close = close_catalog,
    };
    struct postgres_catalog *postgres = malloc(sizeof *postgres);
    if (!postgres)
        return error_no_memory();
    *postgres = (struct postgres_catalog){{&ops, .is_shared = true}};
    struct pyro_error *error = pg_pool_open(url, &postgres->pool) ?: schema_upgrade(postgres->pool);
    if (error)
        close_catalog(&postgres->catalog);
    else
        *out = postgres;
    return error;
}
