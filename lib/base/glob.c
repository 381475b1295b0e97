#include "base/glob.h"

#include <string.h>

/* A byte that is not UTF-8, as a file name may hold, counts as one character. */
static uint32_t take_character(const char **text) {
    uint32_t character = (uint8_t)(*text)[0];
    size_t length = character < 0x80 ? 1 : sw_utf8_decode(*text, strnlen(*text, 4), &character);
    *text += length ? length : 1;
    return character;
}

static uint32_t take_escaped(const char **pattern) {
    if ((*pattern)[0] == '\\' && (*pattern)[1] != '\0')
        ++*pattern;
    return take_character(pattern);
}

/* Returns whether a set holds the character. *pattern starts after the set's "[" and stops at its
 * "]", or at the end if it has none. */
static bool take_set(const char **pattern, uint32_t character) {
    bool negated = **pattern == '!' || **pattern == '^';
    bool found = false;
    *pattern += negated;
    for (bool first = true; **pattern != '\0' && (first || **pattern != ']'); first = false) {
        uint32_t low = take_escaped(pattern);
        uint32_t high = low;
        if ((*pattern)[0] == '-' && (*pattern)[1] != ']' && (*pattern)[1] != '\0') {
            ++*pattern;
            high = take_escaped(pattern);
        }
        found |= character >= low && character <= high;
    }
    return found != negated;
}

const char *swi_glob_problem(const char *pattern) {
    if (*pattern == '\0')
        return "the pattern is empty";
    if (strlen(pattern) > SW_MAX_NAME)
        return "the pattern is longer than a name can be";
    while (*pattern != '\0') {
        if (*pattern != '[') {
            take_escaped(&pattern);
            continue;
        }
        const char *set = ++pattern;
        take_set(&pattern, 0);
        if (*pattern == '\0')
            return "a [ is never closed; write [[] to match the character";
        if (memmem(set, (size_t)(pattern - set), "[:", 2))
            return "named classes are not supported; write a range such as [0-9]";
    }
    return NULL;
}

bool swi_glob_is_literal(const char *pattern) {
    return !strpbrk(pattern, "*?[\\");
}

/* Takes one element of the pattern, other than a star, and one character of the name. */
static bool take_match(const char **pattern, const char **name) {
    uint32_t character = take_character(name);
    if (**pattern == '[') {
        const char *set = *pattern + 1;
        bool found = take_set(&set, character);
        if (*set == ']') {
            *pattern = set + 1;
            return found;
        }
    }
    bool matches_any = **pattern == '?';
    return **pattern != '\0' && (take_escaped(pattern) == character || matches_any);
}

/* After a mismatch only the latest star is tried again, with one more character of the name. So the
 * comparisons number at most the pattern's length times the name's. */
bool sw_glob_matches(const char *pattern, const char *name) {
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*name != '\0') {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
            if (*pattern == '\0')
                return true;
        } else if (!take_match(&pattern, &name)) {
            if (!after_star)
                return false;
            take_character(&retry);
            pattern = after_star;
            name = retry;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}
