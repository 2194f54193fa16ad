#include "daemon/protocols/words.h"

static guint word_hash(gconstpointer word)
{
    guint hash = 0;
    for (const char *letter = word; *letter; letter++)
        hash = hash * 33 + (*letter | 0x20);
    return hash;
}

static gboolean word_equal(gconstpointer a, gconstpointer b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

const char *words_find(struct words *words, struct view word)
{
    if (!words->set) {
        words->set = g_hash_table_new_full(word_hash, word_equal, g_free, NULL);
        g_autofree char **all = g_strsplit_set(words->text, " \n", -1);
        for (char **each = all; *each; each++)
            g_hash_table_add(words->set, *each);
    }
    if (!word.size || word.size > WORD_MOST_BYTES || view_cut(word) || view_find(word, 0) < word.size)
        return NULL;
    char text[WORD_MOST_BYTES + 1];
    *(char *)mempcpy(text, word.bytes, word.size) = 0;
    return g_hash_table_lookup(words->set, text);
}
