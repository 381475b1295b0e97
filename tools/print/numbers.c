#include "print/numbers.h"

#include <float.h>
#include <math.h>

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_NAN = 0x7e00
};

sw_type component_type(sw_type type) {
    return type == SW_COMPLEX64 ? SW_FLOAT32 : type == SW_COMPLEX128 ? SW_FLOAT64 : 0;
}

static bool is_signed_type(sw_type type) {
    return type >= SW_INT8 && type <= SW_INT64;
}

static bool is_float_type(sw_type type) {
    return type >= SW_FLOAT16 && type <= SW_FLOAT64;
}

/* ---- binary16, which C11 lacks ---- */

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 0x1f;
    int fraction = bits & 0x3ff;
    double size = ldexp(exponent ? fraction + 0x400 : 2 * fraction, exponent - 25);
    if (exponent == 0x1f)
        size = fraction ? NAN : INFINITY;
    return bits & HALF_SIGN ? -size : size;
}

static uint16_t to_half(double value) {
    int bits = isnan(value) ? HALF_NAN : HALF_INFINITY;
    if (fabs(value) < 0x1p16) {
        int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
        /* A fraction that rounds up to 2 carries into the exponent. */
        bits = ((exponent + 14) << 10) + (int)rint(ldexp(fabs(value), 10 - exponent));
    }
    return (uint16_t)(signbit(value) ? bits | HALF_SIGN : bits);
}

/* ---- The shortest decimal ---- */

static double read_float(sw_type type, const char *text, char **end) {
    if (type == SW_FLOAT32)
        return strtof(text, end);
    double value = strtod(text, end);
    return type == SW_FLOAT16 ? from_half(to_half(value)) : value;
}

/* Adds one to the last digit of "d.ddde+xx". A carry out of the first would give a shorter
 * number, which has been tried already. */
static void round_up(char *text) {
    for (ptrdiff_t at = strchr(text, 'e') - text - 1; at >= 0; at--) {
        if (text[at] == '9') {
            text[at] = '0';
        } else if (text[at] != '.') {
            text[at]++;
            return;
        }
    }
}

/* Gives "d.ddde+xx" with the fewest digits that read back as `size`, perhaps padded with zeros. */
static number_text shortest_digits(sw_type type, double size) {
    /* Any decimal of at most *_DIG digits survives the trip through a normal number. */
    int digits = 1;
    if (type == SW_FLOAT64 && size >= DBL_MIN)
        digits = DBL_DIG;
    if (type == SW_FLOAT32 && size >= FLT_MIN)
        digits = FLT_DIG;
    /* The gap above a power of two is twice that below, so the nearest decimal can miss while the
     * next one up does not. */
    bool is_power_of_two = frexp(size, &(int){0}) == 0.5;
    for (;; digits++) {
        number_text decimal;
        (void)snprintf(decimal.text, sizeof decimal.text, "%.*e", digits - 1, size);
        if (digits == DBL_DECIMAL_DIG || read_float(type, decimal.text, NULL) == size)
            return decimal;
        round_up(decimal.text);
        if (is_power_of_two && read_float(type, decimal.text, NULL) == size)
            return decimal;
    }
}

/* Lays the digits out as Python's repr does. */
static number_text format_float(sw_type type, double value) {
    if (isnan(value))
        return (number_text){"nan"};
    if (isinf(value))
        return value < 0 ? (number_text){"-inf"} : (number_text){"inf"};
    number_text decimal = shortest_digits(type, fabs(value));
    char *end = strchr(decimal.text, 'e');
    int exponent = (int)strtol(end + 1, NULL, 10);
    char first = decimal.text[0];
    const char *rest = decimal.text + 2;
    int more = end > rest ? (int)(end - rest) : 0;
    while (more > 0 && rest[more - 1] == '0')
        more--;

    static const char zeros[] = "000000000000000";
    const char *sign = signbit(value) ? "-" : "";
    number_text result;
    char *text = result.text;
    if (exponent < -4 || exponent >= 16)
        (void)snprintf(text, sizeof result.text, "%s%c%s%.*se%+03d", sign, first, more ? "." : "",
                       more, rest, exponent);
    else if (exponent < 0)
        (void)snprintf(text, sizeof result.text, "%s0.%.*s%c%.*s", sign, -exponent - 1, zeros,
                       first, more, rest);
    else if (more <= exponent)
        (void)snprintf(text, sizeof result.text, "%s%c%.*s%.*s.0", sign, first, more, rest,
                       exponent - more, zeros);
    else
        (void)snprintf(text, sizeof result.text, "%s%c%.*s.%.*s", sign, first, exponent, rest,
                       more - exponent, rest + exponent);
    return result;
}

