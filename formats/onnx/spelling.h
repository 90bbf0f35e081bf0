/* How ONNX spells the IR's ops. The reader and the writer follow the same rows in opposite directions. */
#ifndef FORMATS_ONNX_SPELLING_H
#define FORMATS_ONNX_SPELLING_H

#include "formats/onnx/onnx.h"
#include "formats/onnx/records.h"

enum { MAX_PORTS = 12, MAX_DRAFT_ATTRS = 24 };

typedef enum {
    LINK_INT,
    LINK_NEGATED, /* a flag that the IR has the other way round */
    LINK_DTYPE,
    LINK_FLOAT,
    LINK_SEED,   /* a float that the IR has as an int */
    LINK_WORD,   /* one of `words`, or any string without them */
    LINK_CHOICE, /* one of `words`; the IR has its position */
    LINK_WORDS,  /* the IR joins them with commas */
    LINK_INTS,
    LINK_WINDOW, /* ints for the spatial axes; the IR has ones for the batch and the channels too */
    LINK_FLOATS,
    LINK_SCALAR, /* a tensor of one element */
    LINK_BODY    /* a graph; `number` says which of the node's bodies */
} LinkKind;

typedef enum {
    DEFAULTED, /* to `number`, or to the first of `words` */
    OPTIONAL,
    REQUIRED,
    DERIVED /* optional, and written only as a hook sets it */
} Presence;

/* Ties an attribute of the file to an operand or an attribute of the IR's op. */
typedef struct {
    LinkKind kind;
    Presence presence;
    const char
        *name; /* in the file; NULL if the target always has the default, or is free to have any value */
    const char *target; /* in the IR; NULL if it only needs checking, and keeping */
    double number;
    const char *const *words;    /* ends in NULL */
    const char *const *meanings; /* the IR's word for each, where they differ */
    int since;                   /* the opset that brought it */
    bool only;                   /* no value but `number` is understood */
} Link;

typedef struct Spelling Spelling;

/* A node halfway between the file and the IR, in the IR's terms, for a row's hooks to adjust. */
typedef struct {
    const Spelling *spelling;
    const Onnx__Node *record; /* or NULL */
    int opset;
    Node node; /* only its op and attributes */
    Attr attrs[MAX_DRAFT_ATTRS];
    Ports ports;
    Value *operands[MAX_PORTS]; /* by port; NULL for a repeated one */
    int results;
    Arena *arena;
} Draft;

/* False if the row does not fit after all. */
typedef bool DraftHook(Draft *draft);

typedef struct {
    DraftHook *after_reading, *before_writing;
} Hooks;

struct Spelling {
    const char *type;
    Op op;
    int first;         /* opset */
    const Link *links; /* ends in one that has no name and no target */
    /* The IR's ports in the file's order; by default those that no link fills. The file may demand a type, as
     * in `shape:ints`: `ints` is an i64 vector, `index` is i32 or i64, and `i32` and `i64` have any shape. */
    const char *inputs;
    int last;    /* opset; 0 if it still holds */
    int results; /* at most; 0 for as many as the op has */
    Hooks hooks;
};

#define EACH_LINK(link, spelling)                                                                            \
    for (const Link *link = (spelling)->links; link && (link->name || link->target); link++)

/* spellings.c */
const Spelling *spelling_at(int index); /* NULL past the last */
bool spelling_holds(const Spelling *spelling, int opset);

/* draft.c */
typedef enum { DEMAND_NONE, DEMAND_INTS, DEMAND_INDEX, DEMAND_I32, DEMAND_I64 } Demand;

typedef struct {
    int count;
    struct FileInput {
        int port;
        Demand demand;
    } at[MAX_PORTS];
} FileInputs;

void draft_start(Draft *draft, const Spelling *spelling, const Onnx__Node *record, int opset, Arena *arena);
FileInputs draft_inputs(const Draft *draft);
int draft_port(const Draft *draft, const char *name); /* -1 if the op has no such operand */
bool draft_links_port(const Draft *draft, int port);
Value **draft_operand(Draft *draft, const char *name);
Value *draft_literal(const Draft *draft, const Tensor *tensor);
void draft_set(Draft *draft, Attr attr);
void draft_set_int(Draft *draft, const char *name, int64_t value);
bool attr_is_default(Op op, const Attr *attr);
bool known_ints(const Value *value, Ints *ints, Arena *arena); /* false unless every element is known */

/* links.c */
bool link_read(const Link *link, Draft *draft);
/* Sets `out` to NULL if the file needs no attribute. Bodies are left to the caller. */
bool link_write(const Link *link, Draft *draft, Onnx__Attribute **out);

/* hooks.c */
DraftHook read_convolution, write_convolution, read_pool, write_pool, read_lrn, write_lrn, read_reduction,
    write_reduction, read_split, write_split, check_old_resize, read_fill, read_dft, read_range, write_resize,
    write_reshape, write_softmax, write_gemm, write_pad, read_mean_variance_norm;

#endif
