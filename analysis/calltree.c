/* The stacks are sorted by their names from the outside in, so that each node is a range of them. */
#include "analysis/calltree.h"

#include "model/graph/graph.h"

#include <math.h>

#define LEAST_WEIGHT 0.1 /* percent; it is doubled until the nodes are few enough */
#define MOST_NODES 2000
#define BUDGET_STEPS 1e8 /* replayed for the large nodes: a few seconds */
#define LARGE_SHARE 2.0  /* smaller nodes are read off the slopes */
#define CALL "call:"
#define ROOT "all"

struct branch {
    GPtrArray *names; /* from the root inwards */
    double share, waited;
    uint32_t path;
    bool waits;
};

struct range {
    guint node, first, end;
    double own; /* of its weight, what no child has */
};

static void branch_clear(void *branch)
{
    g_ptr_array_unref(((struct branch *)branch)->names);
}

static void node_clear(void *node)
{
    g_free(((struct call_node *)node)->answers);
    subject_free(((struct call_node *)node)->subject);
}

/* What starts a thread is the same for all, and is left out. */
static GPtrArray *names_of(const struct profile_frame *const *frames, size_t depth)
{
    size_t own = depth;
    while (own && !frames[own - 1]->in_scope)
        own--;
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_add(names, ROOT);
    for (size_t i = own ?: depth; i-- > 0;) {
        if (frames[i]->outer && names->pdata[names->len - 1] != frames[i]->outer)
            g_ptr_array_add(names, (char *)frames[i]->outer);
        g_ptr_array_add(names, (char *)frames[i]->function);
    }
    return names;
}

static bool only_forwards(const struct forecaster *forecaster, const struct profile_location *wait)
{
    ptr_array_foreach(const struct subject, subject, forecaster->subjects)
        if (subject->location == wait)
            return subject->overlaps;
    return false;
}

/* A wait or a GPU's kernel is a leaf of its own, and has no samples. */
static void add_path(GArray *branches, const struct forecaster *forecaster, const struct replayable *run,
                     const struct profile_path *path)
{
    const struct profile_frame *const *frames = (const void *)path->frames->pdata;
    uint32_t index = run->first_path + path->id - 1;
    if (path->samples > 0)
        g_array_append_val(branches,
                           ((struct branch){names_of(frames, path->frames->len),
                                            100 * path->samples / forecaster->samples, 0, index, false}));
    bool kernel = wait_call_at(run->run->recording->model, path->id) == WAIT_KERNEL && path->locations->len;
    double waited =
        100 * (kernel ? run->graph->script.stacks.rows[path->id].waited_ns / forecaster->replayed_ns
                      : forecaster->waited[index].ns / NS_PER_S);
    /* A command's path has none. It stands for waits that have paths of their own. */
    const struct profile_location *location = kernel ? path->locations->pdata[0] : path->sleep.location;
    if (!location || !(waited > 0) || (!kernel && only_forwards(forecaster, location)))
        return;
    struct branch branch = {names_of(frames, path->frames->len), 0, waited, index, !kernel};
    g_ptr_array_add(branch.names, (char *)location->label);
    g_array_append_val(branches, branch);
}

static void add_paths(GArray *branches, const struct forecaster *forecaster)
{
    for (guint i = 0; i < forecaster->runs->len; i++) {
        const struct replayable *run = &g_array_index(forecaster->runs, struct replayable, i);
        for (guint j = 0; j < run->run->recording->paths->len; j++)
            add_path(branches, forecaster, run, run->run->recording->paths->pdata[j]);
    }
}

static void add_stacks(GArray *branches, const GPtrArray *stacks)
{
    double samples = 0;
    for (guint i = 0; i < stacks->len; i++)
        samples += ((const struct profile_stack *)stacks->pdata[i])->count;
    for (guint i = 0; samples > 0 && i < stacks->len; i++) {
        const struct profile_stack *stack = stacks->pdata[i];
        g_array_append_val(branches, ((struct branch){names_of(stack->frames, stack->depth),
                                                      100 * stack->count / samples, 0, 0, false}));
    }
}

static const char *name_at(const struct branch *branch, unsigned depth)
{
    return depth < branch->names->len ? branch->names->pdata[depth] : NULL;
}

