#include "daemon/protocols/reader.h"

#include "daemon/protocols/protocol.h"

#define MOST_JOINED 256 /* chunks that a unit's start is put together from */
#define NONE UINT32_MAX
#define LONG_PIPELINE 4 /* requests in a chunk's known bytes, after which the next chunk may hold more */

/* Those whose requests could pass for another's come after it. */
static const struct protocol *const protocols[] = {
    &protocol_http1,
    &protocol_tls,
    &protocol_http2,
    &protocol_fastcgi,
    &protocol_postgresql,
    &protocol_uwsgi,
    &protocol_mysql,
    &protocol_memcached_text,
    &protocol_memcached_binary,
    &protocol_redis,
    &protocol_websocket,
};

enum footing {
    FOOTING_UNKNOWN, /* a unit may start with the next chunk */
    FOOTING_SURE,
    FOOTING_OPEN,     /* the unit goes on until the reply */
    FOOTING_PIPELINE, /* somewhere among many small requests */
    FOOTING_LOST,     /* in what nothing recognised, until the reply */
};

/* One direction of a connection. */
struct side {
    enum footing footing;
    uint32_t next_offset, era;
    uint64_t rest; /* of the unit's bytes */
    struct unit unit;
};

struct connection {
    const struct protocol *protocol;
    struct talk talk;
    struct side client, server;
    uint8_t reply_meaning;
    bool replied; /* the last chunk was the server's */
    uint16_t last_label;
    uint32_t request_bytes; /* the mean of those in the last chunk that had any */
    uint32_t batch, last;   /* where its latest chunk is */
};

struct item {
    const struct chunk *chunk;
    const uint8_t *bytes;
    struct connection *connection;
    uint32_t next; /* of the connection's, or NONE */
};

struct message_reader {
    struct labels labels;
    struct memory memory;
    struct programs programs;
    uint32_t era, batch; /* how many gaps and batches there have been, from 1 */
    uint8_t joined[CHUNK_MOST_BYTES];
};

/* The work on one chunk. */
struct reading {
    struct message_reader *reader;
    const struct item *items, *item;
    struct connection *connection;
    struct side *side;
    GArray *parts;
    guint first_part;
    bool control, unknown; /* it has such bytes */
    size_t requests, request_bytes, longest;
};

struct message_reader *message_reader_new(void)
{
    struct message_reader *reader = g_new0(struct message_reader, 1);
    labels_init(&reader->labels);
    memory_init(&reader->memory);
    programs_init(&reader->programs);
    reader->era = 1;
    return reader;
}

void message_reader_free(struct message_reader *reader)
{
    labels_clear(&reader->labels);
    memory_clear(&reader->memory);
    programs_clear(&reader->programs);
    g_free(reader);
}

void message_reader_add_program(struct message_reader *reader, const void *text, size_t size)
{
    programs_add(&reader->programs, view_of(text, size));
}

const struct label *message_reader_label(const struct message_reader *reader, uint32_t id)
{
    return id - 1 < reader->labels.all->len ? reader->labels.all->pdata[id - 1] : NULL;
}

static bool is_reply(const struct item *item)
{
    return item->chunk->sent == item->chunk->accepted;
}

static struct view view_at(const struct item *item, size_t at)
{
    return view_from((struct view){item->bytes, item->chunk->size, item->chunk->length}, at);
}

/* The view from `at`, with the chunks that follow in its direction. With `reply`, only those before the other
 * side speaks, whose first byte that gets. */
static struct view join(const struct reading *reading, size_t at, uint8_t *reply)
{
    struct view view = view_at(reading->item, at);
    uint8_t *room = reading->reader->joined;
    const struct item *item = reading->item;
    uint32_t offset = item->chunk->offset + item->chunk->length;
    for (int count = 0; item->next != NONE && count < MOST_JOINED; count++) {
        item = &reading->items[item->next];
        if (is_reply(item) != is_reply(reading->item)) {
            if (!reply)
                continue;
            *reply = view_byte(view_at(item, 0), 0);
            break;
        }
        if ((item->chunk->tcp && item->chunk->offset != offset) || (!reply && view_cut(view)))
            break;
        if (!view_cut(view)) {
            size_t more = MIN(item->chunk->size, CHUNK_MOST_BYTES - view.size);
            view.bytes = memmove(room, view.bytes, view.size);
            memcpy(room + view.size, item->bytes, more);
            view.size += more;
        }
        view.length += item->chunk->length;
        offset += item->chunk->length;
    }
    return view;
}

