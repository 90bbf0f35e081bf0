#include "flags.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { ANY = OPTIMIZE | GRAD | RUN | BENCH | INSPECT | VERIFY | DIFF, MOST_AXES = 64 };

#define FIELD(name) offsetof(Arguments, name)
#define HANDLER(name)                                                                                        \
    static gopt_status name(Arguments *arguments, const Flag *flag __attribute__((unused)),                  \
                            char *value __attribute__((unused)), gopt_error *err __attribute__((unused)))

static gopt_status malformed(const Flag *flag, const char *value, gopt_error *err)
{
    return usage_error(err, "%s takes %s, not '%s'", flag->name, flag->value, value);
}

bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcasecmp(text + strlen(text) - strlen(end), end) == 0;
}

HANDLER(set_switch)
{
    *(bool *)((char *)arguments + flag->detail) = true;
    return GOPT_OK;
}

HANDLER(set_text)
{
    *(const char **)((char *)arguments + flag->detail) = value;
    return *value ? GOPT_OK : malformed(flag, value, err);
}

/* The library's options have ints for switches. */
HANDLER(set_option)
{
    *(int *)((char *)arguments + flag->detail) = true;
    return GOPT_OK;
}

HANDLER(set_number)
{
    char *end;
    long number = strtol(value, &end, 10);
    if (*end || number < 1 || number > INT_MAX)
        return usage_error(err, "%s takes a positive number, not '%s'", flag->name, value);
    *(int *)((char *)arguments + flag->detail) = (int)number;
    return GOPT_OK;
}

HANDLER(set_limit)
{
    char *end;
    long number = strtol(value, &end, 10);
    arguments->most_transposes = (int)(number < INT_MAX ? number : INT_MAX);
    return *value && !*end && number >= 0 ? GOPT_OK
                                          : usage_error(err, "%s takes a count, not '%s'", flag->name, value);
}

HANDLER(set_seed)
{
    char *end;
    errno = 0;
    arguments->train.options.seed = strtoull(value, &end, 10);
    return *value >= '0' && *value <= '9' && !*end && !errno ? GOPT_OK : malformed(flag, value, err);
}

HANDLER(set_memory_limit)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes *= (double)(INT64_C(1) << 10 * (unit - units + 1));
        end += strcasecmp(end + 1, "B") == 0 || strcasecmp(end + 1, "iB") == 0 ? strlen(end) : 1;
    }
    if (*end || !(bytes >= 1 && bytes < 0x1p62))
        return usage_error(err, "%s takes a size such as 512M or 8G, not '%s'", flag->name, value);
    arguments->run.memory_limit = (int64_t)bytes;
    return GOPT_OK;
}

HANDLER(set_real)
{
    char *end;
    double number = *(double *)((char *)arguments + flag->detail) = strtod(value, &end);
    return end > value && !*end && number >= 0 && number <= FLT_MAX
               ? GOPT_OK
               : usage_error(err, "%s takes a number from 0 up, not '%s'", flag->name, value);
}

HANDLER(set_threshold)
{
    char *end;
    arguments->threshold = strtod(value, &end) / 100;
    return end > value && !end[*end == '%'] && arguments->threshold >= 0 ? GOPT_OK
                                                                         : malformed(flag, value, err);
}

HANDLER(set_strategy)
{
    bool greedy = strcmp(value, "greedy") == 0;
    arguments->optimize.strategy = greedy ? GOPT_STRATEGY_GREEDY : GOPT_STRATEGY_OPTIMAL;
    return greedy || strcmp(value, "optimal") == 0 ? GOPT_OK : malformed(flag, value, err);
}

/* GOPT_LAYOUT_KEEP if it names none up to `last`. */
static gopt_layout layout_named(const char *name, gopt_layout last)
{
    static const char *const names[] = {
        [GOPT_LAYOUT_NCHW] = "nchw", [GOPT_LAYOUT_NHWC] = "nhwc", [GOPT_LAYOUT_BEST] = "best"};
    while (last != GOPT_LAYOUT_KEEP && strcasecmp(names[last], name) != 0)
        last--;
    return last;
}

