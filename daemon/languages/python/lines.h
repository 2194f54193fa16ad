/* A code object's table of lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the instruction that lies `position` bytes into the code. For one that has none, such as a jump
 * that the compiler added, it is the last line before; 0 if the table is damaged or too short. */
unsigned python_line(unsigned minor, const uint8_t *table, size_t size, unsigned first_line,
                     uint32_t position);

/* The column, from 1, of the first instruction that has one; 0 if none has, as in 3.10. */
unsigned python_first_column(unsigned minor, const uint8_t *table, size_t size);
