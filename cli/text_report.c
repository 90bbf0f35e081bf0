/* The summary for people. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_EFFECTS = 3 };

typedef struct {
    char chars[48];
} Cell;

static Cell count_cell(int64_t count)
{
    Cell cell;
    (void)snprintf(cell.chars, sizeof cell.chars, "%" PRId64, count);
    return cell;
}

static Cell bytes_cell(int64_t bytes, bool at_least)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    Cell cell = {"unknown"};
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 999.95; unit++)
        size /= 1000;
    if (bytes > 0 || (bytes == 0 && !at_least))
        (void)snprintf(cell.chars, sizeof cell.chars, "%s%.*f %s", at_least ? "over " : "", unit > 0, size,
                       units[unit]);
    return cell;
}

static Cell moved_cell(const gopt_summary *summary)
{
    return bytes_cell(summary->transpose_bytes, summary->unsized_transposes > 0);
}

static Cell time_cell(double seconds)
{
    Cell cell = {"-"};
    if (seconds > 0)
        (void)snprintf(cell.chars, sizeof cell.chars, "%.2f ms", seconds * 1e3);
    return cell;
}

static void print_row(const char *label, Cell before, Cell after)
{
    printf("  %-20s %14s %14s\n", label, before.chars, after.chars);
}

static void print_line(const char *start, const char *name, const char *end)
{
    printf("%s", start);
    print_name(name);
    printf("%s", end);
}

static void print_format(const gopt_summary *summary)
{
    const char *format = strcmp(summary->format, "onnx") == 0   ? "ONNX"
                         : strcmp(summary->format, "text") == 0 ? "text form"
                                                                : "TensorFlow";
    printf("%s", format);
    if (summary->opset)
        printf(", opset %d", summary->opset);
}

static void print_heading(const Job *job)
{
    print_line("", job->arguments->model, ": ");
    print_format(job->before);
    printf(", %s of weights\n", bytes_cell(job->before->weight_bytes, false).chars);
}

static void print_ports(const char *title, const gopt_port *const *ports, size_t count)
{
    printf("\n%s\n", title);
    for (size_t i = 0; i < count; i++) {
        print_line("  ", ports[i]->name, "  ");
        print_line("", ports[i]->type, "\n");
    }
}

static void print_inspection(const Job *job)
{
    const gopt_summary *summary = job->before;
    print_heading(job);
    print_ports("Inputs", summary->inputs, summary->input_count);
    print_ports("Outputs", summary->outputs, summary->output_count);
    printf("\nNodes: %" PRId64 "\n", summary->nodes);
    for (size_t i = 0; i < summary->op_count; i++) {
        printf("  %7" PRId64, summary->ops[i]->count);
        print_line("  ", summary->ops[i]->op,
                   summary->ops[i]->opaque ? "  (unknown: kept as it is)\n" : "\n");
    }
    printf("\nConvolutions: %" PRId64 " NCHW, %" PRId64 " NHWC\n", summary->nchw_convolutions,
           summary->nhwc_convolutions);
    printf("Transposes: %" PRId64 " that reorder data (%s)\n", summary->transposes,
           moved_cell(summary).chars);
}

static void print_new_names(const Job *job, const char *role, const gopt_port *const *ports, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *name =
            gopt_model_saved_name(job->optimization->model, ports[i]->name, job->arguments->output);
        if (name && strcmp(name, ports[i]->name) == 0)
            continue;
        print_line(role, ports[i]->name, name ? "' is now called '" : "' is not needed, and is gone.\n");
        if (name)
            print_line("", name, "'.\n");
    }
}

static void print_conversion(const Job *job)
{
    printf("Converted to ");
    print_format(job->after);
    printf(".\n");
    print_new_names(job, "Input '", job->before->inputs, job->before->input_count);
    print_new_names(job, "Output '", job->before->outputs, job->before->output_count);
}

static void print_changes(const gopt_optimization *optimization)
{
    for (size_t i = 0; i < optimization->change_count; i++) {
        const gopt_interface_change *change = optimization->changes[i];
        print_line(change->role == GOPT_ROLE_INPUT ? "Input '" : "Output '", change->name,
                   "' is now transposed by [");
        for (size_t axis = 0; axis < change->rank; axis++)
            printf("%s%" PRId64, axis ? "," : "", change->perm[axis]);
        printf("].\n");
    }
}

static void print_reasons(const Job *job)
{
    const gopt_optimization *optimization = job->optimization;
    if (optimization->optimal)
        printf("The layout is optimal.%s\n", optimization->reason_count && !job->arguments->explain
                                                 ? " --explain says why transposes remain."
                                                 : "");
    for (size_t i = 0; job->arguments->explain && i < optimization->reason_count; i++) {
        const gopt_transpose_reason *reason = optimization->reasons[i];
        print_line("Transpose '", reason->node, "'");
        printf(" (%s) stays\n", bytes_cell(reason->bytes, false).chars);
        print_line("  after   ", reason->upstream, "\n");
        print_line("  before  ", reason->downstream, "\n");
    }
}

static void print_passes(const Job *job)
{
    const gopt_optimization *optimization = job->optimization;
    for (size_t i = 0; i < optimization->pass_count; i++) {
        const gopt_pass_record *pass = optimization->passes[i];
        if (pass->effect_count == 0 && pass->nodes_after == pass->nodes_before && !job->arguments->explain)
            continue;
        printf("  %-12s %7.1f ms %+7" PRId64 " nodes", pass->name, pass->seconds * 1e3,
               pass->nodes_after - pass->nodes_before);
        size_t shown =
            job->arguments->explain || pass->effect_count <= MOST_EFFECTS ? pass->effect_count : MOST_EFFECTS;
        for (size_t k = 0; k < shown; k++)
            printf("%s%s %" PRId64, k ? ", " : "   ", pass->effects[k]->name, pass->effects[k]->count);
        printf("%s\n", shown < pass->effect_count ? ", ..." : "");
    }
    putchar('\n');
}

/* A later run of a pass outdates what an earlier one declined. */
static void print_declined(const gopt_optimization *optimization)
{
    for (size_t i = 0; i < optimization->pass_count; i++) {
        const gopt_pass_record *pass = optimization->passes[i];
        bool is_last = true;
        for (size_t later = i + 1; later < optimization->pass_count; later++)
            is_last &= strcmp(optimization->passes[later]->name, pass->name) != 0;
        for (size_t k = 0; is_last && k < pass->declined_count; k++) {
            print_line("Rule '", pass->declined[k]->rule, "' declined at '");
            print_line("", pass->declined[k]->node, "': ");
            print_line("", pass->declined[k]->reason, "\n");
        }
    }
}

