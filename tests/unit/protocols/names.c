/* What of a path or a statement becomes a label. */
#include "daemon/protocols/sql.h"
#include "tests/unit/protocols/support.h"

TestSuite(names, .init = set_up, .fini = tear_down);

static void get(const char *path)
{
    g_autofree char *request = g_strdup_printf("GET %s HTTP/1.1\r\nHost: shop\r\n\r\n", path);
    traffic_add(traffic, 1, false, view_of(request, strlen(request)));
}

Test(names, a_route_keeps_only_known_words)
{
    static const char *const rows[][2] = {
        {"/", "GET /"},
        {"/report?day=3", "GET /report"},
        {"/items/17/", "GET /items/*/"},
        {"/api/v2/orders/5f0c-11ee/line-items", "GET /api/v2/orders/*/line-items"},
        {"/categories/7/addresses", "GET /categories/*/addresses"},
        {"/users/login", "GET /users/login"},
        {"/users/sign_in", "GET /users/sign_in"},
        {"/users/alice", "GET /users/*"},
        {"/users/admin", "GET /users/*"},
        {"/user/student/orders", "GET /user/*/orders"},
        {"/posts/hotel-review", "GET /posts/*"},
        {"/files/report.pdf", "GET /files/*"},
        {"/getOrderHistory", "GET /getOrderHistory"},
        {"/index.php", "GET /index.php"},
        {"/.well-known/jwks.json", "GET /.well-known/jwks.json"},
        {"/reset/order-alice", "GET /reset/*"},
        {"/reset/order7", "GET /reset/*"},
        {"/cart;jsessionid=7", "GET /*"},
        {"/cart/%61lice", "GET /cart/*"},
        {"/alice", "~GET /*"},
        {"/api/v1/warenkorb/7", "~GET /api/v1/*/*"},
        {"/17", "GET /*"},
        {"http://alice:pw@host/cart?a=/b", "GET /cart"},
        {"alice", "GET *"},
        {"/1/2/3/4/5/6/7/8/9/10", "GET /*/*/*/*/*/*/*/*/…"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        get(rows[i][0]);
        EXPECT(requests, rows[i][1]);
    }
}

Test(names, no_persons_name_is_a_known_word)
{
    g_auto(GStrv) people = g_strsplit(
        "alice bob carol dave eve frank grace mark max will james miles jones rose april", " ", -1);
    for (char **name = people; *name; name++) {
        g_autofree char *path = g_strconcat("/report/", *name, NULL);
        get(path);
    }
    EXPECT(requests, "GET /report/* x15");
}

Test(names, a_program_vouches_for_the_first_word_alone)
{
    static const char program[] = "\0GET /warenkorb/\0/home/alice/src\0/kassenbon";
    message_reader_add_program(reader, program, sizeof(program));
    get("/api/warenkorb/7"), get("/warenkorb/alice"), get("/kasse");
    EXPECT(requests, "GET /api/warenkorb/*|GET /warenkorb/*|~GET /*");
}

Test(names, unknown_routes_are_told_apart_up_to_a_bound)
{
    get("/warenkorb"), get("/warenkorb"), get("/kasse");
    EXPECT(requests, "~GET /* x2|~GET /*");
    for (int i = 0; i < 26 * 26; i++)
        get((char[]){'/', 'q', 'q', 'a' + i / 26, 'a' + i % 26, 0});
    g_free(requests());
    cr_expect(message_reader_label(reader, 65) && !message_reader_label(reader, 66));
}

Test(names, one_protocol_cannot_use_up_the_labels)
{
    for (int i = 0; i < 26 * 26 * 26; i++) {
        char query[] = "Q\0\0\0\x11SELECT q_abc";
        memcpy(query + 14, (char[]){'a' + i / 676, 'a' + i / 26 % 26, 'a' + i % 26}, 3);
        traffic_add(traffic, 2, false, view_of(query, sizeof(query)));
    }
    get("/checkout");
    g_autofree char *names = requests();
    cr_expect(g_str_has_suffix(names, "|~other x16976|GET /checkout"));
    cr_expect_null(message_reader_label(reader, 603));
}

static void expect_shapes(enum dialect dialect, const char *const rows[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char shape[SHAPE_BYTES];
        sql_shape(dialect, view_of(rows[i][0], strlen(rows[i][0])), shape);
        cr_expect_str_eq(shape, rows[i][1], "%s gives %s", rows[i][0], shape);
    }
}

Test(names, shapes_of_postgresql)
{
    static const char *const rows[][2] = {
        {"SELECT \"orders\".\"id\", \"orders\".\"customer\", \"orders\".\"total\" FROM \"orders\" WHERE "
         "\"orders\".\"customer\" = 7",
         "SELECT … FROM orders WHERE orders.customer = ?"},
        {"select count( * )\n from t /* a /* b */ c */ where a=-1.5e-3 and b - 2 > $1 -- x",
         "SELECT count(*) FROM t WHERE a = ? AND b - ? > ?"},
        {"SELECT a FROM t WHERE b IN (1, 2) AND c = ANY(ARRAY[3]) AND d IN (SELECT e FROM u)",
         "SELECT a FROM t WHERE b IN (…) AND c = ANY (ARRAY[…]) AND d IN (SELECT e FROM u)"},
        {"INSERT INTO t (a, b) VALUES (1, f('x')), (2, NULL) RETURNING id;",
         "INSERT INTO t(a, b) VALUES (…) RETURNING id"},
        {"UPDATE t SET a = E'x', b = $q$ $$ $q$, c = 'it''s'::text, d = true, e = \"x\"",
         "UPDATE t SET a = ?, b = ?, c = ?::text, d = ?, e = ?"},
        {"SELECT a FROM tenant_4711.t2", "SELECT a FROM tenant_?.t2"},
        {"SELECT a FROM t WHERE b = 'x\\' AND c = 1", "SELECT a FROM t WHERE b = …"},
        {"begin isolation level serializable; delete from t; commit",
         "BEGIN ISOLATION LEVEL SERIALIZABLE; DELETE FROM t; COMMIT"},
        {"ALTER USER alice PASSWORD 'x'", "ALTER USER …"},
        {"SAVEPOINT \"s140_x1\"", "SAVEPOINT …"},
        {"alice", "…"},
        {" ; -- ping", ""},
    };
    expect_shapes(DIALECT_POSTGRESQL, rows, G_N_ELEMENTS(rows));
}

Test(names, shapes_of_mysql)
{
    static const char *const rows[][2] = {
        {"SELECT `a` FROM `t` WHERE b = \"x\" AND c = 0xAB AND d = _utf8mb4'y' # z",
         "SELECT a FROM t WHERE b = ? AND c = ? AND d = ?"},
        {"SELECT a--1 FROM t /* /* */ WHERE b = ? -- x", "SELECT a - ? FROM t WHERE b = ?"},
        {"SELECT /*!40001 SQL_NO_CACHE */ * FROM t", "SELECT * FROM t"},
        {"SET @a = alice", "SET …"},
    };
    expect_shapes(DIALECT_MYSQL, rows, G_N_ELEMENTS(rows));
}

/* Each way to write a literal or a comment, with what must be escaped in it. */
static const struct hiding {
    const char *open, *close;
    const char *from[2], *to[2];
    int dialects; /* a bit for each */
} hidings[] = {
    {"'", "'", {"'"}, {"''"}, 3},
    {"'", "'", {"\\", "'"}, {"\\\\", "\\'"}, 3},
    {"E'", "'", {"\\", "'"}, {"\\\\", "\\'"}, 1},
    {"U&'", "'", {"'"}, {"''"}, 1},
    {"$a$", "$a$", {"$a"}, {"$b"}, 1},
    {"$$", " $$", {"$"}, {"$ "}, 1},
    {"\"", "\"", {"\\", "\""}, {"\\\\", "\\\""}, 2},
    {"\"", "\"", {"\""}, {"\"\""}, 2},
    {"/* ", " */", {"*"}, {" * "}, 3},
    {"/* /* */ ", " */", {"*"}, {" * "}, 1},
    {"/*!50000 '*/", "' */", {"'"}, {"''"}, 2},
    {"-- ", "\n", {"\n"}, {" "}, 3},
    {"#", "\n", {"\n"}, {" "}, 2},
};

static void hide(GString *text, GRand *random, const struct hiding *hiding)
{
    static const char *const pieces[] = {"'",  "\"", "`",  "\\", "$", "$a$", "/*",      "*/",
                                         "--", "#",  "\n", ";",  "(", ")",   " SELECT "};
    g_autoptr(GString) secret = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 1, 8); count--;)
        g_string_append(secret, g_rand_boolean(random)
                                    ? " hunter "
                                    : pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    for (size_t i = 0; i < 2 && hiding->from[i]; i++)
        g_string_replace(secret, hiding->from[i], hiding->to[i], 0);
    g_string_append_printf(text, " %s%s%s ", hiding->open, secret->str, hiding->close);
}

