/* Writes each visit's turns as legs. A leg ends where something else depends on it, and a new one begins
 * where the thread had to wait. */
#include "model/graph/serving.h"

#include <float.h>

typedef TABLE(uint32_t) indexes;

/* One end of a call's reply. */
struct awaited {
    uint32_t parent, transfer, call; /* the first and the last are exchanges */
    enum reply_end end;
};

struct writer {
    struct serving *serving;
    struct served_slice *served;
    struct visits *visits;
    struct visit *visit;
    float stands_for;
    const struct exchange *exchange;
    const struct awaited *first, *next, *end; /* the visit's, in their order; no leg waits for the next yet */
    indexes wakers; /* by leg of the visit: the step that it waits for, or NO_STEP */
    bool open;      /* the last leg may grow */
};

static struct visit_leg *last_leg(const struct writer *writer)
{
    return &writer->visits->legs.rows[writer->visits->legs.count - 1];
}

static float since_arrival(const struct writer *writer, double at_ns)
{
    return (float)(at_ns - (double)writer->exchange->start_ns);
}

static struct visit_leg *leg_begins(struct writer *writer, const struct turn *turn, double at_ns, bool holds)
{
    table_add(&writer->visits->legs, .start_ns = since_arrival(writer, at_ns),
              .end_ns = since_arrival(writer, at_ns), .after = NONE, .call = NONE,
              .lock = holds ? turn->lock : NONE,
              .pool = writer->serving->pool_of[lane_of(writer->served->slice, turn->first)->thread],
              .seat = writer->serving->seat_of[lane_of(writer->served->slice, turn->first)->thread],
              .first_sample = writer->visits->samples.count);
    table_add(&writer->wakers, NO_STEP);
    writer->visit->leg_count++;
    writer->open = true;
    return last_leg(writer);
}

static bool holds_at(const struct turn *turn, float position)
{
    return turn->lock != NONE && (isnan(turn->take) || (position >= turn->take && position < turn->give));
}

/* Of the visit's legs so far, the one that ended last by then; or NONE. */
static uint32_t leg_before(const struct writer *writer, int64_t at_ns)
{
    if (!writer->visit->leg_count)
        return NONE;
    const struct visit_leg *legs = writer->visits->legs.rows + writer->visit->first_leg;
    uint32_t found = NONE;
    for (uint32_t i = writer->visit->leg_count, tried = 0;
         i-- > 0 && (found == NONE || tried++ < LEGS_TRIED);)
        if (legs[i].end_ns <= since_arrival(writer, (double)at_ns) &&
            (found == NONE || legs[i].end_ns > legs[found].end_ns))
            found = i;
    return found;
}

/* The call whose reply a step receives, if its visit made that; or NULL. */
static struct exchange *call_received(const struct served_slice *served, uint32_t step)
{
    uint32_t transfer = step == NO_STEP ? NONE : served->uses[step].transfer;
    if (transfer == NONE || transfer_at(served, transfer)->sent || served->exchange_of[transfer] == NONE)
        return NULL;
    struct exchange *call = &served->exchanges.rows[served->exchange_of[transfer]];
    return !call->served && call->number != NONE && call->parent == served->uses[step].owner ? call : NULL;
}

/* It follows the visit's last leg, and what its thread idled through since. */
static void turn_begins(struct writer *writer, const struct turn *turn)
{
    uint32_t after = leg_before(writer, turn->start_ns);
    float ready_ns = after == NONE ? 0 : writer->visits->legs.rows[writer->visit->first_leg + after].end_ns;
    struct visit_leg *leg = leg_begins(writer, turn, (double)turn->start_ns, holds_at(turn, 0));
    leg->begins = true;
    leg->woken = turn->woken;
    leg->streak = turn->streak;
    leg->cold_ns = turn->cold_ns;
    leg->batching = turn->follows ? BATCH_FOLLOWS : BATCH_NONE;
    leg->after = after;
    if (turn->waker != NO_STEP && writer->served->uses[turn->waker].owner == turn->owner &&
        !sleeps_for_exchange(writer->served, facts_at(writer->served->slice, turn->first)->before))
        writer->wakers.rows[writer->wakers.count - 1] = turn->waker;
    else if (!call_received(writer->served, turn->first))
        leg->delay_ns = fmaxf(since_arrival(writer, (double)turn->idled_ns) - ready_ns, 0);
}

