#include "daemon/worker/recorder/roster.h"

#include "base/proc.h"
#include "daemon/worker/target/threads.h"

#include <string.h>

#define THREADS_PER_RECORD 4096

struct entry {
    uint32_t group;
    bool candidate, launcher;
    const char *name; /* interned; or NULL */
    uint32_t process;
    bool outside;
};

struct sighting {
    const char *name; /* interned */
    uint32_t pid;
};

void roster_init(struct roster *roster, struct targets *targets)
{
    *roster = (struct roster){.targets = targets,
                              .ids = g_hash_table_new(NULL, NULL),
                              .sampled = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .processes = g_hash_table_new(NULL, NULL),
                              .groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              .threads = g_array_new(false, false, sizeof(struct entry))};
}

void roster_clear(struct roster *roster)
{
    g_hash_table_unref(roster->ids);
    g_hash_table_unref(roster->sampled);
    g_hash_table_unref(roster->groups);
    g_hash_table_unref(roster->processes);
    g_array_unref(roster->threads);
}

void roster_note(struct roster *roster, const struct sample_record *record)
{
    void *key = GUINT_TO_POINTER(record->head.tid);
    if (g_hash_table_contains(roster->ids, key))
        return;
    struct sighting sighting = {g_intern_string(record->comm), record->head.pid};
    g_hash_table_insert(roster->sampled, key, g_memdup2(&sighting, sizeof(sighting)));
}

/* Takes the key. */
static uint32_t group_of(struct roster *roster, char *key)
{
    uint32_t group =
        GPOINTER_TO_UINT(g_hash_table_lookup(roster->groups, key)) ?: g_hash_table_size(roster->groups) + 1;
    g_hash_table_insert(roster->groups, key, GUINT_TO_POINTER(group));
    return group;
}

/* The threads of a pool are often numbered. */
static struct entry named(struct roster *roster, const char *name, bool candidate)
{
    char *key = g_strdelimit(g_strconcat("=", name, NULL), "0123456789", '#');
    return (struct entry){group_of(roster, key), candidate, .name = g_intern_string(name)};
}

static struct entry outsider(struct roster *roster, pid_t pid)
{
    bool shown = pid && job_may_profile(roster->targets->job, pid, &(struct error){0}) == 0;
    g_autofree char *name = shown ? proc_read(pid, "comm") : NULL;
    return (struct entry){.outside = true,
                          .group = group_of(roster, g_strdup_printf("%d", pid)),
                          .name = name ? g_intern_string(g_strchomp(name)) : NULL};
}

/* Sets `known_pid` if it finds the thread's process. */
static struct entry identify(struct roster *roster, uint32_t tid, const struct entry *creator,
                             uint32_t *known_pid)
{
    g_autofree struct sighting *sighting = g_hash_table_lookup(roster->sampled, GUINT_TO_POINTER(tid));
    if (g_hash_table_steal(roster->sampled, GUINT_TO_POINTER(tid))) {
        *known_pid = sighting->pid;
        return named(roster, sighting->name, true);
    }
    g_autofree char *path = g_strdup_printf("/proc/%u/status", tid), *status = NULL;
    const char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nTgid:") : NULL;
    if (!line && creator)
        return (struct entry){creator->group, creator->candidate || creator->launcher, .name = creator->name,
                              .outside = creator->outside};
    pid_t pid = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
    *known_pid = (uint32_t)pid ?: *known_pid;
    const struct process *process = targets_find(roster->targets, pid);
    if (!process)
        return outsider(roster, pid);
    status[strcspn(status, "\n")] = '\0';
    const char *name = status + strlen("Name:\t");
    struct entry entry =
        named(roster, name, process->role == ROLE_TARGET && !threads_exclude(roster->targets, name));
    entry.launcher = process->role == ROLE_LAUNCHER;
    return entry;
}

uint32_t roster_birth(struct roster *roster, uint32_t tid, uint32_t pid, uint32_t creator_id)
{
    struct entry entry = identify(
        roster, tid, creator_id ? &g_array_index(roster->threads, struct entry, creator_id - 1) : NULL, &pid);
    entry.process = pid ? GPOINTER_TO_UINT(g_hash_table_lookup(roster->processes, GUINT_TO_POINTER(pid))) : 0;
    /* A process goes by the id of its first thread. */
    if (pid && (!entry.process || (creator_id && tid == pid))) {
        entry.process = roster->threads->len + 1;
        g_hash_table_insert(roster->processes, GUINT_TO_POINTER(pid), GUINT_TO_POINTER(entry.process));
    }
    uint32_t id = g_array_append_val(roster->threads, entry)->len;
    g_hash_table_insert(roster->ids, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(id));
    return id;
}

uint32_t roster_id(struct roster *roster, uint32_t tid)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(roster->ids, GUINT_TO_POINTER(tid)))
               ?: roster_birth(roster, tid, 0, 0);
}

bool roster_is_member(const struct roster *roster, uint32_t id)
{
    return !g_array_index(roster->threads, struct entry, id - 1).outside;
}

uint32_t roster_exec(struct roster *roster, uint32_t tid, const char *program)
{
    g_autofree char *name = g_strndup(program, COMM_SIZE - 1);
    struct entry entry = named(roster, name, !threads_exclude(roster->targets, name));
    entry.process = roster->threads->len + 1;
    g_array_append_val(roster->threads, entry);
    g_hash_table_insert(roster->processes, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(entry.process));
    g_hash_table_insert(roster->ids, GUINT_TO_POINTER(tid), GUINT_TO_POINTER(entry.process));
    return entry.process;
}

json_t *roster_record(struct roster *roster)
{
    guint first = roster->written;
    if (first == roster->threads->len)
        return NULL;
    json_t *threads = json_array();
    for (; roster->written < MIN(roster->threads->len, first + THREADS_PER_RECORD); roster->written++) {
        const struct entry *entry = &g_array_index(roster->threads, struct entry, roster->written);
        json_array_append_new(threads, json_pack("[iboi]", entry->group, entry->candidate,
                                                 json_text(entry->name), entry->process));
    }
    return json_pack("{ss si so}", "type", "threads", "first", first + 1, "threads", threads);
}
