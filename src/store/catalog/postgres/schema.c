#include "store/catalog/postgres/schema.h"

#include <inttypes.h>

#include "base/embed.h"

EMBED(script_1, "1.sql");

static const uint8_t *const SCRIPTS[] = {script_1};

static struct pyro_error *read_version(struct pg_pool *pool, int64_t *out)
{
    TRY(pg_number(pool, "SELECT to_regclass('pyrometer.versions') IS NOT NULL", PG_NO_PARAMS, out));
    return *out ? pg_number(pool, "SELECT max(version) FROM pyrometer.versions", PG_NO_PARAMS, out)
                : NULL;
}

// It fails as a whole if another node has been quicker.
static struct pyro_error *apply(struct pg_pool *pool, int64_t version)
{
    AUTO(buf_deinit) struct buf sql = {0};
    buf_printf(&sql,
               "SELECT pg_advisory_xact_lock(hashtext('pyrometer'));\n%s\n"
               "INSERT INTO pyrometer.versions VALUES (%" PRId64 ")",
               (const char *)SCRIPTS[version - 1], version);
    return buf_error(&sql) ?: pg_run(pool, buf_str(&sql), NULL, NULL);
}

// In any other, one service's name could fail the uploads of all.
static struct pyro_error *check_encoding(struct pg_pool *pool)
{
    int64_t is_fit;
    TRY(pg_number(pool, "SELECT getdatabaseencoding() IN ('UTF8', 'SQL_ASCII')", PG_NO_PARAMS,
                  &is_fit));
    return is_fit ? NULL
                  : error_new(PYRO_ERROR_UNSUPPORTED,
                              "the database does not hold UTF-8; create it with ENCODING UTF8");
}

struct pyro_error *schema_upgrade(struct pg_pool *pool)
{
    const int64_t latest = ARRAY_LEN(SCRIPTS);
    int64_t version;
    TRY(check_encoding(pool));
    TRY(read_version(pool, &version));
    while (version < latest) {
        int64_t next = version + 1;
        AUTO(error_release) struct pyro_error *error = apply(pool, next);
        TRY(read_version(pool, &version));
        if (version < next)
            return error_wrap(TAKE(error), "making version %" PRId64 " of the schema", next);
    }
    if (version > latest)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "the schema has version %" PRId64 ", and this program knows up to %" PRId64
                         "; upgrade pyrometer",
                         version, latest);
    return NULL;
}