HANDLER(set_layout)
{
    arguments->optimize.layout = layout_named(value, GOPT_LAYOUT_NHWC);
    arguments->auto_layout = strcasecmp(value, "auto") == 0;
    return arguments->optimize.layout || arguments->auto_layout ? GOPT_OK : malformed(flag, value, err);
}

HANDLER(add_request)
{
    char *equals = strrchr(value, '=');
    gopt_layout_request request = {(gopt_tensor_role)flag->detail};
    if (request.role == GOPT_ROLE_PIN) {
        request.layout = equals ? layout_named(equals + 1, GOPT_LAYOUT_NHWC) : GOPT_LAYOUT_KEEP;
        request.name = value;
    } else {
        request.layout = layout_named(equals ? equals + 1 : value, GOPT_LAYOUT_BEST);
        request.name = equals ? value : NULL;
    }
    if (!request.layout && (equals || request.role != GOPT_ROLE_PIN))
        return malformed(flag, value, err);
    if (equals)
        *equals = '\0';
    arguments->requests[arguments->optimize.request_count++] = request;
    return GOPT_OK;
}

HANDLER(add_name)
{
    Names *names = (Names *)((char *)arguments + flag->detail);
    names->at[names->count++] = value;
    return GOPT_OK;
}

/* Cuts NAME=REST at `equals`. */
static gopt_status start_input(Arguments *arguments, const Flag *flag, char *word, char *equals,
                               gopt_error *err)
{
    if (!equals || equals == word)
        return malformed(flag, word, err);
    *equals = '\0';
    arguments->input_names.at[arguments->input_names.count++] = word;
    return arguments->inputs ? GOPT_OK : gopt_inputs_new(&arguments->inputs, err);
}

HANDLER(add_input)
{
    char *equals = strchr(value, '='), *end;
    TRY(start_input(arguments, flag, value, equals, err));
    const char *rest = equals + 1;
    if (strcmp(rest, "true") == 0 || strcmp(rest, "false") == 0)
        return gopt_inputs_add_number(arguments->inputs, value, *rest == 't', err);
    double number = strtod(rest, &end);
    if (*rest && !*end)
        return gopt_inputs_add_number(arguments->inputs, value, number, err);
    struct stat info;
    arguments->drained_a_stream |= stat(rest, &info) == 0 && !S_ISREG(info.st_mode);
    return gopt_inputs_add_file(arguments->inputs, value, rest, err);
}

HANDLER(add_shape)
{
    char *equals = strrchr(value, '=');
    TRY(start_input(arguments, flag, value, equals, err));
    int64_t sizes[MOST_AXES];
    size_t rank = 0;
    for (char *at = equals + 1; *at; at += *at && at[1] && strchr("x,", *at)) {
        errno = 0;
        if (rank == MOST_AXES || *at < '0' || *at > '9' || (sizes[rank++] = strtoll(at, &at, 10), errno))
            return malformed(flag, equals + 1, err);
    }
    return gopt_inputs_add_shape(arguments->inputs, value, sizes, rank, err);
}

