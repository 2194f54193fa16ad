/* causald-symbols: answers a worker's questions about ELF files, as nobody and under seccomp. */
#include "daemon/symbols/reader/answers.h"
#include "daemon/symbols/reader/debugfile.h"

#include <stdio.h>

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

static void answer_message(GHashTable *binaries, struct message *question, struct answer *answer)
{
    if (question->code == ASK_OPEN) {
        g_autoptr(GVariant) path = g_variant_get_child_value(question->value, 0);
        answer->code = binary_open(g_variant_get_bytestring(path), question->fd, &current, &answer->error);
        if (answer->code < 0)
            return;
        question->fd = -1; /* libelf's now */
        g_hash_table_insert(binaries, GUINT_TO_POINTER(question->module), current);
    }
    current = g_hash_table_lookup(binaries, GUINT_TO_POINTER(question->module));
    answer_question(current, question->code, question->value, answer);
}

int main(void)
{
    elf_version(EV_CURRENT);
    int r =
        sandbox_enter(&(struct sandbox_limits){.memory_bytes = READER_MEMORY_BYTES, .cpu_s = READER_CPU_S});
    if (r < 0) {
        fprintf(stderr, "causald-symbols: cannot give up privileges: %s\n", strerror(-r));
        return 1;
    }
    g_autoptr(GHashTable) binaries = g_hash_table_new(NULL, NULL);
    while (r == 0) {
        auto_message question = {.fd = -1};
        if (message_receive(SANDBOX_FD, SANDBOX_NO_DEADLINE, &question) < 0)
            break;
        struct answer answer = {0};
        answer_message(binaries, &question, &answer);
        if (answer.code < 0)
            answer.value = g_variant_new_take_string(g_utf8_make_valid(answer.error.text, -1));
        r = message_send(SANDBOX_FD, (struct message){.code = answer.code, .value = answer.value, .fd = -1},
                         SANDBOX_NO_DEADLINE);
    }
    return 0;
}