/* A reply is needed from its receipt on, or from the sleep that ended just before that. */
static void await_replies(struct writer *writer, const struct turn *turn, uint32_t step, int64_t start_ns,
                          float position)
{
    const struct served_slice *served = writer->served;
    for (; writer->next < writer->end; writer->next++) {
        const struct exchange *call = &served->exchanges.rows[writer->next->call];
        const struct transfer *receipt = transfer_at(served, writer->next->transfer);
        if (start_ns < (receipt->step == step ? call->replied_ns[writer->next->end] : receipt->at_ns))
            return;
        struct visit_leg *leg = last_leg(writer);
        if (!writer->open || leg->run_ns > 0 || leg->call != NONE || (!leg->begins && leg->delay_ns > 0))
            leg = leg_begins(writer, turn, (double)start_ns, holds_at(turn, position));
        writer->wakers.rows[writer->wakers.count - 1] = NO_STEP;
        leg->after = NONE;
        leg->delay_ns = 0;
        leg->call = call->number;
        leg->end = writer->next->end;
    }
}

/* Where a thread sleeps tells which call it made only if no other is under way. */
static bool is_only_call(const struct writer *writer, uint32_t number)
{
    const struct call *calls = writer->visits->calls.rows;
    uint32_t first = writer->visit->first_call;
    for (uint32_t i = MAX(number, first + 1) - 1; i <= number + 1 && i < writer->visits->calls.count; i++)
        if (i != number && (double)calls[i].at_ns < (double)calls[number].at_ns + calls[number].took_ns &&
            (double)calls[number].at_ns < (double)calls[i].at_ns + calls[i].took_ns)
            return false;
    return true;
}

static void sleep_ends(struct writer *writer, const struct turn *turn, uint32_t step)
{
    const struct served_slice *served = writer->served;
    const struct step_facts *facts = facts_at(served->slice, step);
    float slept_ns = step_at(served->slice, step)->slept_ns;
    const struct exchange *call = served->uses[step].locked || served->uses[step].batching
                                      ? NULL
                                      : call_received(served, step_at(served->slice, step)->next);
    if (call) {
        uint32_t *stack = &writer->visits->calls.rows[call->number].stack;
        *stack = *stack ?: is_only_call(writer, call->number) ? facts->stack : 0;
        writer->open = false;
        return;
    }
    struct visit_leg *leg =
        leg_begins(writer, turn, (double)facts->at_ns, holds_at(turn, served->uses[step].position));
    leg->stack = facts->stack;
    leg->batching = served->uses[step].batching;
    if (served->uses[step].locked) {
        leg->locked_ns = slept_ns;
    } else if (facts->waker != NO_STEP && served->uses[facts->waker].owner == turn->owner) {
        writer->wakers.rows[writer->wakers.count - 1] = facts->waker;
        leg->delay_ns = slept_ns - facts->woken_ns;
    } else {
        leg->delay_ns = slept_ns;
    }
}

/* The part of a step between two positions. Its samples go by their times. */
static void run_part(struct writer *writer, const struct turn *turn, uint32_t step, float start, float from,
                     float to)
{
    const struct graph *graph = writer->serving->graph;
    const struct graph_slice *slice = writer->served->slice;
    float end = writer->served->uses[step].position, width = fmaxf(end - start, FLT_MIN);
    double start_ns = (double)step_start_ns(slice, step),
           length_ns = (double)asleep_at(slice, step) - start_ns;
    double from_ns = start_ns + length_ns * (from - start) / width;
    double to_ns = start_ns + length_ns * (to < end ? (to - start) / width : 1);
    if (!writer->open || (last_leg(writer)->lock != NONE) != holds_at(turn, from))
        leg_begins(writer, turn, from_ns, holds_at(turn, from));
    struct visit_leg *leg = last_leg(writer);
    float part = end > start ? (to - from) / width : 1;
    leg->run_ns += part * step_at(slice, step)->run_ns;
    leg->recorder_ns += part * step_at(slice, step)->recorder_ns;
    leg->end_ns = since_arrival(writer, to_ns);
    for (uint32_t i = facts_at(slice, step)->last_sample; i != NO_SAMPLE; i = graph->samples.rows[i].before) {
        double at_ns = (double)(graph->samples.rows[i].time_ns - slice->start_ns);
        if ((from == start || at_ns >= from_ns) && (to == end || at_ns < to_ns)) {
            table_add(&writer->visits->samples, i);
            leg->sample_count++;
        }
    }
}

