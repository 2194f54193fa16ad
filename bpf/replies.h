/* Follows the requests that a slice leaves unanswered, so that their latency is known however long they take.
 * The hooks on sends and receipts stay for that, and do nothing else between slices. */
#pragma once

#include "bpf/unread.h"

/* Any use of an accepted socket settles its request. One that is followed by another, or by the connection's
 * end, had no reply. */
static __always_inline void reply_settles(struct track_head *head, struct socket_state *state, bool sent)
{
    struct reply_record record = {.head = {.type = RECORD_REPLY, .other = state->cookie},
                                  .asked_ns = state->asked_ns};
    state->asked_ns = 0;
    if (!record.asked_ns || record.asked_ns < recorder.followed_ns)
        return;
    head->unanswered--;
    if (!sent || (recorder.recording && record.asked_ns >= recorder.opened_ns))
        return;
    record.replied_ns = now();
    emit(&record, sizeof(record), false);
}

/* For a transfer in a slice. */
static __always_inline void reply_note(struct track_head *head, struct socket_state *state,
                                       struct event transfer, bool member)
{
    reply_settles(head, state, transfer.type == EVENT_SENT);
    if (!member || transfer.detail != RECEIPT_ACCEPTED || !state->carries_requests)
        return;
    state->asked_ns = transfer.time_ns;
    head->unanswered++;
}

/* For any other. */
static __always_inline void reply_follow(struct sock *sock, bool sent)
{
    struct socket_state *state = bpf_sk_storage_get(&socket_states, sock, NULL, 0);
    struct track_head *head = state && state->asked_ns ? track_here() : NULL;
    if (head)
        reply_settles(head, state, sent);
}
