#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/admin.h"
#include "cli/cluster_flags.h"
#include "cli/server_settings.h"
#include "store/cluster/migrate.h"
#include "store/folder.h"
#include "store/offline.h"

enum {
    CACHE_BYTES = 16 << 20 // nothing is read twice
};

struct invocation {
    struct arguments arguments;
    const char *path;
    struct cluster_options cluster;
};

static void invocation_deinit(struct invocation *invocation)
{
    arguments_deinit(&invocation->arguments);
}

static struct pyro_error *parse(struct usage usage, char **argv, size_t word_count,
                                struct invocation *out)
{
    out->path = "";
    usage.tables =
        FLAG_TABLES(FLAGS({"storage-path", .value_name = "DIR", .text = &out->path,
                           .help = "the data's folder (default ~/.local/share/pyrometer)"}),
                    CLUSTER_FLAGS(out->cluster));
    TRY(admin_parse(&usage, argv, word_count, &out->arguments));
    if (out->arguments.helped)
        return NULL;
    TRY(cluster_flags_check(&out->cluster));
    return *out->path ? NULL : default_storage_path(&out->arguments.strings, &out->path);
}

static struct pyro_error *open_store(const struct invocation *invocation, bool is_cluster,
                                     struct store **out)
{
    struct store_options options = {invocation->path, &invocation->arguments.log,
                                    .is_maintained_by_hand = true};
    if (is_cluster)
        options.cluster = invocation->cluster;
    options.cluster.cache_bytes = CACHE_BYTES;
    options.cluster.does_no_upkeep = true;
    return store_open(&options, out);
}

// Takes ownership of `error` and of the survey.
static struct pyro_error *conclude(struct store_survey survey, struct pyro_error *error,
                                   const char *name, bool has_copied)
{
    AUTO(buf_deinit) struct buf damage = survey.damage;
    fputs(buf_str(&damage), stdout);
    TRY(error);
    if (damage.len)
        return error_new(PYRO_ERROR_CORRUPT, "%s is damaged; the server serves the rest%s", name,
                         has_copied ? ", and all that could be read was copied" : "");
    printf("%s the catalog and %" PRIu64 " files, %" PRIu64 " bytes: no damage\n",
           has_copied ? "copied" : "checked", survey.files, survey.bytes);
    return NULL;
}

struct pyro_error *admin_check(char **argv)
{
    const struct usage usage = {
        .command = "admin check",
        .synopsis = "[flags]",
        .description = "Verifies every checksum in a store or a cluster, which may be in use.\n"
                       "Prints a line for each damaged file, and then exits with status 1.",
    };
    AUTO(invocation_deinit) struct invocation invocation = {0};
    TRY(parse(usage, argv, 0, &invocation));
    if (invocation.arguments.helped)
        return NULL;
    AUTO(store_release) struct store *node = NULL;
    TRY(invocation.cluster.postgres_url ? open_store(&invocation, true, &node) : NULL);
    struct store_survey survey = {0};
    struct pyro_error *error =
        node ? store_check_cluster(node, &survey) : store_check(invocation.path, &survey);
    return conclude(survey, error, node ? "the cluster" : invocation.path, false);
}

struct pyro_error *admin_backup(char **argv)
{
    const struct usage usage = {
        .command = "admin backup",
        .synopsis = "DIR [flags]",
        .description = "Copies a store as of one moment, while its server goes on. DIR must be\n"
                       "new or empty. To restore the copy, start a server on it.",
    };
    AUTO(invocation_deinit) struct invocation invocation = {0};
    TRY(parse(usage, argv, 1, &invocation));
    if (invocation.arguments.helped)
        return NULL;
    if (invocation.cluster.postgres_url)
        return error_new(PYRO_ERROR_INVALID,
                         "a cluster is backed up with PostgreSQL's and the bucket's own tools");
    struct store_survey survey = {0};
    struct pyro_error *error =
        store_backup(invocation.path, invocation.arguments.rest.items[0], &survey);
    return conclude(survey, error, invocation.path, true);
}

static void show_progress(const struct migration_progress *progress)
{
    static int64_t next_ns;
    if (clock_monotonic_ns() < next_ns && progress->blocks < progress->all_blocks)
        return;
    next_ns = clock_monotonic_ns() + 2 * NS_PER_SEC;
    printf("%" PRIu64 " of %" PRIu64 " blocks, %.1f of %.1f MiB\n", progress->blocks,
           progress->all_blocks, (double)progress->bytes / (1 << 20),
           (double)progress->all_bytes / (1 << 20));
    fflush(stdout);
}

struct pyro_error *admin_migrate(char **argv)
{
    const struct usage usage = {
        .command = "admin migrate",
        .synopsis = "--postgres-url URL --s3-bucket NAME [flags]",
        .description = "Copies a store, whose server has stopped, into a cluster, which may be in\n"
                       "use. If it is interrupted, run it again: nothing is copied twice.",
    };
    AUTO(invocation_deinit) struct invocation invocation = {0};
    TRY(parse(usage, argv, 0, &invocation));
    if (invocation.arguments.helped)
        return NULL;
    if (!invocation.cluster.postgres_url)
        return error_new(PYRO_ERROR_INVALID,
                         "name the cluster with --postgres-url and --s3-bucket");
    TRY(error_wrap(folder_check_format(invocation.path), "%s", invocation.path));
    AUTO(store_release) struct store *from = NULL, *to = NULL;
    TRY(open_store(&invocation, false, &from));
    TRY(open_store(&invocation, true, &to));

    struct migration_progress progress = {0};
    struct pyro_error *error = store_migrate(from, to, show_progress, &progress);
    AUTO(buf_deinit) struct buf damage = progress.damage;
    fputs(buf_str(&damage), stdout);
    if (error && pyro_error_code(error) != PYRO_ERROR_INVALID)
        error = error_advise(error, "run this again to go on");
    TRY(error_wrap(error, "migrating %s", invocation.path));
    if (damage.len)
        return error_new(
            PYRO_ERROR_CORRUPT,
            "those files are damaged, and the rest was migrated; restore them and run this again");
    printf("migrated %" PRIu64 " blocks, and %" PRIu64 " settings, notes and files\n",
           progress.blocks, progress.documents);
    return NULL;
}