static void print_verdict(const gopt_verification *verification, const char *standard)
{
    if (!verification || verification->coverage == GOPT_COVERED_NONE) {
        printf("NOT verified%s\n", verification
                                       ? (verification->note_count ? ":" : ": there is no output to compare.")
                                       : ", as asked.");
    } else {
        size_t count = verification->tensors_compared;
        printf("%s: %zu %s %s", verification->coverage == GOPT_COVERED_FULLY ? "Verified" : "Partly verified",
               count, count == 1 ? "tensor matches" : "tensors match", standard);
        if (verification->largest_error > 0)
            printf(" to within %.1e of scale.\n", verification->largest_error);
        else
            printf(" exactly.\n");
    }
    for (size_t i = 0; verification && i < verification->note_count; i++)
        print_line("  - ", verification->notes[i], "\n");
}

static void print_optimization(const Job *job)
{
    const gopt_summary *before = job->before, *after = job->after;
    print_heading(job);
    putchar('\n');
    print_row("", (Cell){"before"}, (Cell){"after"});
    print_row("nodes", count_cell(before->nodes), count_cell(after->nodes));
    print_row("transposes", count_cell(before->transposes), count_cell(after->transposes));
    print_row("bytes transposed", moved_cell(before), moved_cell(after));
    if (before->nchw_convolutions || after->nchw_convolutions)
        print_row("NCHW convolutions", count_cell(before->nchw_convolutions),
                  count_cell(after->nchw_convolutions));
    if (before->nhwc_convolutions || after->nhwc_convolutions)
        print_row("NHWC convolutions", count_cell(before->nhwc_convolutions),
                  count_cell(after->nhwc_convolutions));
    if (job->profile)
        print_row("one run in graphopt", time_cell(job->profile->original_seconds),
                  time_cell(job->profile->seconds));
    putchar('\n');
    print_passes(job);
    if (has_converted(job))
        print_conversion(job);
    print_changes(job->optimization);
    if (job->arguments->explain)
        print_declined(job->optimization);
    print_reasons(job);
    print_verdict(job->verification, "the original");
    if (job->arguments->output)
        print_line("Wrote ", job->arguments->output, "\n");
    else
        printf("No model was written; -o OUT writes it.\n");
}

static void print_results(const Job *job)
{
    for (size_t i = 0; i < job->results->output_count; i++) {
        const gopt_output *output = job->results->outputs[i];
        print_line("", output->name, "  ");
        printf("%s", output->type);
        if (output->bytes)
            printf("  min %.6g  mean %.6g  max %.6g", output->minimum, output->mean, output->maximum);
        putchar('\n');
    }
    if (job->arguments->out_dir)
        print_line("Wrote the outputs to ", job->arguments->out_dir, "\n");
}

void print_text_report(const Job *job)
{
    const Arguments *arguments = job->arguments;
    switch (arguments->command) {
    case OPTIMIZE: print_optimization(job); break;
    case TRAIN: print_training(job); break;
    case RUN: print_results(job); break;
    case BENCH: print_bench_table(job); break;
    case VERIFY:
        print_verdict(job->verification, arguments->other_model ? "the original" : "the test data");
        break;
    case GRAD: print_gradients(job); break;
    case DIFF: print_diff(job); break;
    case INSPECT: print_inspection(job); break;
    case PASSES: print_registry(arguments->registry); break;
    }
    for (size_t i = 0; i < job->on_cpu.count; i++)
        print_line(i ? ", " : "The GPU left these ops to the CPU: ", job->on_cpu.at[i],
                   i + 1 < job->on_cpu.count ? "" : ".\n");
    if (job->is_rough)
        printf("In %s the outputs differ from fp32's by up to %.2g%% of their scale.\n",
               arguments->run.precision, 100 * job->precision_error);
    if (arguments->check_finite)
        printf("No node makes a NaN, and every output is finite.\n");
    if (arguments->dump_folder)
        print_line("Wrote tensors and index.json to ", arguments->dump_folder, "\n");
    if (job->profile)
        print_profile(job);
}
