// pyrometer convert: a profile from one file format to another.
#include <string.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/input_flags.h"
#include "format/profile_file.h"

static bool holds_every_column(const char *path)
{
    enum profile_format format;
    AUTO(error_release) struct pyro_error *no_ending = format_of_path(path, &format);
    return !no_ending && format == PROFILE_FORMAT_PPROF;
}

static void report_other_types(const struct log *log, const struct pyro_profile *profile,
                               size_t column)
{
    AUTO(buf_deinit) struct buf others = {0};
    for (size_t i = 0; i < profile->types.len; i++)
        if (i != column)
            buf_printf(&others, "%s%s", others.len ? ", " : "",
                       profile_string(profile, profile->types.items[i].type));
    if (others.len)
        log_info(log, "wrote the sample type %s; --sample-type picks another: %s",
                 profile_string(profile, profile->types.items[column].type), buf_str(&others));
}

static void report_undrawn_values(const struct log *log, const struct pyro_profile *profile,
                                  size_t column)
{
    size_t negative = 0;
    for (uint32_t i = 0; i < profile_sample_count(profile); i++)
        negative += profile_values(profile, i)[column] < 0;
    if (negative)
        log_warn(log, "left out %zu samples with negative values; only .pb.gz holds those",
                 negative);
    else if (!profile_total(profile, column))
        log_warn(log, "the profile has no samples of type %s",
                 profile_string(profile, profile->types.items[column].type));
}

static struct pyro_error *read_input(const char *path, const struct input_flags *flags,
                                     const struct log *log, struct pyro_profile **out)
{
    AUTO(buf_deinit) struct buf storage = {0};
    struct read_options options;
    TRY(input_flags_options(flags, log, &storage, &options));
    AUTO(profile_list_deinit) profile_list profiles = {0};
    enum profile_format format;
    TRY(profile_file_read(path, &options, &profiles, &format));
    return error_wrap(profile_list_join(&profiles, out), "%s", path);
}

static struct pyro_error *convert(const char *input, const struct input_flags *input_flags,
                                  const char *output, struct write_options options,
                                  const struct log *log)
{
    if (!options.format)
        TRY(profile_file_check(output));
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(read_input(input, input_flags, log, &profile));
    size_t column;
    TRY(format_pick_column(profile, options.sample_type, &column));
    if (!options.title && strcmp(input, "-") != 0)
        options.title = path_basename(input);
    TRY(profile_file_write(profile, output, &options));
    if (!options.format && holds_every_column(output))
        return NULL;
    if (!options.sample_type)
        report_other_types(log, profile, column);
    report_undrawn_values(log, profile, column);
    return NULL;
}

// Pyroscope 0.37's convert is a filter, which without any arguments writes a tree.
static struct pyro_error *choose_binary_format(const char *name, bool has_files,
                                               enum profile_format *format)
{
    const char *of_java_agent = getenv("PYROSCOPE_FORMAT"); // such as "jfr"
    if (name && (!strcmp(name, "tree") || !strcmp(name, "trie")))
        return format_of_name(name, format);
    if (name && (!of_java_agent || strcmp(name, of_java_agent) != 0))
        return error_new(PYRO_ERROR_INVALID,
                         "--format is tree or trie; the ending of -o picks other formats to write, "
                         "and --input-format names the one to read");
    if (!has_files && !isatty(STDIN_FILENO) && !isatty(STDOUT_FILENO))
        *format = PROFILE_FORMAT_TREE;
    return NULL;
}

static struct pyro_error *run_convert(char **argv, int *status)
{
    (void)status;
    const char *output = NULL, *binary_format = NULL;
    struct write_options options = {0};
    struct input_flags input_flags = {0};
    const struct flag *flags = FLAGS(
        {"output", 'o', "FILE", "the file to write; - is folded text on stdout", .text = &output},
        {"sample-type", .value_name = "NAME",
         .help = "the type to write, such as cpu or alloc_space (default: the profile's own)",
         .text = &options.sample_type},
        {"title", .value_name = "TEXT", .help = "the heading (default: the input's name)",
         .text = &options.title},
        {"format", .value_name = "NAME", .text = &binary_format,
         .help =
             "write Pyroscope's tree or trie; IN and OUT are then stdin and stdout by default"});
    const struct usage usage = {
        .command = "convert",
        .synopsis = "IN -o OUT [flags]",
        .description =
            "Converts a profile.\n\nIN is " INPUT_FORMATS
            "\n\nThe ending of OUT picks the format:\n\n"
            "  .svg                       a flame graph to zoom and search\n"
            "  .html                      a page with a flame graph and a function table\n"
            "  .pb.gz, .pprof             pprof, with every sample type\n"
            "  .folded, .collapsed, .txt  folded stacks\n"
            "  .speedscope.json           for speedscope",
        .tables = (const struct flag *const[]){flags, INPUT_FLAGS(input_flags), NULL},
    };
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    size_t inputs = arguments.rest.len;
    TRY(choose_binary_format(binary_format, inputs || output, &options.format));
    if (inputs > 1 || (!options.format && (!inputs || !output)))
        return error_new(PYRO_ERROR_INVALID,
                         "convert needs %s, as in \"pyrometer convert cpu.pb.gz -o cpu.svg\"",
                         inputs != 1 ? "exactly one input file" : "-o FILE");
    return convert(inputs ? arguments.rest.items[0] : "-", &input_flags, output ?: "-", options,
                   &arguments.log);
}
COMMAND(run_convert, "convert", "Convert a profile to another format, or to a flame graph");
