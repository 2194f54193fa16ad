/* No forecaster has a service yet, so neither of these is reached. */
#include "analysis/forecaster.h"

GArray *service_spans(G_GNUC_UNUSED const struct forecaster *forecaster,
                      G_GNUC_UNUSED const struct served *request)
{
    g_assert_not_reached();
}

double *service_samples(G_GNUC_UNUSED const struct forecaster *forecaster,
                        G_GNUC_UNUSED const struct endpoint *endpoint,
                        G_GNUC_UNUSED const struct profile_path *caller)
{
    g_assert_not_reached();
}
