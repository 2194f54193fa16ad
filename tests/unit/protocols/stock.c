/* What stock clients sent, as a proxy saw it. Wherever they had a user's data, it was "hunter". */
#include "daemon/protocols/client/labeller.h"
#include "tests/unit/protocols/support.h"

#include <fcntl.h>

TestSuite(stock, .init = set_up, .fini = tear_down);

#define PAGES "GET /items/*|GET /report|GET /users/*"
#define SELECT "SELECT abalance FROM pgbench_accounts WHERE aid = ?"
#define UPDATE "UPDATE pgbench_tellers SET tbalance = tbalance + ? WHERE tid = ?"
#define BY_FILLER "SELECT abalance FROM pgbench_accounts WHERE filler = ? LIMIT ?"

static const struct {
    const char *name, *requests, *meanings;
} clients[] = {
    {"curl", "GET /items/*|GET /users/*|POST /checkout|PUT /api/v1/orders/*", "RmRmRmRm"},
    {"h2load", PAGES "|" PAGES "|" PAGES "|" PAGES, "RDRDRDc"},
    {"grpc", "POST /shop.Cart/Add|POST /shop.Cart/Checkout|POST /shop.Cart/Add x2|POST /shop.Cart/Checkout",
     "ccRccDRcDRDRDRDc"},
    {"tls-1.2", "", "cccc....c"},
    {"tls-1.3", "", "cc....c"},
    {"fastcgi", "GET /items/*|POST /checkout", "RmRm"},
    {"uwsgi", "GET /items/*|POST /checkout", "RmRm"},
    {"psql", "SELECT ? FROM pgbench_tellers WHERE filler = ?|SET …|BEGIN; COMMIT", "ccccRmRmRmc"},
    {"pgbench-extended", SELECT "|" UPDATE "|" SELECT "|" UPDATE, "cccccccccRmRmRmRmc"},
    {"pgbench-prepared", "PREPARE " SELECT "|" SELECT "|PREPARE " UPDATE "|" UPDATE "|" SELECT "|" UPDATE,
     "cccccccccRmRmRmRmRmRmc"},
    {"psycopg", "PREPARE " BY_FILLER "|" BY_FILLER " x3", "ccccRmRmRmRmc"},
    {"mariadb", "SELECT c FROM sbtest1 WHERE c = ?|UPDATE sbtest1 SET k = k + ? WHERE id IN (…)", "cccRmRmc"},
    {"sysbench", "PREPARE SELECT c FROM sbtest1 WHERE id = ?|SELECT c FROM sbtest1 WHERE id = ? x3",
     "cccRmRmRmRmc"},
    {"redis-cli", "COMMAND DOCS|SET|CONFIG GET|~command|GET", "RmmmmmmmmmmmRmRmRmRm"},
    {"redis-benchmark", "CONFIG GET x2|PING x200|GET x200", "RmRmRmRmRm"},
    {"memcached-text", "set|get|delete", "RmcRmcRmc"},
    {"memcached-binary", "set|get|delete", "RmcRmcRmc"},
};

static void load(const char *name)
{
    tear_down();
    reader = message_reader_new();
    traffic = stock(name);
}

Test(stock, each_client_is_understood)
{
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++) {
        load(clients[i].name);
        g_autofree char *names = requests();
        cr_expect_str_eq(names, clients[i].requests, "%s: %s", clients[i].name, names);
        load(clients[i].name);
        g_autofree char *parts = meanings();
        cr_expect_str_eq(parts, clients[i].meanings, "%s: %s", clients[i].name, parts);
    }
}

/* A server may read a head and then a body, or a byte at a time. */
Test(stock, the_size_of_reads_does_not_matter)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t round = 0; round < 40 * G_N_ELEMENTS(clients); round++) {
        size_t i = round % G_N_ELEMENTS(clients);
        g_autoptr(traffic_t) whole = stock(clients[i].name);
        tear_down();
        set_up();
        int most = g_rand_int_range(random, 8, 100);
        TRAFFIC_FOR_EACH(whole) {
            for (struct view rest = view; rest.length;) {
                size_t length =
                    chunk->sent || view_cut(rest) ? rest.length : (size_t)g_rand_int_range(random, 1, most);
                traffic_add(traffic, chunk->socket, chunk->sent, view_first(rest, MIN(length, rest.length)));
                rest = view_from(rest, length);
            }
        }
        g_autofree char *names = requests();
        cr_assert_str_eq(names, clients[i].requests, "%s, round %zu: %s", clients[i].name, round, names);
    }
}

