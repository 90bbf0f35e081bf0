#include "formats/protobuf/text_format.h"

#include "formats/protobuf/field.h"
#include "graph/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { END = -1, MAX_WORD = 400 /* room for 1e308 written out */ };

typedef struct {
    const uint8_t *start, *at, *end;
    char word[MAX_WORD + 2]; /* the latest name or number */
    Arena *arena;
    Error *err;
    bool skips_unknown;
    int messages, parts[MAX_MESSAGE_DEPTH + 1]; /* in all, and in the open one at each depth */
} Parser;

static Status parse_fields(Parser *p, ProtobufCMessage *message, int closer, int depth);

/* The next character that is neither space nor comment. */
static int peek(Parser *p)
{
    for (bool in_comment = false; p->at < p->end; p->at++) {
        in_comment = *p->at == '#' || (in_comment && *p->at != '\n' && *p->at != '\r');
        if (!in_comment && !isspace(*p->at))
            return *p->at;
    }
    return END;
}

static bool accept(Parser *p, int c)
{
    if (peek(p) != c)
        return false;
    p->at += c != END;
    return true;
}

static Status expected(Parser *p, const char *what, const char *owner)
{
    int c = peek(p);
    if (c == END)
        return FAIL(p->err, GOPT_INVALID, "truncated: it ends within '%s'", owner);
    if (c > '~' || c < ' ')
        return FAIL(p->err, GOPT_INVALID, "'%s' needs %s, not the byte 0x%02x", owner, what, c);
    return FAIL(p->err, GOPT_INVALID, "'%s' needs %s, not '%c'", owner, what, c);
}

/* A name or a number, with its sign. False if there is none, or if it is too long to be one. */
static bool read_word(Parser *p)
{
    peek(p);
    const uint8_t *start = p->at;
    size_t length = 0;
    if (accept(p, '-'))
        p->word[length++] = '-';
    for (peek(p); p->at < p->end && length <= MAX_WORD; p->at++) {
        int c = *p->at;
        bool signs_exponent = (c == '-' || c == '+') && length && tolower(p->word[length - 1]) == 'e';
        if (!(c < 0x80 && isalnum(c)) && c != '_' && c != '.' && !signs_exponent)
            break;
        p->word[length++] = (char)c;
    }
    p->word[length] = '\0';
    if (length > MAX_WORD)
        p->at = start;
    return length && length <= MAX_WORD;
}

/* Reads up to `most` digits, and gives how many there were. */
static int read_digits(Parser *p, int base, int most, uint32_t *value)
{
    int count = 0;
    for (*value = 0; count < most && p->at < p->end && isxdigit(*p->at); count++, p->at++) {
        int digit = isdigit(*p->at) ? *p->at - '0' : tolower(*p->at) - 'a' + 10;
        if (digit >= base)
            break;
        *value = *value * base + digit;
    }
    return count;
}

static bool read_code_point(Parser *p, int digits, uint32_t *point)
{
    if (read_digits(p, 16, digits, point) != digits)
        return false;
    if (*point >> 10 == 0xd800 >> 10 && p->end - p->at >= 2 && memcmp(p->at, "\\u", 2) == 0) {
        uint32_t low;
        p->at += 2;
        if (read_digits(p, 16, 4, &low) != 4 || low >> 10 != 0xdc00 >> 10)
            return false;
        *point = 0x10000 + ((*point & 0x3ff) << 10 | (low & 0x3ff));
    }
    return *point <= 0x10ffff && (*point < 0xd800 || *point > 0xdfff);
}

static void append_utf8(ProtobufCBinaryData *out, uint32_t point)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    out->data[out->len++] = leads[trailing] | point >> 6 * trailing;
    while (trailing--)
        out->data[out->len++] = 0x80 | (point >> 6 * trailing & 0x3f);
}

/* What follows a backslash. */
static bool read_escape(Parser *p, ProtobufCBinaryData *out)
{
    static const char meanings[256] = {
        ['a'] = '\a', ['b'] = '\b',  ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t',
        ['v'] = '\v', ['\\'] = '\\', ['?'] = '?',  ['"'] = '"',  ['\''] = '\''};
    uint32_t value;
    if (!read_digits(p, 8, 3, &value)) {
        int letter = *p->at++;
        if (letter == 'u' || letter == 'U') {
            if (!read_code_point(p, letter == 'u' ? 4 : 8, &value))
                return false;
            append_utf8(out, value);
            return true;
        }
        value = (uint8_t)meanings[letter];
        if (!value && (tolower(letter) != 'x' || !read_digits(p, 16, 2, &value)))
            return false;
    }
    out->data[out->len++] = (uint8_t)value;
    return value <= 0xff;
}

