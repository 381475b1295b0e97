/* Listing the names that are not removed. The markers of removals come in the same order as the
 * names, so two listings go side by side. */
#include "api/read/listing.h"
#include "attributes/prefixed_name.h"

struct sw_names {
    sw_reader *reader;
    uint64_t end;
    bool has_corrections;
    swi_listing all, removals;
    sw_error failure; /* going on after one would skip names */
};

static sw_status start(sw_names *names, const char *prefix, sw_error *error) {
    sw_reader *reader = names->reader;
    names->end = sw_step_count(reader);
    names->has_corrections = swi_has_corrections(reader);
    SW_TRY(swi_listing_open(&names->all, reader, prefix, names->end, error));
    if (!names->has_corrections || strnlen(prefix, SW_MAX_NAME) > SWI_LONGEST_WHOLE)
        return SW_OK;
    swi_prefixed_name marked;
    swi_prefix_name(SWI_REMOVED, swi_string(prefix), &marked);
    SW_TRY(swi_listing_open(&names->removals, reader, marked.text, names->end, error));
    return swi_listing_next(&names->removals, error);
}

sw_status sw_names_open(sw_reader *reader, const char *prefix, sw_names **result, sw_error *error) {
    sw_error cause;
    if (!reader || !result)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_names *names = swi_allocate_zeroed(1, sizeof *names);
    if (names)
        names->reader = reader;
    sw_status status = names ? start(names, prefix ? prefix : "", &cause) : SW_NO_MEMORY(&cause);
    *result = status == SW_OK ? names : NULL;
    if (status != SW_OK)
        sw_names_close(names);
    return swi_reader_report(reader, status, &cause, SW_NEWEST, NULL, error);
}

static sw_status is_hidden(sw_names *names, bool *hidden, sw_error *error) {
    const swi_listing *at = &names->all;
    swi_listing *removal = &names->removals;
    *hidden = sw_is_correction(at->name);
    if (*hidden)
        return SW_OK;
    if (strlen(at->name) <= SWI_LONGEST_WHOLE) {
        int order = 1;
        while (removal->name && (order = strcmp(removal->name + strlen(SWI_REMOVED), at->name)) < 0)
            SW_TRY(swi_listing_next(removal, error));
        *hidden = order == 0 && removal->step > at->step;
        if (order != 0 || removal->step != at->step)
            return SW_OK;
    }
    swi_removal_found found;
    SW_TRY(swi_find_removal(names->reader, at->name, at->step, names->end, &found, error));
    *hidden = found.shown_from > at->step;
    return SW_OK;
}

static sw_status advance(sw_names *names, sw_error *error) {
    for (bool hidden = true; hidden;) {
        SW_TRY(swi_listing_next(&names->all, error));
        if (!names->all.name || !names->has_corrections)
            break;
        SW_TRY(is_hidden(names, &hidden, error));
    }
    return SW_OK;
}

sw_status sw_names_next(sw_names *names, const char **name, sw_error *error) {
    if (!names || !name)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(names->reader);
    if (names->failure.status == SW_OK)
        names->failure.status = advance(names, &names->failure);
    *name = names->failure.status == SW_OK ? names->all.name : NULL;
    return swi_reader_report(names->reader, names->failure.status, &names->failure, SW_NEWEST, NULL,
                             error);
}

uint64_t sw_names_step(const sw_names *names) {
    return names ? names->all.step : 0;
}

void sw_names_close(sw_names *names) {
    if (!names)
        return;
    SWI_READING(names->reader);
    swi_listing_free(&names->all);
    swi_listing_free(&names->removals);
    swi_free(names);
}
