/* Local rewrites: a pattern, and a function that either declines with a reason or builds the replacement. */
#ifndef REWRITERS_RULES_RULES_H
#define REWRITERS_RULES_RULES_H

#include "rewriters/pass.h"
#include "rewriters/rules/effects.h"
#include "rewriters/rules/pattern.h"

typedef struct {
    PassRun *run;
    Graph *graph;
    Node *root;
    Arena *arena; /* the model's, for new tensors */
    const char *reason;
    Table names;      /* in the graph; filled when first needed */
    Gates gates;      /* likewise */
    int first_new_id; /* of the nodes that the rule in hand builds */
} Rewriter;

typedef enum { NO_MATCH, DECLINED, REWRITTEN } Verdict;

/* Every question comes before the first edit. Each rule must bring the graph closer to a form that no rule
 * changes. */
typedef struct {
    const char *name;
    const char *pattern;
    Verdict (*apply)(Rewriter *rewriter, const Match *match);
} Rule;

/* Tries the rules in order at each node that the outputs need, in every graph, producers first, until none
 * applies. A root that is pinned is left alone. What fired and what declined goes into the pass's findings.
 */
Status rules_run(PassRun *run, const Rule *rules, int count);

/* `reason` completes "RULE declined at NODE: ...", and must outlive the pass. */
Verdict decline(Rewriter *rewriter, const char *reason);

/* True if a node that reads `kept` can stop reading `value` without leaving a branch or passing an effect. */
bool may_drop(Rewriter *rewriter, const Value *value, const Value *kept);

/* A new node with one result, before the root, on its device and named after it. NULL operands are absent.
 * Set its attributes, then take its result from built(), which infers what is known of it. */
Node *build_node(Rewriter *rewriter, Op op, int count, Value *const *operands);
Value *built(Node *node);
void infer_results(Node *node, Arena *scratch);

#define BUILD(rewriter, op, ...)                                                                             \
    build_node(rewriter, op, (int)(sizeof((Value *[]){__VA_ARGS__}) / sizeof(Value *)),                      \
               (Value *[]){__VA_ARGS__})
#define EMIT(rewriter, op, ...) built(BUILD(rewriter, op, __VA_ARGS__))

Value *emit_tensor(Rewriter *rewriter, const Tensor *tensor);
Value *emit_scalar(Rewriter *rewriter, DType dtype, double value);

/* The root's readers read `value` instead, its control edges are kept, and what only it needed goes. A new
 * node that produces `value` takes the root's names. The root's other results must be unread. */
Verdict replace_root(Rewriter *rewriter, Value *value);

/* For a rule that edited the root in place, and took `dropped` (or NULL) from its operands. */
Verdict edited_root(Rewriter *rewriter, Value *dropped);

#endif
