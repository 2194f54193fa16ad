#include "daemon/protocols/sql_tokens.h"
#include "daemon/protocols/words.h"

#define LONG_LIST_BYTES 32
#define NAME_MOST_BYTES 64
#define MOST_DEPTH 32
#define ROOM_BYTES (SHAPE_BYTES - 2 * NAME_MOST_BYTES)

static const char *const protocols[] = {[DIALECT_POSTGRESQL] = "PostgreSQL", [DIALECT_MYSQL] = "MySQL"};

/* Only these keep their names. In others, a bare word may be a user, a channel or a setting's value. */
static struct words queries = {.text = "SELECT INSERT UPDATE DELETE REPLACE MERGE WITH CALL VALUES TABLE"};
static struct words commands = {
    .text =
        "ABORT ALTER ANALYZE BEGIN CHECKPOINT CLOSE COMMIT COMMITTED COPY CREATE DATABASE DEALLOCATE DECLARE "
        "DESCRIBE DISCARD DO DROP END EXECUTE EXPLAIN FETCH FLUSH FUNCTION GRANT INDEX ISOLATION LEVEL "
        "LISTEN "
        "LOAD LOCK MATERIALIZED NOTIFY ONLY PREPARE READ REFRESH REINDEX RELEASE REPEATABLE RESET REVOKE "
        "ROLE "
        "ROLLBACK SAVEPOINT SCHEMA SERIALIZABLE SESSION SET SHOW START TABLE TABLES TO TRANSACTION TRUNCATE "
        "UNLISTEN UNLOCK USE USER VACUUM VIEW WRITE XA"};
static struct words keywords = {.text = "ALL AND ANY ARRAY AS ASC BETWEEN BY CALL CASE CONFLICT CROSS "
                                        "DEFAULT DELETE DESC DISTINCT DO DUPLICATE "
                                        "ELSE END EXCEPT EXISTS FALSE FOR FROM FULL GROUP HAVING IGNORE "
                                        "ILIKE IN INNER INSERT INTERSECT INTERVAL "
                                        "INTO IS JOIN LATERAL LEFT LIKE LIMIT LOCKED MERGE NOT NOTHING "
                                        "NOWAIT NULL OFFSET ON OR ORDER OUTER OVER "
                                        "PARTITION RECURSIVE REPLACE RETURNING RIGHT SELECT SET SKIP TABLE "
                                        "THEN TRUE UNION UPDATE USING VALUE "
                                        "VALUES WHEN WHERE WITH"};

enum last {
    LAST_TIGHT, /* nothing, or what no space follows */
    LAST_NAME,
    LAST_OPERAND,
    LAST_COMPARISON,
    LAST_OTHER,
};

struct shaper {
    enum dialect dialect;
    struct view text;
    struct token token; /* the next */
    char *shape;
    size_t size;
    enum last last;
    bool full;
};

static void advance(struct shaper *shaper)
{
    shaper->token = sql_token(shaper->dialect, &shaper->text);
}

static bool at_sign(const struct shaper *shaper, const char *sign)
{
    return shaper->token.kind == TOKEN_SIGN && view_is(shaper->token.text, sign);
}

static bool at_word(const struct shaper *shaper, const char *word)
{
    struct view text = shaper->token.text;
    return shaper->token.kind == TOKEN_WORD && text.size == strlen(word) && view_starts_caseless(text, word);
}

static const char *listed(const struct shaper *shaper, struct words *words)
{
    return shaper->token.kind == TOKEN_WORD ? words_find(words, shaper->token.text) : NULL;
}

static bool at_end(const struct shaper *shaper)
{
    return shaper->token.kind <= TOKEN_LOST || at_sign(shaper, ";");
}

static void put_view(struct shaper *shaper, struct view text, bool tight, enum last last)
{
    shaper->full |= shaper->size > ROOM_BYTES;
    if (shaper->full)
        return;
    if (!tight && shaper->last != LAST_TIGHT)
        shaper->shape[shaper->size++] = ' ';
    memcpy(shaper->shape + shaper->size, text.bytes, text.size);
    shaper->size += text.size;
    shaper->last = last;
}

static void put(struct shaper *shaper, const char *text, enum last last)
{
    put_view(shaper, view_of(text, strlen(text)), false, last);
}

