/* causald-symbols: answers a worker's questions about ELF files, as nobody and under seccomp. */
#include "daemon/symbols/reader/answers.h"
#include "daemon/symbols/reader/debugfile.h"

/* The binary that the current question is about. */
static struct binary *current;

/* libdw opens split units by itself, and has no hook for it but this. */
int open_for_libdw(const char *path, int flags) __asm__("open");
int open_for_libdw(const char *path, int flags)
{
    (void)flags;
    int fd = current && g_str_has_suffix(path, ".dwo") ? debugfile_open_split(current, path) : -1;
    errno = ENOENT;
    return MAX(fd, -1);
}

static int answer_message(void *binaries, struct message *question, GVariant **value, struct error *error)
{
    if (question->code == ASK_OPEN) {
        g_autoptr(GVariant) path = g_variant_get_child_value(question->value, 0);
        int r = binary_open(g_variant_get_bytestring(path), question->fd, &current, error);
        if (r < 0)
            return r;
        question->fd = -1; /* libelf's now */
        g_hash_table_insert(binaries, GUINT_TO_POINTER(question->module), current);
    }
    current = g_hash_table_lookup(binaries, GUINT_TO_POINTER(question->module));
    struct answer answer = {0};
    answer_question(current, question->code, question->value, &answer);
    *value = answer.value;
    *error = answer.error;
    return answer.code;
}

int main(void)
{
    elf_version(EV_CURRENT);
    g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
    return message_serve(&(struct sandbox_limits){.memory_bytes = READER_MEMORY_BYTES, .cpu_s = READER_CPU_S},
                         answer_message, binaries);
}
