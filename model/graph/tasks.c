/* Cuts strands into tasks, so that an event loop may serve its sockets in another order than it did.
 *
 * What follows a receipt needs only that message and the socket's last task, and so does the reply on the
 * same socket. Anything else that concerns another thread keeps its place: all earlier tasks come before it,
 * and all later ones after it. */
#include "model/graph/scene.h"

struct socket {
    uint32_t last_task;
    bool unanswered;
};

struct cutter {
    struct scene *scene;
    GArray *tasks;
    GHashTable *sockets; /* of the strand */
    GQueue receipts;     /* struct socket, oldest first; some have been answered since */
    uint32_t strand, last_step;
    uint32_t gate;               /* for the tasks after the last fixed one */
    const struct socket *socket; /* of the open task; NULL if that is fixed */
};

static struct task *open_task(const struct cutter *cutter)
{
    return &g_array_index(cutter->tasks, struct task, cutter->tasks->len - 1);
}

static void task_begins(struct cutter *cutter, struct socket *socket)
{
    uint32_t index = cutter->tasks->len, rank = cutter->scene->script.strands[cutter->strand].task_count++;
    struct task task = {NO_STEP, cutter->strand, socket ? cutter->gate : rank, NO_TASK, 0};
    if (!socket) {
        cutter->gate = rank + 1;
    } else if (socket->last_task != NO_TASK) {
        g_array_index(cutter->tasks, struct task, socket->last_task).successor = index;
        task.needs++;
    }
    if (socket)
        socket->last_task = index;
    g_array_append_val(cutter->tasks, task);
    cutter->socket = socket;
    cutter->last_step = NO_STEP;
}

static void task_takes(struct cutter *cutter, uint32_t index)
{
    struct step *steps = cutter->scene->script.steps;
    *(cutter->last_step == NO_STEP ? &open_task(cutter)->first : &steps[cutter->last_step].next) = index;
    steps[index].next = NO_STEP;
    cutter->last_step = index;
}

static bool is_receipt(const struct scene *scene, uint32_t index)
{
    return index != NO_STEP && scene->facts[index].socket && scene->script.steps[index].action != STEP_EMIT;
}

static void receipt_begins_task(struct cutter *cutter, uint32_t index)
{
    struct step *steps = cutter->scene->script.steps;
    void *key = GUINT_TO_POINTER(cutter->scene->facts[index].socket);
    struct socket *socket = g_hash_table_lookup(cutter->sockets, key);
    if (!socket)
        g_hash_table_insert(cutter->sockets, key,
                            socket = g_memdup2(&(struct socket){NO_TASK, false}, sizeof(*socket)));
    if (!socket->unanswered)
        g_queue_push_tail(&cutter->receipts, socket);
    socket->unanswered = true;
    task_begins(cutter, socket);
    if (steps[index].action == STEP_WAIT) {
        steps[steps[index].link].link = cutter->tasks->len - 1;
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

static void cut_strand(struct cutter *cutter)
{
    struct scene *scene = cutter->scene;
    struct step *steps = scene->script.steps;
    bool begun = false; /* the next receipt's task has, since the thread slept for it */
    task_begins(cutter, NULL);
    for (uint32_t index = scene->strands[cutter->strand].first_step, next; index != NO_STEP; index = next) {
        struct step *step = &steps[index];
        next = step->next;
        /* It would not sleep for a message while it had a reply to send. So what it sends later needs more.
         */
        bool sleeps = step->action == STEP_WAIT && step->message && !is_receipt(scene, index);
        while (sleeps && cutter->receipts.length)
            ((struct socket *)g_queue_pop_head(&cutter->receipts))->unanswered = false;
        if (is_receipt(scene, index)) {
            task_takes(cutter, index);
            if (!begun)
                receipt_begins_task(cutter, index);
            begun = false;
        } else if (sleeps && is_receipt(scene, next) && steps[next].action == STEP_WAIT) {
            step->action = STEP_PLAIN;
            task_takes(cutter, index);
            receipt_begins_task(cutter, next);
            begun = true;
        } else {
            struct socket *socket =
                step->action == STEP_EMIT ? answered_socket(cutter, scene->facts[index].socket) : NULL;
            bool bound = step->action != STEP_PLAIN || step->cell != NO_CELL || next == NO_STEP;
            if (bound && socket != cutter->socket)
                task_begins(cutter, socket);
            task_takes(cutter, index);
        }
    }
}

void tasks_cut(struct scene *scene)
{
    struct script *script = &scene->script;
    g_autoptr(GHashTable) sockets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct cutter cutter = {
        scene, g_array_new(false, false, sizeof(struct task)), sockets, G_QUEUE_INIT, 0, 0, 0, NULL};
    for (; cutter.strand < script->strand_count; cutter.strand++) {
        script->strands[cutter.strand].first_task = cutter.tasks->len;
        cut_strand(&cutter);
        g_queue_clear(&cutter.receipts);
        g_hash_table_remove_all(sockets);
    }
    script->task_count = cutter.tasks->len;
    script->tasks = array_trimmed(cutter.tasks);
}
