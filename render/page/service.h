/* What the page of a service has beyond the JSON report. */
#pragma once

#include "analysis/analysis.h"

/* Adds "typical" and "slowest" requests to the document's endpoints, "why" to their leading results, and
 * "pools", "limits" and "resources" to its replay. */
void page_service_add(json_t *document, const struct analysis *analysis);
