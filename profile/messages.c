#include "profile/messages.h"

#include "base/json.h"
#include "profile/reader.h"

void messages_read_address(struct profile *profile, struct profile_recording *recording,
                           struct fields *fields)
{
    field_number(fields, "id", recording->addresses->len + 1, recording->addresses->len + 1);
    const char *name = field_text(fields, "name");
    if (!fields->damaged)
        g_ptr_array_add(recording->addresses, (char *)profile_string(profile, name));
}

void messages_read_label(struct profile *profile, struct profile_recording *recording, struct fields *fields)
{
    field_number(fields, "id", recording->labels->len + 1, recording->labels->len + 1);
    struct profile_label label = {profile_string(profile, field_text(fields, "name")),
                                  profile_string(profile, field_text(fields, "protocol")),
                                  json_member_true(fields->record, "opaque")};
    if (!fields->damaged)
        g_ptr_array_add(recording->labels, g_memdup2(&label, sizeof(label)));
}

void messages_read_sockets(struct profile_recording *recording, struct fields *fields)
{
    GArray *sockets = recording->model->sockets;
    const json_t *rows = json_object_get(fields->record, "sockets");
    fields->damaged |= !json_is_array(rows) || !recording->lists_sockets;
    for (size_t i = 0; i < json_array_size(rows) && !fields->damaged; i++) {
        json_int_t id, kind, address;
        fields->damaged = json_unpack(json_array_get(rows, i), "[III]", &id, &kind, &address) < 0 || id < 1 ||
                          id > sockets->len || address < 0 || address > recording->addresses->len;
        if (fields->damaged)
            break;
        g_array_set_size(sockets, MAX(sockets->len, id + 1));
        g_array_index(sockets, struct recorded_socket, id) = (struct recorded_socket){
            kind & SOCKET_IS_STREAM, kind & SOCKET_IS_TCP, kind & SOCKET_IS_ACCEPTED, (uint32_t)address};
    }
}

void messages_read_replies(struct profile_recording *recording, struct fields *fields)
{
    const json_t *rows = json_object_get(fields->record, "replies");
    fields->damaged |= !json_is_array(rows);
    for (size_t i = 0; i < json_array_size(rows) && !fields->damaged; i++) {
        json_int_t socket, asked_ns, replied_ns;
        fields->damaged =
            json_unpack(json_array_get(rows, i), "[III]", &socket, &asked_ns, &replied_ns) < 0 ||
            socket < 1 || socket > UINT32_MAX || asked_ns < 0 || replied_ns < asked_ns;
        if (!fields->damaged)
            g_array_append_val(recording->model->replies,
                               ((struct late_reply){socket, asked_ns, replied_ns}));
    }
}
