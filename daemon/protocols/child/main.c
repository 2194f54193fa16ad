/* causald-protocols: reads the first bytes of a target's messages, as nobody and under seccomp. */
#include "daemon/protocols/questions.h"
#include "daemon/protocols/reader.h"

#include <sys/mman.h>
#include <unistd.h>

#define PROGRAM_MOST_BYTES (128 << 20)
#define SCRIPT_MOST_BYTES (4 << 20)
#define MEMORY_BYTES (256 << 20)
#define CPU_S 600

struct served {
    struct message_reader *reader;
    guint told; /* of its labels */
};

static GVariant *answer_parts(struct served *served, GVariant *batch)
{
    gboolean gap;
    g_autoptr(GVariant) heads = NULL, bytes = NULL;
    g_variant_get(batch, "(b@ay@ay)", &gap, &heads, &bytes);
    g_autoptr(GArray) chunks = array_from_variant(heads, sizeof(struct chunk));
    g_autoptr(GArray) parts = message_reader_read(served->reader, gap, chunks, g_variant_get_data(bytes));
    GVariantBuilder labels = G_VARIANT_BUILDER_INIT((const GVariantType *)"a(ssb)");
    for (const struct label *label; (label = message_reader_label(served->reader, served->told + 1));) {
        g_variant_builder_add(&labels, "(ssb)", label->name, label->protocol, label->opaque);
        served->told++;
    }
    return g_variant_new("(@aya(ssb))", array_to_variant(parts), &labels);
}

/* A small file is copied. It may be a script, whose mapping would fault if that were rewritten. */
static GVariant *answer_program(struct served *served, int file)
{
    ssize_t size = lseek(file, 0, SEEK_END);
    size = CLAMP(size, 0, PROGRAM_MOST_BYTES);
    bool small = size <= SCRIPT_MOST_BYTES;
    void *text = mmap(NULL, size, PROT_READ | (small ? PROT_WRITE : 0),
                      MAP_PRIVATE | (small ? MAP_ANONYMOUS : 0), file, 0);
    if (text != MAP_FAILED && (!small || pread(file, text, size, 0) > 0))
        message_reader_add_program(served->reader, text, size);
    return g_variant_new("()");
}

static int answer(void *context, struct message *question, GVariant **value,
                  struct error *error G_GNUC_UNUSED)
{
    *value = question->code == ASK_PARTS ? answer_parts(context, question->value)
                                         : answer_program(context, question->fd);
    return 0;
}

int main(void)
{
    g_autoptr(message_reader_t) reader = message_reader_new();
    return message_serve(&(struct sandbox_limits){.memory_bytes = MEMORY_BYTES, .cpu_s = CPU_S}, answer,
                         &(struct served){reader, 0});
}
