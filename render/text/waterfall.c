#include "render/text/waterfall.h"

#include "analysis/tail.h"
#include "render/service_words.h"
#include "render/why_request.h"
#include "render/words.h"

#include <math.h>

#define CELLS 24
#define NAME_COLUMNS (PAGE_COLUMNS - CELLS - 9)
#define LEAST_PART 0.02 /* of the request */

static char *draw_bar(const struct journey *journey, const struct expense *expense)
{
    double cells[CELLS] = {0}, cell_ns = journey->request->took_ns / CELLS;
    for (guint i = 0; i < journey->spans->len; i++) {
        const struct service_span *span = &g_array_index(journey->spans, struct service_span, i);
        for (int cell = 0; journey->owners->pdata[i] == expense && cell < CELLS; cell++)
            cells[cell] +=
                fmax(fmin(span->end_ns / cell_ns, cell + 1) - fmax(span->start_ns / cell_ns, cell), 0);
    }
    GString *bar = g_string_new(NULL);
    for (int cell = 0; cell < CELLS; cell++)
        g_string_append(bar, cells[cell] >= 0.5 ? "█" : cells[cell] > 0.02 ? "▒" : "·");
    return g_string_free(bar, false);
}

static void draw_row(struct page *page, const struct journey *journey, const struct expense *expense)
{
    const struct service_span *span = &expense->longest;
    g_autofree char *what = service_words_span(span, expense_function(expense)),
                    *bar = draw_bar(journey, expense);
    g_autoptr(GString) name = g_string_new(NULL);
    const char *host =
        ((const struct expense *)(expense->call ?: journey->whole.parts->pdata[0]))->longest.host;
    if (span->host && g_strcmp0(span->host, host) != 0)
        g_string_append_printf(name, "[%s] ", span->host);
    if (span->spending == SPENT_CALLING && expense->all.count > 1)
        g_string_append_printf(name, "%.0f× ", expense->all.count);
    page->padding = 4 + 2 * (int)MIN(span->depth, 8);
    page_row_text(page, NAME_COLUMNS - page->padding, g_string_append(name, what)->str);
    page_cell(page, STYLE_PLAIN, 7, "%s", words_duration(expense->all.ns).text);
    page_cell(page,
              span->spending == SPENT_RUNNING   ? STYLE_GOOD
              : span->spending == SPENT_CALLING ? STYLE_DIM
                                                : STYLE_NOTICE,
              -CELLS, "%s", bar);
    page_end_line(page);
}

static void list_rows(const struct expense *call, double least_ns, GPtrArray *rows)
{
    ptr_array_foreach(struct expense, part, call->parts)
        if (part->all.ns >= least_ns) {
            g_ptr_array_add(rows, part);
            list_rows(part, least_ns, rows);
        }
}

void waterfall_draw(struct page *page, const struct journey *journey, size_t max_rows)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    double least_ns = max_rows == SIZE_MAX ? 0 : fmax(LEAST_PART * journey->request->took_ns, 1);
    do {
        g_ptr_array_set_size(rows, 0);
        list_rows(&journey->whole, least_ns, rows);
        least_ns *= 1.2;
    } while (rows->len > max_rows);
    ptr_array_foreach(const struct expense, expense, rows)
        draw_row(page, journey, expense);
}

void why_request_draw(const struct why_request *why, FILE *out)
{
    struct page page = page_on(out);
    page_paragraph(&page, STYLE_BOLD, "", "%s", why->sentence);
    if (!why->journey)
        return;
    page_end_line(&page);
    page_paragraph(&page, STYLE_PLAIN, "", "A typical request of %s took %s:", why->endpoint->point->label,
                   words_duration(why->journey->request->took_ns).text);
    waterfall_draw(&page, why->journey, 20);
}
