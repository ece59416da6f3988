#include "workload/program.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "format/text.h"

// The lists are of words between spaces.
struct interpreter {
    const char *names;     // without a version
    const char *valued;    // options that take the next word
    const char *code;      // options that give the code itself, so that there is no script
    const char *module;    // options whose value names the program
    const char *commands;  // words that may come before the script
    bool has_letter_flags; // which may be joined, as in -um
};

static const struct interpreter interpreters[] = {
    {" python pypy platform-python ", " -W -X --check-hash-based-pycs ", " -c ", " -m ", "",
     .has_letter_flags = true},
    {" ruby ", " -I -r -C -E --enable --disable --encoding ", " -e ", "", "",
     .has_letter_flags = true},
    {" php ", " -c -d -z -t -S --define --php-ini ", " -r -R -B -E --run ", "", "",
     .has_letter_flags = true},
    {" perl ", " -I -M -m ", " -e -E ", "", "", .has_letter_flags = true},
    {" node nodejs bun deno ",
     " -r --require --import --loader --experimental-loader -C --conditions --env-file --title ",
     " -e --eval -p --print eval ", "", " run ", .has_letter_flags = true},
    {" java ",
     " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
     "--add-opens --add-exports --add-reads --patch-module --enable-native-access --source ",
     "", " -m --module ", ""},
    {" dotnet ", " --runtimeconfig --depsfile --additionalprobingpath --roll-forward --fx-version ",
     " build test run publish restore pack ", "", " exec "},
    {" sh bash dash ash zsh ksh ", " -o +o -O +O --rcfile --init-file ", " -c -s ", "", "",
     .has_letter_flags = true},
    {" lua luajit ", " -l ", " -e ", "", ""},
};

static bool is_among(struct text word, const char *list)
{
    for (const char *at = list; word.len && (at = strchr(at, ' ')); at++)
        if (strcspn(at + 1, " ") == word.len && !memcmp(at + 1, word.data, word.len))
            return true;
    return false;
}

static struct text take_word(struct command_line *command)
{
    struct text word = {command->data, command->len ? strnlen(command->data, command->len) : 0};
    size_t used = MIN(word.len + 1, command->len);
    if (used)
        *command = (struct command_line){command->data + used, command->len - used};
    return word;
}

// Returns the last part of a path, and leaves its folder.
static struct text take_last_part(struct text *path)
{
    const char *slash = path->len ? memrchr(path->data, '/', path->len) : NULL;
    size_t start = slash ? (size_t)(slash + 1 - path->data) : 0;
    struct text part = {slash ? slash + 1 : path->data, path->len - start};
    path->len = start ? start - 1 : 0;
    return part;
}

static const struct interpreter *find_interpreter(struct text path)
{
    struct text name = take_last_part(&path), stem = {name.data, 0};
    while (stem.len < name.len && !isdigit((unsigned char)name.data[stem.len]))
        stem.len++;
    for (size_t i = 0; i < ARRAY_LEN(interpreters); i++)
        if (is_among(stem, interpreters[i].names))
            return &interpreters[i];
    return NULL;
}

static bool has_digit(struct text text)
{
    for (size_t i = 0; i < text.len; i++)
        if (isdigit((unsigned char)text.data[i]))
            return true;
    return false;
}

// Of "shop-1.2.jar" that leaves "shop", so that a release is no new service.
static struct text without_ending(struct text name)
{
    const char *dot = name.len ? memrchr(name.data, '.', name.len) : NULL;
    struct text ending = {dot, dot ? name.len - (size_t)(dot - name.data) : 0};
    if (is_among(ending, " .py .pyc .pyz .rb .php .phar .pl .js .mjs .cjs .ts .sh .lua .dll .jar "
                         ".war .java "))
        name.len -= ending.len;
    for (size_t i = 1; is_among(ending, " .jar .war ") && i + 1 < name.len; i++)
        if (name.data[i] == '-' && isdigit((unsigned char)name.data[i + 1]))
            name.len = i;
    return name;
}

static struct text name_script(struct text path)
{
    struct text name = without_ending(take_last_part(&path));
    // A file that was made for one run has another name the next time.
    if (is_among(path, " /tmp /var/tmp /dev /dev/fd /proc/self/fd ") &&
        (has_digit(name) || text_starts_with(name, "tmp") || is_among(name, " stdin ")))
        return (struct text){0};
    // Every project has one of these, so its folder says more.
    while (is_among(name, " main index __main__ ") && path.len) {
        struct text folder = take_last_part(&path);
        if (folder.len && !has_digit(folder) &&
            !is_among(folder, " . .. src dist build bin lib out public current "))
            return folder;
    }
    return name;
}

struct flag_word {
    struct text name, value; // the latter only if it is in the same word
};

// Of joined letters, the first that takes a value decides what follows. It is spelt in `letter`.
static struct flag_word read_option(const struct interpreter *interpreter, struct text word,
                                    char letter[static 2])
{
    if (text_starts_with(word, "--")) {
        const char *equals = memchr(word.data, '=', word.len);
        size_t len = equals ? (size_t)(equals - word.data) : word.len;
        return (struct flag_word){{word.data, len},
                                  {word.data + len + !!equals, word.len - len - !!equals}};
    }
    letter[0] = '-';
    for (size_t i = 1; interpreter->has_letter_flags && i < word.len && *word.data == '-'; i++) {
        letter[1] = word.data[i];
        struct text name = {letter, 2};
        if (is_among(name, interpreter->valued) || is_among(name, interpreter->code) ||
            is_among(name, interpreter->module))
            return (struct flag_word){name, {word.data + i + 1, word.len - i - 1}};
    }
    return (struct flag_word){word};
}

static struct text name_program(const struct interpreter *interpreter, struct command_line rest)
{
    while (rest.len) {
        char letter[2];
        struct text word = take_word(&rest);
        struct flag_word option = read_option(interpreter, word, letter);
        if (is_among(option.name, interpreter->code) || is_among(word, " - "))
            break;
        if (is_among(option.name, interpreter->module)) {
            struct text module = option.value.len ? option.value : take_word(&rest);
            const char *slash = module.len ? memchr(module.data, '/', module.len) : NULL;
            return (struct text){module.data, slash ? (size_t)(slash - module.data) : module.len};
        }
        if (is_among(option.name, interpreter->valued) && !option.value.len)
            take_word(&rest);
        else if (word.len && !strchr("-+@", *word.data) && !is_among(word, interpreter->commands))
            return name_script(word);
    }
    return (struct text){0};
}

// Servers overwrite their arguments with a title, such as "gunicorn: worker [shop]".
static struct text name_by_title(struct text title)
{
    size_t len = 0;
    while (len < title.len && !strchr(" :", title.data[len]))
        len++;
    return name_script((struct text){title.data, len});
}

void program_name(const char *executable, struct command_line command, struct buf *out)
{
    struct text own = text_of(path_basename(executable)), first = take_word(&command);
    if (is_among(own, " busybox toybox coreutils ") && first.len) // each is many programs
        own = name_by_title(first);
    const struct interpreter *interpreter = find_interpreter(own);
    struct text name = {0};
    if (interpreter && (find_interpreter(first) || text_starts_with(first, "-")))
        name = name_program(interpreter, command);
    else if (interpreter)
        name = name_by_title(first);
    buf_append(out, name.len ? name.data : own.data, name.len ?: own.len);
}