static void write_turn(struct writer *writer, const struct turn *turn)
{
    struct served_slice *served = writer->served;
    uint32_t first = writer->visits->legs.count;
    float start = 0;
    turn_begins(writer, turn);
    turn_foreach(step, served, turn)
    {
        struct step_use *use = &served->uses[step];
        float from = start, cuts[] = {turn->take, turn->give};
        await_replies(writer, turn, step, step_start_ns(served->slice, step), start);
        for (int i = 0; turn->lock != NONE && i < 2; i++) {
            if (cuts[i] > from && cuts[i] < use->position) {
                run_part(writer, turn, step, start, from, cuts[i]);
                from = cuts[i];
            }
        }
        run_part(writer, turn, step, start, from, use->position);
        start = use->position;
        use->leg = writer->visit->leg_count - 1;
        writer->open = !use->awaited && !(use->transfer != NONE && transfer_at(served, use->transfer)->sent);
        if (facts_at(served->slice, step)->slept && !use->idle)
            sleep_ends(writer, turn, step);
    }
    struct visit_leg *legs = writer->visits->legs.rows;
    for (uint32_t i = first, end = writer->visits->legs.count; turn->lock != NONE && i < end; i++) {
        bool holds = legs[i].lock != NONE, always = isnan(turn->take);
        legs[i].takes = holds && (always || i == first || legs[i - 1].lock == NONE);
        legs[i].gives = holds && (always || i + 1 == end || legs[i + 1].lock == NONE);
    }
}

/* The CPU time before a send may have been another visit's. */
static uint32_t leg_of_send(const struct writer *writer, uint32_t transfer)
{
    const struct step_use *use = &writer->served->uses[transfer_at(writer->served, transfer)->step];
    if (use->owner == (uint32_t)(writer->exchange - writer->served->exchanges.rows))
        return use->leg;
    uint32_t before = leg_before(writer, transfer_at(writer->served, transfer)->at_ns);
    return before == NONE ? 0 : before;
}

static void link_legs(struct writer *writer)
{
    const struct served_slice *served = writer->served;
    struct visit *visit = writer->visit;
    struct visit_leg *legs = writer->visits->legs.rows + visit->first_leg;
    for (uint32_t i = 0; i < visit->leg_count; i++)
        if (writer->wakers.rows[i] != NO_STEP)
            legs[i].after = served->uses[writer->wakers.rows[i]].leg;
    for (int end = 0; end < REPLY_ENDS; end++)
        visit->reply_legs[end] = leg_of_send(writer, writer->exchange->replies[end]);
    for (const struct awaited *awaited = writer->first; awaited < writer->end; awaited++) {
        const struct exchange *call = &served->exchanges.rows[awaited->call];
        writer->visits->calls.rows[call->number].send_leg = leg_of_send(writer, call->first);
    }
}

static void add_visit(struct writer *writer, struct exchange *exchange, double heard_ns)
{
    const struct served_slice *served = writer->served;
    struct visits *visits = writer->visits;
    uint32_t first_ask = table_add(&visits->asks, exchange->label, MAX(exchange->count, 1));
    for (uint32_t i = exchange->more_asks; i != NONE; i = served->asks.rows[i].before)
        table_add(&visits->asks, served->asks.rows[i].ask.label, served->asks.rows[i].ask.count);
    exchange->number = table_add(
        &visits->visits, .at_ns = served->slice->start_ns + exchange->start_ns,
        .heard_ns = heard_ns + (double)exchange->start_ns,
        .took_ns = exchange->whole ? (float)(exchange->end_ns - exchange->start_ns) : NAN,
        .first_ns = (float)(exchange->replied_ns[REPLY_FIRST] - exchange->start_ns),
        .open_ns = exchange->end_ns == INT64_MAX ? (float)(served->slice->length_ns - exchange->start_ns) : 0,
        .stands_for = writer->stands_for, .pause_ns = exchange->pause_ns, .socket = exchange->socket,
        .bytes = exchange->bytes, .first_ask = first_ask, .ask_count = visits->asks.count - first_ask,
        .first_leg = visits->legs.count, .first_call = visits->calls.count, .whole = exchange->whole,
        .followed = exchange->followed, .lull_ns = exchange->lulls_ns[1], .goes_on = exchange->goes_on,
        .candidate = lane_of(served->slice, transfer_at(served, exchange->first)->step)->candidate);
    writer->visit = &visits->visits.rows[exchange->number];
    writer->exchange = exchange;
    writer->wakers.count = 0;
    for (const struct awaited *awaited = writer->first; awaited < writer->end; awaited++) {
        struct exchange *call = &served->exchanges.rows[awaited->call];
        if (call->number != NONE)
            continue;
        call->number = table_add(&visits->calls, served->slice->start_ns + call->start_ns,
                                 (float)(call->replied_ns[REPLY_LAST] - call->start_ns),
                                 (float)(call->replied_ns[REPLY_FIRST] - call->start_ns), call->socket,
                                 call->label, call->stack, call->bytes, NONE, NONE);
        writer->visit->call_count++;
    }
}

