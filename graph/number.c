#include "graph/number.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The C locale is built in, so making it cannot fail. */
static locale_t enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

double number_parse(const char *text, const char **end)
{
    locale_t previous = enter_c_locale();
    double value = strtod(text, (char **)end);
    leave_c_locale(previous);
    return value;
}

NumberText number_text(double value, bool is_float)
{
    NumberText text = {"nan"};
    locale_t previous = enter_c_locale();
    for (int digits = is_float ? 6 : 15; digits <= 17 && !isnan(value); digits++) {
        (void)snprintf(text.chars, sizeof text.chars, "%.*g", digits, value);
        double back = strtod(text.chars, NULL);
        if (is_float ? (float)back == (float)value : back == value)
            break;
    }
    leave_c_locale(previous);
    return text;
}
