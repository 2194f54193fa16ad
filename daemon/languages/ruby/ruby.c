/* From 3.3 on, Ruby exports neither its machine nor its threads' contexts, so both are found by how they
 * point to each other. */
#include "daemon/languages/ruby/ruby.h"

#include "causald/languages/ruby.h"
#include "daemon/languages/ruby/code.h"

#define MOST_ATTEMPTS 12 /* while it may be starting */
#define PAGE_WORDS 512
#define DATA_PAGES 64    /* around an exported variable, within which the machine's lies */
#define STORAGE_PAGES 16 /* below a thread's pointer */
#define THREAD_WORDS 64
#define MACHINE_MAIN_THREAD 40
#define THREAD_MACHINE 32
#define THREAD_CONTEXT 40 /* from 3.2 on, its native thread is there, and the context next */

struct ruby {
    unsigned version, attempts;
    struct ruby_facts facts;
};

static bool is_pointer(uint64_t word)
{
    return word >= 1 << 16 && word < UINT64_C(1) << 47 && word % 8 == 0;
}

static uint64_t find_main_thread(const struct remote *remote, uint64_t variable)
{
    for (int i = 0; i < DATA_PAGES; i++) {
        uint64_t words[PAGE_WORDS], page = variable / sizeof(words) + (i % 2 ? -(i + 1) / 2 : i / 2);
        if (!remote_read(remote, page * sizeof(words), words, sizeof(words)))
            continue;
        for (size_t j = 0; j < PAGE_WORDS; j++) {
            uint64_t thread = is_pointer(words[j]) ? remote_word(remote, words[j] + MACHINE_MAIN_THREAD) : 0;
            uint64_t head[THREAD_MACHINE / 8 + 1];
            if (is_pointer(thread) && remote_read(remote, thread, head, sizeof(head)) &&
                head[THREAD_MACHINE / 8] == words[j] &&
                head[THREAD_MACHINE / 8 - 1] == remote_word(remote, words[j] + MACHINE_MAIN_THREAD - 8) &&
                remote_word(remote, head[0] + 8) == thread)
                return thread;
        }
    }
    return 0;
}

/* Among the words of a structure. A thread's pointer leads to a copy of itself. */
static uint64_t find_thread_pointer(const struct remote *remote, uint64_t structure)
{
    for (size_t i = 0; i < THREAD_WORDS; i++) {
        uint64_t word = remote_word(remote, structure + i * sizeof(word)), start[2];
        if (is_pointer(word) && remote_read(remote, word, start, sizeof(start)) && start[0] == word &&
            start[1] != word)
            return word;
    }
    return 0;
}

/* The way from one thread to its context is the way for all. */
static int64_t find_context_offset(const struct remote *remote, unsigned version)
{
    uint64_t thread = find_main_thread(remote, remote_address(remote, "rb_cObject"));
    uint64_t pointer =
        find_thread_pointer(remote, version < 302 ? thread : remote_word(remote, thread + THREAD_CONTEXT));
    uint64_t context = remote_word(remote, thread + THREAD_CONTEXT + (version < 302 ? 0 : 8));
    for (int64_t end = 0; pointer && context && end > -STORAGE_PAGES * PAGE_WORDS; end -= THREAD_WORDS) {
        uint64_t words[THREAD_WORDS];
        if (!remote_read(remote, pointer + (end - THREAD_WORDS) * 8, words, sizeof(words)))
            break;
        for (int i = THREAD_WORDS; i--;)
            if (words[i] == context)
                return (end - THREAD_WORDS + i) * 8;
    }
    return 0;
}

static int attach(struct remote *remote, struct runtime_facts *shared, struct error *error)
{
#ifdef __aarch64__
    return error_set(error, -ENOTSUP, "its frames are read only on x86-64");
#endif
    struct ruby *ruby = remote->state = remote->state ?: g_new0(struct ruby, 1);
    uint32_t numbers[2];
    if (!remote_read(remote, remote_address(remote, "ruby_api_version"), numbers, sizeof(numbers)))
        return ++ruby->attempts < MOST_ATTEMPTS
                   ? -EAGAIN
                   : error_set(error, -ENOTSUP, "it does not export Ruby's symbols");
    ruby->version = 100 * numbers[0] + numbers[1];
    if (ruby->version < 300 || ruby->version > 400)
        return error_set(error, -ENOTSUP, "it is version %u.%u", numbers[0], numbers[1]);
    ruby->facts.call_bytes = ruby->version == 301 || ruby->version == 302 ? 64 : 56;
    ruby->facts.context_offset = ruby->facts.context_offset ?: find_context_offset(remote, ruby->version);
    if (!ruby->facts.context_offset)
        return ++ruby->attempts < MOST_ATTEMPTS
                   ? -EAGAIN
                   : error_set(error, -ENOTSUP, "its threads are not where %u.%u keeps them", numbers[0],
                               numbers[1]);
    shared->walker = WALKER_RUBY;
    memcpy(shared->words, &ruby->facts, sizeof(ruby->facts));
    return 0;
}

static bool describe(struct remote *remote, struct managed_frame frame, int64_t time_ns G_GNUC_UNUSED,
                     GArray *places)
{
    const struct ruby *ruby = remote->state;
    return ruby_describe_code(remote, ruby->version, frame, places);
}

const struct language language_ruby = {
    .name = "Ruby",
    .binaries = (const char *const[]){"ruby", "ruby[0-9]*", "ruby-mri", "libruby*", NULL},
    .marks = 4,
    .reader = &(const struct language_reader){.attach = attach, .describe = describe, .release = g_free},
    .remedy = "run it with Ruby 3.0 to 4.0",
};
