/* How TensorFlow spells each op of the IR. One table, spellings.def, serves reading and writing. */
#ifndef FORMATS_TENSORFLOW_SPELLING_H
#define FORMATS_TENSORFLOW_SPELLING_H

#include "formats/tensorflow/attr_value.h"

/* bindings.c says what each does. */
typedef enum {
    BIND_END,
    BIND_FLAG,
    BIND_OPPOSITE,
    BIND_INT,
    BIND_FLOAT,
    BIND_TEXT,
    BIND_LOWER_CASE,
    BIND_INT_OPERAND,
    BIND_INTS_OPERAND,
    BIND_FLOAT_OPERAND,
    BIND_AXIS,
    BIND_IS,
    BIND_HINT,
    BIND_ONLY,
    BIND_CLAIM,
    BIND_LAYOUT,
    BIND_PADDING,
    BIND_SPATIAL,
    BIND_MOMENTUM,
    BIND_RADIUS,
    BIND_FORMATS,
    BIND_TENSOR,
    BIND_SHAPE,
    BIND_SIZES,
    BIND_VARIABLE,
    BIND_BODY,
    BIND_TYPES,
    BIND_GUARD
} BindingKind;

/* Ties an attribute of TensorFlow's to an attribute or operand of ours. */
typedef struct {
    BindingKind kind;
    const char *theirs, *ours;
    double number; /* a default or a fixed value; NAN where the attribute is required */
    const char *word;
    bool (*allows_type)(DType dtype);
    bool (*allows_node)(const Node *node);
} Binding;

typedef struct {
    const char *name;
    Op op;
    const char *inputs, *outputs;
    const Binding *bindings;
} Spelling;

const Spelling *tf_spellings(int *count);

/* What a node remembers. It starts with the NodeDef, so `node->record` is one too. */
typedef struct {
    Tf__NodeDef def;
    const Spelling *spelling; /* NULL for an op that the table lacks */
    LIST(const char *)
    port_names; /* in a function, "output:0" for each result that the spelling does not name */
} NodeRecord;

/* What a body remembers. */
typedef struct {
    const Tf__FunctionDef *function;
    const Tf__NameAttrList *call;
} BodyRecord;

Tf__DataType tf_parameter_type(const BodyRecord *body, const Tf__ArgDef *arg);

typedef struct {
    const Tf__GraphDef *def;
    ImportOptions options;
} GraphRecord;

/* A call that has the function's name as its op is treated as this spelling. */
#define DIRECT_CALL ""

/* An input or output of a spelling. */
typedef struct {
    char name[24];
    char count[12]; /* the attribute that says how often it repeats; none if `type` is a list */
    char type[16];  /* the attribute that holds its type; none if that is always `dtype` */
    bool repeated;
    DType dtype; /* the fixed type, or the attribute's default */
} Arg;

typedef struct {
    int count;
    int repeated; /* the first that is, or -1 */
    int lists;    /* how many are; they stand together and are equally long */
    Arg at[6];
} Args;

Args tf_args(const char *text);
bool tf_args_take(const Args *args, int total);  /* can they be that many tensors? */
int tf_list_length(const Args *args, int total); /* of each repeated one, if they are */
/* The one that gives tensor `position` out of `total`, and which of its tensors that is. */
const Arg *tf_arg_at(const Args *args, int total, int position, int *index);
DType tf_arg_dtype(const Arg *arg, int index, const Tf__NodeDef *def);

/* Where an op's operands stand when its repeated one, if it has one, occurs `repeats` times. */
typedef struct {
    Ports ports;
    int repeats;
} Slots;

Slots tf_slots_of_inputs(Op op, const Args *inputs, int total);
Slots tf_slots_of_node(const Node *node);
int tf_slot(const Slots *slots, const char *port);
int *tf_input_slots(const Slots *slots, const Args *inputs, int total, Arena *arena);

/* bindings.c. Both say whether the attributes can be told exactly. */
typedef struct {
    Node *node;
    const Tf__NodeDef *def;
    const Slots *slots;
    Arena *arena;
} Reading;

typedef struct {
    const Node *node;
    Tf__NodeDef *def;
    const Slots *slots;
    bool *spelled; /* for each operand */
    bool as_read;  /* the node was read with this spelling, and `def` starts as its record */
    Arena *arena;
} Writing;

bool tf_read_attributes(const Reading *reading, const Spelling *spelling);
bool tf_write_attributes(const Writing *writing, const Spelling *spelling);

#endif
