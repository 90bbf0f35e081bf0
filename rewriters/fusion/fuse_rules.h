/* The rules of the pass "fuse", and what they share. Most start at a layer and take in nodes that follow it.
 */
#ifndef REWRITERS_FUSION_FUSE_RULES_H
#define REWRITERS_FUSION_FUSE_RULES_H

#include "rewriters/rules/rules.h"

Verdict fold_dilation(Rewriter *rewriter, const Match *match);
Verdict fold_pad(Rewriter *rewriter, const Match *match);
Verdict fold_scales(Rewriter *rewriter, const Match *match);
Verdict merge_scales(Rewriter *rewriter, const Match *match);
Verdict sink_squeeze(Rewriter *rewriter, const Match *match);
Verdict cancel_squeeze(Rewriter *rewriter, const Match *match);

/* clang-format off */
#define SQUEEZE_RULES \
    {"Squeeze moved on", \
     "Add|Sub|Mul|Div|Max|Min|Relu|Relu6|Clip|LeakyRelu|PRelu|Elu|Selu|Sigmoid|Tanh|HardSigmoid|" \
     "HardSwish|Swish|Gelu|Mish|Softplus(...)", \
     sink_squeeze}, \
    {"Squeeze undone", "Unsqueeze(row=Squeeze(image, $_), $_)", cancel_squeeze}
/* clang-format on */

/* Fixed, not empty, and waiting for no node. */
bool is_free_constant(const Value *value);

/* The one axis that a Squeeze or an Unsqueeze names, counted from the front; or -1. */
int unit_axis(const Node *node);

bool transposes_by(const Node *node, Perm *perm); /* false unless it is a Transpose by a constant */

/* build_node() with the op and the attributes of `like`. */
Node *build_like(Rewriter *rewriter, const Node *like, int count, Value *const *operands);

/* It is soon rounded or compared: x * 2 / 3 is a whole number for some x where x * (2 / 3) is not. */
bool last_bit_counts(const Value *value);
#define LAST_BIT_COUNTS "its result is rounded or compared, so its last bit counts"

bool target_has(const Rewriter *rewriter, Forms form);

/* Nothing but its operands and readers ties it to the graph, and it runs where the root does. */
bool is_loose(const Rewriter *rewriter, const Node *node);

/* The one node that reads `value`, if it is loose; or NULL. */
Node *loose_reader(const Rewriter *rewriter, const Value *value);

/* A name that stays must mean what it meant, so a node whose result changes gets a new one. */
void rename_changed(Rewriter *rewriter, Node *node);

/* The name by which callers know a first result; for handing on to the value that takes over its meaning. */
const char *known_name(const Value *value);
void set_known_name(Value *value, const char *name);

/* Its readers read that operand instead, and it goes. */
void bypass(Rewriter *rewriter, Node *node, int slot);

#endif
