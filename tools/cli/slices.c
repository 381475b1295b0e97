#include "cli/slices.h"

#include <ctype.h>

#include "print/output.h"

static bool skip(const char **at, const char *token) {
    *at += strspn(*at, " ");
    bool found = strncmp(*at, token, strlen(token)) == 0;
    *at += found ? strlen(token) : 0;
    return found;
}

/* Succeeds also if there is no number, which then stays not given. */
static bool parse_number(const char **at, slice_number *number) {
    bool minus = skip(at, "-");
    if (!isdigit((unsigned char)**at))
        return !minus;
    char *end = NULL;
    errno = 0;
    uint64_t size = strtoumax(*at, &end, 10);
    *number = (slice_number){.given = true, .negative = minus && size > 0, .size = size};
    *at = end;
    return errno == 0;
}

static bool parse_slice(const char **at, slice *item) {
    *item = (slice){.kind = SLICE_ELLIPSIS, .stride.size = 1};
    if (skip(at, "..."))
        return true;
    if (!parse_number(at, &item->start))
        return false;
    item->kind = skip(at, ":") ? SLICE_RANGE : SLICE_INDEX;
    if (item->kind == SLICE_INDEX)
        return item->start.given;
    return parse_number(at, &item->stop) && (!skip(at, ":") || parse_number(at, &item->stride)) &&
           item->stride.size > 0;
}

/* Reads "1, 2:8:2, ...", with or without brackets around it. `advice` ends the message. */
static sw_status parse_list(const char *text, const char *advice, slice_list *list,
                            sw_error *error) {
    const char *at = text;
    bool bracketed = skip(&at, "[");
    bool valid = true;
    list->count = 0;
    do {
        if (list->count == MAX_SLICES)
            return FAIL(error, WRONG_USAGE, "%s has more than %d parts", QUOTED(text), MAX_SLICES);
        valid = parse_slice(&at, &list->items[list->count++]);
    } while (valid && skip(&at, ","));
    if (!valid || skip(&at, "]") != bracketed || at[strspn(at, " ")])
        return FAIL(error, WRONG_USAGE,
                    "%s is not a list of numbers and START:STOP:STRIDE ranges, such as 5,10:20:2%s",
                    QUOTED(text), advice);
    return SW_OK;
}

/* Gives a bound as a position from 0 to `length`, where position i lies just before element i. In a
 * backward range, a bound lies just after its element. */
static uint64_t position_of(slice_number bound, uint64_t length, bool backward,
                            uint64_t otherwise) {
    if (!bound.given)
        return otherwise;
    if (bound.negative)
        return bound.size > length ? 0 : length - bound.size + backward;
    return bound.size >= length ? length : bound.size + backward;
}

bool resolve_slice(const slice *item, uint64_t length, span *result) {
    if (item->kind == SLICE_INDEX) {
        *result = (span){position_of(item->start, length, false, 0), 1, 1, false};
        return item->start.negative ? item->start.size <= length : item->start.size < length;
    }
    bool backward = item->stride.negative;
    uint64_t low = position_of(backward ? item->stop : item->start, length, backward, 0);
    uint64_t high = position_of(backward ? item->start : item->stop, length, backward, length);
    *result = (span){.stride = 1};
    if (low >= high)
        return true;
    uint64_t stride = item->stride.size;
    uint64_t count = (high - low - 1) / stride + 1;
    uint64_t start = backward ? high - 1 - (count - 1) * stride : low;
    *result = (span){start, count, count > 1 ? stride : 1, backward};
    return true;
}

sw_status parse_array_slice(const char *text, slice_list *list, sw_error *error) {
    TRY(parse_list(text, ", with at most one ...", list, error));
    int ellipses = 0;
    for (int i = 0; i < list->count; i++)
        ellipses += list->items[i].kind == SLICE_ELLIPSIS;
    return ellipses > 1 ? FAIL(error, WRONG_USAGE, "a slice can have only one ...") : SW_OK;
}

sw_status parse_steps(const char *text, slice_list *steps, sw_error *error) {
    TRY(parse_list(text, "", steps, error));
    for (int i = 0; i < steps->count; i++) {
        if (steps->items[i].kind == SLICE_ELLIPSIS)
            return FAIL(error, WRONG_USAGE, "--step takes : for all steps, not ...");
        if (steps->items[i].stride.negative)
            return FAIL(error, WRONG_USAGE, "--step takes a forward range, and cannot go backward");
    }
    return SW_OK;
}

sw_status check_steps(const slice_list *steps, uint64_t length, sw_error *error) {
    for (int i = 0; i < steps->count; i++) {
        const slice *item = &steps->items[i];
        if (!resolve_slice(item, length, &(span){0}))
            return FAIL(error, SW_E_NO_STEP,
                        "there is no step %s%" PRIu64 ": the number of steps is %" PRIu64,
                        item->start.negative ? "-" : "", item->start.size, length);
    }
    return SW_OK;
}

static uint64_t count_before(span range, uint64_t step) {
    uint64_t passed = step > range.start ? (step - range.start - 1) / range.stride + 1 : 0;
    return least(passed, range.count);
}

sw_status check_kept(const slice_list *steps, uint64_t length, uint64_t first, sw_error *error) {
    bool clipped = false;
    for (int i = 0; i < steps->count; i++) {
        span range;
        if (!resolve_slice(&steps->items[i], length, &range) || count_before(range, first) == 0)
            continue;
        if (count_before(range, first) == range.count)
            return FAIL(error, SW_E_DROPPED,
                        "step %" PRIu64 " was dropped; the oldest that is kept is %" PRIu64,
                        range.start + (range.count - 1) * range.stride, first);
        clipped |= steps->items[i].start.given;
    }
    if (clipped)
        complain("the steps before %" PRIu64 " were dropped, and are left out", first);
    return SW_OK;
}

sw_status check_picked(const slice_list *steps, const sw_reader *reader, sw_error *error) {
    TRY(check_steps(steps, sw_step_count(reader), error));
    return check_kept(steps, sw_step_count(reader), sw_first_step(reader), error);
}

uint64_t next_step(const slice_list *steps, uint64_t length, uint64_t from) {
    uint64_t first = length;
    for (int i = 0; i < steps->count; i++) {
        span range;
        if (!resolve_slice(&steps->items[i], length, &range))
            continue;
        uint64_t passed = count_before(range, from);
        if (passed < range.count && range.start + passed * range.stride < first)
            first = range.start + passed * range.stride;
    }
    return first;
}

uint64_t count_steps(const slice_list *steps, uint64_t length, uint64_t from) {
    span range;
    if (steps->count == 1 && resolve_slice(&steps->items[0], length, &range))
        return range.count - count_before(range, from);
    uint64_t count = 0;
    for (uint64_t step = from; (step = next_step(steps, length, step)) < length; step++)
        count++;
    return count;
}
