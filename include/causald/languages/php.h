/* What the sampler and the reader share about PHP. */
#pragma once

#include <linux/types.h>

struct php_facts {
    __u64 current;                /* where the engine keeps its innermost call */
    __u64 loop_start, loop_bytes; /* the code of execute_ex() */
    __u64 function_source;        /* the offset of a struct php_source */
};

/* The starts of zend_execute_data and zend_function, and a part of zend_op_array. */
struct php_call {
    __u64 instruction, unused[2], function, object[2], caller;
};

struct php_function {
    __u8 type, unused[3];
    __u32 flags;
    __u64 name, scope;
};

struct php_source {
    __u64 file;
    __u32 first_line, last_line;
};

#define PHP_BUILT_IN 1
#define PHP_CLOSURE (1 << 22)
#define PHP_NAMED_CLOSURE (1 << 23)
#define PHP_STRING_HASH 8
#define PHP_INSTRUCTION_LINE 24
#define PHP_INSTRUCTION_BYTES 32

/* The function of a closure or a file is a copy that ends with its request, so their frames have the file's
 * name. */
enum php_kind {
    PHP_KIND_FUNCTION,
    PHP_KIND_CLOSURE,
    PHP_KIND_FILE,
};

#define PHP_MOST_LINES ((1 << 17) - 1)

union php_frame {
    struct {
        __u64 address : 44; /* in words */
        __u64 kind : 2;
        __u64 line : 17, : 1; /* from the first */
        __u64 first_line : 24, check : 40;
    };
    __u64 words[2];
};

/* The texts are known by their hashes, or else by their addresses. A closure's has no name and no last line.
 */
static inline __u64 php_check(__u64 name, __u64 file, __u32 first_line, __u32 last_line)
{
    const __u64 factor = 0x9e3779b97f4a7c15;
    return ((name * factor + file) * factor + ((__u64)last_line << 24 | first_line)) * factor >> 24;
}
