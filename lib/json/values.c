#include "json/values.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/glob.h"

/* ---- Words ---- */

static const char *word_at(swi_words words, size_t index) {
    const char *word;
    memcpy(&word, (const char *)words.rows + index * words.row_size, sizeof word);
    return word;
}

static bool is_word(sw_string text, const char *word) {
    if (text.size != strlen(word))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (swi_lower(text.data[i]) != swi_lower(word[i]))
            return false;
    return true;
}

size_t swi_find_word(swi_words words, sw_string text) {
    size_t index = 0;
    while (index < words.count && !is_word(text, word_at(words, index)))
        index++;
    return index;
}

#define FEW_KEYS 10

/* The edit distance, in which leaving a letter out costs half, so that "threads" is near to
 * "read_threads". */
static size_t distance(sw_string typed, const char *word) {
    enum {
        COMPARED = 40
    };
    size_t size = swi_min(typed.size, COMPARED);
    size_t row[COMPARED + 1];
    for (size_t i = 0; i <= size; i++)
        row[i] = 2 * i;
    for (; *word; word++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= size; i++) {
            size_t replaced = diagonal + (swi_lower(typed.data[i - 1]) == swi_lower(*word) ? 0 : 3);
            diagonal = row[i];
            row[i] = swi_min(replaced, swi_min(row[i] + 1, row[i - 1] + 2));
        }
    }
    return row[size];
}

static const char *nearest_word(swi_words words, sw_string typed) {
    const char *nearest = word_at(words, 0);
    for (size_t i = 1; i < words.count; i++)
        if (distance(typed, word_at(words, i)) < distance(typed, nearest))
            nearest = word_at(words, i);
    return nearest;
}

static sw_quoted list_words(swi_words words) {
    sw_quoted list = {""};
    for (size_t i = 0; i < words.count; i++) {
        size_t used = strlen(list.text);
        const char *separator = i + 1 < words.count ? ", " : " or ";
        (void)snprintf(list.text + used, sizeof list.text - used, "%s\"%s\"", i ? separator : "",
                       word_at(words, i));
    }
    return list;
}

sw_string swi_value_text(const cJSON *item) {
    return swi_trim(swi_string(item->valuestring ? item->valuestring : ""));
}

bool swi_key_is(const cJSON *member, const char *word) {
    return is_word(swi_trim(swi_string(member->string)), word);
}

const cJSON *swi_member(const cJSON *object, const char *key) {
    const cJSON *member = cJSON_IsObject(object) ? object->child : NULL;
    while (member && !swi_key_is(member, key))
        member = member->next;
    return member;
}

bool swi_value_is(const cJSON *item, const char *word) {
    return is_word(swi_value_text(item), word);
}

static sw_quoted describe(const cJSON *item) {
    if (cJSON_IsString(item))
        return swi_quote(item->valuestring);
    sw_quoted shown;
    (void)snprintf(shown.text, sizeof shown.text, "%s",
                   cJSON_IsRaw(item)      ? item->valuestring
                   : cJSON_IsObject(item) ? "an object"
                   : cJSON_IsArray(item)  ? "a list"
                   : cJSON_IsNull(item)   ? "null"
                   : cJSON_IsTrue(item)   ? "true"
                                          : "false");
    return shown;
}

sw_status swi_refuse_value(const cJSON *item, const char *expected, swi_diagnostic *diag) {
    return SWI_REFUSE(diag, item, "expected %s, not %s", expected, describe(item).text);
}

/* A key that is near to none is no typo, so a short list serves better than a guess. */
static sw_status refuse_key(const cJSON *member, swi_words keys, swi_diagnostic *diag) {
    sw_string key = swi_trim(swi_string(member->string));
    const char *nearest = nearest_word(keys, key);
    if (keys.count <= FEW_KEYS && distance(key, nearest) > key.size)
        return SWI_REFUSE(diag, member, "unknown key %s; expected %s",
                          swi_quote(member->string).text, list_words(keys).text);
    return SWI_REFUSE(diag, member, "unknown key %s; the nearest valid key is \"%s\"",
                      swi_quote(member->string).text, nearest);
}

sw_status swi_read_members(const cJSON *object, swi_words keys, const cJSON **members,
                           swi_diagnostic *diag) {
    if (!cJSON_IsObject(object))
        return swi_refuse_value(object, "an object, {\"key\": value}", diag);
    for (const cJSON *member = object->child; member; member = member->next) {
        sw_string key = swi_trim(swi_string(member->string));
        size_t index = swi_find_word(keys, key);
        if (index == keys.count)
            return refuse_key(member, keys, diag);
        if (members[index])
            return swi_json_duplicate(members[index], member, diag);
        members[index] = member;
    }
    return SW_OK;
}

sw_status swi_read_choice(const cJSON *item, swi_words choices, size_t *index,
                          swi_diagnostic *diag) {
    size_t found = swi_find_word(choices, swi_value_text(item));
    if (found == choices.count)
        return swi_refuse_value(item, list_words(choices).text, diag);
    *index = found;
    return SW_OK;
}

sw_status swi_read_flag(const cJSON *item, bool *flag, swi_diagnostic *diag) {
    *flag = cJSON_IsTrue(item) || swi_value_is(item, "true") || swi_value_is(item, "1");
    if (*flag || cJSON_IsFalse(item) || swi_value_is(item, "false") || swi_value_is(item, "0"))
        return SW_OK;
    return swi_refuse_value(item, "true or false", diag);
}

/* ---- Numbers, in integer arithmetic: a double holds neither every size nor every step ---- */

__extension__ typedef unsigned __int128 wide;

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int64_t exponent;
} decimal;

