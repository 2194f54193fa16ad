#include "tests/unit/forecast/subject.h"

struct subject subject_of(struct program program)
{
    program.cpus = program.cpus ?: 2;
    program.length_ns = program.length_ns ?: 2 * SECOND;
    struct subject subject = {.program = program, .recording = simulate_recording(&program, SEED)};
    subject_renew(&subject);
    return subject;
}

void subject_renew(struct subject *subject)
{
    forecast_free(subject->forecast);
    graph_free(subject->graph);
    subject->graph = graph_new(subject->recording);
    subject->forecast = forecast_new(&subject->graph->script);
}

void subject_clear(struct subject *subject)
{
    forecast_free(subject->forecast);
    graph_free(subject->graph);
    recording_free(subject->recording);
}

struct estimate subject_gain(const struct subject *subject, struct question question)
{
    struct answer answers[2];
    forecast_ask(subject->forecast, &question, answers);
    return answers[0].gain;
}

double subject_real_gain(const struct subject *subject, struct question question)
{
    return 100 * (1 - simulate(&subject->program, &question, SEED).unit_ns /
                          simulate(&subject->program, &(struct question){0}, SEED).unit_ns);
}

void expect_near(const char *what, struct estimate estimate, double before, double after, double most)
{
    double real = 100 * (1 - after / before);
    cr_expect(fabs(estimate.gain - real) <= most, "%s: %.1f for a real %.1f", what, estimate.gain, real);
}

void expect_true(struct program program, struct question question)
{
    SUBJECT subject = subject_of(program);
    struct answer answers[2];
    struct estimate cpu = forecast_ask(subject.forecast, &question, answers);
    struct run before = simulate(&subject.program, &(struct question){0}, SEED);
    struct run after = simulate(&subject.program, &question, SEED);
    expect_near("throughput", answers[0].gain, before.unit_ns, after.unit_ns, MOST_ERROR);
    cr_expect_float_eq(forecast_facts(subject.forecast)->fidelity, 1, 0.05, "fidelity %.3f",
                       forecast_facts(subject.forecast)->fidelity);
    if (!program.job)
        expect_near("CPU time", cpu, before.cpu_ns, after.cpu_ns, MOST_ERROR);
    if (program.latency) {
        expect_near("latency", answers[1].gain, before.latency_ns, after.latency_ns, 2 * MOST_ERROR);
        expect_near("p99", answers[1].p99, before.p99_ns, after.p99_ns, 3 * MOST_ERROR);
    }
}
