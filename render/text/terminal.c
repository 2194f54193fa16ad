#include "render/text/terminal.h"

#include "base/text.h"
#include "render/text/short_names.h"

#include <unistd.h>

#define MOST_ALIKE 5 /* warnings with one code; a hundred hosts may each have it */

struct page page_on(FILE *out)
{
    const char *no_colour = g_getenv("NO_COLOR");
    bool wanted = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (struct page){.out = out, .colour = wanted && isatty(fileno(out))};
}

static int columns_at(const char *at)
{
    gunichar c = g_utf8_get_char(at);
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

static int columns_of(const char *text)
{
    int columns = 0;
    for (; *text; text = g_utf8_next_char(text))
        columns += columns_at(text);
    return columns;
}

/* The end of the longest start of the text that fits. */
static const char *fit(const char *text, int columns)
{
    while (*text && (columns -= columns_at(text)) >= 0)
        text = g_utf8_next_char(text);
    return text;
}

static char *shorten(const char *text, int columns)
{
    int whole = columns_of(text);
    if (whole <= columns)
        return g_strdup(text);
    int head = (columns - 1) / 2, tail = columns - 1 - head;
    const char *rest = fit(text, whole - tail);
    if (columns_of(rest) > tail)
        rest = g_utf8_next_char(rest);
    return g_strdup_printf("%.*s…%s", (int)(fit(text, head) - text), text, rest);
}

static void put(struct page *page, enum style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_DIM] = "2", [STYLE_GOOD] = "32", [STYLE_BAD] = "31", [STYLE_NOTICE] = "33",
    };
    if (!*text)
        return;
    fprintf(page->out, "%*s", page->padding, "");
    if (page->colour && style != STYLE_PLAIN)
        fprintf(page->out, "\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, page->out);
    page->column += page->padding + columns_of(text);
    page->padding = 0;
}

void page_cell(struct page *page, enum style style, int width, const char *format, ...)
{
    g_autofree char *raw = format_arguments(format), *safe = text_for_terminal(raw);

    g_autofree char *text = shorten(safe, abs(width));
    int spare = abs(width) - columns_of(text);
    page->padding += width > 0 ? spare : 0;
    put(page, style, text);
    page->padding += (width < 0 ? spare : 0) + 1;
}

static const char *first_that_fits(const GPtrArray *forms, int columns)
{
    for (guint i = 0; i < forms->len; i++)
        if (columns_of(forms->pdata[i]) <= columns)
            return forms->pdata[i];
    return NULL;
}

void page_name_cell(struct page *page, int width, const char *name)
{
    g_autofree char *safe = text_for_terminal(name);
    g_autoptr(GPtrArray) forms = short_names_all(safe);
    page_cell(page, STYLE_PLAIN, -abs(width), "%s",
              first_that_fits(forms, abs(width)) ?: (char *)forms->pdata[forms->len - 1]);
}

void page_row_name(struct page *page, int width, const char *name)
{
    g_autofree char *safe = text_for_terminal(name);
    g_autoptr(GPtrArray) forms = short_names_faithful(safe);
    const char *form = first_that_fits(forms, abs(width));
    if (form) {
        page_cell(page, STYLE_PLAIN, -abs(width), "%s", form);
        return;
    }
    int start = page->column + page->padding;
    page_name_cell(page, PAGE_COLUMNS - start, name);
    page_end_line(page);
    page->padding = start + abs(width) + 1;
}

void page_row_text(struct page *page, int width, const char *name)
{
    g_autofree char *safe = text_for_terminal(name);
    int start = page->column + page->padding;
    bool fits = columns_of(safe) <= abs(width);
    page_cell(page, STYLE_PLAIN, fits ? -abs(width) : start - PAGE_COLUMNS, "%s", name);
    if (fits)
        return;
    page_end_line(page);
    page->padding = start + abs(width) + 1;
}

void page_end_line(struct page *page)
{
    fputc('\n', page->out);
    page->column = page->padding = 0;
}

void page_paragraph(struct page *page, enum style style, const char *lead, const char *format, ...)
{
    g_autofree char *raw = format_arguments(format), *text = text_for_terminal(raw);

    int indent = columns_of(lead);
    put(page, style, lead);
    for (const char *rest = text; *rest || page->column;) {
        const char *end = fit(rest, PAGE_COLUMNS - indent);
        const char *space = *end ? memrchr(rest, ' ', end - rest + 1) : NULL;
        g_autofree char *line = g_strndup(rest, (space ? space : end) - rest);
        page->padding = indent - page->column;
        put(page, style, line);
        page_end_line(page);
        rest = space ? space + 1 : end;
    }
}

void page_heading(struct page *page, const char *title)
{
    page_end_line(page);
    page_paragraph(page, STYLE_BOLD, "", "%s", title);
}

void page_more(struct page *page, size_t rows, size_t max_rows)
{
    if (rows > max_rows)
        page_paragraph(page, STYLE_DIM, "    ", "and %zu more; `causalctl report --all` lists them",
                       rows - max_rows);
}

/* Among the first so many warnings. */
static size_t count_code(const struct profile *profile, const char *code, size_t among)
{
    size_t count = 0;
    for (size_t i = 0; i < among; i++)
        count += g_str_equal(((const struct profile_warning *)profile->warnings.rows->pdata[i])->code, code);
    return count;
}

static void write_warnings(struct page *page, const char *title, const struct profile *profile, bool notes)
{
    for (size_t i = 0, written = 0; i < profile->warnings.rows->len; i++) {
        const struct profile_warning *warning = profile->warnings.rows->pdata[i];
        if (warning->is_note != notes)
            continue;
        size_t before = count_code(profile, warning->code, i);
        if (before == MOST_ALIKE)
            page_paragraph(page, STYLE_DIM, "  ", "The JSON report has %zu more of the kind [%s].",
                           count_code(profile, warning->code, profile->warnings.rows->len) - before,
                           warning->code);
        if (before >= MOST_ALIKE)
            continue;
        if (written++ == 0 && title)
            page_heading(page, title);
        page_paragraph(page, notes ? STYLE_DIM : STYLE_NOTICE, notes ? "- " : "! ", "%s [%s]",
                       warning->message, warning->code);
    }
}

void page_warnings(struct page *page, const char *title, const struct profile *profile)
{
    write_warnings(page, title, profile, false);
}

void page_notes(struct page *page, const struct profile *profile)
{
    write_warnings(page, "Notes, which do not change the answer", profile, true);
}

void page_titles(struct page *page, const struct page_column *columns)
{
    for (; columns->title; columns++)
        page_cell(page, STYLE_DIM, columns->width, "%s", columns->title);
    page_end_line(page);
}
