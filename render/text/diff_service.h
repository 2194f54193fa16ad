/* The part of `diff` that is about a service: its load, its capacity and its endpoints. */
#pragma once

#include "render/diff.h"
#include "render/text/terminal.h"

/* False, with nothing written, unless both profiles answer requests. */
bool diff_service_text(struct page *page, const struct diff *diff);
