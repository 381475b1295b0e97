/* Reads one key or one value of a JSON tree, or fails with what was expected.
 *
 * Keys and words may be in any case, numbers may be in quotes, and spaces around either do not
 * count. Numbers are exact. Case and digits are ASCII's, since libc's would follow the locale. */
#ifndef SWI_JSON_VALUES_H
#define SWI_JSON_VALUES_H

#include "json/json.h"

/* The names in a table whose rows each start with a `const char *`. */
typedef struct swi_words {
    const void *rows;
    size_t count, row_size;
} swi_words;

#define SWI_WORDS(table) ((swi_words){table, sizeof(table) / sizeof *(table), sizeof *(table)})

static inline char swi_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool swi_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* A string or a number as text, trimmed; empty for any other value. */
sw_string swi_value_text(const cJSON *item);

/* Returns the index of the word that `text` spells, or words.count if there is none. */
size_t swi_find_word(swi_words words, sw_string text);

/* Returns the first member with this key. NULL if there is none, or if `object` is NULL or no
 * object. */
const cJSON *swi_member(const cJSON *object, const char *key);

bool swi_key_is(const cJSON *member, const char *word);
bool swi_value_is(const cJSON *item, const char *word);

/* Fails with "expected <expected>, not <the value>". */
sw_status swi_refuse_value(const cJSON *item, const char *expected, swi_diagnostic *diag);

/* Sets members[i], which starts as NULL, to the object's member for key i, if it has one. Fails for
 * a key that is unknown or repeated. */
sw_status swi_read_members(const cJSON *object, swi_words keys, const cJSON **members,
                           swi_diagnostic *diag);

sw_status swi_read_choice(const cJSON *item, swi_words choices, size_t *index,
                          swi_diagnostic *diag);
sw_status swi_read_flag(const cJSON *item, bool *flag, swi_diagnostic *diag);

/* These return whether the item is such a value, from `least` to `most`. */
bool swi_is_whole(const cJSON *item, uint64_t least, uint64_t most, uint64_t *value);
bool swi_is_size(const cJSON *item, uint64_t least, uint64_t most, uint64_t *bytes);
bool swi_is_thousandths(const cJSON *item, uint64_t most, uint64_t *thousandths);

/* Whether the item is a whole number with or without a minus sign, of less than 2^63. */
bool swi_is_integer(const cJSON *item, int64_t *value);

/* Whether the item is a finite number. It gives the nearest double. */
bool swi_is_real(const cJSON *item, double *value);

/* Appends a comma and a member, unless its value is 0, in the fewest digits that give it back. */
void swi_json_add_real(swi_bytes *json, const char *key, double value);

/* Checks a member whose key is a pattern and whose value holds settings. */
sw_status swi_check_rule(const cJSON *rule, swi_diagnostic *diag);

/* Returns `status`. If that is a failure, first puts the member's key in front of the message. */
sw_status swi_add_key_context(const cJSON *member, sw_status status, swi_diagnostic *diag);

#endif
