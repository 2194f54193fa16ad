#include "daemon/protocols/sql_tokens.h"

#define UNENDED SIZE_MAX

static bool in_word(uint8_t byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

static size_t word_end(struct view text, size_t at)
{
    while (in_word(view_byte(text, at)))
        at++;
    return at;
}

/* PostgreSQL nests them. MySQL runs the code in some, whose quotes could hide their end. */
static size_t block_comment_end(enum dialect dialect, struct view text)
{
    bool code = dialect == DIALECT_MYSQL && strchr("!M+", view_byte(text, 2));
    for (size_t at = 2, depth = 1; at < text.size; at++) {
        struct view rest = view_from(text, at);
        if (code && strchr("'\"`", rest.bytes[0]))
            break;
        if (view_starts(rest, "*/") && (at++, --depth == 0))
            return at + 1;
        if (dialect == DIALECT_POSTGRESQL && view_starts(rest, "/*"))
            at++, depth++;
    }
    return UNENDED;
}

/* Of the white space or the comment at the start, or 0. */
static size_t blank_end(enum dialect dialect, struct view text)
{
    bool mysql = dialect == DIALECT_MYSQL;
    if (text.bytes[0] <= ' ')
        return 1;
    if (view_starts(text, "/*"))
        return block_comment_end(dialect, text);
    if (!(mysql && text.bytes[0] == '#') &&
        !(view_starts(text, "--") && (!mysql || view_byte(text, 2) <= ' ')))
        return 0;
    size_t line = view_find(text, '\n');
    return mysql ? line : view_find(view_first(text, line), '\r');
}

/* Whether a backslash escapes a quote depends on settings and on the character set. */
static size_t quote_end(struct view text, size_t open)
{
    for (size_t at = open + 1; at < text.size; at++) {
        if (text.bytes[at] != text.bytes[open])
            continue;
        if (text.bytes[at - 1] == '\\')
            break;
        if (view_byte(text, ++at) != text.bytes[open])
            return at;
    }
    return UNENDED;
}

/* $1, $$text$$ or $tag$text$tag$ */
static size_t dollar_end(struct view text)
{
    size_t tag = 1;
    while (in_word(view_byte(text, tag)) && text.bytes[tag] != '$')
        tag++;
    if (g_ascii_isdigit(view_byte(text, 1)))
        return tag;
    if (view_byte(text, tag++) != '$')
        return UNENDED;
    const uint8_t *end = memmem(text.bytes + tag, text.size - tag, text.bytes, tag);
    return end ? (size_t)(end - text.bytes) + tag : UNENDED;
}

static size_t number_end(struct view text)
{
    for (size_t at = 1;; at++) {
        uint8_t byte = view_byte(text, at);
        bool exponent = (byte == '+' || byte == '-') && (text.bytes[at - 1] | 0x20) == 'e' &&
                        g_ascii_isdigit(view_byte(text, at + 1));
        if ((!in_word(byte) || byte == '$') && byte != '.' && !exponent)
            return at;
    }
}

/* As in E'', X'', U&'' and _utf8mb4''. */
static size_t prefix_end(struct view text, size_t word)
{
    size_t end = word + (word == 1 && view_byte(text, 1) == '&');
    return view_byte(text, end) == '\'' && (word == 1 || text.bytes[0] == '_') ? end : 0;
}

static size_t sign_end(struct view text)
{
    static const char *const longer[] = {
        "->>", "<=>", "->", "<=", ">=", "<>", "!=", "::", "||", "&&", "@>", "<@", ":="};
    for (size_t i = 0; i < G_N_ELEMENTS(longer); i++)
        if (view_starts(text, longer[i]))
            return strlen(longer[i]);
    return 1;
}

static size_t token_end(enum dialect dialect, struct view text, enum token_kind *kind)
{
    bool mysql = dialect == DIALECT_MYSQL;
    uint8_t first = text.bytes[0];
    *kind = first == (mysql ? '`' : '"') ? TOKEN_QUOTED : TOKEN_VALUE;
    if (first == '\'' || first == '"' || *kind == TOKEN_QUOTED)
        return quote_end(text, 0);
    if (first == '$' && !mysql)
        return dollar_end(text);
    if (first == '?')
        return 1;
    if (g_ascii_isdigit(first) || (first == '.' && g_ascii_isdigit(view_byte(text, 1))))
        return number_end(text);
    size_t word = word_end(text, 0), prefix = word ? prefix_end(text, word) : 0;
    if (prefix)
        return quote_end(text, prefix);
    *kind = word ? TOKEN_WORD : TOKEN_SIGN;
    if (word)
        return word;
    return first == '\\' || first == '`' || first == 0x7f ? UNENDED : sign_end(text);
}

struct token sql_token(enum dialect dialect, struct view *text)
{
    size_t end = 0;
    while (text->size && (end = blank_end(dialect, *text)) && end != UNENDED)
        *text = view_from(*text, end);
    if (!text->size)
        return (struct token){.kind = view_cut(*text) ? TOKEN_LOST : TOKEN_END};
    struct token token = {.kind = TOKEN_LOST};
    end = end == UNENDED ? end : token_end(dialect, *text, &token.kind);
    if (end == UNENDED || (end == text->size && view_cut(*text))) {
        *text = (struct view){text->bytes, 0, 1};
        return (struct token){.kind = TOKEN_LOST};
    }
    if (token.kind != TOKEN_VALUE)
        token.text =
            token.kind == TOKEN_QUOTED ? view_first(view_from(*text, 1), end - 2) : view_first(*text, end);
    *text = view_from(*text, end);
    return token;
}