Test(names, no_literal_shows_wherever_the_text_is_cut)
{
    static const char *const between[] = {"FROM t WHERE a =", "AND b IN (", ")",       ", f(",
                                          "; SELECT",         "+ 4711 -",   "VALUES ("};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    size_t shown = 0;
    for (int round = 0; round < 3000; round++) {
        enum dialect dialect = round % 2;
        g_autoptr(GString) text = g_string_new("SELECT");
        for (int count = 0; count < 6; count++) {
            const struct hiding *hiding = &hidings[g_rand_int_range(random, 0, G_N_ELEMENTS(hidings))];
            if (hiding->dialects & 1 << dialect)
                hide(text, random, hiding);
            g_string_append(text, between[g_rand_int_range(random, 0, G_N_ELEMENTS(between))]);
        }
        for (size_t size = text->len; size <= text->len; size -= g_rand_int_range(random, 1, 20)) {
            char shape[SHAPE_BYTES];
            sql_shape(dialect, (struct view){(const uint8_t *)text->str, size, text->len}, shape);
            cr_assert(!strchr(shape, 'h') && !strchr(shape, '4'), "%.*s gives %s", (int)size, text->str,
                      shape);
            shown += strstr(shape, "WHERE a = ?") != NULL;
        }
    }
    cr_expect_gt(shown, 1000);
}

Test(names, a_websocket_has_messages_after_its_upgrade_and_a_pong_is_none)
{
    get("/live");
    REPLY("HTTP/1.1 101 Switching Protocols\r\n\r\n");
    ASK("\x81\x82mask\x05\x08"); /* "hi" */
    REPLY("\x81\x02ok");
    ASK("\x8a\x80mask");
    ASK("\x02\x81mask1\x80\x81mask2");
    EXPECT(requests, "GET /live|~WebSocket message x2");
}
