/* All of causal.h, to be compiled in the strictest dialects. */
#include <causal.h>

int use_everything(int sample)
{
    CAUSAL_BEGIN(request);
    if (sample)
        CAUSAL_PROGRESS;
    else
        CAUSAL_PROGRESS_NAMED(other);
    CAUSAL_END(request);
    return causal_push_sample_children(sample) + causal_pop_sample_children() +
           causal_sample_future_threads(sample);
}