/* A number in a name may be a tenant's or a day's, so each of two digits or more is left out. */
static void put_name(struct shaper *shaper, struct view name)
{
    char kept[NAME_MOST_BYTES];
    size_t size = 0;
    bool plain = name.size && name.size <= NAME_MOST_BYTES;
    for (size_t i = 0; plain && i < name.size; i++) {
        uint8_t byte = name.bytes[i];
        plain = g_ascii_isalnum(byte) || byte == '_';
        if (!g_ascii_isdigit(byte) || !i || !g_ascii_isdigit(name.bytes[i - 1]))
            kept[size++] = (char)byte;
        else
            kept[size - 1] = '?';
    }
    put_view(shaper, plain ? view_of(kept, size) : view_of("?", 1), false, LAST_NAME);
}

static void fold_if_long(struct shaper *shaper, size_t start, enum last before, bool long_anyway)
{
    if (shaper->size - start <= LONG_LIST_BYTES && !long_anyway)
        return;
    shaper->size = start;
    shaper->last = before;
    shaper->full = false;
    put(shaper, "…", LAST_OTHER);
}

static bool opens(const struct shaper *shaper)
{
    return at_sign(shaper, "(") || at_sign(shaper, "[");
}

static bool closes(const struct shaper *shaper)
{
    return at_sign(shaper, ")") || at_sign(shaper, "]");
}

/* From within a bracket to behind its end. */
static void skip_group(struct shaper *shaper)
{
    for (size_t depth = 1; depth && !at_end(shaper); advance(shaper))
        depth += opens(shaper) - closes(shaper);
}

static void shape_terms(struct shaper *shaper, int depth, bool select_list);

/* Lists of values are folded whatever their length, so that it makes no other label. */
static void shape_group(struct shaper *shaper, int depth, bool values)
{
    bool round = at_sign(shaper, "("), call = shaper->last == LAST_NAME;
    put_view(shaper, shaper->token.text, call || !round, LAST_TIGHT);
    advance(shaper);
    bool query = at_word(shaper, "SELECT") || at_word(shaper, "WITH");
    size_t start = shaper->size;
    if ((values && !query) || depth == MOST_DEPTH) {
        put(shaper, "…", LAST_OTHER);
        skip_group(shaper);
    } else {
        shape_terms(shaper, depth + 1, false);
        if (call && !query)
            fold_if_long(shaper, start, LAST_TIGHT, false);
        if (!closes(shaper))
            return;
        advance(shaper);
    }
    put_view(shaper, view_of(round ? ")" : "]", 1), true, LAST_OPERAND);
}

/* Passes over a comma, if the next row of VALUES follows it. */
static bool another_row(struct shaper *shaper)
{
    struct shaper ahead = *shaper;
    advance(&ahead);
    if (!at_sign(shaper, ",") || !(opens(&ahead) || ahead.token.kind == TOKEN_LOST))
        return false;
    *shaper = ahead;
    advance(shaper);
    return true;
}

static void shape_keyword(struct shaper *shaper, int depth, const char *keyword)
{
    bool truth = g_str_equal(keyword, "TRUE") || g_str_equal(keyword, "FALSE"),
         rows = g_str_has_prefix(keyword, "VALUE");
    put(shaper, truth ? "?" : keyword,
        truth || g_str_equal(keyword, "NULL") || g_str_equal(keyword, "END") ? LAST_OPERAND
        : g_str_has_suffix(keyword, "LIKE")                                  ? LAST_COMPARISON
                                                                             : LAST_OTHER);
    advance(shaper);
    if (opens(shaper) && (rows || g_str_equal(keyword, "IN") || g_str_equal(keyword, "ARRAY"))) {
        shape_group(shaper, depth, true);
        while (rows && another_row(shaper))
            skip_group(shaper);
    } else if ((g_str_equal(keyword, "SELECT") || g_str_equal(keyword, "RETURNING")) && depth < MOST_DEPTH) {
        size_t start = shaper->size;
        bool full = shaper->full;
        shape_terms(shaper, depth + 1, true);
        if (!full)
            fold_if_long(shaper, start, LAST_OTHER, shaper->token.kind == TOKEN_LOST);
    }
}

