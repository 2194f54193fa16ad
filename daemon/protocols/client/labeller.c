#include "daemon/protocols/client/labeller.h"

#include "daemon/protocols/questions.h"

#define QUESTION_NS (10 * NS_PER_S)
#define QUESTION_BYTES (4 << 20) /* a larger batch is asked about in pieces */

struct labeller {
    struct child *child;
    GArray *chunks, *bytes; /* not asked about yet */
    bool gap;
    uint32_t asked;        /* chunks of the batch before those */
    GArray *parts, *given; /* of this batch, and of the last */
    GPtrArray *labels;
    guint told;
    int failure; /* after which nothing gets a label */
    struct error error;
};

static void label_free(void *pointer)
{
    struct label *label = pointer;
    g_free((char *)label->name);
    g_free((char *)label->protocol);
    g_free(label);
}

struct labeller *labeller_new(void)
{
    struct labeller *labeller = g_new(struct labeller, 1);
    *labeller = (struct labeller){.chunks = g_array_new(false, false, sizeof(struct chunk)),
                                  .bytes = g_array_new(false, false, 1),
                                  .parts = g_array_new(false, false, sizeof(struct chunk_part)),
                                  .given = g_array_new(false, false, sizeof(struct chunk_part)),
                                  .labels = g_ptr_array_new_with_free_func(label_free)};
    return labeller;
}

void labeller_free(struct labeller *labeller)
{
    if (!labeller)
        return;
    child_free(labeller->child);
    g_array_unref(labeller->chunks);
    g_array_unref(labeller->bytes);
    g_array_unref(labeller->parts);
    g_array_unref(labeller->given);
    g_ptr_array_unref(labeller->labels);
    g_free(labeller);
}

static int nonsense(struct labeller *labeller)
{
    child_clear(&labeller->child);
    return error_set(&labeller->error, -EIO, "causald-protocols crashed, hung or gave a wrong answer");
}

static int refuse_want(struct conversation *conversation G_GNUC_UNUSED,
                       const struct message *want G_GNUC_UNUSED)
{
    return -EPROTO;
}

static int ask(struct labeller *labeller, struct message question, const char *type, GVariant **answer)
{
    g_autoptr(GVariant) value = g_variant_ref_sink(question.value);
    question.value = value;
    int r = labeller->child
                ? 0
                : child_spawn("causald-protocols", NULL, NULL, &labeller->child, &labeller->error);
    if (r < 0)
        return r;
    struct conversation conversation = {now_ns() + QUESTION_NS, type, refuse_want, NULL};
    return message_ask(&labeller->child, question, &conversation, answer, &labeller->error) < 0
               ? nonsense(labeller)
               : 0;
}

static int take_labels(struct labeller *labeller, GVariantIter *labels)
{
    const char *name, *protocol;
    for (gboolean opaque; g_variant_iter_next(labels, "(&s&sb)", &name, &protocol, &opaque);) {
        if (labeller->labels->len == LABELS_MOST || MAX(strlen(name), strlen(protocol)) > LABEL_MOST_BYTES)
            return nonsense(labeller);
        struct label label = {labeller->labels->len + 1, g_strdup(name), g_strdup(protocol), opaque};
        g_ptr_array_add(labeller->labels, g_memdup2(&label, sizeof(label)));
    }
    return 0;
}

static int take_parts(struct labeller *labeller, GVariant *bytes)
{
    g_autoptr(GArray) parts = array_from_variant(bytes, sizeof(struct chunk_part));
    uint32_t last = 0;
    array_foreach(struct chunk_part, part, parts) {
        if (part->chunk < last || part->chunk >= labeller->chunks->len ||
            part->label > labeller->labels->len || part->meaning > MESSAGE_CONTROL)
            return nonsense(labeller);
        last = part->chunk;
        part->chunk += labeller->asked;
    }
    g_array_append_vals(labeller->parts, parts->data, parts->len);
    return 0;
}

static int ask_parts(struct labeller *labeller)
{
    GVariant *batch = g_variant_new("(b@ay@ay)", labeller->gap, array_to_variant(labeller->chunks),
                                    array_to_variant(labeller->bytes));
    labeller->gap = false;
    g_autoptr(GVariant) answer = NULL, parts = NULL;
    int r = ask(labeller, (struct message){.code = ASK_PARTS, .value = batch, .fd = -1}, PARTS_TYPE, &answer);
    if (r < 0)
        return r;
    g_autoptr(GVariantIter) labels = NULL;
    g_variant_get(answer, "(@aya(ssb))", &parts, &labels);
    return take_labels(labeller, labels) ?: take_parts(labeller, parts);
}

static void flush(struct labeller *labeller)
{
    if (labeller->chunks->len && !labeller->failure)
        labeller->failure = ask_parts(labeller);
    labeller->asked += labeller->chunks->len;
    g_array_set_size(labeller->chunks, 0);
    g_array_set_size(labeller->bytes, 0);
}

void labeller_add_program(struct labeller *labeller, int file)
{
    g_autoptr(GVariant) answer = NULL;
    if (!labeller->failure)
        labeller->failure = ask(
            labeller, (struct message){ASK_PROGRAM, .value = g_variant_new("()"), .fd = file}, "()", &answer);
}

uint32_t labeller_add(struct labeller *labeller, struct chunk chunk, const void *bytes)
{
    if (labeller->bytes->len + labeller->chunks->len * sizeof(chunk) > QUESTION_BYTES)
        flush(labeller);
    chunk.size = MIN(chunk.size, MIN(chunk.length, CHUNK_MOST_BYTES));
    g_array_append_val(labeller->chunks, chunk);
    g_array_append_vals(labeller->bytes, bytes, chunk.size);
    return labeller->asked + labeller->chunks->len - 1;
}

void labeller_gap(struct labeller *labeller)
{
    flush(labeller);
    labeller->gap = true;
}

int labeller_read(struct labeller *labeller, const GArray **parts, struct error *error)
{
    flush(labeller);
    GArray *done = labeller->parts;
    labeller->parts = g_array_set_size(labeller->given, 0);
    labeller->asked = 0;
    *parts = labeller->given = labeller->failure ? g_array_set_size(done, 0) : done;
    return labeller->failure ? error_set(error, labeller->failure, "%s", labeller->error.text) : 0;
}

const struct label *labeller_next_label(struct labeller *labeller)
{
    return labeller->told < labeller->labels->len ? labeller->labels->pdata[labeller->told++] : NULL;
}
