/* The passes that take a model from one format to another. docs/conversion.md says what they do. */
#ifndef REWRITERS_CONVERT_CONVERT_H
#define REWRITERS_CONVERT_CONVERT_H

#include "rewriters/pass.h"

#define PASSES_BEFORE_CONVERSION "cleanup,layout,cleanup,recognize,fuse,cleanup"
/* Fusing again would bring back the explicit paddings that TensorFlow Lite lacks. */
#define PASSES_AFTER_CONVERSION_TO_TENSORFLOW "cleanup,layout,cleanup,layout"

/* The format that the options ask for, or else the model's own. */
Format destination_format(const Model *model, const gopt_optimize_options *options);

/* Leaves only what computes the outputs: no saver, other signature or assertion, and constants for variables.
 */
Status detach_pass(PassRun *run);

/* Gives the model the destination's format, and expands each node that the format cannot take.
 * GOPT_UNSUPPORTED lists every node for which there is no way. */
Status convert_pass(PassRun *run);

/* A spelling may rest on a size that inference no longer sees after the expansions and the passes. */
bool needs_converting_again(const Model *model, Arena *scratch);
Status convert_again_pass(PassRun *run);

/* Whether the format has the op, or an expansion of it, in at least some form. */
bool op_converts(Op op, Format format);

/* Their parts. */
bool changes_state(const Node *node);
Status structure_dataflow(PassRun *run);
bool is_list_op(Op op); /* on TensorFlow's lists and arrays */
Status replace_lists(PassRun *run);
void drop_idle_nodes(Model *model, Arena *scratch);
void adopt_format(Model *model, Format format, Arena *scratch); /* its names, and none of the old records */

#endif
