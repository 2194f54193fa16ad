/* causalctl experiment list, status, stop and remove */
#include "cli/client/client.h"
#include "cli/client/usage.h"
#include "cli/verbs/verbs.h"

#include <stdio.h>

static char *local_start_time(const json_t *record)
{
    g_autoptr(GDateTime) started = g_date_time_new_from_iso8601(json_member_text(record, "started"), NULL);
    g_autoptr(GDateTime) local = started ? g_date_time_to_local(started) : NULL;
    return local ? g_date_time_format(local, "%F %T") : g_strdup("?");
}

static void print_list(const json_t *reply)
{
    const json_t *records = json_object_get(reply, "experiments");
    printf("%-10s%-12s%6s  %-21s%s\n", "ID", "STATE", "TRIALS", "STARTED", "TARGET");
    json_foreach(record, records) {
        g_autofree char *started = local_start_time(record);
        print_member(record, "id", 10);
        print_member(record, "state", 12);
        printf("%6.0f  %-21s", json_member_number(record, "trials"), started);
        print_member(record, "target", 0);
        putchar('\n');
    }
}

static void print_record(const json_t *record)
{
    static const char *const keys[] = {"id", "state", "reason", "target", "leader"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (!*json_member_text(record, keys[i]))
            continue;
        printf("%-9s", keys[i]);
        print_member(record, keys[i], 0);
        putchar('\n');
    }
    g_autofree char *started = local_start_time(record);
    printf("started  %s\n", started);
    printf("elapsed  %.1fs of %gs\n", json_member_number(record, "elapsed_ns") / NS_PER_S,
           json_member_number(record, "duration_ns") / NS_PER_S);
    printf("trials   %.0f, %.0f of them void\n", json_member_number(record, "trials"),
           json_member_number(record, "void_trials"));
}

/* Calls a method that takes `ids` ids, none or one, and prints its reply. */
static int show(const char *method, int ids, void (*print)(const json_t *), const char *summary, int argc,
                char **argv)
{
    bool json = false;
    g_autoptr(GOptionContext) context = usage_new(ids ? "ID" : NULL, summary, NULL);
    usage_add_format(context, &json);
    if (usage_parse(context, &argc, &argv, ids, ids))
        return EXIT_USAGE;
    struct error error;
    auto_json reply = NULL;
    if (client_call(method, ids ? json_pack("{so}", "id", json_text(argv[1])) : json_object(), &reply, NULL,
                    &error) < 0)
        return fail(&error);
    (json ? print_json : print)(reply);
    return EXIT_SUCCESS;
}

static int list_verb(int argc, char **argv)
{
    return show("List", 0, print_list, "List your experiments, oldest first. Root sees those of all users.",
                argc, argv);
}

static int status_verb(int argc, char **argv)
{
    return show("Status", 1, print_record, "Show how far an experiment is.", argc, argv);
}

static int stop_verb(int argc, char **argv)
{
    return show("Stop", 1, print_record, "End an experiment now, and keep what it has.", argc, argv);
}

static int remove_verb(int argc, char **argv)
{
    g_autoptr(GOptionContext) context =
        usage_new("ID...", "Delete ended experiments and their profiles.", NULL);
    if (usage_parse(context, &argc, &argv, 1, G_MAXINT))
        return EXIT_USAGE;
    int status = EXIT_SUCCESS;
    for (int i = 1; i < argc; i++) {
        struct error error;
        auto_json reply = NULL;
        if (client_call("Remove", json_pack("{so}", "id", json_text(argv[i])), &reply, NULL, &error) < 0)
            status = fail(&error);
    }
    return status;
}

int experiment_verb(int argc, char **argv)
{
    static const struct verb verbs[] = {
        {"start", experiment_start_verb, "Profile running processes"},
        {"list", list_verb, "List experiments"},
        {"status", status_verb, "Show how far one is"},
        {"stop", stop_verb, "End one now, and keep what it has"},
        {"remove", remove_verb, "Delete one that has ended"},
        {0},
    };
    return verb_dispatch(verbs, argc, argv);
}
