/* The store and the search for cgroups, in a scratch folder. */
#include "base/files.h"
#include "daemon/control/cgroups.h"
#include "daemon/control/store.h"

#include <criterion/criterion.h>
#include <unistd.h>

static char *root;
static struct error error;

static void make_root(void)
{
    root = g_dir_make_tmp(NULL, NULL);
}

static void remove_root(void)
{
    folder_remove(root);
    g_free(root);
}

TestSuite(folders, .init = make_root, .fini = remove_root);

static void make_cgroup(const char *below)
{
    g_autofree char *path = g_build_filename(root, below, NULL);
    cr_assert_eq(g_mkdir_with_parents(path, 0700), 0);
}

static void expect_found(typeof(cgroups_find_unit) find, const char *name, const char *below)
{
    g_autofree char *path = NULL;
    g_autofree char *expected = below ? g_build_filename(root, below, NULL) : NULL;
    find(root, name, &path, &error);
    cr_expect_eq(g_strcmp0(path, expected), 0, "%s gave %s", name, path);
}

Test(folders, units)
{
    make_cgroup("user.slice/user-1.slice/user@1.service/app.slice/redis.service");
    make_cgroup("user.slice/user-1.slice/user@1.service/app.slice/own.service");
    make_cgroup("system.slice/redis.service");
    make_cgroup("system.slice/php8.2-fpm.service");
    make_cgroup("system.slice/_memory.service");
    make_cgroup("machine.slice/box.scope/system.slice/inner.service");
    expect_found(cgroups_find_unit, "redis", "system.slice/redis.service");
    expect_found(cgroups_find_unit, "own", "user.slice/user-1.slice/user@1.service/app.slice/own.service");
    expect_found(cgroups_find_unit, "php8.2-fpm", "system.slice/php8.2-fpm.service");
    expect_found(cgroups_find_unit, "memory.service", "system.slice/_memory.service");
    expect_found(cgroups_find_unit, "box.scope", "machine.slice/box.scope");
    expect_found(cgroups_find_unit, "inner", NULL);
}

Test(folders, cgroup_paths_stay_under_the_root)
{
    make_cgroup("a/b");
    g_autofree char *whole = g_build_filename(root, "a/b/", NULL);
    expect_found(cgroups_find_path, whole, "a/b");
    expect_found(cgroups_find_path, "/a/b", "a/b");
    expect_found(cgroups_find_path, "a", "a");
    expect_found(cgroups_find_path, "../../../etc", NULL);
    expect_found(cgroups_find_path, "/etc", NULL);
}

static int create(const struct store *store, const char *id, int uid, const char *started)
{
    auto_json record = json_pack("{ss si ss}", "id", id, "uid", uid, "started", started);
    auto_fd profile = store_create(store, record, &error);
    return MIN(profile, 0);
}

Test(folders, the_store_limits_each_user_and_lists_by_age)
{
    __attribute__((cleanup(store_close))) struct store store;
    cr_assert_eq(store_open(&store, root, 2, &error), 0);
    cr_expect_eq(store_open(&(struct store){0}, root, 2, &error), -EBUSY);
    cr_expect_eq(create(&store, "0000000b", 7, "2"), 0);
    cr_expect_eq(create(&store, "0000000c", 7, "1"), 0);
    cr_expect_eq(create(&store, "0000000d", 7, "3"), -EDQUOT);
    cr_expect_eq(create(&store, "0000000a", 8, "4"), 0);

    auto_json list = store_list(&store);
    cr_assert_eq(json_array_size(list), 3);
    cr_expect_str_eq(json_member_text(json_array_get(list, 0), "id"), "0000000c");
    cr_expect_str_eq(json_member_text(json_array_get(list, 2), "id"), "0000000a");
    cr_expect_null(store_read(&store, "./0000000a"));

    cr_expect_eq(store_remove(&store, "0000000b", &error), 0);
    cr_expect_eq(create(&store, "0000000d", 7, "3"), 0);
}

Test(folders, the_store_counts_bytes_too)
{
    __attribute__((cleanup(store_close))) struct store store;
    cr_assert_eq(store_open(&store, root, 9, &error), 0);
    cr_assert_eq(create(&store, "0000000a", 7, "1"), 0);
    g_autofree char *profile = g_build_filename(root, "0000000a.jsonl", NULL);
    cr_assert_eq(truncate(profile, STORE_MAX_USER_BYTES), 0);
    cr_expect_eq(create(&store, "0000000b", 7, "2"), -EDQUOT);
}
