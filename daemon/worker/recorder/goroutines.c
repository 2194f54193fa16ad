#include "daemon/worker/recorder/goroutines.h"

#include "base/order.h"

#include <elf.h>
#include <sys/uio.h>

#define MOST_FOLLOWED 160
#define DRAWN 96
#define MOST_READ (MOST_FOLLOWED + DRAWN)
#define MOST_LISTED (1 << 24)
#define STACK_BYTES 3072 /* of a stack, read at first */
#define MOST_STACK_BYTES 65536
#define MOST_FRAMES 128
#define MOST_DATA_BYTES (8 << 20) /* searched for the list */

enum {
    G_RUNNABLE = 1,
    G_WAITING = 4,
    G_STATUS = 0xff, /* the collector sets a bit above these */
};

/* As in bpf/goroutine.h. The frame pointer is the last of `saved`, and since Go 1.25 the one before. */
struct g {
    uint64_t stack_low, stack_high, guards[2], panic, defer, m;
    uint64_t sp, ip, self, context, saved[3];
    uint64_t syscall[4];
    uint64_t tail[7]; /* a struct g_tail, which begins a word later in Go 1.23 and 1.24 */
};

struct g_tail {
    uint64_t status, id, link, waiting_since, flags;
    uint64_t stamp; /* one of its bytes counts how often it has stopped running */
};

struct list {
    uint64_t rows, count, room;
};

/* As the last look found it. */
struct goroutine {
    uint64_t address, stamp, sp, moved_look;
    struct sighting sighting;
    bool known;
};

struct goroutines {
    uint64_t list, looks;
    unsigned tail_shift;
    GArray *read;        /* struct goroutine: those followed, and then those drawn */
    GHashTable *sampled; /* addresses, since the last draw */
    char *stacks;        /* room for the first bytes of each */
};

static struct iovec piece(uint64_t address, size_t size)
{
    return (struct iovec){GSIZE_TO_POINTER(address), size};
}

static bool read_at(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec there = piece(address, size);
    return process_vm_readv(pid, &(struct iovec){bytes, size}, 1, &there, 1, 0) == (ssize_t)size;
}

static bool is_list(const struct list *list)
{
    return list->rows >= 1 << 16 && list->rows % 8 == 0 && list->count && list->count <= list->room &&
           list->room <= MOST_LISTED;
}

/* The main goroutine is the first, and knows its own address. A stripped program has no name for the list. */
static uint64_t search_data(pid_t pid, uint64_t start, size_t size)
{
    g_autofree uint64_t *words = g_malloc(size);
    uint64_t found = 0, most = 0;
    for (size_t i = 0, count = read_at(pid, start, words, size) ? size / 8 : 0; i + 2 < count; i++) {
        struct list list = {words[i], words[i + 1], words[i + 2]};
        uint64_t first;
        struct g g;
        if (is_list(&list) && list.count > most && read_at(pid, list.rows, &first, sizeof(first)) &&
            read_at(pid, first, &g, sizeof(g)) && g.self == first && g.stack_low < g.stack_high) {
            found = start + 8 * i;
            most = list.count;
        }
    }
    return found;
}

static uint64_t find_list(const struct process *process)
{
    SPACE_FOR_EACH_MODULE(process->space, mapping) {
        for (guint i = mapping->module->is_go ? mapping->module->segments->len : 0; i-- > 0;) {
            const Elf64_Phdr *data = &g_array_index(mapping->module->segments, Elf64_Phdr, i);
            uint64_t found = data->p_flags & PF_W
                                 ? search_data(process->pid, (mapping->bias + data->p_vaddr) & ~7UL,
                                               MIN(data->p_memsz, data->p_filesz + MOST_DATA_BYTES))
                                 : 0;
            if (found)
                return found;
        }
    }
    return 0;
}

struct goroutines *goroutines_find(const struct process *process)
{
    uint64_t address = find_list(process), first;
    struct list list;
    struct g g;
    if (!address || !read_at(process->pid, address, &list, sizeof(list)) ||
        !read_at(process->pid, list.rows, &first, sizeof(first)) ||
        !read_at(process->pid, first, &g, sizeof(g)))
        return NULL;
    struct goroutines *goroutines = g_new(struct goroutines, 1);
    *goroutines = (struct goroutines){.list = address,
                                      .tail_shift = g.tail[2] == 1, /* which is the main goroutine's id */
                                      .read = g_array_new(false, false, sizeof(struct goroutine)),
                                      .sampled = g_hash_table_new(NULL, NULL),
                                      .stacks = g_malloc_n(MOST_READ, STACK_BYTES)};
    return goroutines;
}