static void shape_sign(struct shaper *shaper)
{
    struct view sign = shaper->token.text;
    bool unary = (at_sign(shaper, "-") || at_sign(shaper, "+")) && shaper->last != LAST_NAME &&
                 shaper->last != LAST_OPERAND;
    bool joins = at_sign(shaper, ".") || at_sign(shaper, "::"), leads = joins || at_sign(shaper, "@"),
         comma = at_sign(shaper, ",");
    advance(shaper);
    if (!unary || shaper->token.kind != TOKEN_VALUE)
        put_view(shaper, sign, joins || comma,
                 leads                           ? LAST_TIGHT
                 : strchr("=<>!", sign.bytes[0]) ? LAST_COMPARISON
                                                 : LAST_OTHER);
}

/* A lone name in double quotes that is compared with may be a string in the wrong quotes. */
static void shape_name(struct shaper *shaper)
{
    struct token name = shaper->token;
    advance(shaper);
    if (name.kind == TOKEN_QUOTED && shaper->last == LAST_COMPARISON && !at_sign(shaper, "."))
        put(shaper, "?", LAST_OPERAND);
    else
        put_name(shaper, name.text);
}

static void shape_terms(struct shaper *shaper, int depth, bool select_list)
{
    while (!at_end(shaper) && !closes(shaper) && !(select_list && at_word(shaper, "FROM"))) {
        bool member = shaper->size && shaper->shape[shaper->size - 1] == '.';
        const char *keyword = member ? NULL : listed(shaper, &keywords);
        if (keyword) {
            shape_keyword(shaper, depth, keyword);
        } else if (opens(shaper)) {
            shape_group(shaper, MIN(depth, MOST_DEPTH), false);
        } else if (shaper->token.kind == TOKEN_SIGN) {
            shape_sign(shaper);
        } else if (shaper->token.kind == TOKEN_VALUE) {
            put(shaper, "?", LAST_OPERAND);
            advance(shaper);
        } else {
            shape_name(shaper);
        }
    }
}

static void shape_statement(struct shaper *shaper)
{
    if (listed(shaper, &queries) || at_sign(shaper, "("))
        shape_terms(shaper, 0, false);
    else
        for (const char *word; (word = listed(shaper, &commands)); advance(shaper))
            put(shaper, word, LAST_OTHER);
    bool more = !at_end(shaper);
    while (!at_end(shaper))
        advance(shaper);
    shaper->shape[shaper->size] = 0;
    if ((more || shaper->token.kind == TOKEN_LOST) && !g_str_has_suffix(shaper->shape, "…") &&
        !g_str_has_suffix(shaper->shape, "(…)"))
        put(shaper, "…", LAST_OTHER);
}

void sql_shape(enum dialect dialect, struct view text, char shape[static SHAPE_BYTES])
{
    struct shaper shaper = {dialect, text, .shape = shape};
    do {
        advance(&shaper);
        if (shaper.token.kind == TOKEN_END || at_sign(&shaper, ";"))
            continue;
        if (shaper.size)
            put_view(&shaper, view_of(";", 1), true, LAST_OTHER);
        shape_statement(&shaper);
    } while (shaper.token.kind > TOKEN_LOST);
    shape[shaper.size] = 0;
}

uint16_t sql_command(struct talk *talk, enum dialect dialect, const char *name)
{
    return labels_named(talk->labels, protocols[dialect], name);
}

uint16_t sql_label(struct talk *talk, enum dialect dialect, struct view text, uint16_t *preparing)
{
    char name[sizeof("PREPARE ") + SHAPE_BYTES], *shape = stpcpy(name, "PREPARE ");
    sql_shape(dialect, text, shape);
    if (preparing)
        *preparing = sql_command(talk, dialect, name);
    if (g_str_equal(shape, "…"))
        return labels_opaque(talk->labels, protocols[dialect], "statement", 0);
    return *shape ? sql_command(talk, dialect, shape) : 0;
}

void sql_remember(struct talk *talk, uint64_t key, uint16_t label)
{
    *(uint16_t *)memory_add(talk->memory, talk_key(talk, key), sizeof(label)) = label;
}

uint16_t sql_recall(struct talk *talk, enum dialect dialect, uint64_t key)
{
    const uint16_t *label = memory_find(talk->memory, talk_key(talk, key));
    return label ? *label : labels_opaque(talk->labels, protocols[dialect], "prepared statement", key);
}
