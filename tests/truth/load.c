/* A client for HTTP, Redis, PostgreSQL and MySQL, which must let it in without a password.
 *
 *   load [OPTION...] PROTOCOL ADDRESS PORT SHARE:REQUEST...
 *
 *   -r RATE         random arrivals, however fast they are served. Without it, each connection asks again at once.
 *   -c CONNECTIONS  -t SECONDS  -s SEED
 *   -d DEPTH        requests in each write
 *   -a              all connections take turns; otherwise the last to be answered asks next
 *
 * A # in a request becomes a random number. It writes a struct outcome for each write, and ends early on SIGTERM. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <math.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { REQUEST_BYTES = 512, REPLY_BYTES = 65536, MOST_DEPTH = 16, NUMBERS = 1000 };

struct outcome { double sent_s; float took_s; uint32_t kind; };

static struct connection { int fd, awaited; struct outcome outcome; size_t held; char text[REPLY_BYTES]; } *connections;

/* Each of the *_reply functions gives the size of the reply that the text begins with, or 0 if more must come. */

static size_t http_request(char *out, const char *text)
{
    return (size_t)sprintf(out, "%s HTTP/1.1\r\nHost: shop\r\nAccept-Encoding: gzip\r\nContent-Length: 0\r\n\r\n", text);
}

static size_t http_reply(const char *text, size_t size)
{
    const char *body = memmem(text, size, "\r\n\r\n", 4);
    if (!body)
        return 0;
    if (strncmp(text, "HTTP/1.1 200", 12) != 0)
        errx(1, "the server says %.*s", (int)size, text);
    const char *length = memmem(text, (size_t)(body - text), "Content-Length:", 15);
    if (length)
        return (size_t)(body + 4 - text) + strtoul(length + 15, NULL, 10);
    const char *last_chunk = memmem(text, size, "\r\n0\r\n\r\n", 7);
    return last_chunk ? (size_t)(last_chunk + 7 - text) : 0;
}

static size_t redis_request(char *out, const char *text)
{
    int words = 1;
    for (const char *at = text; *at; at++)
        words += *at == ' ';
    int size = sprintf(out, "*%d\r\n", words);
    for (int length; words--; text += length + 1) {
        length = (int)strcspn(text, " ");
        size += sprintf(out + size, "$%d\r\n%.*s\r\n", length, length, text);
    }
    return (size_t)size;
}

static size_t redis_reply(const char *text, size_t size)
{
    size_t at = 0;
    for (long values = 1; values; values--) {
        const char *end = at < size ? memchr(text + at, '\n', size - at) : NULL;
        if (!end)
            return 0;
        char type = text[at];
        if (type == '-')
            errx(1, "the server says %.*s", (int)size, text);
        long count = strtol(text + at + 1, NULL, 10);
        at = (size_t)(end + 1 - text) + (type == '$' && count >= 0 ? (size_t)count + 2 : 0);
        values += type == '*' && count > 0 ? count : 0;
    }
    return at;
}

static size_t postgres_request(char *out, const char *text)
{
    uint32_t length = htonl((uint32_t)strlen(text) + 5);
    out[0] = 'Q';
    memcpy(out + 1, &length, 4);
    return 6 + (size_t)sprintf(out + 5, "%s", text);
}

static size_t postgres_reply(const char *text, size_t size)
{
    for (size_t at = 0; at + 5 <= size;) {
        char type = text[at];
        if (type == 'E')
            errx(1, "PostgreSQL answers with an error; see its log");
        uint32_t length;
        memcpy(&length, text + at + 1, 4);
        at += 1 + ntohl(length);
        if (type == 'Z')
            return at;
    }
    return 0;
}

static size_t mysql_request(char *out, const char *text)
{
    uint32_t length = (uint32_t)strlen(text) + 1;
    memcpy(out, &length, 4);
    return 4 + (size_t)sprintf(out + 4, "\3%s", text);
}

/* An OK or the server's greeting is one packet, and a result set ends with its second EOF. */
static size_t mysql_reply(const char *text, size_t size)
{
    for (size_t at = 0, ends = 0; at + 5 <= size;) {
        const unsigned char *packet = (const unsigned char *)text + at;
        if (packet[4] == 0xff)
            errx(1, "the server says %.*s", (int)(size - at - 7), text + at + 7);
        int alone = at == 0 && (packet[3] == 0 || packet[4] == 0);
        at += 4 + (size_t)(packet[0] | packet[1] << 8 | packet[2] << 16);
        if (alone || (packet[4] == 0xfe && ++ends == 2))
            return at;
    }
    return 0;
}

static const char postgres_login[] = "\0\0\0\47\0\3\0\0user\0nobody\0database\0postgres\0";
static const char mysql_login[] = "\53\0\0\1\10\202\0\0\0\0\0\1\41\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0root\0\0shop";

static const struct protocol {
    const char *name;
    size_t (*request)(char *out, const char *text), (*reply)(const char *text, size_t size);
    const char *login;
    size_t login_size;
    int greets;
} protocols[] = {
    {"http", http_request, http_reply, NULL, 0, 0},
    {"redis", redis_request, redis_reply, NULL, 0, 0},
    {"postgres", postgres_request, postgres_reply, postgres_login, sizeof(postgres_login), 0},
    {"mysql", mysql_request, mysql_reply, mysql_login, sizeof(mysql_login), 1},
}, *protocol;

static char **kinds;
static unsigned seed = 1;
static long depth = 1;
static volatile sig_atomic_t stopped;

static void stop(int signal) { stopped = signal; }

