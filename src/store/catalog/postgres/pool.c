#include "store/catalog/postgres/pool.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"

enum {
    MOST_CONNECTIONS = 8,
    OLDEST_SERVER = 13
};

static const int64_t PATIENCE_NS = 15 * NS_PER_SEC;

struct pg_pool {
    char *url;
    _Atomic uint64_t statement_count;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t has_room;
    PGconn *idle[MOST_CONNECTIONS];
    size_t idle_count, lent_count;
};

// libpq's messages run over several lines, of which the first says what happened.
static struct pyro_error *failure(enum pyro_error_code code, const char *message)
{
    return error_new(code, "PostgreSQL: %.*s", (int)strcspn(message, "\n"), message);
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static struct pyro_error *connect_to(const char *url, PGconn **out)
{
    // What the URL says wins over the settings before it.
    static const char *const names[] = {"connect_timeout",      "fallback_application_name",
                                        "target_session_attrs", "dbname",
                                        "client_encoding",      NULL};
    const char *const values[] = {"5", "pyrometer", "read-write", url, "UTF8", NULL};
    if (!(*out = pq.connectdbParams(names, values, true)))
        return error_no_memory();
    if (pq.status(*out) != CONNECTION_OK || pq.setnonblocking(*out, true))
        return failure(PYRO_ERROR_UNAVAILABLE, pq.errorMessage(*out));
    pq.setNoticeProcessor(*out, ignore_notice, NULL);
    int version = pq.serverVersion(*out) / 10000;
    return version >= OLDEST_SERVER
               ? NULL
               : error_new(PYRO_ERROR_UNSUPPORTED, "PostgreSQL %d is too old; use %d or later",
                           version, OLDEST_SERVER);
}

struct loan {
    struct pg_pool *pool; // once it counts as lent
    PGconn *connection;
    bool is_sound;
    int64_t deadline_ns;
};

// A server that goes away says so, or closes the socket. Either makes an idle connection readable.
static bool has_news(PGconn *connection)
{
    return poll(&(struct pollfd){pq.socket(connection), POLLIN}, 1, 0);
}

static struct pyro_error *borrow(struct pg_pool *pool, struct loan *loan)
{
    loan->deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    struct timespec until = timespec_of_ns(loan->deadline_ns);
    pthread_mutex_lock(&pool->lock);
    while (pool->lent_count == MOST_CONNECTIONS &&
           !pthread_cond_clockwait(&pool->has_room, &pool->lock, CLOCK_MONOTONIC, &until))
        continue;
    if (pool->lent_count < MOST_CONNECTIONS) {
        loan->pool = pool;
        pool->lent_count++;
        loan->connection = pool->idle_count ? pool->idle[--pool->idle_count] : NULL;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!loan->pool)
        return failure(PYRO_ERROR_UNAVAILABLE, "all connections are busy");
    if (loan->connection && has_news(loan->connection))
        pq.finish(TAKE(loan->connection));
    return loan->connection ? NULL : connect_to(pool->url, &loan->connection);
}

// What broke one connection has most likely broken the idle ones, and each would take its time to
// show that.
static void give_back(struct loan *loan)
{
    struct pg_pool *pool = loan->pool;
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    if (loan->connection)
        pool->idle[pool->idle_count++] = loan->connection;
    while (!loan->is_sound && pool->idle_count)
        pq.finish(pool->idle[--pool->idle_count]);
    pool->lent_count--;
    pthread_cond_signal(&pool->has_room);
    pthread_mutex_unlock(&pool->lock);
}

static bool send_statement(PGconn *connection, const char *sql, const struct pg_params *params)
{
    if (!params)
        return pq.sendQuery(connection, sql);
    const char *values[PG_MOST_PARAMS];
    int lens[PG_MOST_PARAMS], formats[PG_MOST_PARAMS];
    for (int i = 0; i < params->count; i++) {
        size_t end = i + 1 < params->count ? params->starts[i + 1] : params->bytes.len;
        lens[i] = (int)(end - params->starts[i]);
        values[i] = params->are_null[i] ? NULL
                    : lens[i]           ? (const char *)params->bytes.data + params->starts[i]
                                        : "";
        formats[i] = 1;
    }
    return pq.sendQueryParams(connection, sql, params->count, params->types, values, lens, formats,
                              1);
}

static struct pyro_error *await_result(const struct loan *loan)
{
    PGconn *connection = loan->connection;
    for (int unsent; (unsent = pq.flush(connection)) || pq.isBusy(connection);) {
        int64_t left_ms = (loan->deadline_ns - clock_monotonic_ns()) / NS_PER_MS;
        if (left_ms <= 0)
            return failure(PYRO_ERROR_UNAVAILABLE, "no reply in time");
        if (unsent >= 0)
            poll(&(struct pollfd){pq.socket(connection), POLLIN | (unsent ? POLLOUT : 0)}, 1,
                 (int)left_ms);
        if (unsent < 0 || !pq.consumeInput(connection))
            return failure(PYRO_ERROR_UNAVAILABLE, pq.errorMessage(connection));
    }
    return NULL;
}

static struct pyro_error *judge(PGconn *connection, const PGresult *result)
{
    ExecStatusType status = pq.resultStatus(result);
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK)
        return NULL;
    const char *state = pq.resultErrorField(result, PG_DIAG_SQLSTATE) ?: "";
    const char *message =
        pq.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) ?: pq.errorMessage(connection);
    bool is_clash = !strcmp(state, "40001") || !strcmp(state, "40P01");
    return failure(is_clash ? ERROR_CONFLICT : PYRO_ERROR_UNAVAILABLE, message);
}

