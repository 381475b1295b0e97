#include "print/numbers.h"

#include <float.h>
#include <math.h>

#include "print/times.h"

sw_type component_type(sw_type type) {
    return kind_of(type) == SW_KIND_COMPLEX ? sw_type_describe(type)->base : 0;
}

bool is_long_double(sw_type type) {
    return type == SW_LONG_DOUBLE;
}

static bool is_signed_type(sw_type type) {
    return sw_type_describe(type)->number == SW_INT64;
}

static bool is_float_type(sw_type type) {
    return type && kind_of(type) == SW_KIND_FLOAT;
}

static bool is_wide_float(sw_type type) {
    return type == SW_FLOAT80 || type == SW_QUAD;
}

/* ---- The floats of 16 bits, which C11 lacks ---- */

#define HALF_SIGN 0x8000

static int fraction_bits(sw_type type) {
    return type == SW_FLOAT16 ? 10 : 7;
}

static double from_half(sw_type type, uint16_t bits) {
    int width = fraction_bits(type), one = 1 << width, top = (HALF_SIGN - 1) >> width;
    int exponent = bits >> width & top;
    int fraction = bits & (one - 1);
    double size = ldexp(exponent ? fraction + one : 2 * fraction, exponent - top / 2 - width);
    if (exponent == top)
        size = fraction ? NAN : INFINITY;
    return bits & HALF_SIGN ? -size : size;
}

static uint16_t to_half(sw_type type, double value) {
    int width = fraction_bits(type), top = (HALF_SIGN - 1) >> width, lowest = 1 - top / 2;
    int bits = top << width | (isnan(value) ? 1 << (width - 1) : 0);
    if (fabs(value) < ldexp(1, top / 2 + 1)) {
        int exponent = fabs(value) < ldexp(1, lowest) ? lowest : ilogb(value);
        /* A fraction that rounds up to 2 carries into the exponent. */
        bits = ((exponent - lowest) << width) + (int)rint(ldexp(fabs(value), width - exponent));
    }
    return (uint16_t)(signbit(value) ? bits | HALF_SIGN : bits);
}

/* ---- The shortest decimal ---- */

static long double read_float(sw_type type, const char *text, char **end) {
    if (type == SW_FLOAT32)
        return strtof(text, end);
    if (is_long_double(type))
        return strtold(text, end);
    double value = strtod(text, end);
    return type == SW_FLOAT64 ? value : from_half(type, to_half(type, value));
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
static number_text shortest_digits(sw_type type, long double size) {
    /* Any decimal of at most *_DIG digits survives the trip through a normal number. */
    int digits = 1;
    if (type == SW_FLOAT64 && size >= DBL_MIN)
        digits = DBL_DIG;
    if (type == SW_FLOAT32 && size >= FLT_MIN)
        digits = FLT_DIG;
    if (is_long_double(type) && size >= LDBL_MIN)
        digits = LDBL_DIG;
    int most = is_long_double(type) ? LDBL_DECIMAL_DIG : DBL_DECIMAL_DIG;
    /* The gap above a power of two is twice that below, so the nearest decimal can miss while the
     * next one up does not. */
    bool is_power_of_two = frexpl(size, &(int){0}) == 0.5;
    for (;; digits++) {
        number_text decimal = {0};
        (void)snprintf(decimal.text, sizeof decimal.text, "%.*Le", digits - 1, size);
        if (digits == most || read_float(type, decimal.text, NULL) == size)
            return decimal;
        round_up(decimal.text);
        if (is_power_of_two && read_float(type, decimal.text, NULL) == size)
            return decimal;
    }
}

/* Lays the digits out as Python's repr does. */
static number_text format_float(sw_type type, long double value) {
    if (isnan(value))
        return (number_text){.text = "nan"};
    if (isinf(value))
        return value < 0 ? (number_text){.text = "-inf"} : (number_text){.text = "inf"};
    number_text decimal = shortest_digits(type, fabsl(value));
    char *end = strchr(decimal.text, 'e');
    int exponent = (int)strtol(end + 1, NULL, 10);
    char first = decimal.text[0];
    const char *rest = decimal.text + 2;
    int more = end > rest ? (int)(end - rest) : 0;
    while (more > 0 && rest[more - 1] == '0')
        more--;

    static const char zeros[] = "000000000000000";
    const char *sign = signbit(value) ? "-" : "";
    number_text result = {0};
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
        double value = size == 2   ? from_half(type, (uint16_t)raw.bits)
                       : size == 4 ? raw.float32
                                   : raw.float64;
        return (sw_number){SW_FLOAT64, {.float64 = value}};
    }
    uint64_t sign = is_signed_type(type) ? (uint64_t)1 << (8 * size - 1) : 0;
    return (sw_number){sign ? SW_INT64 : SW_UINT64, {.uint64 = (raw.bits ^ sign) - sign}};
}

