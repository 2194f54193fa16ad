/* What the text report says to a reader: its names, its warnings and its sentences. */
#include "tests/unit/report/recorded.h"

#include "base/spelling.h"
#include "render/text/terminal.h"

#define expect_in(text, part) cr_expect(strstr(text, part), "no \"%s\" in\n%s", part, text)
#define expect_not_in(text, part) cr_expect_null(strstr(text, part), "\"%s\" in\n%s", part, text)

static char *flowing_text(const char *profile, bool all)
{
    struct error error;
    auto_profile read = profile_new();
    cr_assert_eq(read_bytes(read, profile, strlen(profile), &error), 0);
    auto_analysis analysis = analysis_new(read);
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    render_text(analysis, &(struct render_options){.all = all}, out, &error);
    fclose(out);
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    return g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL);
}

static char *tried(const char *name)
{
    return sim_profile(&(struct sim){.blocks = 8, .locations = {{name, 0.4, .share = 40, .speedups = {50}}}});
}

/* The records are JSON, with ' for ". Takes the profile. */
static char *with_records(char *profile, const char *records)
{
    g_autofree char *taken = profile, *added = g_strconcat(records, "{'type':'end'", NULL);
    return replaced(taken, "{\"type\":\"end\"", g_strdelimit(added, "'", '"'));
}

#define WARNING(code) "{'type':'warning','code':'" code "','message':'about " code "'}\n"
#define SEVERAL                                                                                              \
    WARNING("calls-too-hot") WARNING("short-rounds") WARNING("from-the-future") WARNING("idle-target")

Test(terminal, warns_of_the_worst_first_and_not_of_what_changes_nothing)
{
    g_autofree char *profile = with_records(tried("parse"), SEVERAL);
    g_autofree char *text = flowing_text(profile, false), *all = flowing_text(profile, true);
    expect_in(text, "Warnings ! about idle-target [idle-target] ! about from-the-future [from-the-future] ! "
                    "about short-rounds");
    expect_in(text, "Mind the warning idle-target, at the end.");
    expect_not_in(text, "calls-too-hot");
    expect_in(all, "do not change the answer - about calls-too-hot");

    json_auto_t *report = report_of(profile);
    expect_text(report, "warnings.3.code", "calls-too-hot");
    cr_expect(json_is_true(at(report, "warnings.3.note")) && json_is_false(at(report, "warnings.0.note")));
}

Test(terminal, a_flaw_of_trials_matters_only_if_a_figure_is_theirs)
{
    struct recorded story = {.functions = {{"parse", NULL, 1, 2000}},
                             .trials = 8,
                             .trial_gain = 50,
                             .trial_noise = 0.5,
                             .warning = "short-rounds"};
    g_autofree char *agreeing = recorded_profile(&story), *quiet = flowing_text(agreeing, false);
    expect_not_in(quiet, "short-rounds");
    story.trial_gain = 70;
    g_autofree char *overruling = recorded_profile(&story), *warned = flowing_text(overruling, false);
    expect_in(warned, "[short-rounds]");
}

Test(terminal, says_when_trials_could_not_tell)
{
    struct recorded story = {
        .functions = {{"parse", NULL, 1, 2000}}, .trials = 4, .trial_gain = 50, .trial_noise = 30};
    g_autofree char *noisy = recorded_profile(&story), *doubtful = flowing_text(noisy, false);
    expect_in(doubtful, "too few, too noisy or too biased to tell");
    story.trial_noise = 0.5;
    g_autofree char *sharp = recorded_profile(&story), *sure = flowing_text(sharp, false);
    expect_not_in(sure, "too few or too noisy to tell");
}

Test(terminal, missing_debug_information_is_a_warning_if_lines_were_asked_for)
{
    g_autofree char *functions = recorded_profile(
        &(struct recorded){.functions = {{"parse", NULL, 1, 2000}}, .warning = "no-debug-info"});
    g_autofree char *lines = replaced(functions, "\"mode\":\"function\"", "\"mode\":\"line\"");
    g_autofree char *quiet = flowing_text(functions, false), *warned = flowing_text(lines, false);
    expect_not_in(quiet, "[no-debug-info]");
    expect_in(warned, "[no-debug-info]");
}

