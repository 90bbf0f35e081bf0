/* Element types and shapes. */
#ifndef GRAPH_TYPE_H
#define GRAPH_TYPE_H

#include "graph/dim.h"

enum { MAX_RANK = 12, RANK_UNKNOWN = -1 };

typedef enum {
    DT_UNKNOWN,
    DT_BOOL,
    DT_I8,
    DT_I16,
    DT_I32,
    DT_I64,
    DT_U8,
    DT_U16,
    DT_U32,
    DT_U64,
    DT_F16,
    DT_BF16,
    DT_F32,
    DT_F64,
    DT_C64,
    DT_C128,
    DT_FOREIGN,  /* strings, float8, int4, maps: carried along, never computed in */
    DT_SEQUENCE, /* a list of tensors, or an optional one; rank 0 */
    DT_RESOURCE, /* a handle to a variable; rank 0 */
    DT_COUNT
} DType;

const char *dtype_name(DType dtype); /* "f32" */
DType dtype_named(const char *name); /* DT_UNKNOWN if there is none */
size_t dtype_size(DType dtype);      /* 0 for those that are not numbers */

static inline bool dtype_is_integer(DType dtype)
{
    return dtype >= DT_I8 && dtype <= DT_U64;
}

static inline bool dtype_is_unsigned(DType dtype)
{
    return dtype >= DT_U8 && dtype <= DT_U64;
}

static inline bool dtype_is_float(DType dtype)
{
    return dtype >= DT_F16 && dtype <= DT_F64;
}

static inline bool dtype_is_complex(DType dtype)
{
    return dtype == DT_C64 || dtype == DT_C128;
}

typedef struct {
    DType dtype;
    int rank;
    Dim dims[MAX_RANK];
} Type;

Type type_unranked(DType dtype);
Type type_ranked(DType dtype, int rank); /* every size unknown; unranked if `rank` is RANK_UNKNOWN */
Type type_shaped(DType dtype, int rank, const Dim *dims);

#define TYPE_SCALAR(dtype) type_ranked(dtype, 0)
#define TYPE_OF(dtype, ...)                                                                                  \
    type_shaped(dtype, (int)(sizeof((Dim[]){__VA_ARGS__}) / sizeof(Dim)), (Dim[]){__VA_ARGS__})

/* Both give -1 unless every size is a number, none is negative and the result stays below 2^60. */
int64_t type_count(const Type *type);
int64_t type_bytes(const Type *type);

bool types_identical(const Type *a, const Type *b);
bool types_compatible(const Type *a, const Type *b); /* could describe the same tensor */
Type type_either(const Type *a, const Type *b);      /* what is known of a tensor that has one of the two */
Type type_both(const Type *a, const Type *b);        /* and of one that has both; `a` wins a conflict */

/* "f32[1,?,3]" for messages, as in printf("%s", type_text(type).chars). */
typedef struct {
    char chars[16 + 21 * MAX_RANK];
} TypeText;

TypeText type_text(const Type *type);

#endif