static double now_s(void)
{
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static double chance(void) { return (rand_r(&seed) + 1.0) / (RAND_MAX + 2.0); }

static void send_all(const struct connection *connection, const char *text, size_t size)
{
    if (write(connection->fd, text, size) != (ssize_t)size)
        err(1, "cannot send");
}

/* An overloaded server has no connection free, and so sheds the request. It is drawn all the same, to keep a seed's arrivals. */
static void ask(struct connection *connection)
{
    char *request, text[REQUEST_BYTES], out[MOST_DEPTH * 2 * REQUEST_BYTES];
    uint32_t kind = 0;
    for (double draw = chance(); (draw -= strtod(kinds[kind], &request)) > 0 && kinds[kind + 1];)
        kind++;
    size_t size = 0;
    for (int number = rand_r(&seed) % NUMBERS; *++request && size < REQUEST_BYTES - 8;)
        size += (size_t)(*request == '#' ? sprintf(text + size, "%d", number) : (text[size] = *request, 1));
    text[size] = 0;
    if (!connection)
        return;
    size = 0;
    for (connection->awaited = 0; connection->awaited < depth; connection->awaited++)
        size += protocol->request(out + size, text);
    connection->outcome = (struct outcome){.sent_s = now_s(), .kind = kind};
    send_all(connection, out, size);
}

/* Reads once. True if all that was awaited has now come. */
static int receive(struct connection *connection)
{
    ssize_t got = read(connection->fd, connection->text + connection->held, REPLY_BYTES - connection->held);
    if (got <= 0)
        errx(1, "the server has gone, or its reply is too long");
    connection->held += (size_t)got;
    for (size_t size; (size = protocol->reply(connection->text, connection->held)) && size <= connection->held; connection->awaited--)
        memmove(connection->text, connection->text + size, connection->held -= size);
    return !connection->awaited;
}

static void await(struct connection *connection)
{
    for (connection->awaited = 1; !receive(connection);)
        continue;
}

static void log_in(struct connection *connection, const struct sockaddr_in *server)
{
    connection->fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(connection->fd, (const struct sockaddr *)server, sizeof(*server)) != 0)
        err(1, "cannot connect");
    if (protocol->greets)
        await(connection);
    if (protocol->login) {
        send_all(connection, protocol->login, protocol->login_size);
        await(connection);
    }
}

int main(int argc, char **argv)
{
    double rate = 0, seconds = 1;
    long count = 32, take_turns = 0;
    for (int option; (option = getopt(argc, argv, "+r:c:t:s:d:a")) != -1;)
        switch (option) {
        case 'r': rate = strtod(optarg, NULL); break;
        case 'c': count = strtol(optarg, NULL, 10); break;
        case 't': seconds = strtod(optarg, NULL); break;
        case 's': seed = (unsigned)strtoul(optarg, NULL, 10) * 2654435761U; break;
        case 'd': depth = strtol(optarg, NULL, 10); break;
        case 'a': take_turns = 1; break;
        default: return 2;
        }
    for (size_t i = 0; i < sizeof(protocols) / sizeof(*protocols) && argc - optind >= 4; i++)
        if (strcmp(argv[optind], protocols[i].name) == 0)
            protocol = &protocols[i];
    if (!protocol || count < 1 || depth < 1 || depth > MOST_DEPTH)
        errx(2, "usage: load [OPTION...] http|redis|postgres|mysql ADDRESS PORT SHARE:REQUEST...");
    struct sockaddr_in server = {.sin_family = AF_INET, .sin_addr = {inet_addr(argv[optind + 1])},
                                 .sin_port = htons((uint16_t)strtol(argv[optind + 2], NULL, 10))};
    kinds = argv + optind + 3;

    static long *spare; /* a ring of the free connections */
    long first = 0, spares = 0;
    int poller = epoll_create1(0);
    if (!(connections = calloc((size_t)count, sizeof(*connections))) || !(spare = calloc((size_t)count, sizeof(*spare))))
        err(1, "too many connections");
    for (; spares < count; spares++) {
        log_in(&connections[spares], &server);
        epoll_ctl(poller, EPOLL_CTL_ADD, connections[spares].fd, &(struct epoll_event){EPOLLIN, {.u64 = (uint64_t)spares}});
        spare[spares] = spares;
    }
    signal(SIGTERM, stop);
    usleep(100000); /* until they are accepted */

    double end_s = now_s() + seconds, due_s = rate ? now_s() : INFINITY;
    while (!rate && spares)
        ask(&connections[spare[--spares]]);
    while (now_s() < end_s || spares < count) {
        if (stopped)
            end_s = 0;
        while (due_s < fmin(now_s(), end_s)) {
            ask(!spares ? NULL : &connections[spare[(take_turns ? first++ : first + spares - 1) % count]]);
            spares -= spares > 0;
            due_s -= log(chance()) / rate;
        }
        double left_s = due_s < end_s ? fmin(fmax(due_s - now_s(), 0), 0.5) : 0.01;
        struct epoll_event ready[16];
        for (int i = 0, found = epoll_pwait2(poller, ready, rate ? 1 : 16, &(struct timespec){0, (long)(left_s * 1e9)}, NULL); i < found; i++) {
            struct connection *connection = &connections[ready[i].data.u64];
            if (!receive(connection))
                continue;
            double at_s = now_s();
            connection->outcome.took_s = (float)(at_s - connection->outcome.sent_s);
            fwrite(&connection->outcome, sizeof(struct outcome), 1, stdout);
            if (!rate && at_s < end_s)
                ask(connection);
            else
                spare[(first + spares++) % count] = connection - connections;
        }
    }
    return 0;
}
