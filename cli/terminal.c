/* What the command says besides its report. */
#include "cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char harmless(char c)
{
    return (unsigned char)c < ' ' || c == 0x7f ? '?' : c;
}

gopt_status usage_error(gopt_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    for (char *c = err->message; *c; c++)
        *c = harmless(*c);
    return GOPT_USAGE;
}

void show_progress(void *context, const char *activity)
{
    (void)context;
    const char *terminal = getenv("TERM");
    if (isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0)
        (void)fprintf(stderr, "\r\033[K%s%s", activity ? activity : "", activity ? "..." : "");
}

void print_name(const char *name)
{
    for (; *name; name++)
        putchar(harmless(*name));
}