Test(terminal, a_nameless_function_has_its_neighbours_and_its_package)
{
    g_autofree char *bare =
        with_records(tried("app+0x40"), "{'type':'frame','id':1,'function':'strtod'}\n"
                                        "{'type':'frame','id':2,'function':'app+0x40','in_scope':true}\n"
                                        "{'type':'frame','id':3,'function':'app+0x80','in_scope':true}\n"
                                        "{'type':'frame','id':4,'function':'sort','in_scope':true}\n"
                                        "{'type':'frame','id':5,'function':'load','in_scope':true}\n"
                                        "{'type':'stack','thread':'t','frames':[1,2,3,4,5],'count':6}\n"
                                        "{'type':'stack','thread':'t','frames':[2,5],'count':4}\n"
                                        "{'type':'stack','thread':'t','frames':[3,2,5],'count':50}\n");
    g_autofree char *unpackaged =
        replaced(bare, "\"kind\":\"function\"", "\"kind\":\"function\",\"function\":\"app+0x40\"");
    g_autofree char *packaged = replaced(unpackaged, "\"kind\":\"function\"",
                                         "\"kind\":\"function\",\"debug_package\":\"app-dbgsym\"");
    g_autofree char *text = flowing_text(packaged, false), *other = flowing_text(unpackaged, false);
    expect_in(text, "That nameless function runs under sort, and spends most of its time in strtod.");
    expect_in(text, "install app-dbgsym and profile again");
    expect_in(other, "install the debug symbols of app,");

    json_auto_t *report = report_of(packaged);
    expect_text(report, "results.0.caller", "sort");
    expect_text(report, "results.0.debug_package", "app-dbgsym");
}

Test(terminal, a_repeated_command_has_a_run_time)
{
    g_autofree char *plain = tried("parse"), *profile = replaced(plain, "\"done\"", "\"end-to-end\"");
    g_autofree char *text = flowing_text(profile, false);
    expect_in(text, "would cut the time by 20");
    expect_in(text, "less time a run of the command (now 1 ms) would take");
    expect_not_in(text, "end-to-end");
    expect_not_in(text, "throughput");
}

static char *row_of(const char *name, void (*cell)(struct page *page, int width, const char *name))
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct page page = page_on(out);
    cell(&page, 22, name);
    page_cell(&page, STYLE_PLAIN, 1, "|");
    fclose(out);
    return text;
}

Test(terminal, a_long_name_keeps_the_functions_own)
{
    const char *const cases[][2] = {
        {"<r::engine::Engine as r::Stage>::work::<600000>", "…engine::Engine::work"},
        {"<r::engine::Lexer as r::Stage>::work", "r::engine::Lexer::work"},
        {"shop::Cart<std::vector<int, std::allocator<int> > >::total", "shop::Cart::total"},
        {"tree:shop::checkout::basket::Cart::total", "tree:…Cart::total"},
        {"server::handlers::listen::{{closure}}", "…listen::{{closure}}"},
        {"geometry::algebra::Vector::operator<<", "…Vector::operator<<"},
        {"example.com/shop/cart.(*Cart).Total.func1", "…(*Cart).Total.func1"},
        {"com.example.shop.Cart.total", "…shop.Cart.total"},
        {"解析解析解析解析解析解析解析解析", "解析解析解…析解析解析"},
        {"a_very_long_name_of_a_file.c:1234", "a_very_lon…file.c:1234"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *row = row_of(cases[i][0], page_name_cell);
        cr_expect_str_eq(g_strchomp(g_strdelimit(row, "|", ' ')), cases[i][1]);
    }
}

Test(terminal, a_row_takes_two_lines_rather_than_lose_what_tells_it_apart)
{
    g_autofree char *generic = row_of("<r::engine::Engine as r::Stage>::work::<600000>", page_row_name);
    cr_expect_str_eq(generic, "<r::engine::Engine as r::Stage>::work::<600000>\n                       |");
    g_autofree char *plain = row_of("hash_search_with_hash_value", page_row_name);
    cr_expect_str_eq(plain, "hash_search_with_hash_value\n                       |");
    g_autofree char *nested = row_of("shop::checkout::basket::Cart::total", page_row_name);
    cr_expect_str_eq(nested, "…basket::Cart::total   |");
}

Test(terminal, only_a_likely_slip_gets_a_guess)
{
    const char *const names[] = {"processCommand", "processCommands", "shop::Cart<int>::total", "main",
                                 "read"};
    const char *const cases[][2] = {
        {"procesCommand", "did you mean 'processCommand'?"},
        {"process_command", "did you mean 'processCommand'?"},
        {"PROCESSCOMMAND", "did you mean 'processCommand'?"},
        {"processCommandz", "did you mean 'processCommand' or 'processCommands'?"},
        {"Cart::totla", "did you mean 'shop::Cart<int>::total'?"},
        {"mian", "did you mean 'main'?"},
        {"red", NULL},
        {"handleRequest", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct guesses guesses = {0};
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
            spelling_offer(&guesses, cases[i][0], names[j]);
        g_autofree char *question = spelling_question(&guesses);
        cr_expect_eq(g_strcmp0(question, cases[i][1]), 0, "%s: %s", cases[i][0], question ?: "no guess");
    }
}