number_text format_bound(sw_type type, sw_number bound) {
    if (is_time(type))
        return format_time(type, bound.as.int64);
    if (bound.type == SW_FLOAT64)
        return format_float(is_float_type(type) ? type : SW_FLOAT64, bound.as.float64);
    if (type == SW_BOOL)
        return bound.as.uint64 ? (number_text){.text = "true"} : (number_text){.text = "false"};
    number_text result = {0};
    if (bound.type == SW_INT64)
        (void)snprintf(result.text, sizeof result.text, "%" PRId64, bound.as.int64);
    else
        (void)snprintf(result.text, sizeof result.text, "%" PRIu64, bound.as.uint64);
    return result;
}

/* Both wide floats end in a sign and 15 bits of exponent, but only float80 stores its leading bit.
 */
static number_text format_in_hex(sw_type type, const void *element) {
    uint64_t words[2];
    memcpy(words, element, sizeof words);
    bool is_quad = type == SW_QUAD;
    uint16_t head = (uint16_t)(is_quad ? words[1] >> 48 : words[1]);
    uint64_t high = is_quad ? words[1] << 16 | words[0] >> 48 : words[0] << 1;
    uint64_t low = is_quad ? words[0] << 16 : 0;
    int exponent = head & 0x7fff, leading = is_quad ? exponent > 0 : (int)(words[0] >> 63);
    double sign = head >> 15 ? -1 : 1;
    if (exponent == 0x7fff)
        return format_float(SW_FLOAT64, high || low ? NAN : sign * INFINITY);
    if (!leading && !high && !low)
        return format_float(SW_FLOAT64, sign * 0);
    char digits[33];
    int count = snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, high, low);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    number_text result = {.needs_quotes = true};
    (void)snprintf(result.text, sizeof result.text, "%s0x%d.%.*sp%+d", sign < 0 ? "-" : "", leading,
                   count, digits, (exponent ? exponent : 1) - 0x3fff);
    return result;
}

number_text format_element(sw_type type, const void *element) {
    if (!is_wide_float(type))
        return format_bound(type, load(type, element));
    if (!is_long_double(type))
        return format_in_hex(type, element);
    long double value;
    memcpy(&value, element, sizeof value);
    return format_float(type, value);
}

number_text format_size(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    number_text result = {0};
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
    long double value = read_float(type, text, &end);
    /* An infinity with a digit in it is a number that overflowed. */
    if (end == text || (isinf(value) && text + strcspn(text, "0123456789") < end))
        return NULL;
    if (is_long_double(type))
        memcpy(element, &value, sw_parts_of(type)->span_bytes);
    else if (type == SW_FLOAT64)
        memcpy(element, &(double){(double)value}, sizeof(double));
    else if (type == SW_FLOAT32)
        memcpy(element, &(float){(float)value}, sizeof(float));
    else
        memcpy(element, &(uint16_t){to_half(type, (double)value)}, sizeof(uint16_t));
    return end;
}

bool can_parse(sw_type type) {
    sw_type part = component_type(type) ? component_type(type) : type;
    return sw_type_describe(part)->number || is_long_double(part) ||
           kind_of(part) == SW_KIND_STRING;
}

bool parse_element(sw_type type, const char *text, any_element *element) {
    memset(element, 0, sizeof *element);
    if (!can_parse(type))
        return false;
    if (is_text(type)) {
        element->string = (sw_string){text, strlen(text)};
        return true;
    }
    if (is_time(type)) {
        element->whole = (uint64_t)SW_NAT;
        return strcmp(text, "NaT") == 0;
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
