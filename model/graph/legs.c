/* Writes each visit's turns as legs. A leg ends where something else depends on it, and a new one begins
 * where the thread had to wait. */
#include "model/graph/serving.h"

#include <float.h>

typedef TABLE(uint32_t) indexes;

struct writer {
    struct serving *serving;
    struct served_slice *served;
    struct visits *visits;
    struct visit *visit;
    const struct exchange *exchange;
    indexes calls;    /* the visit's exchanges, by the ends of their replies */
    uint32_t awaited; /* how many of those a leg waits for */
    indexes wakers;   /* by leg of the visit: the step that it waits for, or NO_STEP */
    bool open;        /* the last leg may grow */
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

/* It follows whichever of the visit's legs ended last before it, and what its thread idled through since. */
static void turn_begins(struct writer *writer, const struct turn *turn)
{
    const struct visit_leg *legs = writer->visits->legs.rows + writer->visit->first_leg;
    float start_ns = since_arrival(writer, (double)turn->start_ns), ready_ns = 0;
    uint32_t after = NONE;
    for (uint32_t i = writer->visit->leg_count, tried = 0; i-- > 0 && tried++ < LEGS_TRIED;) {
        if (legs[i].end_ns <= start_ns && (after == NONE || legs[i].end_ns > ready_ns)) {
            after = i;
            ready_ns = legs[i].end_ns;
        }
    }
    struct visit_leg *leg = leg_begins(writer, turn, (double)turn->start_ns, holds_at(turn, 0));
    leg->begins = true;
    leg->woken = turn->woken;
    leg->after = after;
    leg->delay_ns = fmaxf(since_arrival(writer, (double)turn->idled_ns) - ready_ns, 0);
    if (turn->waker != NO_STEP && writer->served->uses[turn->waker].owner == turn->owner) {
        writer->wakers.rows[writer->wakers.count - 1] = turn->waker;
        leg->delay_ns = 0;
    }
}

/* A reply is needed from its receipt on, or from the sleep that ended just before that. */
static void await_replies(struct writer *writer, const struct turn *turn, uint32_t step, float position)
{
    const struct served_slice *served = writer->served;
    int64_t start_ns = step_start_ns(served->slice, step);
    for (; writer->awaited < writer->calls.count; writer->awaited++) {
        const struct exchange *call = &served->exchanges.rows[writer->calls.rows[writer->awaited]];
        bool receives = transfer_at(served, call->last)->step == step;
        if (receives ? start_ns < call->replied_ns : start_ns < call->end_ns)
            return;
        if (served->uses[transfer_at(served, call->first)->step].leg == NONE)
            continue;
        struct visit_leg *leg = last_leg(writer);
        if (!writer->open || leg->run_ns > 0 || leg->call != NONE || (!leg->begins && leg->delay_ns > 0))
            leg = leg_begins(writer, turn, (double)start_ns, holds_at(turn, position));
        writer->wakers.rows[writer->wakers.count - 1] = NO_STEP;
        leg->after = NONE;
        leg->delay_ns = 0;
        leg->call = call->number;
    }
}

/* The call whose reply the thread next receives, if it sleeps for nothing else; or NULL. */
static struct exchange *call_awaited(const struct served_slice *served, uint32_t sleep)
{
    uint32_t next = step_at(served->slice, sleep)->next;
    uint32_t transfer = next == NO_STEP ? NONE : served->uses[next].transfer;
    if (transfer == NONE || transfer_at(served, transfer)->sent || served->exchange_of[transfer] == NONE)
        return NULL;
    struct exchange *call = &served->exchanges.rows[served->exchange_of[transfer]];
    return !call->served && call->number != NONE && call->parent == served->uses[sleep].owner ? call : NULL;
}

static void sleep_ends(struct writer *writer, const struct turn *turn, uint32_t step)
{
    const struct served_slice *served = writer->served;
    const struct step_facts *facts = facts_at(served->slice, step);
    float slept_ns = step_at(served->slice, step)->slept_ns;
    const struct exchange *call = served->uses[step].locked ? NULL : call_awaited(served, step);
    if (call) {
        uint32_t *stack = &writer->visits->calls.rows[call->number].stack;
        *stack = *stack ?: facts->stack;
        writer->open = false;
        return;
    }
    struct visit_leg *leg =
        leg_begins(writer, turn, (double)facts->at_ns, holds_at(turn, served->uses[step].position));
    leg->stack = facts->stack;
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
        await_replies(writer, turn, step, start);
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

static void link_legs(struct writer *writer)
{
    const struct served_slice *served = writer->served;
    struct visit *visit = writer->visit;
    struct visit_leg *legs = writer->visits->legs.rows + visit->first_leg;
    for (uint32_t i = 0; i < visit->leg_count; i++)
        if (writer->wakers.rows[i] != NO_STEP)
            legs[i].after = served->uses[writer->wakers.rows[i]].leg;
    const struct step_use *reply = &served->uses[transfer_at(served, writer->exchange->last)->step];
    bool own = reply->owner == (uint32_t)(writer->exchange - served->exchanges.rows);
    visit->reply_leg = own ? reply->leg : visit->leg_count - 1;
    table_foreach(index, &writer->calls) {
        const struct exchange *call = &served->exchanges.rows[*index];
        uint32_t leg = served->uses[transfer_at(served, call->first)->step].leg;
        writer->visits->calls.rows[call->number].send_leg = leg;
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
        .pause_ns = exchange->pause_ns, .socket = exchange->socket, .bytes = exchange->bytes,
        .first_ask = first_ask, .ask_count = visits->asks.count - first_ask, .first_leg = visits->legs.count,
        .first_call = visits->calls.count, .whole = exchange->whole,
        .candidate = lane_of(served->slice, transfer_at(served, exchange->first)->step)->candidate);
    writer->visit = &visits->visits.rows[exchange->number];
    writer->exchange = exchange;
    writer->awaited = writer->wakers.count = 0;
    table_foreach(index, &writer->calls) {
        struct exchange *call = &served->exchanges.rows[*index];
        call->number = table_add(&visits->calls, served->slice->start_ns + call->start_ns,
                                 (float)(call->replied_ns - call->start_ns), call->socket, call->label,
                                 call->stack, call->bytes, NONE, NONE);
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

struct made_call {
    uint32_t parent, last, exchange;
};

static int by_parent_and_end(const void *left, const void *right)
{
    const struct made_call *a = left, *b = right;
    return ORDER(a->parent, b->parent) ?: ORDER(a->last, b->last) ?: ORDER(a->exchange, b->exchange);
}

static void write_slice(struct writer *writer, double heard_ns)
{
    struct served_slice *served = writer->served;
    auto_free TABLE(struct made_call) calls = {0};
    table_foreach(call, &served->exchanges)
        if (!call->served && call->whole && call->parent != NONE &&
            served->exchanges.rows[call->parent].whole &&
            served->uses[transfer_at(served, call->first)->step].owner == call->parent)
            table_add(&calls, call->parent, call->last, call - served->exchanges.rows);
    table_sort(&calls, by_parent_and_end);
    for (uint32_t i = 0, call = 0, turn = 0; i < served->exchanges.count; i++) {
        struct exchange *exchange = &served->exchanges.rows[i];
        if (!exchange->served || exchange->first == NONE)
            continue;
        for (writer->calls.count = 0; call < calls.count && calls.rows[call].parent == i; call++)
            table_add(&writer->calls, calls.rows[call].exchange);
        add_visit(writer, exchange, heard_ns);
        for (; turn < served->turns.count && served->turns.rows[turn].owner <= i; turn++)
            if (served->turns.rows[turn].owner == i && exchange->whole)
                write_turn(writer, &served->turns.rows[turn]);
        /* A stream that was read and answered along with others has no step of its own. */
        if (exchange->whole && !writer->visit->leg_count)
            turn_begins(writer, &(struct turn){.owner = i,
                                               .first = transfer_at(served, exchange->last)->step,
                                               .start_ns = exchange->end_ns,
                                               .waker = NO_STEP,
                                               .lock = NONE});
        if (exchange->whole)
            link_legs(writer);
    }
    link_unix_calls(served, writer->visits);
}

void legs_write(struct serving *serving)
{
    struct writer writer = {.serving = serving, .visits = &serving->graph->visits};
    double heard_ns = 0;
    table_foreach(served, &serving->slices) {
        writer.served = served;
        write_slice(&writer, heard_ns);
        heard_ns += (double)served->slice->length_ns;
    }
    free(writer.calls.rows);
    free(writer.wakers.rows);
}
