/* A process as a language's reader sees it: its memory, which it can only read, its code, the symbols of its
 * runtime, and its files. A test or a fuzzer fills one in by hand, with any file for the memory. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct remote_mapping {
    uint64_t start, end, bias;
    uint32_t module; /* 0: code in no binary */
    bool runtime;    /* the binary is one of the language's */
    char *path;      /* of the binary, or of a jitdump; else empty */
};

struct remote_symbol {
    uint64_t address, size;
};

struct remote {
    int memory_fd;
    pid_t inner_pid;  /* as it sees itself */
    GArray *mappings; /* struct remote_mapping: those that hold code, by address */
    void *state;      /* the reader's; NULL at first */
    GHashTable *kept; /* by remote_keep(), for all processes of the job that have this language */

    /* A function or variable of the runtime's binaries, by its name in the file. */
    bool (*find_symbol)(const struct remote *remote, const char *name, struct remote_symbol *symbol);
    /* A descriptor, or a negative errno. The path is the process's own, and the file must be regular, not
     * empty, and its user's. */
    int (*open_file)(const struct remote *remote, const char *path);
    /* The same for a file of any owner that the process could read. */
    int (*open_readable)(const struct remote *remote, const char *path);
};

/* All of it, or false. */
bool remote_read(const struct remote *remote, uint64_t address, void *bytes, size_t size);
/* An unsigned number of 1 to 8 bytes; 0 if it cannot be read. */
uint64_t remote_number(const struct remote *remote, uint64_t address, size_t size);
/* Text that ends in a zero, cut to `most` bytes; NULL if it cannot be read. Free it. */
char *remote_text(const struct remote *remote, uint64_t address, size_t most);
/* 0 if there is none. */
uint64_t remote_address(const struct remote *remote, const char *symbol);

/* Each read takes a lock that the process needs to map memory, so readers keep what they have read. A value
 * is freed with g_free(), and lasts at least until the next is kept. Keeping NULL does nothing. */
GHashTable *remote_kept_new(void);
const void *remote_keep(const struct remote *remote, uint64_t key, void *value);
const void *remote_recall(const struct remote *remote, uint64_t key);

static inline uint64_t remote_word(const struct remote *remote, uint64_t address)
{
    return remote_number(remote, address, sizeof(uint64_t));
}