void goroutines_free(struct goroutines *goroutines)
{
    if (!goroutines)
        return;
    g_array_unref(goroutines->read);
    g_hash_table_unref(goroutines->sampled);
    g_free(goroutines->stacks);
    g_free(goroutines);
}

void goroutines_follow(struct goroutines *goroutines, uint64_t address)
{
    if (g_hash_table_size(goroutines->sampled) < MOST_FOLLOWED)
        g_hash_table_add(goroutines->sampled, GSIZE_TO_POINTER(address));
}

/* Reads as many of the pieces as it can with each call, so that they show nearly the same moment. Each has
 * `stride` bytes of room. One that cannot be read is left with a length of 0. */
static void read_pieces(pid_t pid, struct iovec *pieces, size_t count, void *bytes, size_t stride)
{
    struct iovec rooms[MOST_READ];
    for (size_t i = 0; i < count; i++)
        rooms[i] = (struct iovec){(char *)bytes + i * stride, pieces[i].iov_len};
    for (size_t at = 0; at < count; at++) {
        ssize_t left = process_vm_readv(pid, rooms + at, count - at, pieces + at, count - at, 0);
        for (; at < count && MAX(left, 0) >= (ssize_t)pieces[at].iov_len; at++)
            left -= (ssize_t)pieces[at].iov_len;
        if (at < count)
            pieces[at].iov_len = 0;
    }
}

static void add(struct goroutines *goroutines, uint64_t address, double weight, bool known)
{
    struct goroutine added = {address, .moved_look = weight > 1 ? 0 : goroutines->looks,
                              .sighting.weight = weight, .known = known};
    g_array_append_val(goroutines->read, added);
}

/* The list only grows. */
static void follow_all(struct goroutines *goroutines, pid_t pid, const struct list *list)
{
    uint64_t addresses[MOST_READ], had = goroutines->read->len;
    if (list->count > had && read_at(pid, list->rows, addresses, 8 * list->count))
        for (uint64_t i = had; i < list->count; i++)
            add(goroutines, addresses[i], 1, goroutines->looks > 1);
}

COMPARATOR(latest_moved_first, struct goroutine, ORDER(b.moved_look, a.moved_look));

/* Who is followed depends only on the past, and those drawn stand for all others, so no count is biased. */
static void draw(struct goroutines *goroutines, pid_t pid, const struct list *list)
{
    GArray *read = goroutines->read;
    array_foreach(struct goroutine, goroutine, read) {
        if (g_hash_table_remove(goroutines->sampled, GSIZE_TO_POINTER(goroutine->address)))
            goroutine->moved_look = goroutines->looks;
        goroutine->sighting.weight = 1;
    }
    HASH_FOR_EACH(goroutines->sampled, address, same)
        add(goroutines, GPOINTER_TO_SIZE(address), 1, false);
    g_hash_table_remove_all(goroutines->sampled);
    g_array_sort(read, latest_moved_first);
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
    guint kept = 0;
    for (; kept < MIN(read->len, MOST_FOLLOWED) && g_array_index(read, struct goroutine, kept).moved_look;
         kept++)
        g_hash_table_add(followed, GSIZE_TO_POINTER(g_array_index(read, struct goroutine, kept).address));
    g_array_set_size(read, kept);
    double weight = (double)list->count / DRAWN;
    struct iovec pieces[DRAWN];
    uint64_t addresses[DRAWN];
    for (size_t i = 0; i < DRAWN; i++)
        pieces[i] = piece(list->rows + 8 * (uint64_t)(((double)i + g_random_double()) * weight), 8);
    read_pieces(pid, pieces, DRAWN, addresses, 8);
    for (size_t i = 0; i < DRAWN; i++)
        if (pieces[i].iov_len && !g_hash_table_contains(followed, GSIZE_TO_POINTER(addresses[i])))
            add(goroutines, addresses[i], weight, false);
}

/* On arm64 a frame's record lies just below its stack pointer. */
static uint64_t stack_start(const struct g *g)
{
    return g->sp - 8;
}

static size_t stack_size(const struct g *g, size_t most)
{
    bool whole = g->sp > g->stack_low && g->sp < g->stack_high && g->sp % 8 == 0;
    return whole ? MIN(g->stack_high - stack_start(g), most) : 0;
}

/* The part of a stack that was read. */
struct window {
    uint64_t start, size;
    const uint64_t *words;
};

static bool shows(struct window window, uint64_t address)
{
    return address >= window.start && address % 8 == 0 && address - window.start < window.size / 8 * 8;
}

