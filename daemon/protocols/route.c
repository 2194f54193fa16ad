#include "daemon/protocols/route.h"

#include "daemon/protocols/words.h"

#define MOST_SEGMENTS 8
#define MOST_WORDS 4 /* of a segment */

/* Three paragraphs, in the order of `enum kind`. */
extern const char route_words[];

enum kind {
    KIND_ACTION, /* may follow anything */
    KIND_HOLDER, /* a noun that a name usually follows */
    KIND_NOUN,
    KIND_NONE,
};

/* What the next segment is likely to be. */
enum place {
    PLACE_HEAD, /* the first word of the route */
    PLACE_PART,
    PLACE_VALUE,
};

static struct words methods = {
    .text = "GET HEAD POST PUT DELETE CONNECT OPTIONS TRACE PATCH QUERY PURGE PROPFIND "
            "PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH"};
static struct words prefixes = {.text = "api rest internal public admin app"};
static struct words extensions = {
    .text = "aspx bin css csv htm html ico jpg js json jsp pdf php png svg txt xml"};

const char *route_method(struct view word)
{
    const char *method = words_find(&methods, word);
    return method && view_is(word, method) ? method : NULL;
}

static enum kind kind_of(struct view word)
{
    static struct words lists[KIND_NONE];
    static char **paragraphs;
    paragraphs = paragraphs ?: g_strsplit(route_words, "\n\n", KIND_NONE);
    enum kind kind = KIND_ACTION;
    for (; kind < KIND_NONE; kind++) {
        lists[kind].text = paragraphs[kind];
        if (words_find(&lists[kind], word))
            break;
    }
    return kind;
}

static bool is_plural(struct view word)
{
    static const char *const endings[][2] = {{"s", ""}, {"es", ""}, {"ies", "y"}};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        size_t stem = word.size - strlen(endings[i][0]);
        if (stem < 2 || stem >= WORD_MOST_BYTES || !view_starts(view_from(word, stem), endings[i][0]))
            continue;
        char singular[WORD_MOST_BYTES + 1];
        size_t size = stpcpy(mempcpy(singular, word.bytes, stem), endings[i][1]) - singular;
        if (kind_of(view_of(singular, size)) != KIND_NONE &&
            (stem > 4 || i != 1 || word.bytes[stem - 1] == 'x'))
            return true;
    }
    return false;
}

static enum kind kind_in_any_number(struct view word)
{
    enum kind kind = kind_of(word);
    return kind == KIND_NONE && is_plural(word) ? KIND_HOLDER : kind;
}

static bool is_separator(uint8_t byte)
{
    return byte == '-' || byte == '_' || byte == '.';
}

/* Words are split at separators, and before capitals. */
static struct view take_word(struct view *segment)
{
    while (is_separator(view_byte(*segment, 0)))
        *segment = view_from(*segment, 1);
    size_t size = MIN(segment->size, 1);
    while (size < segment->size && !is_separator(segment->bytes[size]) &&
           !g_ascii_isupper(segment->bytes[size]))
        size++;
    struct view word = view_first(*segment, size);
    *segment = view_from(*segment, size);
    return word;
}

static struct view without_extension(struct view segment)
{
    const uint8_t *dot = memrchr(segment.bytes, '.', segment.size);
    size_t stem = dot ? (size_t)(dot - segment.bytes) : 0;
    return stem && words_find(&extensions, view_from(segment, stem + 1)) ? view_first(segment, stem)
                                                                         : segment;
}

/* Several words are one if the lists have them so, as "sign_in". Else they are a noun, and no value can hide
 * in them, as it could in a phrase of the same words. */
static enum kind kind_of_segment(struct view segment)
{
    char joined[WORD_MOST_BYTES];
    size_t size = 0, count = 0;
    enum kind kind = KIND_NONE;
    bool known = true;
    for (struct view rest = without_extension(segment); rest.size; count++) {
        struct view word = take_word(&rest);
        size = (char *)mempcpy(joined + size, word.bytes, word.size) - joined;
        known &= (kind = kind_in_any_number(word)) != KIND_NONE;
    }
    if (count < 2 || count > MOST_WORDS)
        return count == 1 ? kind : KIND_NONE;
    enum kind whole = kind_of(view_of(joined, size));
    return whole != KIND_NONE || !known ? whole : kind == KIND_HOLDER ? KIND_HOLDER : KIND_NOUN;
}

static bool is_version(struct view segment)
{
    return view_starts(segment, "v") && g_ascii_isdigit(view_byte(segment, 1)) &&
           (segment.size == 2 || (segment.size == 3 && g_ascii_isdigit(segment.bytes[2])));
}

static bool looks_like_word(struct view segment)
{
    for (size_t i = 0; i < segment.size; i++)
        if (!g_ascii_isalpha(segment.bytes[i]) && !is_separator(segment.bytes[i]))
            return false;
    return true;
}

/* Moves `place` on. */
static bool keeps(struct talk *talk, struct view segment, enum place *place)
{
    enum place here = *place;
    if (here != PLACE_VALUE && (is_version(segment) || words_find(&prefixes, segment)))
        return true;
    enum kind kind = segment.size > WORD_MOST_BYTES ? KIND_NONE : kind_of_segment(segment);
    if (kind == KIND_NONE && here == PLACE_HEAD && looks_like_word(segment) &&
        programs_have(talk->programs, segment))
        kind = KIND_HOLDER;
    bool kept = kind == KIND_ACTION || (kind != KIND_NONE && here != PLACE_VALUE);
    *place = kept && kind == KIND_HOLDER ? PLACE_VALUE : PLACE_PART;
    return kept;
}

/* Without the query, and without the scheme and host of a request to a proxy. */
static struct view path_of(struct view target)
{
    target = view_take(&target, '?');
    if (view_starts(target, "http://") || view_starts(target, "https://")) {
        target = view_from(target, view_find(target, ':') + strlen("://"));
        target = view_from(target, view_find(target, '/'));
        return target.length ? target : view_of("/", 1);
    }
    return target;
}

uint16_t route_label(struct talk *talk, const char *protocol, struct view method, struct view target)
{
    if (!route_method(method) || !target.size)
        return labels_opaque(talk->labels, protocol, "request", 0);
    char name[32 + MOST_SEGMENTS * (WORD_MOST_BYTES + 1)],
        *end = stpcpy(stpcpy(name, route_method(method)), " ");
    struct view path = path_of(target);
    if (!view_starts(path, "/"))
        end = stpcpy(end, "*");
    uint64_t unknown = 0;
    enum place place = PLACE_HEAD;
    for (int count = 0; view_starts(path, "/"); count++) {
        struct view rest = view_from(path, 1), segment = view_take(&rest, '/');
        path = view_from(path, 1 + segment.size);
        *end++ = '/';
        bool head = place == PLACE_HEAD;
        if (count == MOST_SEGMENTS) {
            end = stpcpy(end, "…");
            break;
        }
        if (!view_cut(segment) && (!segment.size || keeps(talk, segment, &place))) {
            end = mempcpy(end, segment.bytes, segment.size);
            continue;
        }
        *end++ = '*';
        if (head && looks_like_word(segment))
            unknown = view_hash(segment, 1);
    }
    *end = 0;
    return unknown ? labels_opaque(talk->labels, protocol, name, unknown)
                   : labels_named(talk->labels, protocol, name);
}
