#include "profiler/watch.h"

Status watch_run(Session **session, const Watch *watch, const Observer *observer, Arena *arena, Error *err)
{
    RunOptions options;
    Feeds feeds;
    TRY(run_options_read(&options, watch->options, err));
    report_progress(&options, "looking at tensors");
    TRY(inputs_bind(&feeds, watch->inputs, watch->model, &guesses[0], options.session.memory_limit, arena,
                    err));
    if (feeds.given < feeds.all.count) {
        /* Finding inputs that it accepts takes runs, which must not move the variables of the one that
         * counts. */
        Arena *trial = arena_child(arena);
        TRY(session_open_in(session, trial, watch->model, &options.session, err));
        Feeds accepted;
        if (run_on_any_inputs(&accepted, *session, watch->model, watch->inputs, arena, err) == GOPT_OK)
            feeds = accepted;
        arena_free(trial);
    }
    TRY(session_open_in(session, arena, watch->model, &options.session, err));
    return session_run(*session, feeds.all.at, feeds.all.count, observer, err);
}
