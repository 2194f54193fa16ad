#include "daemon/control/watch/file.h"

#include "base/options.h"
#include "base/span.h"

#define USUAL_EVERY_NS NS_PER_MINUTE
#define USUAL_DURATION_NS (10 * NS_PER_S)
#define SHORT_DURATION_NS (2 * NS_PER_S) /* of less, attaching takes too large a part */
#define LONGEST_DURATION_NS NS_PER_MINUTE
#define LONGEST_EVERY_NS (12 * NS_PER_HOUR) /* since a forecast stands for a day */
#define LEAST_BUDGET_PCT 0.01
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *const watch_kind_names[WATCH_KINDS] = {"unit", "cgroup", "comm", "container", "pod"};

enum section {
    SECTION_NONE,
    SECTION_WATCH,
    SECTION_FOREIGN, /* [X-...], which systemd leaves to other programs */
};

struct key {
    const char *name;
    int (*read)(const struct key *key, const char *value, struct watch_file *file, struct error *error);
    const char *option;
    enum watch_kind kind;
};

/* Words stand apart by `dividers`, and may be in quotes. Backslashes stay, since the names of units have
 * them. */
static int add_words(const char *value, const char *dividers, json_t *list, struct error *error)
{
    for (const char *at = value + strspn(value, dividers); *at; at += strspn(at, dividers)) {
        bool quoted = *at == '"' || *at == '\'';
        size_t length = quoted ? strcspn(at + 1, (char[]){*at, '\0'}) : strcspn(at, dividers);
        if (quoted && (!length || !at[length + 1]))
            return error_set(error, -EINVAL, "a quote is empty, or is not closed");
        if (*at == '#' || *at == ';')
            return error_set(error, -EINVAL, "a comment needs a line of its own");
        json_array_append_new(list, json_stringn(at + quoted, length));
        at += length + (quoted ? 2 : 0);
    }
    return 0;
}

static int read_targets(const struct key *key, const char *value, struct watch_file *file,
                        struct error *error)
{
    json_t *list = file->patterns[key->kind];
    int r = *value ? add_words(value, BLANKS, list, error) : json_array_clear(list);
    if (json_array_size(list) > WATCH_MAX_TARGETS)
        return error_set(error, -E2BIG, "%s= takes at most %d names; use a glob", key->name,
                         WATCH_MAX_TARGETS);
    for (size_t i = 0; r == 0 && key->kind == WATCH_UNIT && i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":-_.\\@*?[]!")])
            return error_set(error, -EINVAL, "'%s' is no name of a unit; several stand apart by spaces",
                             name);
    }
    return r;
}

static int read_busiest(const struct key *key, const char *value, struct watch_file *file,
                        struct error *error)
{
    guint64 count = 0;
    if (*value && !g_ascii_string_to_unsigned(value, 10, 1, WATCH_MAX_TARGETS, &count, NULL))
        return error_set(error, -EINVAL, "%s= takes a number from 1 to %d, not '%s'", key->name,
                         WATCH_MAX_TARGETS, value);
    file->busiest = count;
    return 0;
}

static json_t *list_of(struct watch_file *file, const char *option)
{
    if (!json_object_get(file->options, option))
        json_object_set_new(file->options, option, json_array());
    return json_object_get(file->options, option);
}

static int read_list(const struct key *key, const char *value, struct watch_file *file, struct error *error)
{
    json_t *list = list_of(file, key->option);
    return *value ? add_words(value, BLANKS, list, error) : json_array_clear(list);
}

static int read_latency(const struct key *key, const char *value, struct watch_file *file,
                        struct error *error)
{
    json_t *begin = list_of(file, "latency_begin"), *end = list_of(file, "latency_end");
    auto_json pair = json_array();
    if (!*value)
        return json_array_clear(begin) ?: json_array_clear(end);
    if (add_words(value, BLANKS ",", pair, error) < 0)
        return -EINVAL;
    if (json_array_size(pair) != 2)
        return error_set(error, -EINVAL, "%s= takes two points, as BEGIN,END, not '%s'", key->name, value);
    return json_array_append(begin, json_array_get(pair, 0))
               ?: json_array_append(end, json_array_get(pair, 1));
}

