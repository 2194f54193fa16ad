#include "daemon/worker/recorder/replies.h"

#include "base/base.h"

#define REPLIES_PER_RECORD 16384

void replies_init(struct replies *replies, double share, int64_t now_ns)
{
    *replies = (struct replies){.unwritten = g_array_new(false, false, sizeof(struct reply_record))};
    allowance_init(&replies->allowance, share, now_ns);
}

void replies_clear(struct replies *replies)
{
    g_array_unref(replies->unwritten);
}

static int64_t unanswered(const struct tracer *tracer)
{
    int64_t count = 0;
    for (int cpu = 0; cpu < tracer->cpu_count; cpu++)
        count += tracer->tracks[cpu].unanswered;
    return count;
}

void replies_slice_opens(struct replies *replies, struct tracer *tracer)
{
    if (replies->following)
        return;
    tracer->recorder->followed_ns = now_ns();
    replies->forgotten = unanswered(tracer);
    replies->following = true;
}

bool replies_follow(struct replies *replies, const struct tracer *tracer, double cost_ns)
{
    replies->following &=
        allowance_spend(&replies->allowance, now_ns(), cost_ns, 0) && unanswered(tracer) > replies->forgotten;
    return replies->following;
}

json_t *replies_record(struct replies *replies, struct sockets *sockets, int64_t origin_ns)
{
    guint count = MIN(replies->unwritten->len, REPLIES_PER_RECORD);
    if (!count)
        return NULL;
    json_t *rows = json_array();
    for (guint i = 0; i < count; i++) {
        const struct reply_record *reply = &g_array_index(replies->unwritten, struct reply_record, i);
        json_array_append_new(rows, json_pack("[iII]", sockets_id(sockets, reply->head.other),
                                              (json_int_t)(reply->asked_ns - origin_ns),
                                              (json_int_t)(reply->replied_ns - origin_ns)));
    }
    g_array_remove_range(replies->unwritten, 0, count);
    return json_pack("{ss so}", "type", "replies", "replies", rows);
}