static bool take_letter(swi_parser *rest, char letter) {
    return rest->left > 0 && swi_lower(*rest->at) == letter && swi_take(rest, 1).size > 0;
}

/* Appends digits to *value and counts them. Overflow, or no digit, fails the parser. */
static int64_t take_digits(swi_parser *rest, uint64_t *value) {
    int64_t count = 0;
    for (; rest->left > 0 && swi_is_digit(*rest->at); count++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, swi_take_u8(rest) - '0', value))
            swi_reject(rest);
    if (count == 0)
        swi_reject(rest);
    return count;
}

static decimal take_decimal(swi_parser *rest) {
    decimal number = {0};
    take_digits(rest, &number.digits);
    if (take_letter(rest, '.'))
        number.exponent = -take_digits(rest, &number.digits);
    if (take_letter(rest, 'e')) {
        int64_t sign = take_letter(rest, '+') || !take_letter(rest, '-') ? 1 : -1;
        uint64_t power = 0;
        take_digits(rest, &power);
        number.exponent += sign * (int64_t)swi_min(power, INT32_MAX);
    }
    return number;
}

/* Gives number * unit, and whether that is within the bounds. With a unit of 1 it must be whole;
 * with a larger one it is rounded down. */
static bool scale(decimal number, uint64_t unit, uint64_t least, uint64_t most, uint64_t *value) {
    if (unit == 1 && number.exponent == -3)
        return false; /* in much of the world 1.000 is a thousand */
    wide product = (wide)number.digits * unit;
    for (; number.exponent < 0 && product > 0; number.exponent++, product /= 10)
        if (unit == 1 && product % 10 != 0)
            return false;
    for (; number.exponent > 0 && product > 0 && product <= most; number.exponent--)
        product *= 10;
    *value = (uint64_t)product;
    return product >= least && product <= most;
}

static bool is_scaled(const cJSON *item, uint64_t unit, uint64_t least, uint64_t most,
                      uint64_t *value) {
    swi_parser rest = swi_parse(swi_value_text(item));
    decimal number = take_decimal(&rest);
    return !rest.failed && rest.left == 0 && scale(number, unit, least, most, value);
}

bool swi_is_whole(const cJSON *item, uint64_t least, uint64_t most, uint64_t *value) {
    return is_scaled(item, 1, least, most, value);
}

bool swi_is_thousandths(const cJSON *item, uint64_t most, uint64_t *thousandths) {
    return is_scaled(item, 1000, 0, most, thousandths);
}

/* The bytes in K, KB, KiB, kbytes and so on; 0 for anything else. */
static uint64_t unit_size(sw_string unit) {
    static const char prefixes[] = "kmgt";
    static const char *const endings[] = {"", "b", "byte", "bytes"};
    swi_parser rest = swi_parse(unit);
    uint64_t size = 1;
    for (unsigned i = 0; prefixes[i] && size == 1; i++)
        if (take_letter(&rest, prefixes[i])) {
            take_letter(&rest, 'i');
            size <<= 10 * (i + 1);
        }
    swi_words words = SWI_WORDS(endings);
    return swi_find_word(words, swi_take_rest(&rest)) < words.count ? size : 0;
}

bool swi_is_integer(const cJSON *item, int64_t *value) {
    sw_string text = swi_value_text(item);
    bool is_negative = text.size > 0 && text.data[0] == '-';
    cJSON digits = *item;
    uint64_t size = 0;
    if (is_negative)
        digits.valuestring += text.data + 1 - item->valuestring;
    if (!swi_is_whole(&digits, 0, INT64_MAX, &size))
        return false;
    *value = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

bool swi_is_size(const cJSON *item, uint64_t least, uint64_t most, uint64_t *bytes) {
    swi_parser rest = swi_parse(swi_value_text(item));
    decimal number = take_decimal(&rest);
    uint64_t unit = unit_size(swi_trim(swi_take_rest(&rest)));
    return !rest.failed && unit > 0 && scale(number, unit, least, most, bytes);
}

/* ---- Real numbers, whose decimal point is "." in every locale ---- */

static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", NULL));
}

static void leave_c_locale(const locale_t *outer) {
    locale_t own = uselocale(*outer);
    if (own != *outer)
        freelocale(own);
}

bool swi_is_real(const cJSON *item, double *value) {
    SWI_AUTO(leave_c_locale) locale_t outer = enter_c_locale();
    sw_string text = swi_value_text(item);
    char *end = NULL;
    *value = strtod(text.data, &end);
    return text.size > 0 && end == text.data + text.size && isfinite(*value);
}

void swi_json_add_real(swi_bytes *json, const char *key, double value) {
    if (value == 0)
        return;
    SWI_AUTO(leave_c_locale) locale_t outer = enter_c_locale();
    char text[32];
    int digits = 1;
    do
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
    while (strtod(text, NULL) != value && digits++ < DBL_DECIMAL_DIG);
    swi_json_format(json, ", \"%s\": %s", key, text);
}

/* ---- Members ---- */

sw_status swi_check_rule(const cJSON *rule, swi_diagnostic *diag) {
    const char *problem = swi_glob_problem(rule->string);
    if (problem)
        return SWI_REFUSE(diag, rule, "%s", problem);
    if (!cJSON_IsObject(rule))
        return swi_refuse_value(rule, "settings such as {\"compression\": \"zstd\"}", diag);
    return SW_OK;
}

sw_status swi_add_key_context(const cJSON *member, sw_status status, swi_diagnostic *diag) {
    if (status != SW_OK)
        swi_add_context(diag->error, "%s", swi_quote(member->string).text);
    return status;
}