/* On a Unix socket, the delivery tells which send a receipt took. */
static void link_unix_calls(const struct served_slice *served, struct visits *visits)
{
    table_foreach(exchange, &served->exchanges) {
        if (!exchange->served || exchange->number == NONE || exchange->bytes.request)
            continue;
        uint32_t step = step_at(served->slice, transfer_at(served, exchange->first)->step)->link;
        while (step != NO_STEP && lane_of(served->slice, step)->thread && served->uses[step].transfer == NONE)
            step = step_at(served->slice, step)->next;
        uint32_t sent = step == NO_STEP ? NONE : served->uses[step].transfer;
        if (transfer_owner(served, sent) == NONE)
            continue;
        const struct exchange *call = &served->exchanges.rows[served->exchange_of[sent]];
        if (!call->served && call->number != NONE)
            visits->calls.rows[call->number].served = exchange->number;
    }
}

COMPARATOR(by_parent_and_receipt, struct awaited, ORDER(a.parent, b.parent) ?: ORDER(a.transfer, b.transfer) ?: ORDER(a.call, b.call));

/* Where a thread only read or sent for it, between its work for others, a turn of no length stands for that.
 */
static void add_empty_turn(struct writer *writer, uint32_t index)
{
    const struct transfer *transfer = transfer_at(writer->served, index);
    struct turn turn = {.owner = transfer_owner(writer->served, index),
                        .first = transfer->step,
                        .start_ns = transfer->at_ns,
                        .waker = NO_STEP,
                        .lock = NONE,
                        .streak = UINT8_MAX};
    turn_begins(writer, &turn);
    await_replies(writer, &turn, NO_STEP, transfer->at_ns, 0);
}

static void write_visit(struct writer *writer, const struct turn *turn, const struct turn *end)
{
    const struct exchange *exchange = writer->exchange;
    uint32_t sent = exchange->replies[REPLY_FIRST];
    for (const struct awaited *awaited = writer->first; awaited < writer->end; awaited++)
        sent = MIN(sent, writer->served->exchanges.rows[awaited->call].first);
    if (turn == end || turn->start_ns >= transfer_at(writer->served, sent)->at_ns)
        add_empty_turn(writer, exchange->first);
    for (; turn < end; turn++)
        write_turn(writer, turn);
    if (writer->next < writer->end)
        add_empty_turn(writer, writer->end[-1].transfer);
    link_legs(writer);
}

static void write_slice(struct writer *writer, double heard_ns)
{
    struct served_slice *served = writer->served;
    auto_free TABLE(struct awaited) all = {0};
    table_foreach(call, &served->exchanges) {
        if (call->served || !call->whole || call->parent == NONE ||
            !served->exchanges.rows[call->parent].whole)
            continue;
        for (int end = call->replies[REPLY_FIRST] == call->replies[REPLY_LAST]; end < REPLY_ENDS; end++)
            table_add(&all, call->parent, call->replies[end], call - served->exchanges.rows, end);
    }
    table_sort(&all, by_parent_and_receipt);
    table_add(&all, .parent = NONE);
    table_add(&served->turns, .owner = NONE);
    writer->end = all.rows;
    const struct turn *turn = served->turns.rows;
    for (uint32_t i = 0; i < served->exchanges.count; i++) {
        struct exchange *exchange = &served->exchanges.rows[i];
        const struct turn *first = turn;
        for (writer->first = writer->next = writer->end; writer->end->parent == i;)
            writer->end++;
        while (turn->owner == i)
            turn++;
        if (exchange->served && exchange->first != NONE)
            add_visit(writer, exchange, heard_ns);
        if (exchange->served && exchange->whole)
            write_visit(writer, first, turn);
    }
    link_unix_calls(served, writer->visits);
}

/* Slices are shorter where the load is higher. So each stands for the time that is nearer to it than to any
 * other. */
static double middle_ns(const struct graph *graph, uint32_t after)
{
    const GArray *all = graph->recording->slices;
    if (after == 0 || after == graph->slices.count)
        return (double)(after ? g_array_index(all, struct slice, all->len - 1).end_ns
                              : g_array_index(all, struct slice, 0).start_ns);
    const struct graph_slice *next = &graph->slices.rows[after];
    return ((double)next[-1].start_ns + (double)next[-1].length_ns + (double)next->start_ns) / 2;
}

void legs_write(struct serving *serving)
{
    struct writer writer = {.serving = serving, .visits = &serving->graph->visits};
    double heard_ns = 0;
    table_foreach(served, &serving->slices) {
        writer.served = served;
        uint32_t index = served - serving->slices.rows;
        writer.stands_for =
            (float)((middle_ns(serving->graph, index + 1) - middle_ns(serving->graph, index) + 1) /
                    (double)(served->slice->length_ns + 1));
        write_slice(&writer, heard_ns);
        heard_ns += (double)served->slice->length_ns;
    }
    free(writer.wakers.rows);
}
