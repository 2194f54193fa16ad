/* Which files the page takes its lines of source from. */
#include "render/page/sources.h"
#include "base/files.h"
#include "tests/unit/report/support.h"

#include <sys/stat.h>
#include <unistd.h>

static char *root;

static void put(const char *path, unsigned mode)
{
    cr_assert_eq(file_save(path, "words\n", strlen("words\n"), FILE_OWN(mode)), 0);
}

/* The scratch folder itself is closed to others, as a home is. */
static void make_files(void)
{
    root = g_dir_make_tmp(NULL, NULL);
    umask(0);
    cr_assert_eq(chdir(root) ?: mkdir("open", 0755) ?: mkdir("closed", 0700) ?: mkdir("open/own", 0700), 0);
    put("open/a.c", 0644);
    put("open/own/a.c", 0644);
    put("open/private.c", 0600);
    put("open/key", 0644);
    put("closed/a.c", 0644);
    put("closed/key", 0644);
    static const char *const links[][2] = {
        {"open", "project"},   {"open/a.c", "alias.c"},          {"closed", "shortcut"},
        {"open/key", "key.c"}, {"open/private.c", "private.c"},  {"../closed", "open/closed"},
        {"key.c", "twice.c"},  {"/proc/self/environ", "proc.c"}, {"/dev/zero", "device.c"},
        {"loop.c", "loop.c"},  {"closed/a.c", "inside.c"}};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
        cr_assert_eq(symlink(links[i][0], links[i][1]), 0);
    cr_assert_eq(link("closed/key", "hard.c") ?: mkfifo("fifo.c", 0644), 0);
}

static void remove_files(void)
{
    folder_remove(root);
    g_free(root);
}

TestSuite(sources, .init = make_files, .fini = remove_files, .timeout = 300);

static bool is_shown(const char *file, const char *folder)
{
    struct profile_location location = {.kind = "line", .file = file, .line = 1};
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    struct result result = {.location = &location};
    g_ptr_array_add(results, &result);
    json_auto_t *excerpts = sources_excerpts(&(struct analysis){.results = results}, folder);
    return json_object_size(excerpts) > 0;
}

Test(sources, also_behind_a_link_to_the_project)
{
    for (const char **file = (const char *[]){"open/a.c", "project/a.c", "alias.c", NULL}; *file; file++)
        cr_expect(is_shown(*file, NULL), "%s", *file);
    cr_expect(is_shown("/build/src/private.c", "project") && is_shown("/build/own/a.c", "project"));
}

Test(sources, no_name_brings_in_what_is_private)
{
    for (const char **file = (const char *[]){"open/private.c", "closed/a.c", "project/own/a.c", NULL}; *file;
         file++)
        cr_expect(!is_shown(*file, NULL), "%s", *file);
    cr_expect(!is_shown("../private.c", "open/own"));
}

Test(sources, in_a_closed_home_only_those_of_the_project)
{
    cr_assert_eq(mkdir("other", 0755) ?: mkdir("open/build", 0755), 0);
    put("other/a.c", 0644);
    cr_assert_eq(chdir("open/build"), 0);
    cr_expect(is_shown("../a.c", NULL));
    cr_expect(!is_shown("../../other/a.c", NULL));
}

Test(sources, no_link_brings_in_what_is_private)
{
    for (const char **file =
             (const char *[]){"open/key", "key.c", "twice.c", "private.c", "project/private.c", "inside.c",
                              "shortcut/a.c", "open/closed/a.c", "hard.c", "proc.c", "device.c", "fifo.c",
                              "loop.c", NULL};
         *file; file++)
        cr_expect(!is_shown(*file, NULL), "%s", *file);
    cr_expect(!is_shown("/build/key.c", ".") && !is_shown("/build/private.c", "."));
}

Test(sources, a_script_only_from_the_folder_that_was_given)
{
    put("open/settings.py", 0644);
    cr_expect(is_shown("/srv/settings.py", "open"));
    cr_expect(!is_shown("open/settings.py", NULL) && !is_shown("../settings.py", "open/own"));
}
