/* Comparisons for sorting. It needs no library, since the replay is compiled to WebAssembly too. */
#pragma once

#include <stdint.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Defines a function for qsort() and GLib's sorts. The expression compares the two elements `a` and `b`. */
#define COMPARATOR(name, type, order)                                                                        \
    static inline int name(const void *left, const void *right)                                              \
    {                                                                                                        \
        __typeof__(type) const a = *(__typeof__(type) const *)left, b = *(__typeof__(type) const *)right;    \
        return order;                                                                                        \
    }

COMPARATOR(doubles_ascending, double, ORDER(a, b));
COMPARATOR(int64s_ascending, int64_t, ORDER(a, b));
