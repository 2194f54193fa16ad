#include "profile/waiters.h"

#include "profile/labels.h"

#include <fnmatch.h>
#include <string.h>

/* clang-format off */
static const char *const lock_words[] = {"lock", "locked", "mutex", "rwlock", "rdlock", "wrlock", "timedlock", "flock",
    NULL};
static const char *const other_wait_words[] = {"cond", "condition", "condvar", "barrier", "join", NULL};

/* A name made of these and the above alone is that of a wrapper, which all kinds of wait pass through. */
static const char *const wrapper_words[] = {
    "wait", "timedwait", "sleep", "usleep", "nanosleep", "delay", "park", "block", "acquire", "futex", "sem", "sema",
    "semaphore", "latch", "event", "poll", "epoll", "select", "variable", "read", "pread", "readv", "write",
    "pwrite", "writev", "pwritev", "send", "recv", "sync", "fsync", "fdatasync", "syscall",
    "file", "fd", "socket", "set", "thread", "pthread", "proc", "process",
    "do", "or", "on", "for", "until", "all", "exact", "full", "raw", "safe", "secure", "slow", "timed", "timeout",
    "contended", "extended", "internal", "impl", "shared", "exclusive", "rw", "lw", "us", "ms", "ns",
    "std", "sys", "os", "unix", "posix", "linux", "io", "runtime", "g", "pg", "uv", "ngx", "apr",
    NULL};
/* clang-format on */

static const char *const starters[] = {
    "main",         "_start", "__libc_start_main", "__libc_start_call_main",
    "start_thread", "clone",  "__clone",           "clone3",
    "__clone3",     NULL};

/* A runtime that parks threads on a futex for any reason tells that by the function that was called. */
static const struct waiter_reason reasons[] = {
    {"java.lang.Thread.sleep*", "a timer", WAIT_SLEEP, SLEEP_RELAYED},
    {"JVM_Sleep*", "a timer", WAIT_SLEEP, SLEEP_RELAYED},
    {"ObjectMonitor::[eE]nter*", "a monitor", WAIT_LOCK, 0},
    {"ObjectSynchronizer::enter*", "a monitor", WAIT_LOCK, 0},
    {"*Runtime*::*monitorenter*", "a monitor", WAIT_LOCK, 0},
    {"SharedRuntime::*monitor_locking*", "a monitor", WAIT_LOCK, 0},
    {"java.util.concurrent.locks.ReentrantLock.*[lL]ock*", "a ReentrantLock", WAIT_LOCK, 0},
    {"java.util.concurrent.locks.ReentrantReadWriteLock$*Lock.*[lL]ock*", "a ReentrantReadWriteLock",
     WAIT_LOCK, 0},
    {"java.util.concurrent.locks.StampedLock.*Lock*", "a StampedLock", WAIT_LOCK, 0},
    {"java.util.concurrent.Semaphore.*[aA]cquire*", "a Semaphore", WAIT_LOCK, SLEEP_POOLED},
    {"java.util.concurrent.CyclicBarrier.await", "the other threads", WAIT_BARRIER, 0},
    {"*.pool2.impl.GenericObjectPool.borrowObject", "an object of a pool", WAIT_LOCK, SLEEP_POOLED},
    {"com.zaxxer.hikari.util.ConcurrentBag.borrow", "a connection of HikariCP's pool", WAIT_LOCK,
     SLEEP_POOLED},
};

static const struct waiter_reason *reason_of(const char *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (fnmatch(reasons[i].function, function, 0) == 0)
            return &reasons[i];
    return NULL;
}

struct reading {
    bool wrapper, locks, meets, waits_otherwise;
};

/* Words end at whatever is no letter, and where the case changes: LWLock is two. */
static size_t word_length(const char *text)
{
    size_t length = 1;
    while (g_ascii_islower(text[length]) ||
           (g_ascii_isupper(text[length]) && g_ascii_isupper(text[length - 1]) &&
            !g_ascii_islower(text[length + 1])))
        length++;
    return length;
}

static struct reading read_name(const char *name)
{
    struct reading reading = {.wrapper = true};
    for (const char *at = name; *at && *at != '<';) {
        size_t length = g_ascii_isalpha(*at) ? word_length(at) : 0;
        g_autofree char *word = g_ascii_strdown(at, (gssize)length);
        bool locks = g_strv_contains(lock_words, word), other = g_strv_contains(other_wait_words, word);
        reading.locks |= locks;
        reading.meets |= g_str_equal(word, "barrier");
        reading.waits_otherwise |= other;
        reading.wrapper &= length ? locks || other || g_strv_contains(wrapper_words, word) : !(*at & 0x80);
        at += MAX(length, 1);
    }
    reading.wrapper = (reading.wrapper && name[0] != '<') || g_str_has_prefix(name, "(anonymous at ");
    return reading;
}

/* The lower, the better it names the wait. */
enum fitness {
    FIT_OWN,
    FIT_OWN_WRAPPER,
    FIT_MAIN,
    FIT_LIBRARY,
    FIT_NONE,
};

static enum fitness fitness_of(const struct profile_frame *frame, const char *name, struct reading reading)
{
    if (g_strv_contains(starters, name))
        return frame->in_scope && g_str_equal(name, "main") ? FIT_MAIN : FIT_NONE;
    if (!frame->in_scope)
        return FIT_LIBRARY;
    return reading.wrapper ? FIT_OWN_WRAPPER : FIT_OWN;
}

struct waiter waiter_find(const GPtrArray *frames)
{
    struct waiter waiter = {0};
    enum fitness best = FIT_NONE;
    bool waits_otherwise = false, left_libraries = false;
    for (guint i = 0; i < 2 * frames->len && best != FIT_OWN; i++) {
        const struct profile_frame *frame = frames->pdata[i / 2];
        const char *name = i % 2 ? frame->outer : frame->function;
        left_libraries |= frame->in_scope;
        if (labels_is_nameless(name))
            continue;
        waiter.reason = waiter.reason ?: reason_of(name);
        struct reading reading = read_name(name);
        enum fitness fitness = fitness_of(frame, name, reading);
        waiter.meets |= reading.wrapper && reading.meets;
        waiter.locks |= reading.wrapper && reading.locks;
        waits_otherwise |= reading.wrapper && reading.waits_otherwise;
        /* Of wrappers the outermost says most, and of a library's functions the one that was called. */
        bool outer_is_better = fitness == FIT_OWN_WRAPPER || (fitness == FIT_LIBRARY && !left_libraries);
        if (fitness < best || (fitness == best && outer_is_better)) {
            best = fitness;
            waiter.frame = frame;
            waiter.function = name;
        }
    }
    waiter.locks &= !waits_otherwise;
    return waiter;
}
