#include "base/span.h"

#define LONGEST_NS (36500 * NS_PER_DAY)

static int64_t take_unit_ns(char **rest)
{
    static const struct {
        const char *names[5];
        int64_t ns;
    } units[] = {
        {{"us", "usec"}, NS_PER_US},
        {{"ms", "msec"}, NS_PER_MS},
        {{"s", "sec", "second", "seconds"}, NS_PER_S},
        {{"m", "min", "minute", "minutes"}, NS_PER_MINUTE},
        {{"h", "hr", "hour", "hours"}, NS_PER_HOUR},
        {{"d", "day", "days"}, NS_PER_DAY},
        {{"w", "week", "weeks"}, 7 * NS_PER_DAY},
    };
    *rest += strspn(*rest, " ");
    if (!**rest)
        return NS_PER_S;
    g_autofree char *name = g_strndup(*rest, strspn(*rest, G_CSET_a_2_z));
    *rest += strlen(name);
    *rest += strspn(*rest, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_strv_contains(units[i].names, name))
            return units[i].ns;
    return 0;
}

int span_parse(const char *text, int64_t *span_ns, struct error *error)
{
    double total_ns = 0;
    char *rest = (char *)text;
    do {
        bool is_number = g_ascii_isdigit(rest[*rest == '.']);
        double count = g_ascii_strtod(rest, &rest);
        int64_t unit_ns = take_unit_ns(&rest);
        if (!is_number || !unit_ns)
            return error_set(error, -EINVAL, "'%s' is no duration such as 500ms, 30s, 5m or 1h", text);
        total_ns += count * unit_ns;
    } while (*rest);
    *span_ns = (int64_t)MIN(total_ns, (double)LONGEST_NS);
    return 0;
}
