#include "daemon/protocols/programs.h"

#include "daemon/protocols/words.h"

#define MOST_SEARCHES 200 /* each takes some milliseconds in a large program */

void programs_init(struct programs *programs)
{
    *programs =
        (struct programs){g_array_new(false, false, sizeof(struct view)), g_hash_table_new(NULL, NULL)};
}

void programs_clear(struct programs *programs)
{
    g_array_unref(programs->texts);
    g_hash_table_unref(programs->searched);
}

void programs_add(struct programs *programs, struct view text)
{
    g_array_append_val(programs->texts, text);
    g_hash_table_remove_all(programs->searched);
}

/* Go and Rust put nothing between their strings, so only a small letter shows that a word goes on. */
static bool has(struct view text, struct view wanted)
{
    for (const uint8_t *found; (found = memmem(text.bytes, text.size, wanted.bytes, wanted.size));) {
        text = view_from(text, found - text.bytes + wanted.size);
        if (!g_ascii_islower(view_byte(text, 0)))
            return true;
    }
    return false;
}

bool programs_have(struct programs *programs, struct view word)
{
    void *key = GSIZE_TO_POINTER(view_hash(word, 0)), *known;
    if (g_hash_table_lookup_extended(programs->searched, key, NULL, &known))
        return known;
    if (word.size > WORD_MOST_BYTES || g_hash_table_size(programs->searched) == MOST_SEARCHES)
        return false;
    char wanted[WORD_MOST_BYTES + 1] = "/";
    memcpy(wanted + 1, word.bytes, word.size);
    bool found = false;
    array_foreach(const struct view, text, programs->texts)
        found = found || has(*text, view_of(wanted, word.size + 1));
    g_hash_table_insert(programs->searched, key, GINT_TO_POINTER(found));
    return found;
}
