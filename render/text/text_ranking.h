/* The first section of the text report. */
#pragma once

#include "render/render.h"
#include "render/text/terminal.h"

/* The answer, the ranking and the findings for one progress point. */
void text_ranking(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                  size_t max_rows);

/* Its parts, for a report that puts others between them: the table with all that explains it, the table
 * alone, and the locks, trees and nameless functions. */
void text_ranking_rows(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                       size_t max_rows);
void text_ranking_table(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                        size_t max_rows);
void text_ranking_rest(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                       size_t max_rows);
