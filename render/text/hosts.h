/* The text on the hosts of a pooled report, and those among them that differ. */
#pragma once

#include "analysis/analysis.h"
#include "render/text/terminal.h"

/* With one host, it writes nothing. */
void hosts_text(struct page *page, const struct analysis *analysis, size_t max_rows);
