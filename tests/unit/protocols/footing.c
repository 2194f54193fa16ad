/* Finding the start of a request, after a body, a cut or a gap. */
#include "tests/unit/protocols/support.h"

TestSuite(footing, .init = set_up, .fini = tear_down);

#define GET "GET /report HTTP/1.1\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\n\r\n"

static void miss(size_t bytes)
{
    traffic->offsets[1][false] += bytes;
}

static void ask_repeated(const char *text, int times, size_t skipped)
{
    g_autoptr(GString) all = g_string_new(NULL);
    while (times--)
        g_string_append(all, text);
    traffic_add(traffic, 1, false, view_from(view_of(all->str, all->len), skipped));
}

Test(footing, a_body_is_no_request)
{
    ASK("POST /upload HTTP/1.1\r\ncontent-LENGTH: 48\r\n\r\n"), ASK(GET), REPLY(OK), ASK(GET), ASK(GET),
        REPLY(OK);
    EXPECT(meanings, "RmmmRm");
    ASK("POST /upload HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"),
        REPLY("HTTP/1.1 100 Continue\r\n\r\n");
    ASK("18\r\n"), ASK(GET), ASK("\r\n0\r\n\r\n"), REPLY(OK), ASK(GET);
    EXPECT(meanings, "RcmmmmR");
}

Test(footing, nor_is_it_after_headers_that_were_cut)
{
    traffic_add(traffic, 1, false,
                (struct view){(const uint8_t *)"POST /upload HTTP/1.1\r\nCookie: a", 32, 5000});
    ASK(GET), REPLY(OK), ASK(GET);
    EXPECT(meanings, "RmmR");
}

Test(footing, nor_in_a_turn_whose_start_was_missed)
{
    ASK("of a log:\n"), ASK(GET), REPLY(OK), ASK(GET), REPLY(OK);
    EXPECT(meanings, "...Rm");
}

Test(footing, a_gap_within_a_body_keeps_it)
{
    ASK("POST /upload HTTP/1.1\r\nContent-Length: 124\r\n\r\n"), miss(100), ASK(GET), ASK(GET);
    EXPECT(requests, "POST /upload|GET /report");
    ASK("POST /upload HTTP/1.1\r\nContent-Length: 124\r\n\r\n"), miss(500), ASK(GET);
    EXPECT(requests, "POST /upload|GET /report");
}

Test(footing, a_unix_socket_loses_it_at_any_gap)
{
    for (int gap = 0; gap < 2; gap++) {
        ASK("POST /upload HTTP/1.1\r\nContent-Length: 124\r\n\r\n");
        g_array_index(traffic->chunks, struct chunk, 0).tcp = false;
        g_autoptr(GArray) parts = traffic_read(traffic, reader, gap);
        cr_expect_eq(g_array_index(parts, struct chunk_part, 0).meaning, MESSAGE_REQUEST);
    }
}

Test(footing, a_call_is_read_like_a_request)
{
    ASK(GET), REPLY(OK);
    array_foreach(struct chunk, chunk, traffic->chunks)
        chunk->accepted = false, chunk->sent = !chunk->sent;
    EXPECT(meanings, "Rm");
}

Test(footing, a_pipeline_that_was_cut_is_estimated)
{
    const char *pair = "*2\r\n$3\r\nGET\r\n$5\r\nkey:1\r\n*2\r\n$3\r\nDEL\r\n$5\r\nkey:1\r\n";
    ask_repeated(pair, 500, 0), REPLY("$1\r\n"), ask_repeated(pair, 500, 5);
    g_autoptr(GArray) parts = traffic_read(traffic, reader, false);
    uint32_t first[3] = {0}, all = 0;
    array_foreach(const struct chunk_part, part, parts) {
        first[part->label] += part->chunk ? 0 : part->count;
        all += part->count;
    }
    cr_expect(all == 2000 && first[1] - 490 <= 20 && first[2] - 490 <= 20, "%u, %u, %u", all, first[1],
              first[2]);
    cr_expect_null(message_reader_label(reader, 3));
}

Test(footing, a_large_value_is_no_pipeline)
{
    const char *start = "*1\r\n$5\r\nMULTI\r\n*5\r\n$3\r\nSET\r\n$1\r\nk\r\n$9000\r\n";
    traffic_add(traffic, 1, false, (struct view){(const uint8_t *)start, strlen(start), 9100});
    EXPECT(requests, "MULTI|SET");
}

Test(footing, the_reply_tells_redis_from_memcached)
{
    ASK("get a\r\n"), REPLY("$-1\r\n");
    traffic_add(traffic, 2, false, BYTES("ms a 7 T9\r\nget b\r\n\r\nmg a v\r\n"));
    traffic_add(traffic, 2, true, BYTES("HD\r\n"));
    EXPECT(requests, "GET|ms|mg");
}

Test(footing, random_bytes_get_no_label)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int i = 0; i < 100000; i++) {
        uint32_t words[8];
        for (size_t j = 0; j < G_N_ELEMENTS(words); j++)
            words[j] = g_rand_int(random);
        traffic_add(traffic, i / 2, i % 2, view_of(words, g_rand_int_range(random, 1, sizeof(words))));
    }
    g_autoptr(GArray) parts = traffic_read(traffic, reader, false);
    cr_expect_eq(parts->len, 0, "%u", parts->len);
}

#define BIND(name)                                                                                           \
    "B\0\0\0\x0e\0" name "\0\0\0\0\0\0\0"                                                                    \
    "E\0\0\0\x09\0\0\0\0\0"                                                                                  \
    "S\0\0\0\x04"

Test(footing, statements_that_were_prepared_unseen_are_told_apart)
{
    ASK(BIND("s1")), REPLY("2"), ASK(BIND("s1")), REPLY("2"), ASK(BIND("s2"));
    EXPECT(requests, "~prepared statement x2|~prepared statement");
}

/* Headers of streams below 256. Those of the table's entries are from 0xbe on, the newest first. */
static void ask_http2(uint8_t stream, struct view block)
{
    uint8_t frame[64] = {0, 0, block.size, 1, 5, 0, 0, 0, stream};
    memcpy(frame + 9, block.bytes, block.size);
    traffic_add(traffic, 1, false, view_of(frame, 9 + block.size));
}

Test(footing, an_unknown_table_still_tells_requests_apart)
{
    ask_http2(101, BYTES("\x82\x86\xbe"));
    ask_http2(103, BYTES("\x82\x86\x44\x05/cart"));
    ask_http2(105, BYTES("\x82\x86\xbe"));
    ask_http2(107, BYTES("\x82\x86\xbf"));
    ask_http2(109, BYTES("\x82\x86\xc0"));
    g_autoptr(GArray) parts = traffic_read(traffic, reader, false);
    const uint16_t labels[] = {1, 2, 2, 1, 3};
    cr_assert_eq(parts->len, 5);
    array_foreach(const struct chunk_part, part, parts)
        cr_expect(part->label == labels[part->chunk] && part->stream == 101 + 2 * part->chunk);
    miss(20);
    ask_http2(113, BYTES("\x82\x86\xbe"));
    EXPECT(requests, "~request");
}

Test(footing, a_stream_ends_with_its_last_byte)
{
    ask_http2(1, BYTES("\x82\x86\x84"));
    REPLY("\0\0\x04\0\x01\0\0\0\x01"
          "ab"),
        REPLY("cd"),
        ASK("\0\0\x04\x08\0\0\0\0\0"
            "\0\0\0\x04");
    EXPECT(meanings, "RmDc");
}
