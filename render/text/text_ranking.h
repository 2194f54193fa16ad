/* The first section of the text report. */
#pragma once

#include "render/render.h"
#include "render/text/terminal.h"

/* The answer, the ranking and the findings for one progress point. */
void text_ranking(struct page *page, const struct analysis *analysis, const struct profile_point *point,
                  size_t max_rows);
