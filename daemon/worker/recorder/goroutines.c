#include "daemon/worker/recorder/goroutines.h"

#include "base/cpu.h"

#include <elf.h>
#include <sys/uio.h>
#include <unistd.h>

#define SHARE 0.005 /* of a CPU */
#define LEAST_APART_NS (10 * NS_PER_MS)
#define NONE_APART_NS (100 * NS_PER_MS) /* while no process is Go's */
#define MOST_READ 256                   /* in one look; of more, so many are drawn */
#define MOST_LISTED (1 << 24)
#define STACK_BYTES 4096 /* of a stack, read at first */
#define MOST_STACK_BYTES 65536
#define MOST_FRAMES 128
#define MOST_DATA_BYTES (8 << 20) /* searched for the list */
#define NO_SYSCALL_OF_OURS (SLEEP_NO_SYSCALL - 1)

/* As in bpf/goroutine.h. The frame pointer is in the last word, and since Go 1.25 in the one before. */
struct g {
    uint64_t stack_low, stack_high, guards[2], panic, defer, m;
    uint64_t sp, ip, self, context, saved[3];
};

struct list {
    uint64_t rows, count, room;
};

void goroutines_init(struct goroutines *goroutines, struct paths *paths)
{
    *goroutines = (struct goroutines){.paths = paths, .lists = g_hash_table_new(NULL, NULL)};
}

void goroutines_clear(struct goroutines *goroutines)
{
    g_hash_table_unref(goroutines->lists);
    g_queue_clear_full(&goroutines->unwritten, (GDestroyNotify)json_decref);
}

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

/* One that has only just started has no list yet, so it is left for later. */
static uint64_t list_of(struct goroutines *goroutines, const struct process *process)
{
    void *key = GUINT_TO_POINTER(process->space->id), *known;
    bool young = process->born_ns && now_ns() - process->born_ns < NONE_APART_NS / 2;
    if (g_hash_table_lookup_extended(goroutines->lists, key, NULL, &known) || young)
        return young ? 0 : GPOINTER_TO_SIZE(known);
    uint64_t found = find_list(process);
    g_hash_table_insert(goroutines->lists, key, GSIZE_TO_POINTER(found));
    return found;
}

/* Reads as many of the pieces as it can with each call, so that they show nearly the same moment. One that
 * cannot be read is all zero. Each has `stride` bytes of room. Free them. */
static void *read_pieces(pid_t pid, const struct iovec *pieces, size_t count, size_t stride)
{
    char *bytes = g_malloc0_n(count + 1, stride);
    g_autofree struct iovec *rooms = g_new(struct iovec, count + 1);
    for (size_t i = 0; i < count; i++)
        rooms[i] = (struct iovec){bytes + i * stride, pieces[i].iov_len};
    for (size_t at = 0; at < count; at++) {
        ssize_t left = process_vm_readv(pid, rooms + at, count - at, pieces + at, count - at, 0);
        for (; at < count && left >= (ssize_t)pieces[at].iov_len; at++)
            left -= (ssize_t)pieces[at].iov_len;
    }
    return bytes;
}

/* On arm64 a frame's record lies just below its stack pointer. */
static uint64_t stack_start(const struct g *g)
{
    return g->sp - 8;
}

static size_t stack_size(const struct g *g, size_t most)
{
    bool parked = !g->m && g->sp > g->stack_low && g->sp < g->stack_high && g->sp % 8 == 0;
    return parked ? MIN(g->stack_high - stack_start(g), most) : 0;
}

static void walk(const struct g *g, const uint64_t *stack, size_t size, struct sample_record *record)
{
    uint64_t start = stack_start(g),
             frame = g->saved[2] >= start && g->saved[2] < g->stack_high ? g->saved[2] : g->saved[1];
    record->depth = 1;
    record->frames[0] = g->ip - 1;
    while (record->depth < MOST_FRAMES && frame >= start && frame % 8 == 0 && size >= 16 &&
           frame - start <= size - 16) {
        const uint64_t *pair = stack + (frame - start) / 8;
        record->frames[record->depth++] = pair[1] - 1;
        frame = pair[0] > frame ? pair[0] : 0;
    }
    record->cut = frame >= start && frame < g->stack_high;
}

