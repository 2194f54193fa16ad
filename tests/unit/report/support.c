#include "tests/unit/report/support.h"

#include <sys/mman.h>
#include <unistd.h>

#define TRIAL_NS 2e8
#define TRIAL_SAMPLES 200

double sim_normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

static void write_trial(GString *text, const struct sim *sim, GRand *random, unsigned block, double pace,
                        int location, unsigned speedup)
{
    const struct sim_location *tried = location < 0 ? &(struct sim_location){0} : &sim->locations[location];
    double gain = fmin(tried->slope * speedup, tried->ceiling ? tried->ceiling : 100);
    double count = round(TRIAL_NS / (sim->cost_ns ? sim->cost_ns : 1e6));
    double time = TRIAL_NS * pace * (1 - gain / 100 + sim->noise * sim_normal(random));
    if (g_rand_double(random) < sim->outliers)
        time *= 1.5;
    g_autofree char *id = location < 0 ? g_strdup("null") : g_strdup_printf("%d", location);
    g_autofree char *delay =
        sim->delays ? g_strdup_printf("'delay_ns':%.0f,", TRIAL_NS * tried->delay / 100) : g_strdup("");
    g_string_append_printf(
        text,
        "{'type':'trial','block':%u,'location':%s,'speedup':%u,'real_ns':%.0f,%s'samples':%d,"
        "'hits':%.0f,'points':[{'id':0,'count':%.0f,'virtual_ns':%.0f}]}\n",
        block, id, speedup, TRIAL_NS, delay, TRIAL_SAMPLES,
        TRIAL_SAMPLES * (tried->trial_share ? tried->trial_share : tried->share) / 100, count, time);
}

char *sim_profile(const struct sim *sim)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(sim->seed);
    GString *text = g_string_new("{'type':'header','format':'causald-profile','version':1}\n"
                                 "{'type':'point','id':0,'name':'done','kind':'throughput'}\n"
                                 "{'type':'samples','total':0,'locations':[]}\n");
    g_string_append_printf(text,
                           "{'type':'module','id':0,'path':'/bin/app','build_id':'%s','in_scope':true}\n",
                           sim->build_id ? sim->build_id : "aa");
    g_autoptr(GString) samples = g_string_new(NULL);
    for (int i = 0; sim->locations[i].name; i++) {
        g_string_append_printf(text, "{'type':'location','id':%d,'name':'%s','kind':'function','module':0}\n",
                               i, sim->locations[i].name);
        g_string_append_printf(samples, "%s[%d,%.0f]", i ? "," : "", i, 100 * sim->locations[i].share);
    }
    for (unsigned block = 0; block < sim->blocks; block++) {
        double pace = exp(sim->drift * sim_normal(random));
        write_trial(text, sim, random, block, pace, -1, 0);
        for (int i = 0; sim->locations[i].name; i++)
            for (const unsigned *speedup = sim->locations[i].speedups; *speedup; speedup++)
                if (!sim->locations[i].blocks || block < sim->locations[i].blocks)
                    write_trial(text, sim, random, block, pace, i, *speedup);
    }
    g_string_append_printf(text, "{'type':'samples','total':10000,'locations':[%s]}\n", samples->str);
    g_string_append(text, "{'type':'end','state':'finished','reason':'time was up'}\n");
    return g_strdelimit(g_string_free(text, FALSE), "'", '"');
}

char *fixture(const char *name)
{
    g_autofree char *path = g_build_filename(SOURCE_DIR, "tests", "fixtures", name, NULL);
    char *text = NULL;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

char *replaced(const char *text, const char *old, const char *new)
{
    GString *copy = g_string_new(text);
    cr_assert_gt(g_string_replace(copy, old, new, 0), 0, "no %s to replace", old);
    return g_string_free(copy, FALSE);
}

int read_bytes(struct profile *profile, const char *bytes, size_t size, struct error *error)
{
    auto_fd fd = memfd_create("profile", 0);
    cr_assert_eq(write(fd, bytes, size), (ssize_t)size);
    return profile_read(profile, fd, "input", error);
}

char *rendered(const char *text, render_fn *render)
{
    struct error error = {""};
    auto_profile profile = profile_new();
    cr_assert_eq(read_bytes(profile, text, strlen(text), &error), 0, "%s", error.text);
    profile_complete_stacks(profile);
    auto_analysis analysis = analysis_new(profile);

    char *output;
    size_t size;
    FILE *out = open_memstream(&output, &size);
    cr_assert_eq(render(analysis, &(struct render_options){0}, out, &error), 0, "%s", error.text);
    fclose(out);
    return output;
}

json_t *report_of(const char *text)
{
    g_autofree char *output = rendered(text, render_json);
    json_t *report = json_loads(output, 0, NULL);
    cr_assert(report);
    return report;
}

json_t *report_of_sim(const struct sim *sim)
{
    g_autofree char *text = sim_profile(sim);
    return report_of(text);
}

json_t *at(const json_t *json, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    for (char **step = steps; *step; step++)
        json = json_is_array(json) ? json_array_get(json, strtoul(*step, NULL, 10))
                                   : json_object_get(json, *step);
    cr_assert(json, "there is no %s", path);
    return (json_t *)json;
}

const char *warning_in(const json_t *report, const char *code)
{
    size_t i;
    const json_t *warning;
    json_array_foreach(at(report, "warnings"), i, warning)
        if (g_str_equal(json_string_value(at(warning, "code")), code))
            return json_string_value(at(warning, "message"));
    return NULL;
}