const Flag flags[] = {
    {"-o", "OUT", OPTIMIZE | GRAD, set_text, FIELD(output),
     "write the result: .onnx, .pb, .pbtxt, .meta, .gopt or a SavedModel folder"},
    {"--out-dir", "DIR", RUN, set_text, FIELD(out_dir), "write output_0.npy, output_1.npy... there"},
    {"--input", "NAME=FILE.npy", ANY, add_input, 0,
     "an example value, or NAME=3; it never specializes the graph"},
    {"--shape", "NAME=1x3x224x224", ANY | TRAIN, add_shape, 0, "the same with random data"},
    {"--freeze-shapes", NULL, OPTIMIZE | GRAD, set_option, FIELD(optimize.freeze_shapes),
     "make the examples' shapes the model's own"},
    {"--fetch", "NAME", ANY, add_name, FIELD(fetches), "an output; repeatable; in TensorFlow x means x:0"},
    {"--parameters", "FILE.protobuf", OPTIMIZE | GRAD | RUN | BENCH | TRAIN, set_text, FIELD(parameter_file),
     "take the model's weights from there"},
    {"--of", "NAME", GRAD | RUN | BENCH, set_text, FIELD(of),
     "the tensor whose sum is differentiated; by default the only output"},
    {"--wrt", "NAME...", GRAD | RUN | BENCH, add_name, FIELD(wrt),
     "add the gradient for each as an output; repeatable"},
    {"--layout", "nchw|nhwc|auto", OPTIMIZE | RUN | BENCH | DIFF, set_layout, 0,
     "every convolution takes it, unless its device cannot; auto times both"},
    {"--costs", "FILE", OPTIMIZE | RUN | BENCH, add_name, FIELD(cost_files),
     "choose layouts by a profile's times; repeatable"},
    {"--max-transposes", "N", OPTIMIZE | RUN | BENCH | INSPECT, set_limit, 0, "fail if more remain"},
    {"--input-layout", "[NAME=]nchw|nhwc|best", OPTIMIZE, add_request, GOPT_ROLE_INPUT,
     "change the model's own inputs"},
    {"--output-layout", "[NAME=]nchw|nhwc|best", OPTIMIZE, add_request, GOPT_ROLE_OUTPUT,
     "change the model's own outputs"},
    {"--pin", "NAME[=nchw|nhwc]", OPTIMIZE, add_request, GOPT_ROLE_PIN,
     "compute that tensor in its present layout, or in this one"},
    {"--strategy", "optimal|greedy", OPTIMIZE | RUN | BENCH | DIFF | TRAIN, set_strategy, 0,
     "how layouts are chosen; greedy is Grappler's way"},
    {"--passes", "A,B|none", OPTIMIZE | RUN | BENCH | DIFF | TRAIN, set_text, FIELD(optimize.passes),
     "the passes to run"},
    {"--plugin", "FILE.so", ANY | TRAIN | PASSES, add_name, FIELD(plugins),
     "load passes and ops from it; repeatable"},
    {"--opset", "N", OPTIMIZE | GRAD, set_number, FIELD(optimize.opset),
     "raise or convert a model to that ONNX opset"},
    {"--explain", NULL, OPTIMIZE, set_switch, FIELD(explain),
     "say why each transpose stays, and why rules declined"},
    {"--no-verify", NULL, OPTIMIZE | RUN | BENCH, set_switch, FIELD(no_verify),
     "do not compare the result with the original"},
    {"--trace", "FILE.json", OPTIMIZE | RUN | BENCH, set_text, FIELD(profile_files[GOPT_FILE_TRACE]),
     "write a Chrome trace; without a file, to trace.json"},
    {"--cost-graph", "FILE", OPTIMIZE | RUN | BENCH, set_text, FIELD(profile_files[GOPT_FILE_COST_GRAPH]),
     "write the result's measured CostGraphDef: .pb or .pbtxt; with more, .json"},
    {"--report", "FILE.html", OPTIMIZE | RUN | BENCH, set_text, FIELD(profile_files[GOPT_FILE_REPORT]),
     "write a page that shows where the time goes"},
    {"--graph", "FILE", OPTIMIZE | RUN | BENCH, set_text, FIELD(profile_files[GOPT_FILE_GRAPH]),
     "write the measured graph: .dot or .graphml"},
    {"--metrics", "FILE", OPTIMIZE | RUN | BENCH, set_text, FIELD(profile_files[GOPT_FILE_METRICS]),
     "write counts, bytes and times for a dashboard"},
    {"--dump-tensors", "DIR", OPTIMIZE | RUN, set_text, FIELD(dump_folder),
     "save the tensors inside the model as .npy"},
    {"--dump", "PATTERN", OPTIMIZE | RUN, add_name, FIELD(dumped), "only those with such names; repeatable"},
    {"--check-finite", NULL, OPTIMIZE | RUN, set_switch, FIELD(check_finite),
     "fail at the first node that makes a NaN"},
    {"--threshold", "PERCENT", DIFF, set_threshold, 0, "a smaller slowdown is no regression; 5 by default"},
    {"--backend", "cpu|cuda|reference", OPTIMIZE | RUN | BENCH | VERIFY | DIFF | TRAIN, set_text,
     FIELD(run.backend), "where graphs run; cpu by default"},
    {"--threads", "N", OPTIMIZE | RUN | BENCH | VERIFY | DIFF | TRAIN, set_number, FIELD(run.threads),
     "by default one for each core"},
    {"--precision", "fp32|tf32|fp16|bf16", OPTIMIZE | RUN | BENCH | VERIFY | DIFF | TRAIN, set_text,
     FIELD(run.precision), "of the factors in products; fp32 by default"},
    {"--memory-limit", "SIZE", OPTIMIZE | RUN | BENCH | VERIFY | DIFF | TRAIN, set_memory_limit, 0,
     "for the tensors of a run, as in 512M or 8G; by default the machine's memory"},
    {"--no-memory-plan", NULL, OPTIMIZE | RUN | BENCH | DIFF | TRAIN, set_option, FIELD(run.no_memory_plan),
     "give every tensor fresh memory"},
    {"--iterations", "N", OPTIMIZE | RUN | BENCH | DIFF, set_number, FIELD(iterations),
     "the runs to time; by default a second or two's worth"},
    {"--baseline", NULL, BENCH, set_switch, FIELD(baseline), "time the model as it is written, too"},
    {"-o", "OUT", TRAIN, set_text, FIELD(output), "write the model with its trained weights"},
    {"--out-dir", "DIR", TRAIN, set_text, FIELD(out_dir),
     "keep the checkpoint, traces and parameters there, and resume from it"},
    {"--input", "NAME=FILE.npy", TRAIN, add_input, 0,
     "all the examples for that input, along the first axis"},
    {"--loss", "NAME", TRAIN, set_text, FIELD(train.options.loss),
     "by default the only output, or the one called loss"},
    {"--steps", "N", TRAIN, set_number, FIELD(train.steps), "the global step to stop at; 1000 by default"},
    {"--batch-size", "N", TRAIN, set_number, FIELD(train.batch_size), "by default the model's own, or 32"},
    {"--learning-rate", "X", TRAIN, set_real, FIELD(train.learning_rate), "0.01 by default"},
    {"--momentum", "X", TRAIN, set_real, FIELD(train.options.momentum), "0.9 by default"},
    {"--seed", "N", TRAIN, set_seed, 0, "of the order of the examples"},
    {"--freeze", "PATTERN", TRAIN, add_name, FIELD(train.frozen), "leave such parameters alone; repeatable"},
    {"--checkpoint-every", "N", TRAIN, set_number, FIELD(train.checkpoint_every), "steps; 100 by default"},
    {"--log-every", "N", TRAIN, set_number, FIELD(train.log_every), "steps; 100 by default"},
    {"--trace-every", "N", TRAIN, set_number, FIELD(train.trace_every),
     "write tf_trace-1.json, and one more every N steps"},
    {"--json", NULL, ANY | TRAIN | PASSES, set_switch, FIELD(json),
     "print one JSON object instead of the summary"},
    {"--help", NULL, ANY | TRAIN | PASSES, set_switch, FIELD(help), "print this"},
    {"--version", NULL, ANY | TRAIN | PASSES, set_switch, FIELD(version), "print the version"},
    {NULL},
};
