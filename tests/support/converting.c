#include "support/converting.h"

#include "formats/formats.h"
#include "graphopt/verify.h"

#include <string.h>

Status convert_model(const Model **out, const Model *model, gopt_optimize_options options, Arena *arena,
                     Error *err)
{
    gopt_optimization *optimization;
    options.size = sizeof options;
    options.destination = scratch_path(options.destination);
    TRY(gopt_optimize(&optimization, model, &options, err));
    *out = model_retain(optimization->model, arena);
    gopt_optimization_free(optimization);

    gopt_verification *verification;
    gopt_run_options run = {sizeof run, .backend = "reference", .threads = 1};
    gopt_verify_options how = {sizeof how, options.destination};
    TRY(gopt_verify(&verification, model, *out, options.inputs, &run, &how, err));
    Status status = GOPT_OK;
    for (size_t i = 0; i < verification->note_count; i++)
        if (!strstr(verification->notes[i], "proves") && !strstr(verification->notes[i], "near-ties"))
            status = FAIL(err, GOPT_MISMATCH, "not verified: %s", verification->notes[i]);
    gopt_verification_free(verification);
    return status;
}

const Model *model_from_file(const char *text, const char *file)
{
    Model *model;
    assert_ok(model_write(parse_model(text), scratch_path(file), &err));
    assert_ok(model_read(&model, scratch_path(file), &err));
    return keep_model(model);
}
