/* One ELF file in the child, and what has been read of it so far. It lives as long as the child. */
#pragma once

#include "daemon/symbols/reader/filter.h"
#include "daemon/symbols/reader/golang.h"
#include "daemon/symbols/reader/processor.h"
#include "daemon/symbols/reader/sections.h"

#include <elfutils/libdw.h>

struct binary {
    const char *path, *name;
    const char *alias; /* the name that its process goes by, after which nameless functions are called */
    const struct processor *processor;
    Elf *elf;
    char *build_id;
    struct filter filter;
    GArray *segments; /* Elf64_Phdr */
    GArray *code;     /* struct range: the executable sections, sorted */
    GArray *stubs;    /* struct range: those of them that are PLTs */
    bool is_go, has_go_table;
    struct golang go;

    bool debug_searched;
    Elf *debug_elf;
    Dwarf *dwarf;

    struct symtab *own_symtab, *debug_symtab;
    GArray *extents; /* struct range, sorted: the functions, as prove() has them from a second source */
    struct units *units;
};

/* `fd` is -1 for the vDSO. A file for any other processor is refused. */
int binary_open_for(const struct processor *processor, const char *path, int fd, struct binary **binary,
                    struct error *error);
#define binary_open(...) binary_open_for(HOST_PROCESSOR, __VA_ARGS__)

/* The file's bytes from `address` to the end of its segment. */
struct cursor binary_bytes(const struct binary *binary, uint64_t address);
void binary_read_frames(const struct binary *binary, GArray *functions, GArray *rows);

/* Hex, or NULL. Free it. */
char *elf_build_id(Elf *elf);
char *bytes_to_hex(const void *bytes, size_t size);
