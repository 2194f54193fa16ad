/* What the JSON of `report` and `whatif` has of a service. docs/report-json.md lists the keys. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/loads.h"

/* `endpoints`, `capacity` and `outside`; empty or null without a service. */
void service_json_add(json_t *document, const struct analysis *analysis);
void service_json_add_to_result(json_t *object, const struct analysis *analysis, const struct result *result);

/* The first two as they would be. The service may be NULL. */
void service_json_add_after(json_t *document, const struct service *service, const struct inquiry *inquiry,
                            const struct load_curves *curves);

/* A request with its longest spans. */
json_t *service_json_journey(const struct journey *journey);
