/* The formats of `causalctl whatif` and `plan`. The page needs a plan's JSON too, so render.h has that. */
#pragma once

#include "render/render.h"

/* The inquiry has been answered. */
void whatif_text(const struct analysis *analysis, const struct inquiry *inquiry, FILE *out);
json_t *whatif_json(const struct analysis *analysis, const struct inquiry *inquiry);

void plan_text(const struct plan *plan, const struct profile_point *point, double goal, double speedup,
               FILE *out);