static uint32_t path_of(struct goroutines *goroutines, pid_t pid, const struct g *g, const uint64_t *stack)
{
    struct sample_record record;
    memset(&record, 0, offsetof(struct sample_record, frames));
    record.head = (struct record){RECORD_SAMPLE, pid, pid, 0};
    record.place = 1;
    g_strlcpy(record.comm, "goroutine", sizeof(record.comm));
    walk(g, stack, stack_size(g, STACK_BYTES), &record);
    g_autofree uint64_t *whole = record.cut ? g_malloc(stack_size(g, MOST_STACK_BYTES)) : NULL;
    if (whole && read_at(pid, stack_start(g), whole, stack_size(g, MOST_STACK_BYTES)))
        walk(g, whole, stack_size(g, MOST_STACK_BYTES), &record);
    *(struct sleep_cause *)sample_cause(&record) = (struct sleep_cause){.syscall = NO_SYSCALL_OF_OURS};
    return paths_add(goroutines->paths, &record);
}

static void look_at(struct goroutines *goroutines, pid_t pid, uint64_t address)
{
    struct list list;
    if (!read_at(pid, address, &list, sizeof(list)) || !is_list(&list))
        return;
    size_t count = MIN(list.count, MOST_READ);
    struct iovec pieces[MOST_READ];
    for (size_t i = 0; i < count; i++) {
        double place = count < list.count
                           ? ((double)i + g_random_double()) * (double)list.count / (double)count
                           : (double)i;
        pieces[i] = piece(list.rows + 8 * (uint64_t)place, 8);
    }
    g_autofree uint64_t *addresses = read_pieces(pid, pieces, count, 8);
    for (size_t i = 0; i < count; i++)
        pieces[i] = piece(addresses[i], sizeof(struct g));
    g_autofree struct g *all = read_pieces(pid, pieces, count, sizeof(struct g));
    for (size_t i = 0; i < count; i++)
        pieces[i] =
            piece(stack_start(&all[i]), all[i].self == addresses[i] ? stack_size(&all[i], STACK_BYTES) : 0);
    g_autofree uint64_t *stacks = read_pieces(pid, pieces, count, STACK_BYTES);
    json_t *ids = json_array();
    for (size_t i = 0; i < count; i++) {
        uint32_t id = pieces[i].iov_len ? path_of(goroutines, pid, &all[i], stacks + i * STACK_BYTES / 8) : 0;
        if (id)
            json_array_append_new(ids, json_integer(id));
    }
    g_queue_push_tail(&goroutines->unwritten,
                      json_pack("{ss sI sf so}", "type", "parked", "look", (json_int_t)goroutines->looks,
                                "weight", (double)list.count / (double)count, "paths", ids));
}

int64_t goroutines_look(struct goroutines *goroutines)
{
    int64_t start_ns = now_ns(), before_ns = cpu_used_by_ns(getpid());
    if (start_ns < goroutines->due_ns)
        return goroutines->due_ns;
    bool any = false;
    guint searched = g_hash_table_size(goroutines->lists);
    TARGETS_FOR_EACH(&goroutines->paths->locations->session->targets, process) {
        uint64_t list = process->role == ROLE_TARGET && process->space ? list_of(goroutines, process) : 0;
        if (list)
            look_at(goroutines, process->pid, list);
        any |= list != 0;
    }
    goroutines->looks += any;
    double cost_ns =
        searched == g_hash_table_size(goroutines->lists) ? (double)(cpu_used_by_ns(getpid()) - before_ns) : 0;
    double apart_ns = any ? MAX(cost_ns / SHARE, LEAST_APART_NS) : NONE_APART_NS;
    return goroutines->due_ns = start_ns + (int64_t)(apart_ns * g_random_double_range(0.5, 1.5));
}

json_t *goroutines_record(struct goroutines *goroutines)
{
    return g_queue_pop_head(&goroutines->unwritten);
}
