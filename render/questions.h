/* The formats of `causalctl whatif` and `plan`. The page needs a plan's JSON too, so render.h has that. */
#pragma once

#include "analysis/loads.h"
#include "render/render.h"

/* The inquiry has been answered. */
void whatif_text(const struct analysis *analysis, const struct inquiry *inquiry,
                 const struct load_curves *curves, FILE *out);
json_t *whatif_json(const struct analysis *analysis, const struct inquiry *inquiry,
                    const struct load_curves *curves);

void plan_text(const struct analysis *analysis, const struct plan *plan, FILE *out);
json_t *plan_json(const struct plan *plan);