static uint64_t word_at(struct window window, uint64_t address)
{
    return shows(window, address) ? window.words[(address - window.start) / 8] : 0;
}

/* A mutex or a channel is the first argument of the function that calls gopark(), which keeps it in its
 * caller's frame. That of a select is its cases, of two words each. */
static uint64_t awaited_at(struct window window, uint64_t frame)
{
    uint64_t parking = word_at(window, frame);
#ifdef __aarch64__
    parking = word_at(window, parking);
#endif
    uint64_t argument = word_at(window, parking + 16);
    return shows(window, argument) ? word_at(window, argument) + word_at(window, argument + 16) : argument;
}

static void walk(const struct g *g, struct window window, pid_t pid, struct paths *paths,
                 struct sighting *sighting)
{
    uint64_t first = g->saved[2] >= window.start && g->saved[2] < g->stack_high ? g->saved[2] : g->saved[1];
    g_autofree uint64_t *whole = NULL;
    uint64_t frames[MOST_FRAMES] = {g->ip - 1}, frame = first;
    size_t depth = 1;
    while (depth < MOST_FRAMES && frame >= window.start && frame < g->stack_high) {
        size_t size = stack_size(g, MOST_STACK_BYTES);
        if (!shows(window, frame + 8) && !whole && read_at(pid, window.start, whole = g_malloc(size), size))
            window = (struct window){window.start, size, whole};
        if (!shows(window, frame + 8))
            break;
        frames[depth++] = word_at(window, frame + 8) - 1;
        frame = word_at(window, frame) > frame ? word_at(window, frame) : 0;
    }
    sighting->object = awaited_at(window, first);
    /* It has not started yet, or ran on while it was read. */
    sighting->path = depth > 2 ? paths_add_parked(paths, pid, frames, depth,
                                                  frame >= window.start && frame < g->stack_high)
                               : 0;
}

/* Returns whether its stack has to be read. One that has not run is where it was. */
static bool compare(const struct goroutines *goroutines, struct goroutine *goroutine, const struct g *g)
{
    struct g_tail tail;
    memcpy(&tail, g->tail + goroutines->tail_shift, sizeof(tail));
    uint64_t status = tail.status & G_STATUS;
    bool real = g->self == goroutine->address && tail.id, first = !goroutine->known;
    bool still = tail.stamp == goroutine->stamp && g->sp == goroutine->sp;
    if (!real || (!first && !still))
        goroutine->moved_look = real ? goroutines->looks : 0;
    goroutine->stamp = tail.stamp;
    goroutine->sp = g->sp;
    goroutine->known = true;
    goroutine->sighting.state = status == G_RUNNABLE ? TASK_READY
                                : first              ? TASK_UNSEEN
                                : still              ? TASK_STILL
                                                     : TASK_MOVED;
    bool parked = real && !g->m && (status == G_RUNNABLE || status == G_WAITING);
    if (!parked || !still)
        goroutine->sighting.path = 0;
    return parked && !goroutine->sighting.path;
}

bool goroutines_see(struct goroutines *goroutines, pid_t pid, struct paths *paths, GArray *sightings)
{
    struct list list;
    if (!read_at(pid, goroutines->list, &list, sizeof(list)) || !is_list(&list))
        return false;
    goroutines->looks++;
    if (list.count <= MOST_READ)
        follow_all(goroutines, pid, &list);
    else if (goroutines->looks % TASK_LOOKS_PER_DRAW == 1)
        draw(goroutines, pid, &list);
    struct goroutine *all = (void *)goroutines->read->data;
    size_t count = goroutines->read->len;
    struct iovec pieces[MOST_READ];
    struct g gs[MOST_READ];
    for (size_t i = 0; i < count; i++)
        pieces[i] = piece(all[i].address, sizeof(struct g));
    read_pieces(pid, pieces, count, gs, sizeof(struct g));
    for (size_t i = 0; i < count; i++) {
        gs[i] = pieces[i].iov_len ? gs[i] : (struct g){0};
        pieces[i] = piece(stack_start(&gs[i]),
                          compare(goroutines, &all[i], &gs[i]) ? stack_size(&gs[i], STACK_BYTES) : 0);
    }
    read_pieces(pid, pieces, count, goroutines->stacks, STACK_BYTES);
    for (size_t i = 0; i < count; i++) {
        struct window window = {stack_start(&gs[i]), pieces[i].iov_len,
                                (void *)(goroutines->stacks + i * STACK_BYTES)};
        if (window.size)
            walk(&gs[i], window, pid, paths, &all[i].sighting);
        if (all[i].sighting.path)
            g_array_append_val(sightings, all[i].sighting);
    }
    return true;
}
