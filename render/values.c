/* Figures and remarks as JSON values. */
#include "render/render.h"

#include <math.h>

json_t *render_number(double value)
{
    double rounded = round(value * 1000) / 1000;
    return isfinite(rounded) ? json_real(rounded + 0.0) : json_null();
}

int64_t render_whole(double value)
{
    return (int64_t)fmax(fmin(value, 0x1p62), -0x1p62);
}

json_t *render_estimate_json(unsigned speedup, struct estimate estimate)
{
    return json_pack("{si so so so sI}", "speedup", speedup, "gain", render_number(estimate.gain), "low",
                     render_number(estimate.low), "high", render_number(estimate.high), "trials",
                     (json_int_t)estimate.trials);
}

json_t *render_gain_json(struct estimate estimate)
{
    return json_pack("{so so so}", "gain", render_number(estimate.gain), "low", render_number(estimate.low),
                     "high", render_number(estimate.high));
}

json_t *render_tail_json(const struct answer *answer)
{
    return answer && isfinite(answer->p99.gain) ? render_gain_json(answer->p99) : json_null();
}

json_t *render_remark(char *text)
{
    g_autofree char *taken = text;
    return taken ? json_string(taken) : json_null();
}
