/* The text report of a target that answers requests. */
#pragma once

#include "render/render.h"
#include "render/text/terminal.h"

/* All that is said of its points. */
void text_service(struct page *page, const struct analysis *analysis, const struct render_options *options);
