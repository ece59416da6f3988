#include "scrape/target_table.h"

#include "scrape/target_report.h"

typedef VEC(struct target *) target_group;

static void release(struct target *target)
{
    if (--target->group_count)
        return;
    struct scrape_context *context = target->context;
    pthread_mutex_lock(&context->lock);
    map_remove(&context->targets, target->plan.identity);
    pthread_mutex_unlock(&context->lock);
    target_stop(target);
}

static void group_destroy(target_group *group)
{
    if (!group)
        return;
    vec_each (target, group)
        release(*target);
    vec_deinit(group);
    free(group);
}
DEFINE_RELEASE(group_release, target_group, group_destroy)

// Returns the target of this plan, new or not, with `labels_json` exchanged for its own.
static struct target *acquire(struct scrape_context *context, const struct scrape_job *job,
                              struct target_plan *plan, struct buf *labels_json)
{
    uint64_t identity = plan->identity;
    pthread_mutex_lock(&context->lock);
    struct map_entry *entry = map_put(&context->targets, identity);
    struct target *target = entry ? entry->pointer ?: target_start(context, job, plan) : NULL;
    if (target) {
        entry->pointer = target;
        target->group_count++;
        struct buf former = target->labels_json;
        target->labels_json = *labels_json;
        *labels_json = former;
    } else {
        map_remove(&context->targets, identity);
    }
    pthread_mutex_unlock(&context->lock);
    return target;
}

static struct pyro_error *add_target(struct scrape_context *context, const struct scrape_job *job,
                                     const struct label_set *discovered, target_group *group)
{
    AUTO(target_plan_deinit) struct target_plan plan = {0};
    TRY(target_plan_make(job, discovered, &plan));
    if (!plan.profiles.len)
        return NULL;
    if (plan.fault && !map_find(&context->targets, plan.identity))
        log_warn(context->options.log, "job %s: cannot scrape %s: %s", job->name,
                 shown_value(LABEL_ADDRESS, label_set_get(discovered, LABEL_ADDRESS)), plan.fault);
    AUTO(buf_deinit) struct buf labels_json = {0};
    target_describe(job, discovered, &plan, &labels_json);
    if (labels_json.failed || !vec_reserve(group, 1))
        return error_no_memory();
    struct target *target = acquire(context, job, &plan, &labels_json);
    if (!target)
        return error_no_memory();
    group->items[group->len++] = target;
    return NULL;
}

struct pyro_error *target_table_set(struct scrape_context *context, const struct scrape_job *job,
                                    uint64_t key, const struct target_list *list)
{
    AUTO(group_release) target_group *former = NULL, *group = NULL;
    if (list) {
        TRY(target_list_error(list));
        if (!(group = calloc(1, sizeof *group)))
            return error_no_memory();
        vec_each (discovered, &list->targets)
            TRY(add_target(context, job, discovered, group));
    }
    if (!group || !group->len) {
        former = map_pointer(&context->groups, key);
        map_remove(&context->groups, key);
        return NULL;
    }
    struct map_entry *entry = map_put(&context->groups, key);
    if (!entry)
        return error_no_memory();
    former = entry->pointer;
    entry->pointer = TAKE(group);
    return NULL;
}

void target_table_clear(struct scrape_context *context)
{
    map_each (entry, &context->groups)
        group_destroy(entry->pointer);
    map_deinit(&context->groups);
}
