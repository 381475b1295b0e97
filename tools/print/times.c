#include "print/times.h"

#include <stdarg.h>

/* A count times its type's multiple takes up to 95 bits. */
__extension__ typedef __int128 wide;

#define DAYS_IN_400_YEARS 146097
#define DAYS_FROM_1600_TO_1970 135140

__attribute__((format(printf, 2, 3))) static void add(number_text *result, const char *format,
                                                      ...) {
    size_t used = strlen(result->text);
    va_list values;
    va_start(values, format);
    (void)vsnprintf(result->text + used, sizeof result->text - used, format, values);
    va_end(values);
}

static void add_wide(number_text *result, wide value, int width) {
    const int64_t half = 1000000000000000000;
    if (value > -half && value < half)
        add(result, "%0*" PRId64, width, (int64_t)value);
    else
        add(result, "%" PRId64 "%018" PRId64, (int64_t)(value / half),
            (int64_t)((value < 0 ? -value : value) % half));
}

/* Divides *value, rounding down, and gives the remainder. */
static int64_t take_remainder(wide *value, int64_t divisor) {
    int64_t rest = (int64_t)(*value % divisor);
    *value = *value / divisor - (rest < 0);
    return rest < 0 ? rest + divisor : rest;
}

static int64_t days_before(int64_t year) {
    return 365 * year + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
}

static void add_date(number_text *result, wide days) {
    wide cycles = days + DAYS_FROM_1600_TO_1970;
    int64_t day = take_remainder(&cycles, DAYS_IN_400_YEARS);
    int64_t year = day / 365;
    year -= days_before(year) > day;
    day -= days_before(year);
    int64_t february = days_before(year + 1) - days_before(year) - 365 + 28;
    const int64_t lengths[] = {31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int month = 0;
    for (; month < 11 && day >= lengths[month]; month++)
        day -= lengths[month];
    add_wide(result, 1600 + 400 * cycles + year, 4);
    add(result, "-%02d-%02d", month + 1, (int)day + 1);
}

/* `unit` is an hour or less. */
static void add_date_and_clock(number_text *result, wide count, const char *unit) {
    static const char prefixes[] = "munpfa";
    int digits = unit[1] ? 3 * (int)(strchr(prefixes, unit[0]) - prefixes + 1) : 0;
    int64_t per_second = 1;
    for (int i = 0; i < digits; i++)
        per_second *= 10;
    bool has_minutes = unit[0] != 'h', has_seconds = unit[0] == 's' || digits > 0;
    int64_t fraction = take_remainder(&count, per_second);
    int second = (int)take_remainder(&count, has_seconds ? 60 : 1);
    int minute = (int)take_remainder(&count, has_minutes ? 60 : 1);
    int hour = (int)take_remainder(&count, 24);
    add_date(result, count);
    add(result, "T%02d", hour);
    if (has_minutes)
        add(result, ":%02d", minute);
    if (has_seconds)
        add(result, ":%02d", second);
    if (digits > 0)
        add(result, ".%0*" PRId64, digits, fraction);
}

number_text format_time(sw_type type, int64_t count) {
    const sw_type_info *info = sw_type_describe(type);
    wide units = (wide)count * (wide)info->multiple;
    number_text result = {.needs_quotes = true};
    if (count == SW_NAT) {
        add(&result, "NaT");
    } else if (info->kind == SW_KIND_TIMEDELTA || !info->unit[0]) {
        add_wide(&result, units, 1);
        add(&result, "%s", info->unit);
    } else if (info->unit[0] == 'Y') {
        add_wide(&result, 1970 + units, 4);
    } else if (info->unit[0] == 'M') {
        int month = (int)take_remainder(&units, 12);
        add_wide(&result, 1970 + units, 4);
        add(&result, "-%02d", month + 1);
    } else if (info->unit[0] == 'W' || info->unit[0] == 'D') {
        add_date(&result, info->unit[0] == 'W' ? 7 * units : units);
    } else {
        add_date_and_clock(&result, units, info->unit);
    }
    return result;
}
