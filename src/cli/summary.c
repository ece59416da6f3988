#include "cli/summary.h"

#include <inttypes.h>
#include <string.h>

#include "cli/terminal.h"
#include "profile/frames.h"
#include "profile/function_table.h"
#include "profile/value_text.h"

enum {
    TOP_FUNCTIONS = 10,
    LONGEST_NAME = 100
};
enum {
    COUNT,
    AMOUNT
}; // the first two columns of every kind

struct defects {
    int64_t lost, truncated, unnamed; // samples
    int64_t unsampled_ns;
};

static double percent(int64_t part, int64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static struct pyro_error *count_defects(const struct pyro_profile *profile, struct defects *out)
{
    AUTO(frame_names_deinit) struct frame_names names = {0};
    TRY(frame_names_init(&names, profile));
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        TRY(frame_names_of_stack(&names, profile_sample(profile, i)->stack));
        const int64_t *values = profile_values(profile, i);
        bool unnamed = false;
        vec_each (id, &names.stack) {
            const char *name = frame_name(&names, *id);
            unnamed |= frame_is_unnamed(name);
            out->lost += strcmp(name, FRAME_LOST) ? 0 : values[COUNT];
            out->truncated += strcmp(name, FRAME_TRUNCATED) ? 0 : values[COUNT];
            out->unsampled_ns += strcmp(name, FRAME_UNSAMPLED) ? 0 : values[AMOUNT];
        }
        out->unnamed += unnamed ? values[COUNT] : 0;
    }
    return NULL;
}

static struct pyro_error *print_top(const struct pyro_profile *profile, FILE *to)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    AUTO(function_table_deinit) struct function_table table = {0};
    TRY(call_tree_of_profile(&tree, profile, AMOUNT));
    TRY(function_table_init(&table, &tree));
    fprintf(to, "\n%8s %8s  %s\n", "Self", "Total", "Function");
    for (size_t i = 0; i < MIN(table.rows.len, TOP_FUNCTIONS) && table.rows.items[i].self; i++) {
        const struct function_row *row = &table.rows.items[i];
        fprintf(to, "%7.1f%% %7.1f%%  ", percent(row->self, table.total),
                percent(row->total, table.total));
        terminal_print(row->name, LONGEST_NAME, to);
        fputc('\n', to);
    }
    fputc('\n', to);
    return NULL;
}

struct pyro_error *summary_print(const struct pyro_profile *profile, const struct kind *kind,
                                 FILE *to)
{
    static const struct {
        const char *count, *amount, *if_none;
    } words[KIND_COUNT] = {
        {"samples", "of CPU time",
         "The program ran too little to be sampled. Raise --sample-rate, or give it work."},
        {"samples", "of wall time",
         "The program ended too soon to be sampled. Raise --sample-rate."},
        {"allocations", "in all",
         "The program allocated too little to be sampled. Lower --heap-interval."},
        {"contentions", "of waiting", "No thread had to wait for a lock."},
        {"waits", "off the CPU", "No thread waited long enough to be sampled."},
    };
    const __auto_type say = &words[kind_index(kind)];
    int64_t count = profile_total(profile, COUNT), amount = profile_total(profile, AMOUNT);
    struct defects defects = {0};
    TRY(count_defects(profile, &defects));
    if (count)
        TRY(print_top(profile, to));
    fprintf(to,
            "%" PRId64 " %s for %s %s: %" PRId64 " lost, %" PRId64 " truncated, %" PRId64
            " with unnamed frames\n",
            count, say->count, value_text(amount, kind->columns[AMOUNT].unit).text, say->amount,
            defects.lost, defects.truncated, defects.unnamed);
    if (!count)
        fprintf(to, "%s\n", say->if_none);
    else if (percent(defects.unsampled_ns, amount) >= 5)
        fprintf(to,
                "%.0f%% of the time is " FRAME_UNSAMPLED
                ": in very short threads, or in the kernel "
                "when not run as root.\n",
                percent(defects.unsampled_ns, amount));
    if (defects.unnamed)
        fputs("To name those frames, install debug symbols or set DEBUGINFOD_URLS.\n", to);
    return NULL;
}
