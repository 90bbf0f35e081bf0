#include "graph/text/scan.h"

#include "graph/number.h"
#include "graph/random.h"
#include "graph/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define WORD_CHARS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_%./-"

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static size_t word_length(const char *text)
{
    return is_among(*text, DIGITS ".-") ? 0 : strspn(text, WORD_CHARS);
}

static bool starts_with_word(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0 && word_length(text) == strlen(word);
}

bool is_plain_word(const char *text)
{
    static const char *const reserved[] = {"_", "return", "true", "false", "inf", "nan", "as", "after"};
    for (int i = 0; i < COUNT_OF(reserved); i++)
        if (strcmp(text, reserved[i]) == 0)
            return false;
    return *text && word_length(text) == strlen(text);
}

char scan_peek(Scanner *scanner)
{
    scanner->at += strspn(scanner->at, " \t\r");
    if (*scanner->at == '#')
        scanner->at += strcspn(scanner->at, "\n");
    return *scanner->at;
}

bool scan_char(Scanner *scanner, char wanted)
{
    if (scan_peek(scanner) != wanted)
        return false;
    scanner->at++;
    scanner->line += wanted == '\n';
    return true;
}

bool scan_keyword(Scanner *scanner, const char *word)
{
    if (!scan_peek(scanner) || !starts_with_word(scanner->at, word))
        return false;
    scanner->at += strlen(word);
    return true;
}

bool scan_line_ends(Scanner *scanner)
{
    bool found = false;
    while (scan_char(scanner, '\n') || scan_char(scanner, ';'))
        found = true;
    return found;
}

static Status expected(Scanner *scanner, const char *what)
{
    int length = (int)strcspn(scanner->at, "\r\n");
    if (length == 0)
        return SYNTAX(scanner, "expected %s at the end of the %s", what, *scanner->at ? "line" : "text");
    return SYNTAX(scanner, "expected %s before '%.*s'", what, length < 20 ? length : 20, scanner->at);
}

Status scan_expect(Scanner *scanner, char wanted)
{
    return scan_char(scanner, wanted) ? GOPT_OK : expected(scanner, (char[]){'\'', wanted, '\'', '\0'});
}

static Status scan_quoted(Scanner *scanner, const char **name)
{
    Text text = {.arena = scanner->arena};
    text_append(&text, "", 0);
    for (; *scanner->at != '"'; scanner->at++) {
        const char *at = scanner->at;
        char byte = *at;
        if (byte == '\\' && at[1] == 'x' && is_among(at[2], HEX_DIGITS) && is_among(at[3], HEX_DIGITS)) {
            byte = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            scanner->at += 3;
        } else if (byte == '\\' && is_among(at[1], "\\\"")) {
            byte = *++scanner->at;
        } else if (byte == '\\' || byte == '\n') {
            byte = '\0';
        }
        if (!byte)
            return SYNTAX(scanner, "a string is not closed, or has a wrong escape");
        text_append(&text, &byte, 1);
    }
    scanner->at++;
    *name = text.chars;
    return GOPT_OK;
}

Status scan_name(Scanner *scanner, const char **name)
{
    *name = "";
    if (scan_char(scanner, '"'))
        return scan_quoted(scanner, name);
    size_t length = word_length(scanner->at);
    if (length == 0)
        return expected(scanner, "a name");
    *name = arena_string(scanner->arena, scanner->at, length);
    scanner->at += length;
    return GOPT_OK;
}

Status scan_integer(Scanner *scanner, int64_t *value)
{
    *value = 0;
    bool negative = scan_peek(scanner) == '-';
    if (!is_among(scanner->at[negative], DIGITS))
        return expected(scanner, "an integer");
    errno = 0;
    char *end;
    *value = negative ? strtoll(scanner->at, &end, 10) : (int64_t)strtoull(scanner->at, &end, 10);
    scanner->at = end;
    return errno ? SYNTAX(scanner, "an integer has more than 64 bits") : GOPT_OK;
}

static Status scan_real(Scanner *scanner, double *value)
{
    const char *end = scanner->at;
    *value = scan_peek(scanner) == '\n' ? 0 : number_parse(scanner->at, &end);
    if (end <= scanner->at)
        return expected(scanner, "a number");
    scanner->at = end;
    return GOPT_OK;
}

static Status scan_dim(Scanner *scanner, Dim *dim)
{
    *dim = DIM_UNKNOWN;
    if (scan_char(scanner, '?'))
        return GOPT_OK;
    if (!scanner->symbols || is_among(scan_peek(scanner), DIGITS "-")) {
        TRY(scan_integer(scanner, dim));
        return *dim < 0 ? SYNTAX(scanner, "a size is negative or too large") : GOPT_OK;
    }
    const char *name;
    TRY(scan_name(scanner, &name));
    *dim = dim_named(scanner->symbols, name);
    return GOPT_OK;
}

Status scan_type(Scanner *scanner, Type *type)
{
    const char *name;
    TRY(scan_name(scanner, &name));
    *type = TYPE_SCALAR(dtype_named(name));
    if (strcmp(dtype_name(type->dtype), name) != 0)
        return SYNTAX(scanner, "there is no type '%s'", name);
    TRY(scan_expect(scanner, '['));
    if (scan_char(scanner, '*'))
        type->rank = RANK_UNKNOWN;
    for (bool more = type->rank == 0 && scan_peek(scanner) != ']'; more; more = scan_char(scanner, ',')) {
        if (type->rank == MAX_RANK)
            return SYNTAX(scanner, "a type has more than %d axes", MAX_RANK);
        TRY(scan_dim(scanner, &type->dims[type->rank++]));
    }
    return scan_expect(scanner, ']');
}

