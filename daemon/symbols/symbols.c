/* The conversation with the child: starting it, meeting its wants, and replacing it. */
#include "daemon/symbols/internal.h"

/* A module that has brought down this many children is read without its debug information. */
#define CRASHES_BEFORE_PLAIN 2
/* A binary's own debug file, and the one that it shares with others. */
#define DOWNLOADS_PER_QUESTION 2

void known_module_free(void *pointer)
{
    struct known_module *known = pointer;
    fd_close(&known->module.fd);
    g_clear_pointer(&known->module.segments, g_array_unref);
    g_clear_pointer(&known->usdts, g_array_unref);
    origin_unref(known->origin);
    g_free(known->raw_path);
    g_free(known);
}

static GVariant *list_to_variant(char **list)
{
    return g_variant_new_bytestring_array((const char *const *)list, list ? -1 : 0);
}

struct symbols *symbols_new(const struct options *options)
{
    GVariant *filters[] = {list_to_variant(options->include_source), list_to_variant(options->exclude_source),
                           list_to_variant(options->include_function),
                           list_to_variant(options->exclude_function)};
    struct symbols *symbols = g_new0(struct symbols, 1);
    symbols->filters = g_variant_ref_sink(g_variant_new_tuple(filters, G_N_ELEMENTS(filters)));
    symbols->generation = 1;
    symbols->modules = g_ptr_array_new_with_free_func(known_module_free);
    symbols->by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    symbols->origins = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)origin_unref);
    symbols->strings = g_string_chunk_new(1 << 16);
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (!symbols)
        return;
    child_free(symbols->child);
    g_variant_unref(symbols->filters);
    g_ptr_array_unref(symbols->modules);
    g_hash_table_unref(symbols->by_file);
    g_hash_table_unref(symbols->origins);
    g_string_chunk_free(symbols->strings);
    g_free(symbols);
}

const char *symbols_intern(struct symbols *symbols, const char *text)
{
    return text ? g_string_chunk_insert_const(symbols->strings, text) : NULL;
}

int symbols_note_failure(struct symbols *symbols, int code, const struct error *error)
{
    if (!symbols->failure.text[0])
        symbols->failure = *error;
    return code;
}

const char *symbols_failure(const struct symbols *symbols)
{
    return symbols->failure.text[0] ? symbols->failure.text : NULL;
}

struct asking {
    const struct known_module *known;
    unsigned downloads;
};

static int meet_want(struct conversation *conversation, const struct message *want)
{
    struct asking *asking = conversation->context;
    if (!g_variant_is_of_type(want->value, G_VARIANT_TYPE_BYTESTRING))
        return -EPROTO;
    const char *name = g_variant_get_bytestring(want->value);
    if (want->code != WANT_DOWNLOAD)
        return origin_open_elf(want->code == WANT_TARGET_FILE ? asking->known->origin : NULL, name);
    int64_t start_ns = now_ns();
    int file = download_debug_file(name);
    if (asking->downloads++ < DOWNLOADS_PER_QUESTION)
        conversation->deadline_ns += now_ns() - start_ns;
    return file;
}

static int note_crash(struct symbols *symbols, struct known_module *known, int cause, struct error *error)
{
    symbols->generation++;
    known->crashes++;
    if (cause == -ETIMEDOUT)
        return error_set(error, cause, "reading %s took over %d s; strip its debug information",
                         known->module.path, READER_QUESTION_S);
    return error_set(error, -EIO, "cannot read %s: it is damaged, or needs over %d GB of memory",
                     known->module.path, (int)(READER_MEMORY_BYTES >> 30));
}

static int exchange(struct symbols *symbols, struct known_module *known, struct message question,
                    const char *type, GVariant **answer, struct error *error)
{
    int r = symbols->child ? 0 : child_spawn("causald-symbols", NULL, NULL, &symbols->child, error);
    if (r < 0)
        return symbols_note_failure(symbols, r, error);
    struct conversation conversation = {now_ns() + READER_QUESTION_S * NS_PER_S, type, meet_want,
                                        &(struct asking){known, 0}};
    r = message_ask(&symbols->child, question, &conversation, answer, error);
    return symbols->child ? r : symbols_note_failure(symbols, note_crash(symbols, known, r, error), error);
}

int symbols_introduce(struct symbols *symbols, struct known_module *known, GVariant **answer,
                      struct error *error)
{
    const struct module *module = &known->module;
    g_autofree char *alias = g_path_get_basename(module->called);
    g_autoptr(GVariant) arguments = g_variant_ref_sink(g_variant_new(
        "(^ayb@rs)", known->raw_path, known->crashes >= CRASHES_BEFORE_PLAIN, symbols->filters, alias));
    struct message question = {.code = ASK_OPEN, .module = module->id, .value = arguments, .fd = module->fd};
    int r = exchange(symbols, known, question, "(msbay)", answer, error);
    if (r == 0)
        known->opened_in = symbols->generation;
    return r;
}

int symbols_ask(struct symbols *symbols, const struct module *module, enum question question,
                GVariant *arguments, const char *type, GVariant **answer, struct error *error)
{
    g_autoptr(GVariant) value = arguments ? g_variant_ref_sink(arguments) : NULL;
    struct error ignored;
    error = error ? error : &ignored;
    struct known_module *known = symbols->modules->pdata[module->id - 1];
    if (known->opened_in != symbols->generation) {
        g_autoptr(GVariant) again = NULL;
        int r = symbols_introduce(symbols, known, &again, error);
        if (r < 0)
            return r;
    }
    struct message message = {.code = question, .module = module->id, .value = value, .fd = -1};
    return exchange(symbols, known, message, type, answer, error);
}
