#include "daemon/control/watch/watch.h"

#include "base/order.h"

#include <math.h>

#define SMOOTHING_NS (5.0 * NS_PER_MINUTE) /* so that the busiest do not change with each burst */
#define LEAST_SPAN_NS (NS_PER_S / 2)       /* CPU time is counted in ticks */
#define IDLE_CPUS 0.01
#define LATEST_NS 0x1p62

static void watched_free(void *data)
{
    struct watched *target = data;
    g_free(target->found.name);
    g_free(target->found.cgroup);
    json_decref(target->last);
    g_free(target->failure);
    g_free(target);
}

struct watch *watch_new(const char *name, struct watch_file *file)
{
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){.name = g_strdup(name),
                            .file = *file,
                            .paid_ns = WATCH_NEVER,
                            .targets = g_ptr_array_new_with_free_func(watched_free)};
    *file = (struct watch_file){0};
    return watch;
}

void watch_free(void *data)
{
    struct watch *watch = data;
    g_free(watch->name);
    watch_file_clear(&watch->file);
    g_ptr_array_unref(watch->targets);
    g_free(watch);
}

void watches_share_out(const GPtrArray *watches)
{
    unsigned budgets = 0;
    for (guint i = 0; i < watches->len; i++)
        budgets += ((struct watch *)watches->pdata[i])->file.budget > 0;
    ptr_array_foreach(struct watch, watch, watches)
        watch->share = watch->file.budget / MAX(budgets, 1);
}

struct watched *watch_find(const struct watch *watch, const char *name)
{
    for (guint i = 0; i < watch->targets->len; i++)
        if (g_str_equal(((struct watched *)watch->targets->pdata[i])->found.name, name))
            return watch->targets->pdata[i];
    return NULL;
}

static void see_again(struct watched *target, const struct found *found, int64_t now_ns)
{
    g_free(target->found.cgroup);
    target->found.cgroup = g_strdup(found->cgroup);
    target->found.kind = found->kind;
    double span_ns = (double)(now_ns - target->found_ns);
    if (span_ns < LEAST_SPAN_NS)
        return;
    double cpus = (double)(found->cpu_ns - target->found.cpu_ns) / span_ns;
    /* A count that fell tells of a restart, and nothing of the load. */
    if (cpus >= 0)
        target->cpus =
            isnan(target->cpus) ? cpus : cpus + (target->cpus - cpus) * exp(-span_ns / SMOOTHING_NS);
    target->found.cpu_ns = found->cpu_ns;
    target->found_ns = now_ns;
}

static struct watched *watched_new(const struct found *found, int64_t now_ns)
{
    struct watched *target = g_new(struct watched, 1);
    *target = (struct watched){
        .found = {found->kind, g_strdup(found->name), g_strdup(found->cgroup), found->cpu_ns},
        .found_ns = now_ns,
        .chosen_ns = WATCH_NEVER,
        .cpus = NAN,
        .chosen = true,
        .tried_ns = WATCH_NEVER};
    return target;
}

static int busiest_first(const void *left, const void *right)
{
    const struct watched *a = *(struct watched *const *)left, *b = *(struct watched *const *)right;
    double first = fmax(a->cpus, 0), second = fmax(b->cpus, 0);
    return first != second ? ORDER(second, first) : strcmp(a->found.name, b->found.name);
}

void watch_see(struct watch *watch, GHashTable *found, int64_t now_ns)
{
    for (guint i = watch->targets->len; i-- > 0;) {
        struct watched *target = watch->targets->pdata[i];
        const struct found *again = g_hash_table_lookup(found, target->found.name);
        target->chosen = again != NULL;
        if (again)
            see_again(target, again, now_ns);
        g_hash_table_remove(found, target->found.name);
        if (now_ns - target->found_ns > WATCH_GRACE_NS)
            g_ptr_array_remove_index_fast(watch->targets, i);
    }
    HASH_FOR_EACH(found, name, fresh)
        g_ptr_array_add(watch->targets, watched_new(fresh, now_ns));
    g_ptr_array_sort(watch->targets, busiest_first);

    unsigned room = watch->file.busiest ?: WATCH_MAX_TARGETS;
    ptr_array_foreach(struct watched, target, watch->targets) {
        target->chosen &= room > 0 && (!watch->file.busiest || target->cpus >= IDLE_CPUS);
        room -= target->chosen;
        if (target->chosen)
            target->chosen_ns = now_ns;
    }
}

static int64_t paid_at(const struct watch *watch, int64_t from_ns, double cost_ns)
{
    return (int64_t)fmin((double)from_ns + cost_ns / watch->share, LATEST_NS);
}

void watch_charge(struct watch *watch, int64_t start_ns, int64_t cost_ns)
{
    if (watch->share > 0)
        watch->paid_ns = paid_at(watch, MAX(watch->paid_ns, start_ns), (double)cost_ns);
}

void watch_inherit(struct watch *watch, struct watch *before, int64_t now_ns)
{
    if (watch->share > 0 && before->paid_ns > now_ns)
        watch->paid_ns =
            MAX(watch->paid_ns, paid_at(watch, now_ns, (double)(before->paid_ns - now_ns) * before->share));
    bool same = json_equal(watch->file.options, before->file.options);
    for (enum watch_kind kind = 0; kind < WATCH_KINDS; kind++)
        same &= json_equal(watch->file.patterns[kind], before->file.patterns[kind]);
    if (same) {
        GPtrArray *none = watch->targets;
        watch->targets = before->targets;
        before->targets = none;
    }
}

void watched_finish(struct watched *target, json_t *record, int64_t start_ns)
{
    json_decref(target->last);
    target->last = json_incref(record);
    target->last_ns = start_ns;
    target->failures = 0;
    g_clear_pointer(&target->failure, g_free);
}

void watched_fail(struct watched *target, const char *failure)
{
    target->failures++;
    g_free(target->failure);
    target->failure = g_strdup(failure);
}

int64_t watch_due_ns(const struct watch *watch, const struct watched *target)
{
    if (target->tried_ns == WATCH_NEVER)
        return watch->paid_ns - WATCH_LOAN_NS;
    return MAX(watch->paid_ns, target->tried_ns + watch->file.every_ns);
}

bool watched_is_current(const struct watched *target, int64_t now_ns)
{
    return target->chosen || now_ns - target->chosen_ns <= WATCH_GRACE_NS;
}

const json_t *watched_digest(const struct watched *target, int64_t now_ns)
{
    bool stands = watched_is_current(target, now_ns) && target->failures < WATCH_MAX_FAILURES &&
                  now_ns - target->last_ns <= WATCH_STANDS_NS;
    return stands ? json_object_get(target->last, "digest") : NULL;
}

struct turn watches_turn(const GPtrArray *watches, int64_t now_ns)
{
    struct turn turn = {.next_ns = INT64_MAX};
    for (guint i = 0; i < watches->len; i++) {
        struct watch *watch = watches->pdata[i];
        for (guint j = 0; j < watch->targets->len; j++) {
            struct watched *target = watch->targets->pdata[j];
            int64_t due_ns = target->chosen ? watch_due_ns(watch, target) : INT64_MAX;
            if (due_ns > now_ns) {
                turn.next_ns = MIN(turn.next_ns, due_ns);
            } else if (!turn.target || target->tried_ns < turn.target->tried_ns) {
                turn.watch = watch;
                turn.target = target;
            }
        }
    }
    return turn;
}
