#include "render/text/hosts.h"

#include "analysis/hosts.h"
#include "render/words.h"

#define ROWS_PER_HOST 3

static void write_host(struct page *page, const struct host *host, const struct page_column *columns,
                       size_t most)
{
    for (guint i = 0; i < MIN(host->differences->len, most); i++) {
        const struct host_difference *row = &g_array_index(host->differences, struct host_difference, i);
        page_cell(page, STYLE_PLAIN, columns[0].width, "%s", "");
        page_cell(page, STYLE_PLAIN, columns[1].width, "%s", i ? "" : host->name);
        page_cell(page, STYLE_PLAIN, columns[2].width, "%s", row->result->location->label);
        page_cell(page, STYLE_PLAIN, columns[3].width, "%s", words_gain(row->here.gain).text);
        page_cell(page, STYLE_DIM, columns[4].width, "%s", words_interval(row->here).text);
        page_cell(page, STYLE_PLAIN, columns[5].width, "%s", words_gain(row->usual.gain).text);
        page_end_line(page);
        if (row->result->open_load || row->result->point->index)
            page_paragraph(page, STYLE_DIM, "                      ", "%s for %s",
                           row->result->open_load ? "CPU time saved," : "gain", row->result->point->label);
    }
}

void hosts_text(struct page *page, const struct analysis *analysis, size_t max_rows)
{
    static const struct page_column columns[] = {
        {"", 1}, {"Host", -19}, {"Location", -26}, {"Gain", 7}, {"95% interval", -14}, {"Others", 7}, {0},
    };
    g_autoptr(GPtrArray) hosts = hosts_compare(analysis);
    guint differing = 0;
    while (differing < hosts->len && ((struct host *)hosts->pdata[differing])->differences->len)
        differing++;
    if (!hosts->len)
        return;
    page_heading(page, "Hosts");
    if (!differing) {
        page_paragraph(page, STYLE_PLAIN, "  ", "None of the %u hosts clearly differs from the others.",
                       hosts->len);
        return;
    }
    page_paragraph(page, STYLE_PLAIN, "  ", "%u of the %u hosts %s from the median of the others.", differing,
                   hosts->len, differing == 1 ? "differs" : "differ");
    page_titles(page, columns);
    for (size_t i = 0; i < MIN(differing, max_rows); i++)
        write_host(page, hosts->pdata[i], columns, max_rows == SIZE_MAX ? SIZE_MAX : ROWS_PER_HOST);
    page_more(page, differing, max_rows);
}
