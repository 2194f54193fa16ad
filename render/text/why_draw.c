/* A trace as text: two lines for each thread, with what it did above and the limiting path below. */
#include "base/json.h"
#include "render/text/terminal.h"
#include "render/why.h"
#include "render/words.h"

#include <math.h>

#define NAME_COLUMNS 19
#define CELLS (PAGE_COLUMNS - NAME_COLUMNS - 1)

enum mark {
    MARK_LOCATION,
    MARK_RUNS,
    MARK_READY,
    MARK_ASLEEP,
    MARK_PATH,
    MARKS
};

static void add_slice(double cells[CELLS][MARKS], const json_t *event, double cell_us)
{
    static const char *const categories[MARKS] = {
        [MARK_RUNS] = "runs", [MARK_READY] = "ready", [MARK_ASLEEP] = "asleep", [MARK_PATH] = "path"};
    double start = json_member_number(event, "ts") / cell_us,
           end = start + json_member_number(event, "dur") / cell_us;
    double own = json_member_number(json_object_get(event, "args"), "location_pct") / 100;
    for (enum mark mark = MARK_RUNS; mark < MARKS; mark++) {
        if (!g_str_equal(json_member_text(event, "cat"), categories[mark]))
            continue;
        for (int cell = (int)start; cell < CELLS && cell < end; cell++) {
            double part = fmin(end, cell + 1) - fmax(start, cell);
            cells[cell][mark] += part;
            cells[cell][MARK_LOCATION] += own * part;
        }
    }
}

static char symbol_of(const double *cell)
{
    double most = fmax(cell[MARK_RUNS], fmax(cell[MARK_READY], cell[MARK_ASLEEP]));
    if (most == 0)
        return ' ';
    if (cell[MARK_LOCATION] >= 0.5)
        return '#';
    return most == cell[MARK_READY]  ? '-'
           : cell[MARK_LOCATION] > 0 ? '+'
           : most == cell[MARK_RUNS] ? '='
                                     : '.';
}

static void draw_thread(struct page *page, const json_t *events, const json_t *naming, double cell_us)
{
    double cells[CELLS][MARKS] = {0};
    for (size_t i = 0; i < json_array_size(events); i++)
        if (json_member_number(json_array_get(events, i), "tid") == json_member_number(naming, "tid"))
            add_slice(cells, json_array_get(events, i), cell_us);
    char doing[CELLS + 1] = "", path[CELLS + 1] = "";
    for (int i = 0; i < CELLS; i++) {
        doing[i] = symbol_of(cells[i]);
        path[i] = cells[i][MARK_PATH] >= 0.5 ? '^' : ' ';
    }
    page_cell(page, STYLE_PLAIN, -NAME_COLUMNS, "%s",
              json_member_text(json_object_get(naming, "args"), "name"));
    page_cell(page, STYLE_PLAIN, -CELLS, "%s", g_strchomp(doing));
    page_end_line(page);
    page_cell(page, STYLE_PLAIN, -NAME_COLUMNS, "%s", "");
    page_cell(page, STYLE_NOTICE, -CELLS, "%s", g_strchomp(path));
    page_end_line(page);
}

void why_draw(const json_t *trace, FILE *out)
{
    struct page page = page_on(out);
    const json_t *about = json_object_get(trace, "otherData"),
                 *events = json_object_get(trace, "traceEvents");
    double length_ns = json_member_number(about, "length_ns");
    page_paragraph(&page, STYLE_BOLD, "", "%s", json_member_text(about, "sentence"));
    page_end_line(&page);
    json_foreach(event, events)
        if (g_str_equal(json_member_text(event, "ph"), "M") &&
            json_member_number(event, "pid") == WHY_PID_THREADS && json_member_number(event, "tid") > 0)
            draw_thread(&page, events, event, length_ns / NS_PER_US / CELLS);
    page_paragraph(&page, STYLE_DIM, "",
                   "%s of the recording. # mostly %s, + partly, = other code, - waits for a CPU, . sleeps, ^ "
                   "the limiting path.",
                   words_duration(length_ns).text, json_member_text(about, "location"));
    if (json_member_number(about, "threads_left_out") > 0)
        page_paragraph(&page, STYLE_DIM, "", "Threads that are left out: %.0f.",
                       json_member_number(about, "threads_left_out"));
}
