#include "profile/labels.h"

#include "profile/reader.h"

#define MOST_FOLDERS 8 /* namesakes that still look alike get their whole paths */

struct named {
    const char **label;
    const char *name, *file, *module; /* the last two may be NULL */
};

struct namesakes {
    const char *first; /* its full name */
    bool several;
};

static struct namesakes *namesakes_of(struct profile *profile, const char *name, const char *file)
{
    return profile_row(&profile->namesakes, sizeof(struct namesakes), "%p %p", profile_string(profile, name),
                       profile_string(profile, file));
}

const char *labels_function(struct profile *profile, const char *name, const char *file,
                            const char *full_name)
{
    if (!full_name || !name)
        return name;
    full_name = profile_string(profile, full_name);
    struct namesakes *namesakes = namesakes_of(profile, name, file);
    namesakes->first = namesakes->first ?: full_name;
    namesakes->several |= namesakes->first != full_name;
    return namesakes->first == full_name ? name : full_name;
}

static const char *final_name(struct profile *profile, const char *name, const char *file,
                              const char *full_name)
{
    return name && full_name && namesakes_of(profile, name, file)->several ? full_name : name;
}

static const char *tail_of(const char *path, unsigned folders)
{
    const char *at = path + strlen(path);
    for (unsigned slashes = 0; at > path; at--)
        if (at[-1] == '/' && folders < MOST_FOLDERS && slashes++ == folders)
            break;
    return at;
}

static bool is_line(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon && colon[1] && strspn(colon + 1, "0123456789") == strlen(colon + 1) && !strchr(name, ',');
}

const char *labels_plain(const char *name)
{
    return is_line(name) ? tail_of(name, 0) : name;
}

bool labels_is_nameless(const char *function)
{
    return !function || g_str_equal(function, "[unknown]") || g_str_equal(function, PROFILE_CUT) ||
           strstr(function, "+0x");
}

/* Each level shows one more folder. The last adds the binary, for a line that two were built from. */
static char *label_at(const struct named *named, unsigned level)
{
    const char *binary = named->module ? tail_of(named->module, 0) : NULL;
    bool line = is_line(named->name);
    const char *name = line ? tail_of(named->name, level > MOST_FOLDERS + 1 ? 0 : level) : named->name;
    if (level > MOST_FOLDERS + 1 && binary)
        return g_strdup_printf("%s (%s)", name, binary);
    if (line || !level || !(named->file || binary))
        return g_strdup(line && level > MOST_FOLDERS ? named->name : name);
    return g_strdup_printf("%s (%s)", name, named->file ? tail_of(named->file, level - 1) : binary);
}

/* Leaves in `open` those that are still alike. */
static void label_all_at(struct profile *profile, GArray *open, unsigned level)
{
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    struct named *all = (void *)open->data;
    for (guint i = 0; i < open->len; i++) {
        g_autofree char *label = label_at(&all[i], level);
        void *kept = (char *)(*all[i].label = profile_string(profile, label));
        g_hash_table_insert(uses, kept,
                            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(uses, kept)) + 1));
    }
    guint alike = 0;
    for (guint i = 0; i < open->len; i++)
        if (GPOINTER_TO_UINT(g_hash_table_lookup(uses, *all[i].label)) > 1)
            all[alike++] = all[i];
    g_array_set_size(open, alike);
}

static void tell_apart(struct profile *profile, GArray *open)
{
    for (unsigned level = 0; open->len && level <= MOST_FOLDERS + 2; level++)
        label_all_at(profile, open, level);
    g_array_set_size(open, 0);
}

void labels_choose(struct profile *profile)
{
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(struct named));
    ptr_array_foreach(struct profile_frame, frame, profile->frames.rows)
        frame->function = final_name(profile, frame->function, frame->file, frame->full_name);
    ptr_array_foreach(struct profile_location, location, profile->locations.rows) {
        const char *function = final_name(profile, location->function, location->file, location->full_name);
        location->name = location->name == location->function ? function : location->name;
        location->function = function;
        location->uncounted = profile->samples == 0 && profile->events == 0;
        g_array_append_val(
            open, ((struct named){&location->label, location->name, location->file, location->module}));
    }
    tell_apart(profile, open);
    /* A throughput and a latency may share a name, since their kind is told with it. */
    for (int latency = 0; latency <= 1; latency++) {
        ptr_array_foreach(struct profile_point, point, profile->points.rows) {
            point->one_of_several = profile->points.rows->len > 1;
            if (point->latency == latency)
                g_array_append_val(open, ((struct named){.label = &point->label, .name = point->name}));
        }
        tell_apart(profile, open);
    }
}

static int by_position(gconstpointer a, gconstpointer b)
{
    const struct profile_location *const *left = a, *const *right = b;
    return strverscmp((*left)->full_name, (*right)->full_name);
}

/* Lists of locations, by short name and file. */
static GHashTable *group_namesakes(const struct profile *profile)
{
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < profile->locations.rows->len; i++) {
        struct profile_location *location = profile->locations.rows->pdata[i];
        if (!location->short_name)
            continue;
        g_autofree char *key = g_strjoin("\n", location->short_name, tail_of(location->file ?: "", 0), NULL);
        if (!g_hash_table_contains(groups, key))
            g_hash_table_insert(groups, g_strdup(key), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(groups, key), location);
    }
    HASH_FOR_EACH(groups, key, group)
        g_ptr_array_sort(group, by_position);
    return groups;
}

GHashTable *labels_pair(const struct profile *before, const struct profile *after)
{
    GHashTable *pairs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) earlier = group_namesakes(before), later = group_namesakes(after);
    HASH_FOR_EACH(later, key, value) {
        const GPtrArray *new = value, *old = g_hash_table_lookup(earlier, key);
        for (guint i = 0; old && i < new->len; i++) {
            const struct profile_location *location = new->pdata[i];
            void **same = old->len == new->len &&strchr(location->full_name, ':')
                              ? &old->pdata[i]
                              : bsearch(&new->pdata[i], old->pdata, old->len, sizeof(void *), by_position);
            if (same)
                g_hash_table_insert(pairs, new->pdata[i], *same);
        }
    }
    return pairs;
}
