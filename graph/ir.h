/* The intermediate representation: models, graphs, nodes and values. docs/architecture.md gives the reasons.
 */
#ifndef GRAPH_IR_H
#define GRAPH_IR_H

#include "graph/attr.h"
#include "graph/op.h"
#include "graph/perm.h"

#include <stdatomic.h>

typedef struct gopt_model Model;
typedef struct gopt_graph Graph;
typedef struct gopt_value Value;
typedef struct Use Use;
typedef struct Lineage Lineage;

enum {
    MAX_NESTING = 64, /* of bodies; it bounds the only recursion over the IR */
    MAX_CONTENT = 64,
    NO_SLOT = -1
};

/* What is known of a tensor before a run; during one, everything. */
typedef struct {
    Type type;
    const Tensor *constant; /* all of its elements, or NULL */
    const Dim *content;     /* what is known of each element of a small integer or bool tensor, or NULL */
} Fact;

/* A node's result, or a literal: a nameless constant that no node produces. Readers make literals of what the
 * file had as an attribute but the op takes as an operand; writers spell them as the format needs. */
struct gopt_value {
    Node *producer;   /* NULL for a literal */
    int port;         /* which of its results */
    const char *name; /* or NULL; formats that name nodes instead leave it so */
    const Type
        *declared; /* what the file says, where inference cannot know: inputs, opaque results; or NULL */
    Fact fact;
    int64_t example_bytes; /* its size with the user's example inputs, or -1 */
    Use *uses;
    int id; /* a result's, dense within its graph after model_settle() */
};

/* An operand or a control edge. */
struct Use {
    Value *value; /* NULL for an absent operand */
    Node *reader;
    int slot;      /* which operand; NO_SLOT for a control edge */
    int file_slot; /* its place among the inputs of the file's record; NO_SLOT if it was not one */
    Use *previous, *next;
};

struct gopt_node {
    Op op;
    const char *name;   /* "" if it has none; unique in a graph only where the format needs that */
    const char *device; /* "" if unplaced */
    LIST(Use *) operands;
    LIST(Value *) results; /* an optional result in the middle is simply unread */
    LIST(Use *) controls;  /* each reads the `done` of a node that must run first */
    Value *done;           /* NULL until something waits for this node */
    LIST(Attr) attrs;
    LIST(Graph *) bodies;
    int captures; /* see graph/ops/control.def */

    const void *record; /* the format's record that it came from, or NULL; never changed */
    bool edited;        /* the record no longer tells its op, attributes or attribute-born operands */
    bool reordered;     /* a pass changed the order of the axes that it works on */
    bool pinned;        /* something outside the graph knows it by name: it stays, and so do its results */

    const Lineage *lineage; /* the nodes from before the passes that it stands for; see graph/lineage.h */
    Node *heir;             /* what took over its readers */

    Graph *graph; /* NULL once removed */
    Node *previous, *next;
    int id; /* below graph->node_limit; its place in the order after model_settle() */
};

struct gopt_graph {
    Model *model;
    Node *owner; /* NULL for the main graph */
    const char *name;
    Node *first, *last;  /* producers come before readers after model_settle() */
    LIST(Node *) inputs; /* the Input nodes, in order */
    Node *sink; /* a Return outside the list: operands are the outputs, controls run for their effects */
    LIST(const char *) output_names; /* one for each; in the main graph, what callers fetch */
    int id;                          /* its place in model_graphs() after model_settle() */
    int node_limit, value_limit;     /* ids stay below these, the sink's too */

    const void *record;
    bool edited;           /* it, or a body within it, changed since it was read */
    bool branches;         /* it has nodes that BRANCH, as of model_settle() */
    bool stays_apart;      /* a function that its file marks as not to be inlined */
    bool interface_pinned; /* a body that is also called from outside: its inputs and outputs keep their
                              layout */
};

typedef enum {
    FORMAT_TEXT,      /* our own text form; values have names, as in ONNX */
    FORMAT_ONNX,      /* a tensor is known by its value's name */
    FORMAT_TENSORFLOW /* a tensor is known as NODE:PORT, or NODE for port 0 */
} Format;

/* Another name for a tensor of the main graph, such as a key of a SavedModel's signature. */
typedef struct {
    const char *alias, *name;
} Alias;

/* An input or output that the passes transposed, on request, from what it was in the model they started from.
 */
typedef struct {
    bool is_input;
    int index;
    Perm perm;
} InterfaceChange;

/* A file that constants lie in, mapped read-only. */
typedef struct {
    const void *start;
    size_t size;
} Mapping;

struct gopt_model {
    Arena *arena;
    Graph *main;
    Symbols symbols;
    LIST(Alias) aliases;
    Table ports; /* where model_settle() last saw the inputs and outputs, by name; see graph/names.c */
    LIST(InterfaceChange) changes;
    Format format;
    bool converted;     /* from another format; its aliases are the names that it had there */
    int opset;          /* of ONNX's default domain */
    const char *path;   /* that it was read from, for messages; or "" */
    const void *record; /* what the format's writer needs of the file */
    LIST(Mapping) mappings;
    const Table *host_ops; /* by name, or NULL; see graph/host_op.h */
    int64_t edits;         /* goes up with every edit */

    /* The last pass that changed it, and what that was given; both NULL if there was none. */
    const char *made_by;
    const Model *made_from;
    atomic_int references;
};

