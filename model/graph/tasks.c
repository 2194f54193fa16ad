/* Cuts lanes into tasks, so that an event loop may serve its sockets in another order than it did.
 *
 * What follows a receipt needs only that message and the socket's last task, and so does the reply on the
 * same socket. Anything else that concerns another thread keeps its place: all earlier tasks come before it,
 * and all later ones after it. */
#include "model/graph/stages.h"

struct socket {
    uint32_t last_task;
    bool unanswered;
};

struct cutter {
    struct graph_slice *slice;
    GHashTable *sockets; /* of the lane */
    GQueue receipts;     /* struct socket, oldest first; some have been answered since */
    uint32_t lane, last_step;
    uint32_t gate;               /* for the tasks after the last fixed one */
    const struct socket *socket; /* of the open task; NULL if that is fixed */
};

static struct task *open_task(const struct cutter *cutter)
{
    return &cutter->slice->script.tasks.rows[cutter->slice->script.tasks.count - 1];
}

static void task_begins(struct cutter *cutter, struct socket *socket)
{
    uint32_t index = cutter->slice->script.tasks.count,
             rank = cutter->slice->script.lanes.rows[cutter->lane].task_count++;
    struct task task = {NO_STEP, cutter->lane, socket ? cutter->gate : rank, NO_TASK, 0};
    if (!socket) {
        cutter->gate = rank + 1;
    } else if (socket->last_task != NO_TASK) {
        cutter->slice->script.tasks.rows[socket->last_task].successor = index;
        task.needs++;
    }
    if (socket)
        socket->last_task = index;
    table_grow(&cutter->slice->script.tasks);
    *open_task(cutter) = task;
    cutter->socket = socket;
    cutter->last_step = NO_STEP;
}

static void task_takes(struct cutter *cutter, uint32_t index)
{
    struct step *steps = cutter->slice->script.steps.rows;
    *(cutter->last_step == NO_STEP ? &open_task(cutter)->first : &steps[cutter->last_step].next) = index;
    steps[index].next = NO_STEP;
    cutter->last_step = index;
}

static void receipt_begins_task(struct cutter *cutter, uint32_t index)
{
    struct step *steps = cutter->slice->script.steps.rows;
    void *key = GUINT_TO_POINTER(cutter->slice->facts.rows[index].socket);
    struct socket *socket = g_hash_table_lookup(cutter->sockets, key);
    if (!socket)
        g_hash_table_insert(cutter->sockets, key,
                            socket = g_memdup2(&(struct socket){NO_TASK, false}, sizeof(*socket)));
    if (!socket->unanswered)
        g_queue_push_tail(&cutter->receipts, socket);
    socket->unanswered = true;
    task_begins(cutter, socket);
    if (steps[index].action == STEP_WAIT) {
        steps[steps[index].link].link = cutter->slice->script.tasks.count - 1;
        open_task(cutter)->needs++;
    }
    steps[index].action = STEP_PLAIN;
}

/* The socket, if this send answers a receipt on it. A send on another passes the oldest receipt on, as a
 * proxy does, and the later reply to that one then has to keep its place. */
static struct socket *answered_socket(struct cutter *cutter, uint32_t id)
{
    struct socket *socket = g_hash_table_lookup(cutter->sockets, GUINT_TO_POINTER(id));
    while (cutter->receipts.length && !((struct socket *)g_queue_peek_head(&cutter->receipts))->unanswered)
        g_queue_pop_head(&cutter->receipts);
    struct socket *answered = socket && !socket->unanswered ? g_queue_pop_head(&cutter->receipts) : socket;
    if (answered)
        answered->unanswered = false;
    return answered == socket ? socket : NULL;
}

static void cut_lane(struct cutter *cutter)
{
    struct graph_slice *slice = cutter->slice;
    struct step *steps = slice->script.steps.rows;
    bool begun = false; /* the next receipt's task has, since the thread slept for it */
    task_begins(cutter, NULL);
    for (uint32_t index = slice->lanes.rows[cutter->lane].first_step, next; index != NO_STEP; index = next) {
        struct step *step = &steps[index];
        next = step->next;
        /* It would not sleep for a message while it had a reply to send. So what it sends later needs more.
         */
        bool sleeps = step->action == STEP_WAIT && step->message && !is_receipt(slice, index);
        while (sleeps && cutter->receipts.length)
            ((struct socket *)g_queue_pop_head(&cutter->receipts))->unanswered = false;
        if (is_receipt(slice, index)) {
            task_takes(cutter, index);
            if (!begun)
                receipt_begins_task(cutter, index);
            begun = false;
        } else if (sleeps && is_receipt(slice, next) && steps[next].action == STEP_WAIT) {
            step->action = STEP_PLAIN;
            task_takes(cutter, index);
            receipt_begins_task(cutter, next);
            begun = true;
        } else {
            struct socket *socket =
                step->action == STEP_EMIT ? answered_socket(cutter, slice->facts.rows[index].socket) : NULL;
            bool bound = step->action != STEP_PLAIN || step->cell != NO_CELL || next == NO_STEP;
            if (bound && socket != cutter->socket)
                task_begins(cutter, socket);
            task_takes(cutter, index);
        }
    }
}

void tasks_cut(struct graph_slice *slice)
{
    g_autoptr(GHashTable) sockets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct cutter cutter = {.slice = slice, .sockets = sockets};
    for (; cutter.lane < slice->lanes.count; cutter.lane++) {
        slice->script.lanes.rows[cutter.lane].first_task = slice->script.tasks.count;
        cut_lane(&cutter);
        g_queue_clear(&cutter.receipts);
        g_hash_table_remove_all(sockets);
    }
}
