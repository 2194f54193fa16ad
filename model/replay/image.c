/* The same walk writes when packing and reads when opening, so that the two cannot drift apart. */
#include "model/replay/image.h"

struct carrier {
    struct visitor visitor;
    image_bytes out;
    const uint8_t *in; /* NULL when packing */
};

/* The first byte of each row, then the second of each, and so on, which compresses best. */
static void carry_rows(struct carrier *carrier, void *rows, size_t count, size_t size)
{
    uint8_t *bytes = rows;
    for (size_t column = 0; column < size; column++) {
        for (size_t row = 0; row < count; row++) {
            if (carrier->in)
                bytes[row * size + column] = *carrier->in++;
            else
                table_add(&carrier->out, bytes[row * size + column]);
        }
    }
}

static void carry_plain(struct visitor *visitor, void *bytes, size_t size)
{
    carry_rows((struct carrier *)visitor, bytes, 1, size);
}

#define CARRY(carrier, value) carry_plain(&(carrier)->visitor, &(value), sizeof(value))
#define CARRY_TABLE(carrier, table, nested)                                                                  \
    carry_table(&(carrier)->visitor, &(table), sizeof(*(table).rows), nested)

static void carry_table(struct visitor *visitor, void *untyped, size_t row_size, bool nested)
{
    struct carrier *carrier = (struct carrier *)visitor;
    image_bytes table;
    memcpy(&table, untyped, sizeof(table));
    CARRY(carrier, table.count);
    if (carrier->in) {
        table.rows = zeroed(uint8_t, table.count * row_size);
        memcpy(untyped, &table, sizeof(table));
    }
    if (!nested)
        carry_rows(carrier, table.rows, table.count, row_size);
}

static void carry_run(struct carrier *carrier, struct runs_member *run)
{
    bool serves = run->answering;
    CARRY(carrier, run->first_path);
    CARRY(carrier, run->points);
    CARRY(carrier, run->silent);
    CARRY(carrier, run->round);
    CARRY(carrier, run->load);
    CARRY(carrier, serves);
    if (!run->silent) {
        struct script *script =
            carrier->in ? zeroed(struct script, 1) : (struct script *)forecast_script(run->forecast);
        script_visit(script, &carrier->visitor);
        run->forecast = run->forecast ?: forecast_new(script);
    }
    if (serves) {
        struct traffic *traffic =
            carrier->in ? zeroed(struct traffic, 1) : (struct traffic *)answering_traffic(run->answering);
        traffic_visit(traffic, &carrier->visitor);
        run->answering = run->answering ?: answering_new(traffic);
    }
}

static void carry_image(struct carrier *carrier, struct image *image)
{
    struct runs *runs = &image->runs;
    CARRY(carrier, runs->member_count);
    CARRY(carrier, runs->path_count);
    CARRY(carrier, runs->point_count);
    if (carrier->in)
        runs->members = zeroed(struct runs_member, runs->member_count);
    for (uint32_t i = 0; i < runs->member_count; i++)
        carry_run(carrier, &runs->members[i]);
    CARRY_TABLE(carrier, image->subjects, true);
    table_foreach(subject, &image->subjects) {
        CARRY(carrier, subject->effect);
        CARRY_TABLE(carrier, subject->paths, false);
        CARRY_TABLE(carrier, subject->excused, false);
    }
}

image_bytes image_pack(struct image *image)
{
    struct carrier carrier = {.visitor = {carry_table, carry_plain}};
    carry_image(&carrier, image);
    return carrier.out;
}

struct image image_open(const uint8_t *bytes)
{
    struct image image = {0};
    carry_image(&(struct carrier){.visitor = {carry_table, carry_plain}, .in = bytes}, &image);
    runs_prepare(&image.runs);
    return image;
}
