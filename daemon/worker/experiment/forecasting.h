/* The forecast's part in an experiment: how long to record, and what is left for trials. */
#pragma once

#include "daemon/worker/recorder/recorder.h"

struct forecasting {
    struct recorder recorder;
    int64_t until_ns;
    int64_t marks_until_ns; /* a launched command may load marks until then, and the recording starts anew */
    bool done;              /* the profile has a recording that can answer */
    bool told;              /* the client knows that */
    const char *objection;  /* to the trials that would follow, as holding_objection() words it; or NULL */
    json_t *leaders;        /* for the client, until it is told */
};

enum forecasting_state {
    FORECASTING_GOES_ON,
    FORECASTING_FOUND_MARKS,
    FORECASTING_ENDED,
};

/* Whether the options ask for a forecast that can be made. */
bool forecasting_is_wanted(const struct options *options);

/* Records for a moment. Returns an enum forecasting_state, or a negative errno. */
int forecasting_step(struct forecasting *forecasting, struct error *error);

/* Ends the recording if it runs, and writes it. */
int forecasting_stop(struct forecasting *forecasting, struct error *error);

/* The ids (uint32_t) of the forecast's best few locations. Empty if it is sure of none, or the user named
 * them, and NULL if no trials can follow. */
GArray *forecasting_shortlist(struct forecasting *forecasting);

/* Tells the client of the forecast, once. Trials follow unless the session has a reason to end. */
void forecasting_tell(struct forecasting *forecasting);
