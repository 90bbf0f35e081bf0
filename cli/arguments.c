/* The parser of the command line, and the help. */
#include "flags.h"

#include <stdio.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static const struct {
    Command command;
    const char *word, *usage;
} commands[] = {
    {OPTIMIZE, "", "graphopt MODEL [-o OUT]   optimize, verify and write; without -o nothing is written"},
    {RUN, "run", "graphopt run MODEL        optimize for the back end, and run"},
    {BENCH, "bench", "graphopt bench MODEL      optimize for the back end, and time whole runs"},
    {TRAIN, "train", "graphopt train MODEL      minimize a loss over .npy data, by SGD with momentum"},
    {GRAD, "grad", "graphopt grad MODEL       add gradients, by --of NAME --wrt NAME... -o OUT"},
    {VERIFY, "verify",
     "graphopt verify A B       check that model B computes what model A does\n"
     "  graphopt verify FOLDER    check a test folder in ONNX's layout, gradients too"},
    {DIFF, "diff", "graphopt diff OLD NEW     find what became slower, in two cost graphs or two models"},
    {INSPECT, "inspect", "graphopt inspect MODEL    list inputs, outputs, ops and transposes"},
    {PASSES, "passes", "graphopt passes           list the passes, those of any --plugin too"},
};

void print_help(Command command)
{
    puts("Makes an exported TensorFlow or ONNX model faster, and checks that no result changed.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (command == OPTIMIZE || command == commands[i].command)
            printf("  %s\n", commands[i].usage);
    putchar('\n');
    for (const Flag *flag = flags; flag->name; flag++)
        if (flag->commands & command)
            printf("  %s %-*s %s\n", flag->name, 37 - (int)strlen(flag->name), flag->value ? flag->value : "",
                   flag->help);
    puts(
        "\nExit status: 0 done; 1 results differ, or a check failed; 2 wrong usage; 3 a file is unreadable,\n"
        "unwritable, invalid or past a limit; 4 valid but not supported.");
}

/* The command's own row, if it has one. */
static const Flag *find_flag(const char *word, Command command)
{
    const Flag *found = NULL;
    word = strcmp(word, "-h") == 0 ? "--help" : word;
    size_t length = strcspn(word, "=");
    for (const Flag *flag = flags; flag->name; flag++)
        if (strlen(flag->name) == length && strncmp(flag->name, word, length) == 0 &&
            (!found || flag->commands & command))
            found = flag;
    return found;
}

/* Moves `*at` past the flag's value, if that is a word of its own. */
static gopt_status parse_flag(Arguments *arguments, char ***at, gopt_error *err)
{
    static char default_trace[] = "trace.json";
    char *word = **at, *next = (*at)[1], *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    const Flag *flag = find_flag(word, arguments->command);
    if (!flag)
        return usage_error(err, "there is no option %s; see graphopt --help", word);
    if (!(flag->commands & arguments->command))
        return usage_error(err, "%s does not go with this command; see its --help", flag->name);
    if (!flag->value)
        return value ? usage_error(err, "%s takes no value", flag->name)
                     : flag->handle(arguments, flag, NULL, err);

    bool next_is_value = next && (next[0] != '-' || !find_flag(next, arguments->command));
    if (!value && strcmp(flag->name, "--trace") == 0 && !(next_is_value && ends_with(next, ".json")))
        value = default_trace;
    if (!value && !next_is_value)
        return usage_error(err, "%s needs %s", flag->name, flag->value);
    TRY(flag->handle(arguments, flag, value ? value : *++*at, err));
    while (strstr(flag->value, "...") && arguments->model && (*at)[1] && *(*at)[1] != '-')
        TRY(flag->handle(arguments, flag, *++*at, err));
    return GOPT_OK;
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
        else if (arguments->model && arguments->command & (VERIFY | DIFF) && !arguments->other_model)
            arguments->other_model = *at;
        else if (arguments->other_model)
            return usage_error(
                err, "%s, and '%s' is a third",
                arguments->command == DIFF ? "diff compares two files" : "verify compares two models", *at);
        else if (arguments->model)
            return usage_error(err, "give one model, not both '%s' and '%s'; %s", arguments->model, *at,
                               arguments->command == OPTIMIZE ? "to optimize, it is graphopt MODEL -o OUT"
                                                              : "see graphopt --help");
        else
            arguments->model = *at;
    }
    if (arguments->command == DIFF && !arguments->other_model && !arguments->help && !arguments->version)
        return usage_error(err, "name the old file and the new one; see graphopt diff --help");
    if (arguments->command == PASSES)
        return arguments->model
                   ? usage_error(err, "passes takes no model, but was given '%s'", arguments->model)
                   : GOPT_OK;
    if (!arguments->model && !arguments->help && !arguments->version)
        return usage_error(err, "name a model; see graphopt --help");
    if ((arguments->command == GRAD || arguments->of) && !arguments->wrt.count && !arguments->help &&
        !arguments->version)
        return usage_error(err, "name what to differentiate with respect to, by --wrt NAME");
    if (arguments->dumped.count > 0 && !arguments->dump_folder)
        return usage_error(err, "--dump needs --dump-tensors DIR");
    if ((arguments->auto_layout || arguments->cost_files.count > 0) &&
        arguments->optimize.strategy == GOPT_STRATEGY_GREEDY)
        return usage_error(err, "--costs and --layout auto need the optimal strategy");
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
        .wrt.at = calloc(count, sizeof(char *)),
        .dumped.at = calloc(count, sizeof(char *)),
        .cost_files.at = calloc(count, sizeof(char *)),
        .train = {.options = {.size = sizeof(gopt_train_options), .momentum = 0.9},
                  .learning_rate = 0.01,
                  .steps = 1000,
                  .checkpoint_every = 100,
                  .log_every = 100,
                  .frozen.at = calloc(count, sizeof(char *))},
        .plugins.at = calloc(count, sizeof(char *)),
        .most_transposes = -1,
        .threshold = 0.05,
        .requests = calloc(count, sizeof(gopt_layout_request)),
        .optimize = {.size = sizeof arguments->optimize, .progress = show_progress},
        .run = {.size = sizeof arguments->run, .progress = show_progress},
    };
    for (int i = 1; i < count; i++)
        arguments->json |= strcmp(words[i], "--json") == 0; /* also for an error before it */
    if (!arguments->words || !arguments->fetches.at || !arguments->input_names.at || !arguments->dumped.at ||
        !arguments->wrt.at || !arguments->cost_files.at || !arguments->train.frozen.at ||
        !arguments->plugins.at || !arguments->requests) {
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
    free(arguments->wrt.at);
    free(arguments->dumped.at);
    free(arguments->cost_files.at);
    free(arguments->train.frozen.at);
    free(arguments->requests);
    free(arguments->plugins.at);
    gopt_registry_free(arguments->registry);
    gopt_inputs_free(arguments->inputs);
}
