/* One request as a timeline: a line for each thing that took its time, with the parts of a call below it. */
#pragma once

#include "analysis/breakdown.h"
#include "render/text/terminal.h"

void waterfall_draw(struct page *page, const struct journey *journey, size_t max_rows);
