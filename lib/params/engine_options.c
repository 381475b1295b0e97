/* Reads the parameter engine_options on behalf of an engine, by the table of keys that it gives. */
#include "json/values.h"

/* cJSON reads the digits, because strtod would go by the program's locale. */
static bool is_seconds(const cJSON *item, double *seconds) {
    SWI_AUTO_JSON number =
        item->valuestring ? cJSON_ParseWithOpts(item->valuestring, NULL, true) : NULL;
    bool valid = cJSON_IsNumber(number) && number->valuedouble >= 0;
    if (valid)
        *seconds = number->valuedouble;
    return valid;
}

static sw_status read_choice(const sw_engine_option *option, const cJSON *item,
                             swi_diagnostic *diag) {
    swi_words choices = {option->choices, 0, sizeof *option->choices};
    size_t index;
    while (option->choices[choices.count])
        choices.count++;
    SW_TRY(swi_read_choice(item, choices, &index, diag));
    *(uint64_t *)option->value = index;
    return SW_OK;
}

static sw_status read_text(const sw_engine_option *option, const cJSON *item,
                           swi_diagnostic *diag) {
    if (!cJSON_IsString(item) || strlen(item->valuestring) >= option->most)
        return swi_refuse_value(item, option->expected, diag);
    memcpy(option->value, item->valuestring, strlen(item->valuestring) + 1);
    return SW_OK;
}

static sw_status read_value(const sw_engine_option *option, const cJSON *item,
                            swi_diagnostic *diag) {
    if (option->kind == SW_OPTION_CHOICE)
        return read_choice(option, item, diag);
    if (option->kind == SW_OPTION_FLAG)
        return swi_read_flag(item, option->value, diag);
    if (option->kind == SW_OPTION_TEXT)
        return read_text(option, item, diag);
    bool valid = option->kind == SW_OPTION_SECONDS ? is_seconds(item, option->value)
                 : option->kind == SW_OPTION_SIZE
                     ? swi_is_size(item, option->least, option->most, option->value)
                     : swi_is_whole(item, option->least, option->most, option->value);
    return valid ? SW_OK : swi_refuse_value(item, option->expected, diag);
}

static sw_status read_object(const cJSON *object, const sw_engine_option *options, size_t count,
                             swi_diagnostic *diag) {
    const cJSON **members = swi_allocate_zeroed(count, sizeof(cJSON *));
    if (!members)
        return SW_NO_MEMORY(diag->error);
    sw_status status =
        swi_read_members(object, (swi_words){options, count, sizeof *options}, members, diag);
    for (size_t i = 0; i < count && status == SW_OK; i++)
        if (members[i])
            status =
                swi_add_key_context(members[i], read_value(&options[i], members[i], diag), diag);
    swi_free(members);
    return status;
}

sw_status sw_read_engine_options(const sw_settings *settings, const sw_engine_option *options,
                                 size_t count, sw_error *error) {
    swi_diagnostic diag = {.error = error};
    SWI_AUTO_JSON object = NULL;
    if (swi_json_parse(swi_string(settings->engine_options), &object, &diag) != SW_OK ||
        read_object(object, options, count, &diag) != SW_OK)
        return swi_add_context(error, "\"engine_options\"");
    return SW_OK;
}
