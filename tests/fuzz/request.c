/* The bytes of a client, from the socket to a worker's order. */
#include "base/options.h"
#include "daemon/control/order.h"

#include <sys/socket.h>
#include <unistd.h>

static void check_call(const json_t *call)
{
    auto_fds fds = {0};
    struct order_request request = {
        ORDER_EXPERIMENT, json_object_get(call, "parameters"), &fds, {1000, 1000}, 30};
    auto_order order = {0};
    struct error error = {""};
    if (order_make(&request, &order, &error) < 0) {
        g_assert(error.text[0]);
        return;
    }
    /* The worker accepts whatever the daemon did, and reads the same in it. */
    const json_t *sent = json_object_get(order.message, "options");
    auto_options options = {0};
    g_assert(options_from_json(sent, &options, &error) == 0);
    auto_json again = options_to_json(&options);
    g_assert(json_equal(sent, again));
    g_assert(options.max_slowdown_pct <= request.slowdown_ceiling_pct);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    g_assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    send(ends[1], data, size, MSG_DONTWAIT);
    close(ends[1]);
    g_autoptr(wire_t) wire = wire_new(ends[0], 2048);
    for (json_t *call; wire_receive(wire, &call, NULL) == 0; json_decref(call))
        check_call(call);
    return 0;
}