static bool at_quote(Parser *p)
{
    return peek(p) == '"' || peek(p) == '\'';
}

/* Passes over neighbouring quoted strings, which count as one. */
static Status skip_strings(Parser *p, const Field *field)
{
    if (!at_quote(p))
        return expected(p, "a quoted string", field->name);
    while (at_quote(p)) {
        int quote = *p->at++;
        for (; p->at < p->end && *p->at != quote && *p->at != '\n'; p->at++)
            p->at += *p->at == '\\' && p->at + 1 < p->end;
        if (p->at == p->end)
            return expected(p, "a closing quote", field->name);
        if (*p->at != quote)
            return FAIL(p->err, GOPT_INVALID, "the string of '%s' has no closing quote", field->name);
        p->at++;
    }
    return GOPT_OK;
}

static Status parse_bytes(Parser *p, const Field *field, ProtobufCBinaryData *out)
{
    const uint8_t *start = p->at;
    TRY(skip_strings(p, field));
    *out = (ProtobufCBinaryData){0, NEW_ARRAY(p->arena, uint8_t, p->at - start)};
    for (p->at = start; at_quote(p); p->at++) {
        for (int quote = *p->at++; *p->at != quote;) {
            uint8_t byte = *p->at++;
            if (byte != '\\')
                out->data[out->len++] = byte;
            else if (!read_escape(p, out))
                return FAIL(p->err, GOPT_INVALID, "the string of '%s' has an invalid escape", field->name);
        }
    }
    return GOPT_OK;
}

static Status parse_string(Parser *p, const Field *field, char **out)
{
    ProtobufCBinaryData bytes;
    TRY(parse_bytes(p, field, &bytes));
    *out = (char *)bytes.data; /* the quotes left room for a NUL */
    if (strlen(*out) != bytes.len)
        return FAIL(p->err, GOPT_INVALID, "'%s' has a NUL in its text", field->name);
    return GOPT_OK;
}

static bool convert_real(const Parser *p, const Field *field, void *element)
{
    const char *end;
    double value = number_parse(p->word, &end);
    if (field->type == PROTOBUF_C_TYPE_FLOAT)
        *(float *)element = (float)value;
    else
        *(double *)element = value;
    return end != p->word && !strpbrk(p->word, "xX") && !end[tolower(*end) == 'f'];
}

static bool convert_integer(const char *word, const Field *field, void *element)
{
    bool negative = *word == '-';
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(word + negative, &end, 0), value = negative ? 0 - magnitude : magnitude;
    uint64_t largest = field_size(field) == 8 ? UINT64_MAX : UINT32_MAX;
    if (field_size(field) == 8)
        *(uint64_t *)element = value;
    else
        *(uint32_t *)element = (uint32_t)value;
    if (!isdigit((uint8_t)word[negative]) || *end || errno)
        return false;
    return field_is_unsigned(field) ? !negative && magnitude <= largest : magnitude <= largest / 2 + negative;
}

static bool convert_bool(const char *word, protobuf_c_boolean *element)
{
    static const char *const spellings[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        *element = i % 2;
        if (strcmp(word, spellings[i]) == 0)
            return true;
    }
    return false;
}

static bool convert_word(const Parser *p, const Field *field, void *element)
{
    if (field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE)
        return convert_real(p, field, element);
    if (field->type == PROTOBUF_C_TYPE_BOOL)
        return convert_bool(p->word, element);
    const ProtobufCEnumValue *named =
        field->type == PROTOBUF_C_TYPE_ENUM
            ? protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, p->word)
            : NULL;
    if (named)
        *(int *)element = named->value;
    return named || convert_integer(p->word, field, element);
}

static Status parse_submessage(Parser *p, const Field *field, ProtobufCMessage **out, int depth)
{
    int closer = accept(p, '{') ? '}' : accept(p, '<') ? '>' : END;
    if (closer == END)
        return expected(p, "a '{'", field->name);
    if (depth == MAX_MESSAGE_DEPTH)
        return FAIL(p->err, GOPT_INVALID, "messages nest more than %d deep", MAX_MESSAGE_DEPTH);
    *out = message_new(field->descriptor, p->arena);
    return parse_fields(p, *out, closer, depth + 1);
}

