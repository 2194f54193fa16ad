/* Which Debian package has a binary's debug information, by the lists of dpkg in the target's root. */
#include "daemon/symbols/internal.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define LISTS "/var/lib/dpkg/info"
#define LIST_MAX_BYTES (1 << 20)

/* dpkg may know /usr/lib/x as /lib/x. */
static bool list_has(int list, const char *path, char *buffer)
{
    ssize_t size = pread(list, buffer, LIST_MAX_BYTES, 0);
    g_autofree char *line = g_strdup_printf("\n%s\n", path);
    g_autofree char *unmerged = g_strdup_printf("\n%s\n", path + (g_str_has_prefix(path, "/usr/") ? 4 : 0));
    return size > 0 &&
           (memmem(buffer, size, line, strlen(line)) || memmem(buffer, size, unmerged, strlen(unmerged)));
}

static int open_owning_list(int root, const char *path)
{
    int fd = open_in_root(root, LISTS, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        fd_close(&fd);
        return -ENOENT;
    }
    char *buffer = g_malloc(LIST_MAX_BYTES);
    int found = -ENOENT;
    for (struct dirent *entry; found < 0 && (entry = readdir(folder));) {
        auto_fd list =
            g_str_has_suffix(entry->d_name, ".list") ? open_regular_in_root(fd, entry->d_name) : -1;
        if (list >= 0 && list_has(list, path, buffer))
            found = fd_steal(&list);
    }
    g_free(buffer);
    closedir(folder);
    return found;
}

char *package_for_debugging(struct origin *origin, const char *path)
{
    auto_fd list = origin_visit(origin, open_owning_list, path);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", list);
    g_autofree char *list_path = list < 0 ? NULL : g_file_read_link(link, NULL);
    if (!list_path || !g_str_has_suffix(list_path, ".list"))
        return NULL;
    g_autofree char *name = g_path_get_basename(list_path);
    name[MIN(strcspn(name, ":"), strlen(name) - strlen(".list"))] = '\0';
    if (!g_regex_match_simple("^[a-z0-9][a-z0-9+.-]+\\z", name, G_REGEX_RAW, 0))
        return NULL;
    return g_strconcat(name, strcmp(name, "libc6") == 0 ? "-dbg" : "-dbgsym", NULL);
}
