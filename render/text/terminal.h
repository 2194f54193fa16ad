/* Text laid out in 80 columns. Everything that passes through here is made harmless for a terminal. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

#define PAGE_COLUMNS 80

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_BAD,
    STYLE_NOTICE,
};

struct page {
    FILE *out;
    bool colour;
    int column;  /* where the last text ended */
    int padding; /* spaces owed before any further text on this line */
};

/* Colour only for a terminal, and not under NO_COLOR. */
struct page page_on(FILE *out);

/* A cell and a space after it. A negative width aligns left, and text too wide loses its middle. */
void page_cell(struct page *page, enum style style, int width, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* A cell for a function's name, aligned left. A long one loses its namespaces first. */
void page_name_cell(struct page *page, int width, const char *name);
/* The same for the name that a row is about. If it would lose more, the row goes on in the next line. */
void page_row_name(struct page *page, int width, const char *name);
/* The same for a name that is no function's, such as an endpoint's. */
void page_row_text(struct page *page, int width, const char *name);
void page_end_line(struct page *page);

/* Wrapped text. `lead` starts the first line, and the others are indented as far. */
void page_paragraph(struct page *page, enum style style, const char *lead, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void page_heading(struct page *page, const char *title);

/* Those that are not notes, under the title unless that is NULL. */
void page_warnings(struct page *page, const char *title, const struct profile *profile);
void page_notes(struct page *page, const struct profile *profile);

/* Says how many rows of a report were left out, if any. */
void page_more(struct page *page, size_t rows, size_t max_rows);

struct page_column {
    const char *title;
    int width;
};

/* A table's first line. The columns end with a NULL title. */
void page_titles(struct page *page, const struct page_column *columns);
