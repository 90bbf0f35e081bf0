/* The command line: one table serves the parser and the help. */
#include "cli.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { ANY = OPTIMIZE | RUN | BENCH | INSPECT | VERIFY, MOST_AXES = 64 };

typedef struct Flag Flag;

typedef gopt_status Handler(Arguments *arguments, const Flag *flag, char *value, gopt_error *err);

struct Flag {
    const char *name, *value; /* `value` is NULL for a switch */
    unsigned commands;
    Handler *handle;
    size_t detail; /* for most, the offset of the field that it sets */
    const char *help;
};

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
    return arguments->optimize.layout ? GOPT_OK : malformed(flag, value, err);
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

HANDLER(add_fetch)
{
    arguments->fetches.at[arguments->fetches.count++] = value;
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

static const Flag flags[] = {
    {"-o", "OUT", OPTIMIZE, set_text, FIELD(output),
     "write the result: .onnx, .pb, .pbtxt, .meta, .gopt or a SavedModel folder"},
    {"--out-dir", "DIR", RUN, set_text, FIELD(out_dir), "write output_0.npy, output_1.npy... there"},
    {"--input", "NAME=FILE.npy", ANY, add_input, 0,
     "an example value, or NAME=3; it never specializes the graph"},
    {"--shape", "NAME=1x3x224x224", ANY, add_shape, 0, "the same with random data"},
    {"--freeze-shapes", NULL, OPTIMIZE, set_option, FIELD(optimize.freeze_shapes),
     "make the examples' shapes the model's own"},
    {"--fetch", "NAME", ANY, add_fetch, 0, "an output; repeatable; in TensorFlow x means x:0"},
    {"--layout", "nchw|nhwc", OPTIMIZE | RUN | BENCH, set_layout, 0,
     "every convolution takes it, unless its device cannot"},
    {"--input-layout", "[NAME=]nchw|nhwc|best", OPTIMIZE, add_request, GOPT_ROLE_INPUT,
     "change the model's own inputs"},
    {"--output-layout", "[NAME=]nchw|nhwc|best", OPTIMIZE, add_request, GOPT_ROLE_OUTPUT,
     "change the model's own outputs"},
    {"--pin", "NAME[=nchw|nhwc]", OPTIMIZE, add_request, GOPT_ROLE_PIN,
     "compute that tensor in its present layout, or in this one"},
    {"--strategy", "optimal|greedy", OPTIMIZE | RUN | BENCH, set_strategy, 0,
     "how layouts are chosen; greedy is Grappler's way"},
    {"--passes", "A,B|none", OPTIMIZE | RUN | BENCH, set_text, FIELD(optimize.passes), "the passes to run"},
    {"--opset", "N", OPTIMIZE, set_number, FIELD(optimize.opset), "raise an ONNX model to that opset"},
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
    {"--backend", "cpu|reference", OPTIMIZE | RUN | BENCH | VERIFY, set_text, FIELD(run.backend),
     "where graphs run; cpu by default"},
    {"--threads", "N", OPTIMIZE | RUN | BENCH | VERIFY, set_number, FIELD(run.threads),
     "by default one for each core"},
    {"--precision", "fp32|bf16", RUN | BENCH, set_text, FIELD(run.precision),
     "of the factors in products; bf16 reports its error"},
    {"--no-memory-plan", NULL, OPTIMIZE | RUN | BENCH, set_option, FIELD(run.no_memory_plan),
     "give every tensor fresh memory"},
    {"--iterations", "N", OPTIMIZE | RUN | BENCH, set_number, FIELD(iterations),
     "the runs to time; by default a second or two's worth"},
    {"--baseline", NULL, BENCH, set_switch, FIELD(baseline), "time the model as it is written, too"},
    {"--json", NULL, ANY, set_switch, FIELD(json), "print one JSON object instead of the summary"},
    {"--help", NULL, ANY, set_switch, FIELD(help), "print this"},
    {"--version", NULL, ANY, set_switch, FIELD(version), "print the version"},
};

static const struct {
    Command command;
    const char *word, *usage;
} commands[] = {
    {OPTIMIZE, "", "graphopt MODEL [-o OUT]   optimize, verify and write; without -o nothing is written"},
    {RUN, "run", "graphopt run MODEL        optimize for the back end, and run"},
    {BENCH, "bench", "graphopt bench MODEL      optimize for the back end, and time whole runs"},
    {VERIFY, "verify", "graphopt verify A B       check that model B computes what model A does"},
    {INSPECT, "inspect", "graphopt inspect MODEL    list inputs, outputs, ops and transposes"},
};

void print_help(Command command)
{
    puts("Makes an exported TensorFlow or ONNX model faster, and checks that no result changed.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (command == OPTIMIZE || command == commands[i].command)
            printf("  %s\n", commands[i].usage);
    putchar('\n');
    for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (flag->commands & command)
            printf("  %s %-*s %s\n", flag->name, 37 - (int)strlen(flag->name), flag->value ? flag->value : "",
                   flag->help);
    puts("\nExit status: 0 done; 1 results differ; 2 wrong usage; 3 a file is unreadable, unwritable, "
         "invalid or\n"
         "past a limit; 4 valid but not supported.");
}

static const Flag *find_flag(const char *word)
{
    word = strcmp(word, "-h") == 0 ? "--help" : word;
    size_t length = strcspn(word, "=");
    for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (strlen(flag->name) == length && strncmp(flag->name, word, length) == 0)
            return flag;
    return NULL;
}

/* Moves `*at` past the flag's value, if that is a word of its own. */
static gopt_status parse_flag(Arguments *arguments, char ***at, gopt_error *err)
{
    static char default_trace[] = "trace.json";
    char *word = **at, *next = (*at)[1], *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    const Flag *flag = find_flag(word);
    if (!flag)
        return usage_error(err, "there is no option %s; see graphopt --help", word);
    if (!(flag->commands & arguments->command))
        return usage_error(err, "%s does not go with this command; see its --help", flag->name);
    if (!flag->value)
        return value ? usage_error(err, "%s takes no value", flag->name)
                     : flag->handle(arguments, flag, NULL, err);

    bool next_is_value = next && (next[0] != '-' || !find_flag(next));
    if (!value && strcmp(flag->name, "--trace") == 0 && !(next_is_value && ends_with(next, ".json")))
        value = default_trace;
    if (!value && !next_is_value)
        return usage_error(err, "%s needs %s", flag->name, flag->value);
    return flag->handle(arguments, flag, value ? value : *++*at, err);
}

static gopt_status parse_words(Arguments *arguments, char **at, gopt_error *err)
{
    for (size_t i = 1; *at && i < COUNT_OF(commands); i++)
        if (strcmp(*at, commands[i].word) == 0)
            arguments->command = commands[i].command;
    bool flags_end = false;
    for (at += arguments->command != OPTIMIZE; *at; at++) {
        if (!flags_end && strcmp(*at, "--") == 0)
            flags_end = true;
        else if (!flags_end && **at == '-')
            TRY(parse_flag(arguments, &at, err));
        else if (arguments->model && arguments->command == VERIFY && !arguments->other_model)
            arguments->other_model = *at;
        else if (arguments->other_model)
            return usage_error(err, "verify compares two models, and '%s' is a third", *at);
        else if (arguments->model)
            return usage_error(
                err, "give one model after the command, not both '%s' and '%s'; see graphopt --help",
                arguments->model, *at);
        else
            arguments->model = *at;
    }
    if (!arguments->model && !arguments->help && !arguments->version)
        return usage_error(err, "name a model; see graphopt --help");
    if (arguments->command == VERIFY && !arguments->other_model && !arguments->help && !arguments->version)
        return usage_error(err, "name the two models to compare; see graphopt verify --help");
    if (arguments->optimize.freeze_shapes && !arguments->inputs)
        return usage_error(err, "--freeze-shapes needs shapes, from --shape or --input");
    return GOPT_OK;
}

/* In one block. */
static char **copy_words(int count, char **words)
{
    size_t size = (count + 1) * sizeof(char *);
    for (int i = 0; i < count; i++)
        size += strlen(words[i]) + 1;
    char **copy = calloc(1, size), *chars = copy ? (char *)(copy + count + 1) : NULL;
    for (int i = 0; copy && i < count; i++) {
        copy[i] = chars;
        chars = stpcpy(chars, words[i]) + 1;
    }
    return copy;
}

gopt_status parse_arguments(Arguments *arguments, int count, char **words, gopt_error *err)
{
    *arguments = (Arguments){
        .command = OPTIMIZE,
        .words = copy_words(count, words),
        .fetches.at = calloc(count, sizeof(char *)),
        .input_names.at = calloc(count, sizeof(char *)),
        .requests = calloc(count, sizeof(gopt_layout_request)),
        .optimize = {.size = sizeof arguments->optimize, .progress = show_progress},
        .run = {.size = sizeof arguments->run, .progress = show_progress},
    };
    for (int i = 1; i < count; i++)
        arguments->json |= strcmp(words[i], "--json") == 0; /* also for an error before it */
    if (!arguments->words || !arguments->fetches.at || !arguments->input_names.at || !arguments->requests) {
        usage_error(err, "out of memory");
        return GOPT_NO_MEMORY;
    }
    TRY(parse_words(arguments, arguments->words + 1, err));
    arguments->optimize.inputs = arguments->inputs;
    arguments->optimize.requests = arguments->requests;
    return GOPT_OK;
}

void free_arguments(Arguments *arguments)
{
    free(arguments->words);
    free(arguments->fetches.at);
    free(arguments->input_names.at);
    free(arguments->requests);
    gopt_inputs_free(arguments->inputs);
}
