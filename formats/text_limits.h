/* Refuses a text model that is too large, before its parser has spent time and memory on it. */
#ifndef FORMATS_TEXT_LIMITS_H
#define FORMATS_TEXT_LIMITS_H

#include "formats/sniff.h"

/* Only nodes that start a line are seen here. The parsers count the others. */
Status text_check_limits(Bytes text, FileKind kind, Error *err);

#endif