static Status scan_element(Scanner *scanner, Tensor *tensor, int64_t index)
{
    int64_t integer = scan_keyword(scanner, "true");
    if (dtype_is_float(tensor->type.dtype)) {
        double real;
        TRY(scan_real(scanner, &real));
        tensor_set_float(tensor, index, real);
        return GOPT_OK;
    }
    if (!integer && !scan_keyword(scanner, "false"))
        TRY(scan_integer(scanner, &integer));
    tensor_set_int(tensor, index, integer);
    return GOPT_OK;
}

static Status scan_random(Scanner *scanner, Tensor *tensor)
{
    int64_t seed;
    TRY(scan_integer(scanner, &seed));
    uint64_t state = seed;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        if (dtype_is_float(tensor->type.dtype))
            tensor_set_float(tensor, i, random_signed(&state));
        else
            tensor_set_int(tensor, i,
                           (int64_t)(random_next(&state) % (tensor->type.dtype == DT_BOOL ? 2 : 10)));
    }
    return scan_expect(scanner, '}');
}

static Status scan_elements(Scanner *scanner, Tensor *tensor)
{
    TRY(scan_expect(scanner, '{'));
    if (scan_keyword(scanner, "random"))
        return scan_random(scanner, tensor);
    int64_t count = tensor_count(tensor), given = 0;
    for (scan_line_ends(scanner); !scan_char(scanner, '}'); scan_line_ends(scanner)) {
        if (given == count)
            return SYNTAX(scanner, "%s has too many elements", type_text(&tensor->type).chars);
        TRY(scan_element(scanner, tensor, given++));
        scan_char(scanner, ',');
    }
    if (given != count && given != 1)
        return SYNTAX(scanner, "%s has too few elements", type_text(&tensor->type).chars);
    size_t size = dtype_size(tensor->type.dtype);
    for (; given < count; given++)
        memcpy((char *)tensor->data + given * size, tensor->data, size);
    return GOPT_OK;
}

static Status scan_tensor(Scanner *scanner, Tensor **tensor)
{
    Type type;
    TRY(scan_type(scanner, &type));
    if (type_bytes(&type) < 0 || dtype_size(type.dtype) == 0)
        return SYNTAX(scanner, "a tensor must be numbers, of a known shape, in at most 2 GiB");
    scanner->tensor_bytes += type_bytes(&type);
    if (scanner->tensor_bytes > MOST_MADE_UP_BYTES)
        return SYNTAX(scanner, "the tensors of a text must fit in at most 2 GiB together");
    *tensor = tensor_new(scanner->arena, type);
    Tensor parts = tensor_real_parts(*tensor);
    return scan_elements(scanner, &parts);
}

static Status scan_ints(Scanner *scanner, Ints *ints)
{
    LIST(int64_t) values = {0};
    for (bool more = scan_peek(scanner) != ']'; more; more = scan_char(scanner, ',')) {
        PUSH(scanner->arena, values, 0);
        TRY(scan_integer(scanner, &values.at[values.count - 1]));
    }
    *ints = (Ints){values.at, values.count};
    return scan_expect(scanner, ']');
}

static bool sees_number(Scanner *scanner)
{
    return is_among(scan_peek(scanner), DIGITS ".-") || starts_with_word(scanner->at, "inf") ||
           starts_with_word(scanner->at, "nan");
}

static bool sees_tensor(Scanner *scanner)
{
    return scan_peek(scanner) && word_length(scanner->at) > 0 && scanner->at[word_length(scanner->at)] == '[';
}

bool scan_sees_literal(Scanner *scanner)
{
    return sees_number(scanner) || sees_tensor(scanner) || *scanner->at == '[' ||
           starts_with_word(scanner->at, "true") || starts_with_word(scanner->at, "false");
}

Status scan_attr_value(Scanner *scanner, Attr *attr)
{
    if (sees_tensor(scanner)) {
        attr->kind = ATTR_TENSOR;
        return scan_tensor(scanner, (Tensor **)&attr->tensor);
    }
    if (scan_char(scanner, '[')) {
        attr->kind = ATTR_INTS;
        return scan_ints(scanner, &attr->ints);
    }
    if (!sees_number(scanner)) {
        attr->kind = ATTR_STRING;
        return scan_name(scanner, &attr->string);
    }
    attr->kind = is_among(scanner->at[strspn(scanner->at, "-" DIGITS)], ".eEin") ? ATTR_FLOAT : ATTR_INT;
    return attr->kind == ATTR_FLOAT ? scan_real(scanner, &attr->real) : scan_integer(scanner, &attr->integer);
}

Status scan_literal(Scanner *scanner, Tensor **tensor)
{
    Arena *arena = scanner->arena;
    *tensor = NULL;
    if (!scan_sees_literal(scanner))
        return expected(scanner, "a tensor");
    Attr value = {0};
    TRY(scan_attr_value(scanner, &value));
    switch (value.kind) {
    case ATTR_INT: *tensor = tensor_int_scalar(arena, DT_I64, value.integer); break;
    case ATTR_FLOAT: *tensor = tensor_float_scalar(arena, DT_F32, value.real); break;
    case ATTR_STRING: *tensor = tensor_int_scalar(arena, DT_BOOL, strcmp(value.string, "true") == 0); break;
    case ATTR_INTS: *tensor = tensor_int_vector(arena, DT_I64, value.ints.count, value.ints.at); break;
    case ATTR_TENSOR: *tensor = (Tensor *)value.tensor; break;
    }
    return GOPT_OK;
}

Status tensor_parse(Tensor **out, Arena *arena, const char *text, Error *err)
{
    Scanner scanner = {text, 1, arena, NULL, err};
    TRY(scan_literal(&scanner, out));
    return scan_peek(&scanner) ? expected(&scanner, "nothing more") : GOPT_OK;
}