static int read_word(const struct key *key, const char *value, struct watch_file *file,
                     G_GNUC_UNUSED struct error *error)
{
    json_object_del(file->options, key->option);
    return *value ? json_object_set_new(file->options, key->option, json_string(value)) : 0;
}

static int read_every(const struct key *key, const char *value, struct watch_file *file, struct error *error)
{
    file->every_ns = 0;
    if (*value && span_parse(value, &file->every_ns, error) < 0)
        return -EINVAL;
    if (*value && (file->every_ns < OPTIONS_MIN_DURATION_NS || file->every_ns > LONGEST_EVERY_NS))
        return error_set(error, -ERANGE, "%s= must lie between 100ms and 12h", key->name);
    return 0;
}

static int read_duration(const struct key *key, const char *value, struct watch_file *file,
                         struct error *error)
{
    int64_t duration_ns;
    json_object_del(file->options, key->option);
    if (!*value)
        return 0;
    if (span_parse(value, &duration_ns, error) < 0)
        return -EINVAL;
    if (duration_ns < OPTIONS_MIN_DURATION_NS || duration_ns > LONGEST_DURATION_NS)
        return error_set(error, -ERANGE, "%s= must lie between 100ms and 1min", key->name);
    return json_object_set_new(file->options, key->option, json_integer(duration_ns));
}

/* Without the sign, 0.5 could mean half. */
static int read_budget(const struct key *key, const char *value, struct watch_file *file, struct error *error)
{
    double percent = 0;
    if (*value && (!options_parse_percent(value, &percent) || !g_str_has_suffix(value, "%") ||
                   percent < LEAST_BUDGET_PCT || percent > 100))
        return error_set(error, -EINVAL, "%s= takes a percentage from %g%% to 100%%, such as 0.5%%, not '%s'",
                         key->name, LEAST_BUDGET_PCT, value);
    file->budget = percent / 100;
    return 0;
}

static const struct key keys[] = {
    {"Unit", read_targets, .kind = WATCH_UNIT},
    {"Cgroup", read_targets, .kind = WATCH_CGROUP},
    {"Comm", read_targets, .kind = WATCH_COMM},
    {"Busiest", read_busiest, .option = NULL},
    {"Container", read_targets, .kind = WATCH_CONTAINER},
    {"Pod", read_targets, .kind = WATCH_POD},
    {"Progress", read_list, .option = "progress"},
    {"Latency", read_latency, .option = NULL},
    {"Scope", read_list, .option = "scope"},
    {"ExcludeThread", read_list, .option = "exclude_thread"},
    {"Mode", read_word, .option = "mode"},
    {"Endpoints", read_word, .option = "endpoints"},
    {"Budget", read_budget, .option = NULL},
    {"Every", read_every, .option = NULL},
    {"Duration", read_duration, .option = "duration_ns"},
};

/* An unknown key is refused, where systemd would go on: a misspelt budget would be none. */
static int read_setting(char *line, struct watch_file *file, struct error *error)
{
    char *value = strchr(line, '=');
    if (!value)
        return error_set(error, -EINVAL, "'%.60s' is no setting such as Unit=NAME", line);
    *value++ = '\0';
    g_strchomp(line);
    g_autoptr(GString) known = g_string_new(NULL);
    for (const struct key *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        g_string_append_printf(known, " %s=", key->name);
        if (!g_str_equal(line, key->name))
            continue;
        auto_options checked = {0};
        return key->read(key, g_strstrip(value), file, error)
                   ?: options_from_json(file->options, &checked, error);
    }
    return g_str_has_prefix(line, "X-")
               ? 0
               : error_set(error, -EINVAL, "there is no key %.60s=; there are%s", line, known->str);
}

static int read_line(char *line, enum section *section, struct watch_file *file, struct error *error)
{
    if (!g_utf8_validate(line, -1, NULL))
        return error_set(error, -EINVAL, "this line is not in UTF-8");
    if (g_str_equal(line, "[Watch]"))
        *section = SECTION_WATCH;
    else if (g_str_has_prefix(line, "[X-"))
        *section = SECTION_FOREIGN;
    else if (line[0] == '[' || *section == SECTION_NONE)
        return error_set(error, -EINVAL, "[Watch] was expected, not '%.60s'", line);
    else if (*section == SECTION_WATCH)
        return read_setting(line, file, error);
    return 0;
}