static void emit(struct reading *reading, struct unit unit, uint32_t count)
{
    reading->control |= unit.meaning == MESSAGE_CONTROL;
    reading->unknown |= unit.meaning == MESSAGE_UNKNOWN;
    if (unit.meaning >= MESSAGE_CONTROL)
        return;
    GArray *parts = reading->parts;
    struct chunk_part part = {reading->item - reading->items, unit.stream, count, unit.label, unit.meaning},
                      *last = parts->len > reading->first_part
                                  ? &g_array_index(parts, struct chunk_part, parts->len - 1)
                                  : NULL;
    bool same_stream = last && last->stream == part.stream;
    if (same_stream && last->meaning == MESSAGE_MORE)
        *last = part;
    else if (same_stream && last->meaning == part.meaning && last->label == part.label)
        last->count += count;
    else if (!same_stream || part.meaning != MESSAGE_MORE)
        g_array_append_val(parts, part);
}

/* Tells of the side's unit, for up to `length` of its bytes, and returns how many those are. */
static size_t pass(struct reading *reading, size_t length)
{
    struct side *side = reading->side;
    struct unit unit = side->unit;
    if (unit.meaning == MESSAGE_DONE && side->rest > length)
        unit.meaning = MESSAGE_MORE;
    emit(reading, unit, unit.meaning == MESSAGE_REQUEST);
    if (unit.meaning == MESSAGE_REQUEST)
        side->unit = (struct unit){.meaning = MESSAGE_MORE, .stream = unit.stream};
    size_t passed = MIN(side->rest, length);
    side->rest -= passed;
    return side->footing == FOOTING_OPEN ? length : passed;
}

static void set_protocol(struct connection *connection, const struct protocol *protocol)
{
    if (connection->protocol != protocol) {
        const struct talk *talk = &connection->talk;
        connection->talk = (struct talk){talk->labels, talk->memory, talk->programs,
                                         talk->socket, talk->breaks, .awaited = talk->awaited};
        connection->request_bytes = 0;
    }
    connection->protocol = protocol;
}

static bool begins(const struct protocol *protocol, struct view turn, uint8_t reply)
{
    struct extent extent = protocol->measure(turn);
    return (extent.length || extent.open) && protocol->begins(turn, reply);
}

/* Another protocol than the connection's can only begin a turn. */
static bool find_footing(struct reading *reading, size_t at)
{
    struct connection *connection = reading->connection;
    const struct protocol *known = connection->protocol;
    if (reading->side->footing == FOOTING_LOST)
        return false;
    uint8_t reply = 0;
    struct view turn = join(reading, at, &reply);
    if (known && begins(known, turn, reply))
        return true;
    if (known && (known->multiplexed || !connection->replied || at))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        if (begins(protocols[i], turn, reply)) {
            set_protocol(connection, protocols[i]);
            return true;
        }
    }
    return false;
}

/* Takes unseen bytes for requests like the chunk's others, or like the last ones. */
static void estimate(struct reading *reading, size_t length)
{
    struct connection *connection = reading->connection;
    if (!reading->requests) {
        uint32_t count = (length + connection->request_bytes / 2) / connection->request_bytes;
        emit(reading, count ? UNIT_REQUEST(connection->last_label) : UNIT_OF(MESSAGE_MORE), count);
        return;
    }
    uint64_t seen = 0, added = 0;
    for (guint i = reading->first_part; i < reading->parts->len; i++) {
        struct chunk_part *part = &g_array_index(reading->parts, struct chunk_part, i);
        seen += part->count;
        uint64_t due = (seen * length + reading->request_bytes / 2) / reading->request_bytes;
        part->count += due - added;
        added = due;
    }
}

