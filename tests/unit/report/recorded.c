#include "tests/unit/report/recorded.h"

#include "profile/events.h"

#define ROUNDS 200
#define SAMPLE_NS 100000

static void add(GArray *events, int64_t time_ns, enum event_type type, unsigned thread, unsigned object,
                unsigned detail)
{
    g_array_append_val(events, ((struct event){time_ns, thread, object, thread, type, .detail = detail}));
}

static int by_time(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* Returns when it ends. The first thread starts the second, and waits for it if it must. */
static int64_t add_round(const struct recorded *recorded, int64_t start_ns, GArray *events)
{
    int64_t done_ns[] = {0, start_ns, start_ns + recorded->queued_us * NS_PER_US};
    add(events, start_ns, EVENT_WAKE, 1, 2, 0);
    add(events, done_ns[2], EVENT_RUN, 2, 0, !recorded->queued_us);
    for (const struct recorded_function *function = recorded->functions; function->name; function++)
        for (unsigned i = 0; i < function->us * NS_PER_US / SAMPLE_NS;
             i++, done_ns[function->thread] += SAMPLE_NS)
            add(events, done_ns[function->thread] + SAMPLE_NS / 2, EVENT_SAMPLE, function->thread,
                function - recorded->functions + 1, 0);
    if (done_ns[2] > done_ns[1]) {
        add(events, done_ns[1], EVENT_STOP, 1, 0, STOP_ASLEEP);
        add(events, done_ns[2], EVENT_WAKE, 2, 1, 0);
        add(events, done_ns[2], EVENT_RUN, 1, 0, 1);
    }
    add(events, done_ns[2], EVENT_STOP, 2, 0, STOP_ASLEEP);
    add(events, MAX(done_ns[1], done_ns[2]), EVENT_PROGRESS, 1, 0, 0);
    return MAX(done_ns[1], done_ns[2]);
}

static void write_slices(const struct recorded *recorded, GString *text)
{
    unsigned parts = MAX(recorded->parts, 1);
    int64_t now_ns = 0;
    for (unsigned part = 0; part < parts; part++) {
        g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
        int64_t start_ns = now_ns;
        for (unsigned i = 0; i < ROUNDS / parts; i++)
            now_ns = add_round(recorded, now_ns, events);
        if (recorded->extra.thread && part + 1 == parts)
            add(events, now_ns, recorded->extra.type, recorded->extra.thread, recorded->extra.object, 0);
        g_array_sort(events, by_time);
        g_autofree char *packed = events_encode((struct event *)(void *)events->data, events->len, start_ns);
        g_string_append_printf(
            text,
            "{'type':'slice','use':'replayed','probed':true,'continues':%s,'start_ns':%ld,'end_ns':%ld,"
            "'event_ns':0,'sample_ns':0,'trap_ns':[0,0,0],'count':%u,'events':'%s'}\n",
            part ? "true" : "false", start_ns, now_ns, events->len, packed);
    }
}

static void write_trials(const struct recorded *recorded, GString *text)
{
    for (unsigned i = 0; i < 2 * recorded->trials; i++) {
        double gain = i % 2 ? recorded->trial_gain + (i % 4 == 1 ? 1 : -1) * recorded->trial_noise : 0;
        g_string_append_printf(text,
                               "{'type':'trial','block':%u,'location':1,'speedup':%u,'points':[{'id':0,'"
                               "count':100,'virtual_ns':%.0f}]}\n",
                               i / 2, i % 2 * 50, 2e6 * (100 - gain));
    }
}

static void write_outside(const struct recorded_function *function, unsigned id, unsigned depth,
                          GString *text)
{
    g_autoptr(GString) frames = g_string_new(NULL);
    g_string_printf(frames, "%u", id);
    for (unsigned i = 1; i < depth; i++)
        g_string_append_printf(frames, ",%u", id);
    if (function->caller)
        g_string_append_printf(frames, ",10%u", id);
    g_string_append_printf(text,
                           "{'type':'frame','id':%1$u,'function':'%2$s','address':%1$u}\n"
                           "{'type':'frame','id':10%1$u,'function':'%3$s','address':10%1$u}\n"
                           "{'type':'path','id':%1$u,'frames':[%4$s],'locations':[]}\n"
                           "{'type':'stack','thread':'t','frames':[%4$s],'count':%5$u,'period_ns':1}\n",
                           id, function->name, function->caller ?: "", frames->str, function->us);
}

char *recorded_profile(const struct recorded *recorded)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "{'type':'header','format':'causald-profile','version':1,'marks_cuts':%s,'options':{'"
                    "mode':'function'%s}}\n"
                    "{'type':'point','id':0,'name':'done','kind':'throughput'}\n"
                    "{'type':'recording','cpus':2,'points':[{'id':0,'counter':0}]}\n"
                    "{'type':'threads','first':1,'threads':[[1,true,'one'],[2,true,'two']]}\n",
                    recorded->unmarked ? "false" : "true", recorded->options ?: "");
    for (unsigned id = 1; recorded->functions[id - 1].name; id++) {
        const struct recorded_function *function = &recorded->functions[id - 1];
        if (recorded->outside[id - 1]) {
            write_outside(function, id, recorded->outside[id - 1], text);
            continue;
        }
        g_string_append_printf(
            text,
            "{'type':'location','id':%1$u,'name':'%2$s','kind':'function'}\n"
            "{'type':'frame','id':%1$u,'function':'%2$s','file':'src/app.c','line':%1$u,'in_scope':true}\n"
            "{'type':'frame','id':10%1$u,'function':'%3$s','outer':'start%4$u','in_scope':true}\n"
            "{'type':'path','id':%1$u,'frames':[%1$u,10%1$u],'locations':[%1$u]}\n",
            id, function->name, function->caller ?: function->name, function->thread);
    }
    write_slices(recorded, text);
    g_string_append_printf(text, "{'type':'recorded','whole':%s}\n", recorded->whole ? "true" : "false");
    write_trials(recorded, text);
    if (recorded->warning)
        g_string_append_printf(text, "{'type':'warning','code':'%s','message':'m'}\n", recorded->warning);
    g_string_append(text, "{'type':'end','state':'finished'}\n");
    return g_strdelimit(g_string_free(text, FALSE), "'", '"');
}

json_t *report_of_recorded(const struct recorded *recorded)
{
    g_autofree char *text = recorded_profile(recorded);
    return report_of(text);
}
