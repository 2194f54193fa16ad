#include "daemon/gpu/decoder/answers.h"

#include "base/gpu/decode.h"
#include "daemon/symbols/reader/sections.h"

#include <libiberty/demangle.h>
#include <unistd.h>

void answer_send(json_t *record)
{
    if (wire_tell(child_parent(), record, -1, WIRE_NO_DEADLINE) < 0)
        _exit(1);
}

char *answer_readable_name(const char *symbol)
{
    g_autofree char *demangled = cplus_demangle_v3(symbol, DMGL_ANSI);
    GString *name = g_string_new(demangled ?: symbol);
    g_string_replace(name, "__device_stub__", "", 1); /* clang's name for a kernel's host side */
    return g_string_free(name, FALSE);
}

int answer_demangle(const struct question *question, struct error *error G_GNUC_UNUSED)
{
    g_autofree char *name = answer_readable_name(json_member_text(question->request, "name"));
    answer_send(json_pack("{ss so}", "type", "name", "name", json_text(name)));
    return 0;
}

static uint64_t find_export(Elf *elf, const char *wanted)
{
    struct elf_symbols table = elf_symbols_of(elf, SHT_DYNSYM);
    Elf64_Sym symbol;
    for (const char *name; (name = elf_symbols_next(&table, &symbol));)
        if (symbol.st_shndx != SHN_UNDEF && g_str_equal(name, wanted))
            return symbol.st_value;
    return 0;
}

int answer_symbol(const struct question *question, struct error *error)
{
    const char *name = json_member_text(question->request, "name");
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)g_bytes_get_data(question->bytes, NULL), g_bytes_get_size(question->bytes));
    uint64_t address = find_export(elf, name);
    elf_end(elf);
    if (!address)
        return error_set(error, -ENOENT, "it does not export %s", name);
    answer_send(json_pack("{ss sI}", "type", "symbol", "address", (json_int_t)address));
    return 0;
}
