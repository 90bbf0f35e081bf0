#include "graph/op.h"

#include <string.h>

static const OpInfo ops[OP_COUNT] = {
#define OP(id, name, signature, attributes, flags, ...) {name, signature, attributes, flags},
#include "graph/ops.def"
};

const OpInfo *op_info(Op op)
{
    return &ops[op];
}

bool op_named(const char *name, Op *op)
{
    for (*op = 0; *op < OP_COUNT; ++*op)
        if (*ops[*op].name == *name && strcmp(ops[*op].name, name) == 0)
            return true;
    return false;
}

bool op_is(Op op, unsigned flags)
{
    return ops[op].flags & flags;
}

const char *op_attribute_default(Op op, const char *name)
{
    size_t length = strlen(name);
    for (const char *word = ops[op].attributes; *word; word += strcspn(word, " "), word += *word == ' ')
        if (*word == *name && strcspn(word, "= ") == length && strncmp(word, name, length) == 0)
            return word + length + (word[length] == '=');
    return NULL;
}

bool op_has_attribute(Op op, const char *name)
{
    return op_attribute_default(op, name);
}

static Ports parse_ports(const char *text)
{
    Ports ports;
    ports.count = 0;
    for (text += *text == ' '; *text && *text != '-'; text += *text == ' ') {
        int length = 0;
        while (text[length] && text[length] != ' ')
            length++;
        bool optional = text[length - 1] == '?', repeated = text[length - 1] == '*';
        ports.at[ports.count++] = (struct Port){text, length - (optional || repeated), optional, repeated};
        text += length;
    }
    return ports;
}

Ports op_operands(Op op)
{
    return parse_ports(ops[op].signature);
}

Ports op_results(Op op)
{
    return parse_ports(strchr(ops[op].signature, '>') + 1);
}

bool port_is(const struct Port *port, const char *name)
{
    return strncmp(port->name, name, port->length) == 0 && name[port->length] == '\0';
}