static Status parse_element(Parser *p, ProtobufCMessage *message, const Field *field, int depth)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        TRY(count_message(&p->parts[depth], &p->messages, message->descriptor, p->err));
    void *element = field_add(message, field, p->arena);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return parse_submessage(p, field, element, depth);
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return parse_string(p, field, element);
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return parse_bytes(p, field, element);
    if (!read_word(p) || (depth && p->at == p->end))
        return expected(p, "a value", field->name);
    if (!convert_word(p, field, element))
        return FAIL(p->err, GOPT_INVALID, "'%s' is not a valid value for '%s'", p->word, field->name);
    return GOPT_OK;
}

static Status parse_list(Parser *p, ProtobufCMessage *message, const Field *field, int depth)
{
    if (accept(p, ']'))
        return GOPT_OK;
    do
        TRY(parse_element(p, message, field, depth));
    while (accept(p, ','));
    return accept(p, ']') ? GOPT_OK : expected(p, "a ',' or a ']'", field->name);
}

/* Passes over the value of a field that the schema lacks. */
static Status skip_value(Parser *p)
{
    static const Field unknown = {.name = "a field"};
    accept(p, ':');
    size_t open = 0;
    do {
        if (at_quote(p))
            TRY(skip_strings(p, &unknown));
        else if (accept(p, '{') || accept(p, '<') || accept(p, '['))
            open++;
        else if (open > 0 && (accept(p, '}') || accept(p, '>') || accept(p, ']')))
            open--;
        else if (open > 0 && peek(p) != END)
            p->at++;
        else if (!read_word(p))
            return expected(p, "a value", unknown.name);
    } while (open > 0);
    return GOPT_OK;
}

/* The field is NULL if it is to be skipped. */
static Status parse_name(Parser *p, const ProtobufCMessage *message, const Field **out)
{
    const char *owner = message->descriptor->short_name;
    if (peek(p) == '[')
        return FAIL(
            p->err, GOPT_UNSUPPORTED,
            "a message whose type is named in brackets cannot be read from text; save the model as binary");
    if (!read_word(p) || p->at == p->end)
        return expected(p, "a field's name", owner);
    const Field *field = *out = protobuf_c_message_descriptor_get_field_by_name(message->descriptor, p->word);
    if (!field)
        return p->skips_unknown ? GOPT_OK
                                : FAIL(p->err, GOPT_INVALID, "'%s' has no field '%s'", owner, p->word);
    if (!field_is_repeated(field) && field_count(message, field))
        return FAIL(p->err, GOPT_INVALID, "'%s' is given twice", field->name);
    const Field *rival = field_chosen(message, field);
    return rival ? FAIL(p->err, GOPT_INVALID, "'%s' cannot be given beside '%s'", field->name, rival->name)
                 : GOPT_OK;
}

static Status parse_fields(Parser *p, ProtobufCMessage *message, int closer, int depth)
{
    p->parts[depth] = 0;
    while (!accept(p, closer)) {
        const Field *field = NULL;
        TRY(parse_name(p, message, &field));
        if (!field)
            TRY(skip_value(p));
        else if (!accept(p, ':') && field->type != PROTOBUF_C_TYPE_MESSAGE)
            return expected(p, "a ':'", field->name);
        else if (field_is_repeated(field) && accept(p, '['))
            TRY(parse_list(p, message, field, depth));
        else
            TRY(parse_element(p, message, field, depth));
        if (!accept(p, ','))
            accept(p, ';');
    }
    return GOPT_OK;
}

static size_t line_number(const Parser *p)
{
    size_t line = 1;
    for (const uint8_t *c = p->start; c < p->at && c + 1 < p->end; c++)
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    return line;
}

static Status parse_text(ProtobufCMessage **out, const ProtobufCMessageDescriptor *descriptor, Bytes text,
                         bool skips_unknown, Arena *arena, Error *err)
{
    *out = NULL;
    Parser p = {text.data,      text.data,  text.data + text.size,
                .arena = arena, .err = err, .skips_unknown = skips_unknown};
    if (bytes_start_with(text, BYTE_ORDER_MARK))
        p.at += 3;

    ProtobufCMessage *message = message_new(descriptor, arena);
    Status status = parse_fields(&p, message, END, 0);
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "line %zu", line_number(&p));
    *out = message;
    return GOPT_OK;
}

Status message_parse(ProtobufCMessage **out, const ProtobufCMessageDescriptor *descriptor, Bytes text,
                     Arena *arena, Error *err)
{
    return parse_text(out, descriptor, text, false, arena, err);
}

Status message_parse_known(ProtobufCMessage **out, const ProtobufCMessageDescriptor *descriptor, Bytes text,
                           Arena *arena, Error *err)
{
    return parse_text(out, descriptor, text, true, arena, err);
}
