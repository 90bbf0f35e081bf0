#include "graph/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Names come from files, and must neither break the line nor drive a terminal. */
static void flatten(char *message)
{
    for (; *message; message++)
        if ((unsigned char)*message < ' ' || *message == 0x7f)
            *message = '?';
}

void error_set(Error *err, const char *format, ...)
{
    Error fresh;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    flatten(fresh.message);
    *err = fresh;
}

void error_prefix(Error *err, const char *format, ...)
{
    char place[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);

    /* If something has to be cut it is the place, never the cause. */
    int room = (int)sizeof place - (int)strlen(err->message) - 3;
    if (room > 0)
        error_set(err, "%.*s: %s", room, place, err->message);
}