/* The chunk's last `length` bytes cannot be read. If they are `unseen`, a unit starts with them. */
static void lose_footing(struct reading *reading, size_t length, bool unseen)
{
    struct connection *connection = reading->connection;
    struct side *side = reading->side;
    bool pipeline = side->footing == FOOTING_PIPELINE || reading->requests >= LONG_PIPELINE;
    connection->talk.breaks += side == &connection->client;
    side->footing = FOOTING_UNKNOWN;
    if (connection->protocol && connection->protocol->multiplexed) {
        emit(reading, (struct unit){.meaning = MESSAGE_MORE, .stream = side->unit.stream}, 0);
    } else if (connection->request_bytes && (unseen || pipeline)) {
        estimate(reading, length);
        side->footing = pipeline ? FOOTING_PIPELINE : FOOTING_UNKNOWN;
    } else {
        emit(reading, UNIT_OF(MESSAGE_UNKNOWN), 0);
        side->footing = FOOTING_LOST;
    }
}

static void start_unit(struct reading *reading, struct view view, struct extent extent)
{
    struct connection *connection = reading->connection;
    struct side *side = reading->side;
    const struct protocol *protocol = connection->protocol;
    if (extent.open)
        view.length = MAX(view.length, view.size + 1);
    side->unit = protocol->read(&connection->talk, extent.open ? view : view_first(view, extent.length));
    side->rest = extent.length;
    side->footing = extent.open ? FOOTING_OPEN : side->unit.last ? FOOTING_UNKNOWN : FOOTING_SURE;
    if (side->unit.last)
        set_protocol(connection, NULL);
    if (side->unit.meaning != MESSAGE_REQUEST)
        return;
    reading->requests++;
    reading->request_bytes += MAX(extent.length, 1);
    reading->longest = MAX(reading->longest, extent.length);
    connection->request_bytes = MIN(reading->request_bytes / reading->requests, UINT32_MAX);
    connection->last_label = side->unit.label;
    connection->talk.awaited = true;
}

/* Returns false, and has dealt with the rest of the chunk, if no unit can be read there. */
static bool read_unit(struct reading *reading, size_t at)
{
    struct connection *connection = reading->connection;
    struct view view = view_at(reading->item, at);
    size_t left = view.length;
    bool sure = reading->side->footing == FOOTING_SURE;
    if (!view.size || (!sure && !find_footing(reading, at))) {
        lose_footing(reading, left, sure && at);
        return false;
    }
    const struct protocol *protocol = connection->protocol;
    struct extent extent = protocol->measure(view);
    if ((extent.open || extent.length > view.size || !sure) && !view_cut(view))
        extent = protocol->measure(view = join(reading, at, NULL));
    if (!extent.length && !extent.open && sure) {
        reading->side->footing = FOOTING_UNKNOWN;
        connection->talk.breaks += reading->side == &connection->client;
        return true;
    }
    /* The unit at which a pipeline was cut would get a cut label. */
    bool one_of_many = view_cut(view_at(reading->item, at)) && (extent.open || extent.length > view.size) &&
                       extent.length <= 2 * reading->longest && extent.length < left;
    if (protocol->multiplexed ? extent.open || !extent.length : one_of_many || !extent.length) {
        lose_footing(reading, left, one_of_many);
        return false;
    }
    start_unit(reading, view, extent);
    return true;
}

static void read_units(struct reading *reading)
{
    size_t length = reading->item->chunk->length;
    for (size_t at = 0; at < length;) {
        if (reading->side->rest || reading->side->footing == FOOTING_OPEN)
            at += pass(reading, length - at);
        else if (!read_unit(reading, at))
            break;
    }
}