static int by_names(const void *left, const void *right)
{
    for (unsigned depth = 0;; depth++) {
        const char *a = name_at(left, depth), *b = name_at(right, depth);
        int order = a == b ? 0 : g_strcmp0(a, b);
        if (order || !a)
            return order;
    }
}

struct grower {
    const struct branch *branches;
    GArray *nodes, *ranges;
    double least;
};

/* Returns its weight, or 0 if it is left out. */
static double grow(struct grower *grower, const char *name, unsigned depth, guint first, guint end)
{
    struct call_node node = {.name = name, .depth = depth};
    for (guint i = first; i < end; i++) {
        node.share += grower->branches[i].share;
        node.waited += grower->branches[i].waited;
    }
    if (node.share + node.waited < grower->least || grower->nodes->len > MOST_NODES)
        return 0;
    node.wait = node.share == 0 && grower->branches[end - 1].names->len == depth + 1;
    struct range range = {grower->nodes->len, first, end, node.share + node.waited};
    g_array_append_val(grower->nodes, node);
    g_array_set_size(grower->ranges, grower->nodes->len);
    for (guint next = first; first < end; first = next) {
        const char *child = name_at(&grower->branches[first], depth + 1);
        while (next < end && g_strcmp0(name_at(&grower->branches[next], depth + 1), child) == 0)
            next++;
        range.own -= child ? grow(grower, child, depth + 1, first, next) : 0;
    }
    g_array_index(grower->ranges, struct range, range.node) = range;
    return node.share + node.waited;
}

/* A node that is not asked is drawn as the sum of its children, which lacks just its own part. */
COMPARATOR(most_own_first, struct range, ORDER(b.own, a.own));

static int by_path(const void *left, const void *right)
{
    return (int)(*(const struct branch *const *)left)->path -
           (int)(*(const struct branch *const *)right)->path;
}

static struct subject *subject_of(const struct forecaster *forecaster, const char *name, GPtrArray *branches)
{
    bool only_waits = true;
    ptr_array_foreach(const struct branch, branch, branches)
        only_waits &= branch->waits;
    struct subject *subject = subject_new_picked(only_waits ? "wait" : "call", name);
    g_ptr_array_sort(branches, by_path);
    ptr_array_foreach(const struct branch, branch, branches)
        subject_add_path(subject, forecaster, branch->path);
    return subject;
}

/* The names of a branch from one depth to another, as ";A;B;". */
static GString *chain_of(const struct branch *branch, unsigned first, unsigned last)
{
    GString *chain = g_string_new(";");
    for (unsigned depth = first; depth <= last; depth++)
        g_string_append_c(g_string_append(chain, name_at(branch, depth)), ';');
    return chain;
}

struct mention {
    guint branch, depth;
};

/* By name, a GArray of where it stands. */
static GHashTable *find_mentions(const struct branch *branches, guint count)
{
    GHashTable *all = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < count; i++) {
        for (guint depth = 0; depth < branches[i].names->len; depth++) {
            char *name = branches[i].names->pdata[depth];
            GArray *mentions = g_hash_table_lookup(all, name);
            if (!mentions)
                g_hash_table_insert(all, name, mentions = g_array_new(false, false, sizeof(struct mention)));
            g_array_append_val(mentions, ((struct mention){i, depth}));
        }
    }
    return all;
}

/* How many of its callers tell a node from all others of its name. */
static unsigned callers_needed(const struct branch *branches, const struct range *range, unsigned depth,
                               const GArray *mentions)
{
    unsigned needed = 0;
    for (guint i = 0; i < mentions->len; i++) {
        struct mention other = g_array_index(mentions, struct mention, i);
        if (other.branch >= range->first && other.branch < range->end)
            continue;
        unsigned alike = 1;
        while (alike < MIN(depth, other.depth + 1) &&
               g_str_equal(name_at(&branches[range->first], depth - alike),
                           name_at(&branches[other.branch], other.depth - alike)))
            alike++;
        needed = MAX(needed, alike);
    }
    return needed;
}

