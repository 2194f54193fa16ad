#include "base/spelling.h"

#include <stdbool.h>

#define COMPARED_BYTES 128
#define BYTES_PER_EDIT 4
#define MAX_EDITS 3

/* Arguments follow a name, or "::" in Rust; the "<" that opens Rust's "<T as Trait>" follows nothing. */
char *spelling_without_arguments(const char *name)
{
    GString *result = g_string_new(NULL);
    for (int depth = 0; *name; name++) {
        bool opens = *name == '<' || *name == '[';
        if (!depth && g_str_has_prefix(name, "operator"))
            return g_string_free(g_string_append(result, name), FALSE);
        if (!depth && g_str_has_prefix(name, "::<"))
            name++;
        else if (opens && result->len)
            depth++;
        else if (depth)
            depth -= (*name == '>' && name[-1] != '-') || *name == ']';
        else
            g_string_append_c(result, *name);
    }
    return g_string_free(result, FALSE);
}

static bool same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* Two letters that have changed places are one edit. */
unsigned spelling_distance(const char *a, const char *b)
{
    unsigned rows[3][COMPARED_BYTES + 1], i = 0, length = strnlen(b, COMPARED_BYTES);
    for (unsigned j = 0; j <= length; j++)
        rows[0][j] = j;
    for (; i < COMPARED_BYTES && a[i]; i++) {
        unsigned *row = rows[(i + 1) % 3];
        const unsigned *last = rows[i % 3], *earlier = rows[(i + 2) % 3];
        row[0] = i + 1;
        for (unsigned j = 1; j <= length; j++) {
            row[j] = MIN(last[j - 1] + !same(a[i], b[j - 1]), MIN(last[j], row[j - 1]) + 1);
            if (i && j > 1 && same(a[i], b[j - 2]) && same(a[i - 1], b[j - 1]))
                row[j] = MIN(row[j], earlier[j - 2] + 1);
        }
    }
    return rows[i % 3][length];
}

static unsigned edits_to_a_tail(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);
    unsigned fewest = G_MAXUINT;
    for (const char *tail = name, *end = name + strlen(name); *tail; tail++)
        if ((tail == name || strchr(":./", tail[-1])) && labs(end - tail - (long)length) <= MAX_EDITS)
            fewest = MIN(fewest, spelling_distance(wanted, tail));
    return fewest;
}

void spelling_offer(struct guesses *guesses, const char *wanted, const char *name)
{
    g_autofree char *plain = spelling_without_arguments(name);
    unsigned edits = MIN(edits_to_a_tail(wanted, name), edits_to_a_tail(wanted, plain));
    if (edits > MIN(strlen(wanted) / BYTES_PER_EDIT, MAX_EDITS) || g_str_equal(wanted, name))
        return;
    if (!guesses->names[0] || edits < guesses->edits)
        *guesses = (struct guesses){.edits = edits};
    guint count = g_strv_length((char **)guesses->names);
    if (edits == guesses->edits && count < SPELLING_MAX_GUESSES && !g_strv_contains(guesses->names, name))
        guesses->names[count] = name;
}

char *spelling_question(const struct guesses *guesses)
{
    g_autofree char *list = g_strjoinv("' or '", (char **)guesses->names);
    return guesses->names[0] ? g_strdup_printf("did you mean '%s'?", list) : NULL;
}
