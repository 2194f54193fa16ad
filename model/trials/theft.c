#include "model/trials/theft.h"

/* More than a few times the lower quartile, which a long burst does not move. But never half of all
 * trials: a noisy answer is better than none. */
bool theft_is_unusual(struct theft *theft, uint64_t stolen_ns, uint64_t cpu_ns, int64_t real_ns)
{
    double share = (double)stolen_ns / (double)MAX(cpu_ns + stolen_ns, (uint64_t)real_ns);
    theft->shares[theft->trials++ % THEFT_MEMORY] = share;
    size_t known = MIN(theft->trials, THEFT_MEMORY), far_lower = 0;
    for (size_t i = 0; i < known; i++)
        far_lower += theft->shares[i] * THEFT_TIMES_THE_USUAL < share;
    bool unusual =
        share > THEFT_HARMLESS_SHARE && far_lower * 4 >= known && (theft->unusual + 1) * 2 <= theft->trials;
    theft->unusual += unusual;
    return unusual;
}