/* `number` becomes that of the line at fault. A backslash joins a line to the next that is no comment. */
static int read_lines(const char *text, struct watch_file *file, unsigned *number, struct error *error)
{
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text, G_REGEX_RAW, 0);
    g_autoptr(GString) joined = g_string_new(NULL);
    enum section section = SECTION_NONE;
    for (unsigned i = 0; lines[i]; i++) {
        char *line = g_strstrip(lines[i]);
        if (!joined->len)
            *number = i + 1;
        if (line[0] != '#' && line[0] != ';')
            g_string_append(joined, line);
        else if (lines[i + 1])
            continue;
        bool goes_on = g_str_has_suffix(joined->str, "\\");
        if (goes_on)
            joined->str[joined->len - 1] = ' ';
        if (!joined->len || (goes_on && lines[i + 1]))
            continue;
        int r = read_line(joined->str, &section, file, error);
        if (r < 0)
            return r;
        g_string_truncate(joined, 0);
    }
    return 0;
}

static size_t count_patterns(const struct watch_file *file)
{
    size_t count = 0;
    for (enum watch_kind kind = 0; kind < WATCH_KINDS; kind++)
        count += json_array_size(file->patterns[kind]);
    return count;
}

static int complete(struct watch_file *file, struct error *error)
{
    if (!count_patterns(file) && !file->busiest)
        return error_set(error, -EINVAL,
                         "it names no target; under [Watch], add Unit=, Cgroup=, Comm= or Busiest=");
    if (!count_patterns(file))
        add_words("*.service *.scope", BLANKS, file->patterns[WATCH_UNIT], error);
    if (!file->every_ns && file->budget == 0)
        file->budget = WATCH_DEFAULT_BUDGET;
    file->every_ns = file->every_ns ?: USUAL_EVERY_NS;
    if (!json_object_get(file->options, "duration_ns"))
        json_object_set_new(file->options, "duration_ns",
                            json_integer(CLAMP(file->every_ns / 2, SHORT_DURATION_NS, USUAL_DURATION_NS)));
    return 0;
}

int watch_file_parse(const char *path, const char *text, size_t size, struct watch_file *file,
                     struct error *error)
{
    if (size > WATCH_MAX_FILE_BYTES)
        return error_set(error, -EFBIG, "%s:1: the file is over the limit of %d KiB", path,
                         WATCH_MAX_FILE_BYTES >> 10);
    if (memchr(text, '\0', size))
        return error_set(error, -EINVAL, "%s:1: the file is binary, or in UTF-16; save it as UTF-8", path);
    __attribute__((cleanup(watch_file_clear))) struct watch_file read = {
        .patterns = {json_array(), json_array(), json_array(), json_array(), json_array()},
        .options = json_pack("{ss}", "method", "forecast")};
    g_autofree char *copy = g_strndup(text, size);
    struct error cause;
    unsigned number = 1;
    int r = read_lines(copy + (g_str_has_prefix(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0), &read,
                       &number, &cause);
    if (r < 0)
        return error_set(error, r, "%s:%u: %s", path, number, cause.text);
    if (complete(&read, &cause) < 0)
        return error_set(error, -EINVAL, "%s:1: %s", path, cause.text);
    *file = read;
    read = (struct watch_file){0};
    return 0;
}

void watch_file_clear(struct watch_file *file)
{
    for (enum watch_kind kind = 0; kind < WATCH_KINDS; kind++)
        json_decref(file->patterns[kind]);
    json_decref(file->options);
    *file = (struct watch_file){0};
}

bool watch_is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[") != NULL;
}

bool watch_file_has_many(const struct watch_file *file)
{
    bool many = count_patterns(file) > 1;
    for (enum watch_kind kind = 0; kind < WATCH_KINDS; kind++)
        many |= watch_is_glob(json_string_value(json_array_get(file->patterns[kind], 0)) ?: "");
    return many;
}