/* Chunks are missed, split and cut anywhere, and batches end anywhere. */
Test(stock, damage_shows_no_secret)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t round = 0; round < 200 * G_N_ELEMENTS(clients); round++) {
        g_autoptr(traffic_t) whole = stock(clients[round % G_N_ELEMENTS(clients)].name);
        TRAFFIC_FOR_EACH(whole) {
            for (struct view rest = view; rest.length;) {
                size_t length = g_rand_boolean(random) ? rest.length
                                                       : (size_t)g_rand_int_range(random, 0, rest.length) + 1;
                struct view piece = view_first(rest, length);
                int fate = g_rand_int_range(random, 0, 10);
                piece.size = fate == 0 ? (size_t)g_rand_int_range(random, 0, piece.size + 1) : piece.size;
                if (fate == 1)
                    traffic->offsets[chunk->socket][chunk->sent] += length;
                else
                    traffic_add(traffic, round * TRAFFIC_SOCKETS + chunk->socket, chunk->sent, piece);
                if (fate == 2)
                    g_array_unref(traffic_read(traffic, reader, g_rand_boolean(random)));
                rest = view_from(rest, length);
            }
        }
    }
    uint32_t id = 1;
    for (const struct label *label; (label = message_reader_label(reader, id)); id++)
        cr_expect(!strstr(label->name, "hun") && !strstr(label->name, "nter"), "%s", label->name);
    cr_expect(id > 30 && id < 300, "%u", id);
}

Test(stock, the_child_gives_the_same_for_a_batch_of_any_size)
{
    struct labeller *labeller = labeller_new();
    g_autoptr(traffic_t) curl = stock("curl");
    const uint32_t connections = 10000;
    for (uint32_t socket = 1; socket <= connections; socket++) {
        TRAFFIC_FOR_EACH(curl) {
            struct chunk own = *chunk;
            own.socket = socket * TRAFFIC_SOCKETS + chunk->socket;
            labeller_add(labeller, own, view.bytes);
        }
    }
    const GArray *parts;
    struct error error;
    cr_assert_eq(labeller_read(labeller, &parts, &error), 0, "%s", error.text);
    uint32_t counts[5] = {0};
    array_foreach(const struct chunk_part, part, parts)
        counts[MIN(part->label, 4)] += part->count;
    cr_expect_eq(g_array_index(parts, struct chunk_part, parts->len - 1).chunk,
                 connections * curl->chunks->len - 1);
    const char *names[] = {"GET /items/*", "GET /users/*", "POST /checkout", "PUT /api/v1/orders/*"};
    for (uint32_t id = 1; id <= G_N_ELEMENTS(names); id++) {
        const struct label *label = labeller_next_label(labeller);
        cr_expect(label->id == id && g_str_equal(label->name, names[id - 1]) &&
                  g_str_equal(label->protocol, "HTTP"));
        cr_expect_eq(counts[id], connections);
    }
    cr_expect_null(labeller_next_label(labeller));
    cr_expect(labeller_read(labeller, &parts, &error) == 0 && !parts->len);

    auto_fd program = open("/proc/self/exe", O_RDONLY);
    labeller_add_program(labeller, program);
    const char request[] = "GET /zebra HTTP/1.1\r\n\r\n";
    labeller_add(labeller, (struct chunk){.length = strlen(request), .size = strlen(request), .sent = true},
                 request);
    cr_assert_eq(labeller_read(labeller, &parts, &error), 0, "%s", error.text);
    cr_expect_str_eq(labeller_next_label(labeller)->name, "GET /zebra");
    labeller_free(labeller);
}
