#include "daemon/symbols/reader/answers.h"

#include "base/spelling.h"
#include "daemon/symbols/reader/find.h"
#include "daemon/symbols/reader/instructions.h"
#include "daemon/symbols/reader/names.h"
#include "daemon/symbols/reader/prove.h"
#include "daemon/symbols/reader/spins.h"
#include "daemon/symbols/reader/unwind.h"
#include "daemon/symbols/reader/usdt.h"

#include <inttypes.h>

/* Frees the array. */
static GVariant *take_array(GArray *array)
{
    GVariant *value = array_to_variant(array);
    g_array_unref(array);
    return value;
}

static GVariant *place_to_variant(struct place place)
{
    return g_variant_new(PLACE_TYPE, place.in_scope, place.extent.low, place.extent.high, place.function,
                         place.file, place.line, place.decl_file, place.decl_line, place.spins);
}

static void set_match(struct answer *answer, const struct symbols_match *match)
{
    if (answer->code == 0)
        answer->value = g_variant_new("(@ay@ay@r)", array_to_variant(match->ranges),
                                      array_to_variant(match->entries), place_to_variant(match->place));
}

/* Tells builds apart where the linker has not, as Go's does not. */
static char *hash_code(const struct binary *binary)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    array_foreach(Elf64_Phdr, segment, binary->segments) {
        struct cursor code = binary_bytes(binary, segment->p_vaddr);
        if ((segment->p_flags & PF_X) && code.size)
            g_checksum_update(sum, code.data, (gssize)code.size);
    }
    return g_strdup(g_checksum_get_string(sum));
}

static void answer_open(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    struct filter *filter = &binary->filter;
    gboolean ignore_debug;
    const char *alias;
    g_variant_get(arguments, "(^&ayb(^aay^aay^aay^aay)&s)", NULL, &ignore_debug, &filter->include_source,
                  &filter->exclude_source, &filter->include_function, &filter->exclude_function, &alias);
    binary->alias = names_intern(alias);
    binary->debug_searched = ignore_debug;
    g_autofree char *id = binary->build_id ? g_strdup(binary->build_id) : hash_code(binary);
    answer->value = g_variant_new("(msb@ay)", id, binary->is_go, array_to_variant(binary->segments));
}

static void answer_debug(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    (void)arguments;
    answer->value =
        g_variant_new("(bb)", symtab_get(binary, true)->is_complete, units_get(binary)->all->len > 0);
}

static void answer_describe(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    gboolean detailed;
    g_autoptr(GVariantIter) addresses = NULL;
    g_variant_get(arguments, "(bat)", &detailed, &addresses);
    GVariantBuilder places = G_VARIANT_BUILDER_INIT((const GVariantType *)"a" PLACE_TYPE);
    for (uint64_t address; g_variant_iter_next(addresses, "t", &address);) {
        struct place place = places_describe(binary, address, detailed);
        place.spins = spins_at(binary, address, place.function, detailed);
        g_variant_builder_add_value(&places, place_to_variant(place));
    }
    answer->value = g_variant_builder_end(&places);
}

static void answer_function_code(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    answer->value =
        take_array(places_function_code(binary, names_intern(g_variant_get_string(arguments, NULL))));
}

static void answer_line_code(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    const char *file;
    unsigned line;
    g_variant_get(arguments, "(&su)", &file, &line);
    answer->value = take_array(places_line_code(binary, names_intern(file), line));
}

static void answer_find_function(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    const char *name;
    gboolean detailed;
    g_variant_get(arguments, "(&sb)", &name, &detailed);
    auto_match match = match_new();
    answer->code = find_function(binary, name, detailed, &match, &answer->error);
    set_match(answer, &match);
}

static void answer_find_line(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    const char *file;
    unsigned line;
    g_variant_get(arguments, "(&su)", &file, &line);
    auto_match match = match_new();
    answer->code = find_line(binary, file, line, &match, &answer->error);
    set_match(answer, &match);
}

static void answer_near_names(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    const char *name;
    gboolean detailed;
    g_variant_get(arguments, "(&sb)", &name, &detailed);
    struct guesses guesses = {0};
    array_foreach(struct symbol, alias, symtab_get(binary, detailed)->aliases)
        spelling_offer(&guesses, name, symtab_name(binary, alias));
    answer->value = g_variant_new_strv(guesses.names, -1);
}

