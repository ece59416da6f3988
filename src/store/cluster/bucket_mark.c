#include "store/cluster/bucket_mark.h"

#include <string.h>

#include "store/folder.h"
#include "store/record.h"

enum {
    MAX_MARK_BYTES = 4096
};

static struct pyro_error *refuse(const struct s3 *s3, const char *why)
{
    return error_new(PYRO_ERROR_INVALID, "%s %s; check --s3-bucket and --postgres-url", s3_name(s3),
                     why);
}

struct pyro_error *bucket_mark_check(struct s3 *s3, struct pg_pool *pool)
{
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    TRY(pg_run(pool, "SELECT has_bucket, id FROM pyrometer.cluster", PG_NO_PARAMS, &rows));
    pg_next_row(&rows);
    bool has_bucket = pg_next_int(&rows);
    const char *id = pg_next_text(&rows, &arena);
    const char *ours =
        id ? arena_printf(&arena, MARK_PREFIX "%d\ncluster %s\n", STORE_FORMAT, id) : NULL;
    if (!ours)
        return error_no_memory();

    AUTO(buf_deinit) struct buf found = {0};
    AUTO(error_release)
    struct pyro_error *error = s3_get(s3, FOLDER_MARK, 0, MAX_MARK_BYTES, &found);
    if (error && pyro_error_code(error) != ERROR_ABSENT)
        return TAKE(error);
    if (error && has_bucket)
        return refuse(s3, "is not where this database's profiles are");
    if (error)
        TRY(s3_put(s3, FOLDER_MARK, ours, strlen(ours)));
    else if (!strncmp(buf_str(&found), MARK_PREFIX, strlen(MARK_PREFIX)))
        TRY(error_wrap(mark_check_format(buf_str(&found)), "%s", s3_name(s3)));
    if (!error && strcmp(buf_str(&found), ours) != 0)
        return refuse(s3, "belongs to another database");
    return has_bucket ? NULL
                      : pg_run(pool, "UPDATE pyrometer.cluster SET has_bucket = true", NULL, NULL);
}
