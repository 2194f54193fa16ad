#include "daemon/worker/recorder/looks.h"

#include <criterion/criterion.h>

Test(looks, keep_of_a_word_only_the_distance_to_its_neighbours)
{
    const struct looks looks = {.key = {1, 2, 3, 4}}, others = {.key = {1, 2, 3, 5}};
    uint32_t lock = looks_disguise(&looks, 7, 0xc000012010);
    cr_expect_eq(looks_disguise(&looks, 7, 0xc000012018) - lock, 8);
    cr_expect_neq(looks_disguise(&looks, 8, 0xc000012010), lock);
    cr_expect_neq(looks_disguise(&others, 7, 0xc000012010), lock);
    cr_expect_neq(looks_disguise(&looks, 7, 6000000) - looks_disguise(&looks, 7, 4000000), 2000000);
    cr_expect_eq(looks_disguise(&looks, 7, 1234), 0);
}
