/* An event loop hands *jobs* to helpers, as run_in_executor() and libuv do. Only one that finds the loop idle
 * wakes it, and so shows its visit. Another goes to the visit that made no transfer meanwhile, and that the
 * loop sends for next. */
#include "model/graph/serving.h"

#define MOST_TRIED 64 /* of the transfers after a job */

struct job {
    int64_t start_ns, end_ns;
    uint32_t before, last; /* the steps in which its thread idled; it has those in between */
};

typedef TABLE(struct job) jobs;

/* From the first of a visit's jobs to the last. */
struct helped {
    int64_t from_ns, until_ns;
};

static bool idles(const struct graph *graph, const struct graph_slice *slice, uint32_t step)
{
    const struct step_facts *facts = facts_at(slice, step);
    return facts->slept && !sleeps_by_itself(facts) &&
           wait_call_at(graph->recording, facts->stack) == WAIT_THREAD;
}

/* By executor, whether its threads have woken a loop for a visit. Free it. */
static bool *find_helpers(const struct graph *graph, const struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    bool *helps = zeroed(bool, graph->executors.count);
    table_foreach(facts, &slice->facts)
        if (facts->waker != NO_STEP && served->uses[facts->waker].awaited &&
            wait_call_at(graph->recording, facts->stack) == WAIT_POLL)
            helps[executor_of(graph, slice, facts->waker)] = true;
    for (uint32_t i = 0; i < slice->transfers.count; i++)
        if (served->exchange_of[i] != NONE)
            helps[executor_of(graph, slice, transfer_at(served, i)->step)] = false;
    return helps;
}

COMPARATOR(by_end, struct job, ORDER(a.end_ns, b.end_ns) ?: ORDER(a.last, b.last));

static jobs list_jobs(const struct graph *graph, const struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    auto_free bool *helps = find_helpers(graph, served);
    jobs all = {0};
    table_foreach(lane, &slice->lanes) {
        uint32_t before = NO_STEP;
        bool helper = lane->candidate && helps[graph->threads.rows[lane->thread].executor];
        for (uint32_t i = helper ? lane->first_step : NO_STEP; i != NO_STEP; i = step_at(slice, i)->next) {
            if (!idles(graph, slice, i))
                continue;
            if (before != NO_STEP && step_at(slice, before)->next != i)
                table_add(&all, facts_at(slice, before)->at_ns, step_start_ns(slice, i), before, i);
            before = i;
        }
    }
    table_sort(&all, by_end);
    return all;
}

static void give_job(struct served_slice *served, const struct job *job, uint32_t owner,
                     struct helped *helped)
{
    const struct graph_slice *slice = served->slice;
    helped[owner] =
        (struct helped){helped[owner].until_ns ? MIN(helped[owner].from_ns, job->start_ns) : job->start_ns,
                        MAX(helped[owner].until_ns, job->end_ns)};
    served->uses[job->before].idle = served->uses[job->last].idle = true;
    for (uint32_t i = step_at(slice, job->before)->next; i != job->last; i = step_at(slice, i)->next) {
        served->uses[i].awaited |= served->uses[i].owner == NONE && step_at(slice, i)->action == STEP_EMIT;
        served->uses[i].owner = served->uses[i].owner == NONE ? owner : served->uses[i].owner;
    }
}

static uint32_t owner_of(const struct served_slice *served, const struct job *job)
{
    uint32_t owner = NONE;
    for (uint32_t i = step_at(served->slice, job->before)->next; owner == NONE && i != job->last;
         i = step_at(served->slice, i)->next)
        owner = served->uses[i].owner;
    return owner;
}

void jobs_claim(const struct graph *graph, struct served_slice *served)
{
    const struct graph_slice *slice = served->slice;
    auto_free jobs all = list_jobs(graph, served);
    if (!all.count)
        return;
    auto_free struct helped *helped = zeroed(struct helped, served->exchanges.count);
    auto_free int64_t *last_ns = zeroed(int64_t, served->exchanges.count);
    auto_free int64_t *since_ns =
        zeroed(int64_t, slice->transfers.count); /* its visit's transfer before, or 0 */
    for (uint32_t i = 0; i < slice->transfers.count; i++) {
        uint32_t owner = transfer_owner(served, i);
        if (owner == NONE)
            continue;
        since_ns[i] = last_ns[owner];
        last_ns[owner] = transfer_at(served, i)->at_ns;
    }
    table_foreach(job, &all)
        if (owner_of(served, job) != NONE)
            give_job(served, job, owner_of(served, job), helped);
    uint32_t next = 0;
    table_foreach(job, &all) {
        uint32_t process = recorded_thread_of(graph, slice, job->last)->process;
        while (next < slice->transfers.count && transfer_at(served, next)->at_ns < job->end_ns)
            next++;
        for (uint32_t i = next;
             owner_of(served, job) == NONE && i < MIN(slice->transfers.count, next + MOST_TRIED); i++) {
            uint32_t owner = transfer_owner(served, i);
            if (transfer_at(served, i)->sent && since_ns[i] && since_ns[i] <= job->start_ns &&
                served->exchanges.rows[owner].process == process &&
                (helped[owner].until_ns <= job->start_ns || helped[owner].from_ns >= job->end_ns))
                give_job(served, job, owner, helped);
        }
    }
}