/* ---- Elements. Like the library, this takes the low bytes to come first. ---- */

static sw_number load(sw_type type, const void *element) {
    union {
        uint64_t bits;
        float float32;
        double float64;
    } raw = {0};
    size_t size = sw_type_size(type);
    memcpy(&raw, element, size);
    if (is_float_type(type)) {
        double value = size == 2   ? from_half((uint16_t)raw.bits)
                       : size == 4 ? raw.float32
                                   : raw.float64;
        return (sw_number){SW_FLOAT64, {.float64 = value}};
    }
    uint64_t sign = is_signed_type(type) ? (uint64_t)1 << (8 * size - 1) : 0;
    return (sw_number){sign ? SW_INT64 : SW_UINT64, {.uint64 = (raw.bits ^ sign) - sign}};
}

number_text format_bound(sw_type type, sw_number bound) {
    if (bound.type == SW_FLOAT64)
        return format_float(is_float_type(type) ? type : SW_FLOAT64, bound.as.float64);
    if (type == SW_BOOL)
        return bound.as.uint64 ? (number_text){"true"} : (number_text){"false"};
    number_text result;
    if (bound.type == SW_INT64)
        (void)snprintf(result.text, sizeof result.text, "%" PRId64, bound.as.int64);
    else
        (void)snprintf(result.text, sizeof result.text, "%" PRIu64, bound.as.uint64);
    return result;
}

number_text format_element(sw_type type, const void *element) {
    return format_bound(type, load(type, element));
}

number_text format_size(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    number_text result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return result;
}

static bool parse_integer(sw_type type, const char *text, void *element) {
    if (type == SW_BOOL && (strcmp(text, "true") == 0 || strcmp(text, "false") == 0))
        text = text[0] == 't' ? "1" : "0";
    char *end = NULL;
    errno = 0;
    uint64_t bits =
        is_signed_type(type) ? (uint64_t)strtoimax(text, &end, 10) : strtoumax(text, &end, 10);
    if (end == text || *end || errno || (!is_signed_type(type) && strchr(text, '-')))
        return false;
    memcpy(element, &bits, sw_type_size(type));
    return load(type, element).as.uint64 == bits && (type != SW_BOOL || bits <= 1);
}

/* Returns the text after the number, or NULL. */
static const char *parse_float(sw_type type, const char *text, void *element) {
    char *end = NULL;
    double value = read_float(type, text, &end);
    /* An infinity with a digit in it is a number that overflowed. */
    if (end == text || (isinf(value) && text + strcspn(text, "0123456789") < end))
        return NULL;
    if (type == SW_FLOAT16)
        memcpy(element, &(uint16_t){to_half(value)}, sizeof(uint16_t));
    else if (type == SW_FLOAT32)
        memcpy(element, &(float){(float)value}, sizeof(float));
    else
        memcpy(element, &value, sizeof value);
    return end;
}

bool parse_element(sw_type type, const char *text, any_element *element) {
    memset(element, 0, sizeof *element);
    if (is_text(type)) {
        element->string = (sw_string){text, strlen(text)};
        return true;
    }
    sw_type component = component_type(type);
    if (!component && !is_float_type(type))
        return parse_integer(type, text, element);
    const char *rest = parse_float(component ? component : type, text, element);
    if (!rest || !component || (*rest != '+' && *rest != '-'))
        return rest && !*rest;
    rest = parse_float(component, rest, (char *)element + sw_type_size(component));
    return rest && strcmp(rest, "j") == 0;
}
