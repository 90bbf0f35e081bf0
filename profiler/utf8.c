#include "profiler/profile.h"

/* The length of the well-formed character at `at`, or 0. */
static int character_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80)
        return 1;
    int length = at[0] >= 0xf8 ? 0 : at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : at[0] >= 0xc0 ? 2 : 0;
    uint32_t code = at[0] & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

const char *as_utf8(const char *text, Arena *arena)
{
    static const char replacement[] = "\xef\xbf\xbd";
    Text valid = {.arena = arena};
    const char *copied = text;
    for (const char *at = text; *at;) {
        int length = character_length((const unsigned char *)at);
        at += length;
        if (length > 0)
            continue;
        text_append(&valid, copied, at - copied);
        text_append(&valid, replacement, sizeof replacement - 1);
        copied = ++at;
    }
    if (copied == text)
        return text;
    text_printf(&valid, "%s", copied);
    return valid.chars;
}
