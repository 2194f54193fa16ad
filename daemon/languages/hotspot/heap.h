/* The objects of a running JVM. The collector may move them at any moment, so an address is good for one
 * look. Whatever cannot be read is 0. */
#pragma once

#include "daemon/languages/hotspot/jvm.h"

struct java_heap {
    const struct remote *remote;
    const struct jvm *jvm;
    uint64_t reference_size, reference_base, reference_shift, class_base, class_shift;
    bool compact; /* an object's class is in its first word */
    uint64_t class_mirror, class_fields, class_pool, class_layout, class_next; /* offsets */
    uint64_t boot_classes;                                                     /* where their list begins */
};

/* False where references are not plain addresses, as under ZGC, and before Java 21. */
bool java_heap_init(struct java_heap *heap, const struct remote *remote, const struct jvm *jvm);

/* Fills in those of the JDK's classes, up to a name of NULL, that were loaded after `since`. Returns the
 * latest of all. */
uint64_t java_find_classes(const struct java_heap *heap, const char *const *names, uint64_t *classes,
                           uint64_t since);
/* The offset of one that the class itself declares. */
uint64_t java_field(const struct java_heap *heap, uint64_t class, const char *name);
/* The object that has its static fields. */
uint64_t java_statics(const struct java_heap *heap, uint64_t class);
uint64_t java_instance_size(const struct java_heap *heap, uint64_t class);

/* An object's first bytes, read at one moment. */
struct java_object {
    uint64_t class;
    uint8_t bytes[256];
};

struct java_object java_object_at(const struct java_heap *heap, uint64_t address);
uint64_t java_number(const struct java_object *object, uint64_t field, size_t size);
uint64_t java_reference(const struct java_heap *heap, const struct java_object *object, uint64_t field);
uint64_t java_reference_at(const struct java_heap *heap, uint64_t object, uint64_t field);

uint32_t java_array_length(const struct java_heap *heap, uint64_t array);
bool java_array_read(const struct java_heap *heap, uint64_t array, uint32_t first, uint32_t count,
                     uint64_t *references);
