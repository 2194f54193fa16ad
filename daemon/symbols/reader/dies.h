/* Reading single facts from DWARF's entries. Strings come back interned, or NULL. */
#pragma once

#include "daemon/symbols/reader/units.h"

/* The unit's full entry, from its own file if it is split. */
Dwarf_Die dies_root(Dwarf_Die *unit);

/* Calls `visit` for each function below `die` that has code, inlined or not, outer ones first. It returns
 * the parent for those inlined into that one, or NULL to end the walk; then this returns false. */
typedef void *dies_visitor(Dwarf_Die *die, void *parent, void *context);
bool dies_walk(Dwarf_Die *die, dies_visitor *visit, void *context);

/* Appends struct range, leaving out what the linker discarded. */
void dies_add_code(const struct binary *binary, Dwarf_Die *die, GArray *ranges);

/* `symbol` is the function's own, if the entry is not an inlined copy. */
const char *dies_function_name(struct binary *binary, Dwarf_Die *die, struct symbol *symbol);
/* A path of the line table of `unit`. */
const char *dies_path(struct binary *binary, Dwarf_Die *unit, const char *path);
const char *dies_file(struct binary *binary, Dwarf_Die *die, unsigned attribute);
/* 0 if absent. */
uint64_t dies_number(Dwarf_Die *die, unsigned attribute);
const char *dies_string(Dwarf_Die *die, unsigned attribute);
