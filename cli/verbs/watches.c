/* causalctl watch list and save */
#include "cli/client/client.h"
#include "cli/client/usage.h"
#include "cli/report/files.h"
#include "cli/report/rounds.h"
#include "cli/verbs/verbs.h"
#include "render/words.h"

#include <stdio.h>
#include <unistd.h>

static void print_target(const json_t *watch, const json_t *target)
{
    const char *state = json_member_text(target, "state");
    double due_ns = json_member_number(target, "due_ns");
    g_autofree char *next = !g_str_equal(state, "waiting") ? g_strdup(state)
                            : due_ns < NS_PER_S            ? g_strdup("due")
                                                : g_strconcat("in ", words_duration(due_ns).text, NULL);
    print_member(watch, "name", 16);
    print_member(target, "name", 28);
    printf("%-13s", next);
    print_member(target, "leader", 0);
    if (*json_member_text(target, "last_round") && !*json_member_text(target, "leader"))
        printf("(none)");
    putchar('\n');
    if (!*json_member_text(target, "failure"))
        return;
    printf("  its last round failed: ");
    print_member(target, "failure", 0);
    putchar('\n');
}

static void print_watches(const json_t *reply)
{
    const json_t *watches = json_object_get(reply, "watches"), *problems = json_object_get(reply, "problems");
    if (json_array_size(watches))
        printf("%-16s%-28s%-13s%s\n", "WATCH", "TARGET", "NEXT ROUND", "BEST LOCATION");
    else if (json_array_size(problems))
        puts("Nothing is watched, since no watch file could be used.");
    else
        puts("Nothing is watched. causald(8) tells how to write a watch file.");
    for (size_t i = 0; i < json_array_size(watches); i++) {
        const json_t *watch = json_array_get(watches, i), *targets = json_object_get(watch, "targets");
        for (size_t j = 0; j < json_array_size(targets); j++)
            print_target(watch, json_array_get(targets, j));
        if (json_array_size(targets))
            continue;
        print_member(watch, "name", 16);
        puts("nothing that it names is running");
    }
    fflush(stdout);
    for (size_t i = 0; i < json_array_size(problems); i++)
        say("%s", json_string_value(json_array_get(problems, i)));
}

static int list_verb(int argc, char **argv)
{
    bool json = false;
    g_autoptr(GOptionContext) context =
        usage_new(NULL, "List the watches with their targets, and the files that could not be used.", NULL);
    usage_add_format(context, &json);
    if (usage_parse(context, &argc, &argv, 0, 0))
        return EXIT_USAGE;
    struct error error;
    auto_json reply = NULL;
    if (client_call("ListWatches", json_object(), &reply, NULL, &error) < 0)
        return fail(&error);
    (json ? print_json : print_watches)(reply);
    return EXIT_SUCCESS;
}

/* Profiles one after the other are a profile. */
static int write_rounds(char **ids, FILE *out, struct error *error)
{
    for (char **id = ids; *id; id++) {
        auto_fd fd = -1;
        if (client_fetch_profile(*id, &fd, &(struct error){0}, error) < 0)
            return -EIO;
        g_autoptr(GMappedFile) profile = g_mapped_file_new_from_fd(fd, FALSE, NULL);
        if (!profile)
            return error_set(error, -ENOMEM, "cannot read the round %s", *id);
        fwrite(g_mapped_file_get_contents(profile) ?: "", 1, g_mapped_file_get_length(profile), out);
    }
    return 0;
}

static int save_verb(int argc, char **argv)
{
    __attribute__((cleanup(rounds_request_clear))) struct rounds_request request = {0};
    auto_files files = {0};
    struct files_usage usage = {
        .summary = "Save a watched target's rounds as one profile, for report, diff, whatif and plan.",
        .entries = (GOptionEntry[]){ROUNDS_OPTIONS(&request), {0}}};
    struct error error;
    if (files_parse(argc, argv, &usage, &files))
        return EXIT_USAGE;
    if (!rounds_are_wanted(&request))
        return fail_usage("no target; name one with --unit, --cgroup, --comm or --watch");
    if (rounds_check(&request, &error) < 0)
        return fail_usage("%s", error.text);
    if (!files.output && isatty(STDOUT_FILENO))
        return fail_usage("a profile is not for reading; name a file for it with -o");

    __attribute__((cleanup(rounds_choice_clear))) struct rounds_choice choice = {0};
    if (rounds_choose(&request, client_list_rounds, client_fetch_profile, &choice, &error) < 0 ||
        write_rounds(choice.ids, files.out, &error) < 0)
        return fail(&error);
    if (choice.other_builds)
        say("%s", choice.other_builds);
    if (choice.damaged)
        say("%s", choice.damaged);
    return files_finish(&files);
}

int watches_verb(int argc, char **argv)
{
    static const struct verb verbs[] = {
        {"list", list_verb, "List the watches, their targets and what is wrong"},
        {"save", save_verb, "Save a watched target's rounds as a profile"},
        {0},
    };
    return verb_dispatch(verbs, argc, argv);
}