static void name_nodes(const struct grower *grower, guint branch_count, const struct forecaster *forecaster)
{
    g_autoptr(GHashTable) mentions = find_mentions(grower->branches, branch_count);
    for (guint i = 0; i < grower->nodes->len; i++) {
        struct call_node *node = &g_array_index(grower->nodes, struct call_node, i);
        const struct range *range = &g_array_index(grower->ranges, struct range, i);
        unsigned callers =
            callers_needed(grower->branches, range, node->depth, g_hash_table_lookup(mentions, node->name));
        g_autoptr(GString) chain =
            chain_of(&grower->branches[range->first], node->depth - callers, node->depth);
        g_autofree char *name = g_strdup_printf(CALL "%.*s", (int)chain->len - 2, chain->str + 1);
        g_autoptr(GPtrArray) branches = g_ptr_array_new();
        for (guint j = range->first; j < range->end; j++)
            g_ptr_array_add(branches, (void *)&grower->branches[j]);
        node->subject = subject_of(forecaster, name, branches);
    }
}

/* In a chain of calls, each node is its only child. */
static bool is_its_child(const struct range *ranges, guint count, guint node)
{
    return node + 1 < count && ranges[node + 1].first == ranges[node].first &&
           ranges[node + 1].end == ranges[node].end;
}

static void ask_nodes(const struct grower *grower, const struct forecaster *forecaster)
{
    struct call_node *nodes = (void *)grower->nodes->data;
    const struct range *ranges = (const void *)grower->ranges->data;
    g_autoptr(GArray) order = g_array_copy(grower->ranges);
    g_array_sort(order, most_own_first);
    g_autofree struct faster *changes = g_new(struct faster, order->len);
    g_autofree struct inquiry *inquiries = g_new(struct inquiry, order->len);
    g_autofree guint *asked = g_new(guint, order->len);
    guint count = 0;
    double budget = fmax(BUDGET_STEPS / (double)(forecaster->steps + 1), 30);
    for (guint i = 0; i < order->len; i++) {
        const struct range *range = &g_array_index(order, struct range, i);
        const struct call_node *node = &nodes[range->node];
        bool large = node->share > LARGE_SHARE || node->waited > 0;
        if (is_its_child(ranges, order->len, range->node) || (large && budget-- < 1))
            continue;
        asked[count] = range->node;
        changes[count] = (struct faster){node->subject, FORECAST_SPEEDUP};
        inquiries[count] = (struct inquiry){.changes = &changes[count], .count = 1};
        count++;
    }
    forecaster_ask(forecaster, inquiries, count);
    for (guint i = 0; i < count; i++)
        nodes[asked[i]].answers = inquiries[i].answers;
    for (guint i = order->len; i-- > 0;)
        if (is_its_child(ranges, order->len, i))
            nodes[i].answers =
                g_memdup2(nodes[i + 1].answers, forecaster->pooled.point_count * sizeof(struct answer));
}

GArray *calltree_new(const struct profile *profile, const struct forecaster *forecaster)
{
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(struct branch));
    g_array_set_clear_func(branches, branch_clear);
    if (forecaster)
        add_paths(branches, forecaster);
    else
        add_stacks(branches, profile->stacks.rows);
    g_array_sort(branches, by_names);

    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct range));
    struct grower grower = {(const void *)branches->data, g_array_new(false, false, sizeof(struct call_node)),
                            ranges, LEAST_WEIGHT / 2};
    g_array_set_clear_func(grower.nodes, node_clear);
    do {
        g_array_set_size(grower.nodes, 0);
        g_array_set_size(ranges, 0);
        grower.least *= 2;
        grow(&grower, ROOT, 0, 0, branches->len);
    } while (grower.nodes->len > MOST_NODES);
    if (forecaster) {
        name_nodes(&grower, branches->len, forecaster);
        ask_nodes(&grower, forecaster);
    }
    return grower.nodes;
}

bool calltree_is_call(const char *text)
{
    return g_str_has_prefix(text, CALL) && text[strlen(CALL)] != ':'; /* call::back is in a namespace */
}

int calltree_find(const struct forecaster *forecaster, const char *text, struct subject **subject,
                  struct error *error)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct branch));
    g_array_set_clear_func(all, branch_clear);
    add_paths(all, forecaster);
    g_autofree char *wanted = g_strdup_printf(";%s;", text + strlen(CALL));
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        struct branch *branch = &g_array_index(all, struct branch, i);
        g_autoptr(GString) chain = chain_of(branch, 0, branch->names->len - 1);
        if (strstr(chain->str, wanted))
            g_ptr_array_add(found, branch);
    }
    if (!found->len)
        return error_set(error, -ENOENT,
                         "the recording has no '%s'; give each function's whole name, callers first", text);
    *subject = subject_of(forecaster, text, found);
    return 0;
}
