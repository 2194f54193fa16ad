#include "daemon/gpu/memory.h"
#include "daemon/gpu/loader.h"

#include <criterion/criterion.h>
#include <link.h>
#include <unistd.h>

Test(memory, a_kernel_is_named_by_the_first_identifier_that_it_points_to)
{
    const void *object[64] = {object, (void *)42, "not a name", "saxpy", "other"};
    g_autofree char *name = gpu_memory_kernel_name(getpid(), (uint64_t)object);
    cr_assert_str_eq(name, "saxpy");
    cr_assert_null(gpu_memory_kernel_name(getpid(), 42));
}

Test(memory, a_circular_or_broken_list_of_objects_is_refused)
{
    struct link_map entry = {.l_name = "file:///k", .l_next = &entry};
    struct r_debug debug = {.r_map = &entry};
    json_t *objects;
    cr_assert_eq(gpu_loader_objects(getpid(), (uint64_t)&debug, &objects), -E2BIG);
    entry.l_next = (void *)8;
    cr_assert_eq(gpu_loader_objects(getpid(), (uint64_t)&debug, &objects), -EFAULT);
}