static void answer_usdts(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    (void)arguments;
    g_autoptr(GArray) usdts = usdt_read(binary);
    GVariantBuilder list = G_VARIANT_BUILDER_INIT((const GVariantType *)"a(sstt)");
    array_foreach(struct usdt, usdt, usdts)
        g_variant_builder_add(&list, "(sstt)", usdt->provider, usdt->name, usdt->address, usdt->semaphore);
    answer->value = g_variant_builder_end(&list);
}

static void answer_unwind_rows(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    (void)arguments;
    answer->value = take_array(binary_unwind_rows(binary));
}

static void answer_call_sites(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    const char *name = g_variant_get_string(arguments, NULL);
    const struct symtab *symtab = symtab_get(binary, false);
    GArray *sites = array_new(struct call_site);
    struct call_site site;
    array_foreach(struct symbol, alias, symtab->aliases)
        if (g_str_has_prefix(alias->raw, name) && strchr("@", alias->raw[strlen(name)]) &&
            instructions_call_site(binary, symtab, alias->code.low, &site))
            g_array_append_val(sites, site);
    addresses_unique(sites);
    answer->value = take_array(sites);
}

static void answer_imports(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    g_autofree const char **names = g_variant_get_strv(arguments, NULL);
    GArray *flags = array_new(bool);
    for (const char **name = names; *name; name++)
        g_array_append_vals(flags, &(bool){symtab_imports(binary, *name)}, 1);
    answer->value = take_array(flags);
}

static void answer_holds(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    uint64_t address;
    g_autoptr(GVariant) wanted = NULL;
    g_variant_get(arguments, "(t@ay)", &address, &wanted);
    size_t size;
    const void *bytes = g_variant_get_fixed_array(wanted, &size, 1);
    struct cursor there = binary_bytes(binary, address);
    there.size = MIN(there.size, size);
    if (address == SYMBOLS_ANYWHERE)
        there.data = (const uint8_t *)elf_rawfile(binary->elf, &there.size);
    answer->value = g_variant_new_boolean(there.data && memmem(there.data, there.size, bytes, size));
}

static void answer_data_name(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    uint64_t address = g_variant_get_uint64(arguments);
    struct symbol *variable = ranges_find(symtab_get(binary, binary->debug_searched)->variables, address);
    g_autofree char *name = NULL;
    if (variable && address == variable->code.low)
        name = g_strdup(symtab_name(binary, variable));
    else if (variable)
        name = g_strdup_printf("%s+0x%" PRIx64, symtab_name(binary, variable), address - variable->code.low);
    answer->value = g_variant_new("ms", name);
}

static void answer_proof(struct binary *binary, GVariant *arguments, struct answer *answer)
{
    struct claim claim;
    struct proof proof;
    g_variant_get(arguments, "(ttu)", &claim.address, &claim.semaphore, &claim.site);
    answer->code = prove(binary, claim, &proof, &answer->error);
    if (answer->code < 0)
        return;
    answer->value =
        g_variant_new("(@ayttbbb)", g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, proof.code, TRUE),
                      proof.start, proof.target, proof.emulated, proof.is_call, proof.is_long_nop);
    g_bytes_unref(proof.code);
}

static void (*const answerers[QUESTION_COUNT])(struct binary *, GVariant *, struct answer *) = {
    [ASK_OPEN] = answer_open,
    [ASK_DEBUG] = answer_debug,
    [ASK_DESCRIBE] = answer_describe,
    [ASK_FUNCTION_CODE] = answer_function_code,
    [ASK_LINE_CODE] = answer_line_code,
    [ASK_FIND_FUNCTION] = answer_find_function,
    [ASK_FIND_LINE] = answer_find_line,
    [ASK_NEAR_NAMES] = answer_near_names,
    [ASK_USDTS] = answer_usdts,
    [ASK_UNWIND_ROWS] = answer_unwind_rows,
    [ASK_CALL_SITES] = answer_call_sites,
    [ASK_IMPORTS] = answer_imports,
    [ASK_HOLDS] = answer_holds,
    [ASK_DATA_NAME] = answer_data_name,
    [ASK_PROOF] = answer_proof,
};

void answer_question(struct binary *binary, enum question question, GVariant *arguments,
                     struct answer *answer)
{
    g_assert(binary && question < QUESTION_COUNT);
    answerers[question](binary, arguments, answer);
}