/* Of a protocol whose replies follow the requests' order. */
static void read_reply(struct reading *reading)
{
    struct connection *connection = reading->connection;
    struct view view = view_at(reading->item, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(protocols) && !connection->protocol; i++) {
        if (protocols[i]->greets && protocols[i]->greets(view)) {
            set_protocol(connection, protocols[i]);
            connection->client.footing = FOOTING_SURE;
            connection->reply_meaning = MESSAGE_CONTROL;
        }
    }
    const struct protocol *protocol = connection->protocol;
    if (protocol && protocol->hears && protocol->hears(&connection->talk, view)) {
        emit(reading, UNIT_OF(MESSAGE_CONTROL), 0);
        return;
    }
    emit(reading, UNIT_OF(connection->reply_meaning), 0);
    connection->talk.awaited = false;
    connection->replied = true;
    if (connection->client.footing == FOOTING_OPEN || connection->client.footing == FOOTING_LOST)
        connection->client.footing = FOOTING_UNKNOWN;
}

/* TCP tells how many bytes were missed. Within a unit, that does no harm. */
static void check_for_gap(struct reading *reading)
{
    const struct chunk *chunk = reading->item->chunk;
    struct connection *connection = reading->connection;
    struct side *side = reading->side;
    uint32_t missed = chunk->offset - side->next_offset;
    if (chunk->tcp ? missed > side->rest : side->era != reading->reader->era) {
        *side =
            (struct side){.footing = side->footing == FOOTING_PIPELINE ? FOOTING_PIPELINE : FOOTING_UNKNOWN};
        connection->talk.breaks += side == &connection->client;
    } else if (chunk->tcp) {
        side->rest -= missed;
    }
    if (connection->client.era != reading->reader->era && connection->server.era != reading->reader->era) {
        connection->reply_meaning = MESSAGE_UNKNOWN;
        connection->talk.awaited = false;
    }
    side->era = reading->reader->era;
    side->next_offset = chunk->offset + chunk->length;
}

static void read_chunk(struct reading *reading)
{
    struct connection *connection = reading->connection;
    bool reply = connection->talk.replying = is_reply(reading->item);
    reading->side = reply ? &connection->server : &connection->client;
    check_for_gap(reading);
    if (reply && !(connection->protocol && connection->protocol->multiplexed)) {
        read_reply(reading);
    } else {
        read_units(reading);
        connection->replied = reply;
        connection->talk.awaited |= reading->unknown;
        if (reading->unknown || reading->parts->len > reading->first_part)
            connection->reply_meaning =
                reading->parts->len > reading->first_part ? MESSAGE_MORE : MESSAGE_UNKNOWN;
        else if (!connection->talk.awaited)
            connection->reply_meaning = MESSAGE_CONTROL;
    }
    struct chunk_part control = {.chunk = reading->item - reading->items, .meaning = MESSAGE_CONTROL};
    if (reading->control && !reading->unknown && reading->parts->len == reading->first_part)
        g_array_append_val(reading->parts, control);
}

static struct connection *connection_of(struct message_reader *reader, uint32_t socket)
{
    struct connection *connection = memory_find(&reader->memory, socket);
    if (!connection) {
        connection = memory_add(&reader->memory, socket, sizeof(*connection));
        connection->talk =
            (struct talk){&reader->labels, &reader->memory, &reader->programs, .socket = socket};
    }
    return connection;
}

GArray *message_reader_read(struct message_reader *reader, bool gap, const GArray *chunks,
                            const uint8_t *bytes)
{
    reader->era += gap;
    reader->batch++;
    memory_age(&reader->memory);
    g_autofree struct item *items = g_new(struct item, chunks->len);
    for (uint32_t i = 0; i < chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, i);
        struct connection *connection = connection_of(reader, chunk->socket);
        items[i] = (struct item){chunk, chunk->size ? bytes : (const uint8_t *)"", connection, NONE};
        bytes = chunk->size ? bytes + chunk->size : bytes;
        if (connection->batch == reader->batch)
            items[connection->last].next = i;
        connection->batch = reader->batch;
        connection->last = i;
    }
    GArray *parts = g_array_sized_new(false, false, sizeof(struct chunk_part), chunks->len);
    for (uint32_t i = 0; i < chunks->len; i++)
        read_chunk(&(struct reading){reader, items, &items[i], items[i].connection, .parts = parts,
                                     .first_part = parts->len});
    return parts;
}