// A statement's rows come before its commit, which may still fail.
static struct pyro_error *read_results(struct loan *loan, struct pg_rows *rows)
{
    AUTO(error_release) struct pyro_error *error = NULL;
    for (;;) {
        TRY(await_result(loan));
        PGresult *result = pq.getResult(loan->connection);
        if (!result)
            break;
        pg_rows_deinit(rows);
        rows->result = result;
        error = error ?: judge(loan->connection, result);
    }
    // After a failover, the server at the other end may have become one that only reads.
    loan->is_sound = !error || pyro_error_code(error) == ERROR_CONFLICT;
    return TAKE(error);
}

struct pyro_error *pg_run(struct pg_pool *pool, const char *sql, const struct pg_params *params,
                          struct pg_rows *out)
{
    AUTO(pg_rows_deinit) struct pg_rows unwanted = {0};
    AUTO(give_back) struct loan loan = {0};
    TRY(params ? buf_error(&params->bytes) : NULL);
    TRY(borrow(pool, &loan));
    pool->statement_count++;
    if (!send_statement(loan.connection, sql, params))
        return failure(PYRO_ERROR_UNAVAILABLE, pq.errorMessage(loan.connection));
    return read_results(&loan, out ?: &unwanted);
}

struct pyro_error *pg_number(struct pg_pool *pool, const char *sql, const struct pg_params *params,
                             int64_t *out)
{
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    TRY(pg_run(pool, sql, params, &rows));
    *out = pg_next_row(&rows) ? pg_next_int(&rows) : 0;
    return NULL;
}

uint64_t pg_statement_count(const struct pg_pool *pool)
{
    return pool->statement_count;
}

// An "@" or "/" in a password makes a piece of it the host's name or the database's, which errors
// would then show.
static struct pyro_error *check_url(const char *url)
{
    PQconninfoOption *options =
        strstr(url, "://") || strchr(url, '=') ? pq.conninfoParse(url, NULL) : NULL;
    bool is_sound = options;
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (!strcmp(option->keyword, "host") || !strcmp(option->keyword, "port") ||
            !strcmp(option->keyword, "dbname"))
            is_sound &= !option->val || !strchr(option->val, '@');
    pq.conninfoFree(options);
    return is_sound ? NULL
                    : error_new(PYRO_ERROR_INVALID,
                                "write it like postgres://user:password@host:5432/database, with "
                                "%%40 for an @ and %%2F for a / in the password");
}

void pg_pool_close(struct pg_pool *pool)
{
    if (!pool)
        return;
    while (pool->idle_count)
        pq.finish(pool->idle[--pool->idle_count]);
    free(pool->url);
    free(pool);
}
DEFINE_RELEASE(pg_pool_release, struct pg_pool, pg_pool_close)

struct pyro_error *pg_pool_open(const char *url, struct pg_pool **out)
{
    TRY(pq_library_load());
    TRY(check_url(url));
    AUTO(pg_pool_release) struct pg_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return error_no_memory();
    *pool = (struct pg_pool){strdup(url), .lock = PTHREAD_MUTEX_INITIALIZER,
                             .has_room = PTHREAD_COND_INITIALIZER};
    TRY(pool->url ? pg_run(pool, "SELECT 1", PG_NO_PARAMS, NULL) : error_no_memory());
    *out = TAKE(pool);
    return NULL;
}