/* model.c */
Model *model_new(Format format); /* with an empty main graph; NULL without memory */
void model_release(Model *model);
Model *model_retain(const Model *model, Arena *until);       /* keeps it alive until that arena goes */
void model_release_with(Model *model, Arena *arena);         /* hands the caller's reference to the arena */
bool model_maps(const Model *model, const Tensor *constant); /* whether it lies in a mapped file */
/* Frees the pages that a constant, or with NULL any, takes in a mapped file. They come back when they are
 * read. */
void model_evict(const Model *model, const Tensor *constant);
const Perm *model_change(const Model *model, bool is_input, int index); /* NULL if there is none */
Graph *graph_new(Model *model, const char *name);
/* Makes an Input node and gives its result. `declared` is copied. */
Value *graph_add_input(Graph *graph, const char *name, Type declared);
void graph_add_output(Graph *graph, const char *name, Value *value);
void graph_clear_outputs(Graph *graph);
Value *literal_new(Graph *graph, const Tensor *tensor);
Value *literal_int(Graph *graph, int64_t value);                     /* an i64 scalar */
Value *literal_ints(Graph *graph, int count, const int64_t *values); /* an i64 vector */

/* Every graph of the model, owners before their bodies. */
typedef LIST(Graph *) Graphs;
Graphs model_graphs(const Model *model, Arena *arena);

/* By node id, whether the graph's outputs need the node. */
bool *graph_needed(const Graph *graph, Arena *arena);

/* node.c. Strings and tensors are borrowed, and must live as long as the model's arena. */
Node *node_new(Graph *graph, Op op, const char *name, int results); /* goes last */
Node *node_new_const(Graph *graph, const char *name, const Tensor *tensor);
Value *node_add_result(Node *node);
Use *node_add_operand(Node *node, Value *value);
Use *node_set_operand(Node *node, int slot, Value *value); /* adds absent operands up to `slot` */
void node_add_control(Node *node, Node *first);
void node_add_body(Node *node, Graph *body);
void node_move_after(Node *node, Node *previous); /* to the front if `previous` is NULL */
void node_move_before(Node *node, Node *next);    /* which may be in another graph; it gets new ids */
void node_remove(Node *node);                     /* nothing may read it or wait for it */
void node_mark_edited(Node *node);                /* setting attributes and literal operands does this */
void graph_mark_edited(Graph *graph);             /* and every edit does this */
void use_set(Use *use, Value *value);
void value_replace(Value *old, Value *new); /* for every reader, the graph's outputs included */
bool node_is_read(const Node *node);        /* by an operand or a control edge */

/* "node 'conv1' (Conv)", or for a nameless node its result's name; for messages. */
typedef struct {
    char chars[320];
} NodeText;

NodeText node_text(const Node *node);
const char *node_label(const Node *node); /* the name alone, chosen likewise */
const char *node_kind(const Node *node);  /* the op's name, or the file's for an opaque node */

static inline Arena *node_arena(const Node *node)
{
    return node->graph->model->arena;
}

static inline Value *node_operand(const Node *node, int slot)
{
    return slot < node->operands.count ? node->operands.at[slot]->value : NULL;
}

static inline Value *node_result(const Node *node, int port)
{
    return node->results.at[port];
}

/* Which of its owner's bodies it is. */
static inline int body_index(const Graph *body)
{
    int index = 0;
    while (body->owner->bodies.at[index] != body)
        index++;
    return index;
}

/* What a node waits for: its operands, then its control edges. Some may be NULL. */
static inline int node_edge_count(const Node *node)
{
    return node->operands.count + node->controls.count;
}

static inline Value *node_edge(const Node *node, int edge)
{
    int control = edge - node->operands.count;
    return (control < 0 ? node->operands.at[edge] : node->controls.at[control])->value;
}

static inline bool value_is(const Value *value, Op op)
{
    return value && value->producer && value->producer->op == op;
}

/* The body may remove or move the current item, but not the next. */
#define EACH_NODE(node, graph)                                                                               \
    for (Node *node = (graph)->first, *node##_next; node && (node##_next = node->next, true);                \
         node = node##_next)
#define EACH_USE(use, value)                                                                                 \
    for (Use *use = (value)->uses, *use##_next; use && (use##_next = use->next, true); use = use##_next)

/* clone.c. A copy shares tensors, strings and records with its source, and keeps that alive. */
Status model_clone(Model **out, const Model *model, Error *err);
Graph *graph_clone(Model *into, const Graph *graph);
Node *node_clone_bare(Graph *into, const Node *node); /* without its operands and control edges */

/* names.c. The tensor that users call `name` in the main graph, or NULL. */
Value *model_find(const Model *model, const char *name);
const char *value_name(const Value *value, Arena *arena);
const char *input_name(const Node *input);
const char *resolve_alias(const Model *model, const char *name);

/* settle.c. Follows any reading or editing: gives the outputs their names back, orders and numbers the nodes
 * and infers every fact. Fails on a cycle or on operands that cannot fit. */
Status model_settle(Model *model, Error *err);
/* For a reader, once the graph is built: nothing counts as edited. */
void model_mark_unedited(Model *model);

/* Example values for some inputs give every value its `example_bytes`, and change no fact. */
typedef struct {
    const Node *input;
    Fact fact;
} Example;

void model_note_examples(Model *model, const Example *examples, int count);

/* check.c. The invariants of a settled model. */
Status model_check(const Model *model, Arena *scratch, Error *err);
Status node_check_signature(const Node *node,
                            Error *err); /* the operands, results and bodies that its op needs */

#endif
