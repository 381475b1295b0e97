/* - IO: name
 *   Engine: {Type: engine, key: value}
 *   Transports: [{Type: File, key: value}]
 *   Variables: [{Variable: name, Operations: [{Type: operator, key: value}]}] */
#include "params/adios2/file.h"
#include "params/yaml_tree.h"

static bool is_given(const cJSON *item) {
    return item && !cJSON_IsNull(item);
}

static sw_status add_engine(const cJSON *engine, cJSON *section, swi_fault *fault) {
    if (!cJSON_IsObject(engine))
        return swi_refuse_value(engine, "lines such as \"Type: BP5\"", fault);
    cJSON *parameters = cJSON_CreateObject();
    SW_TRY(swi_json_attach(section, "parameters", parameters, swi_json_line(engine), fault));
    const cJSON *type = swi_member(engine, "Type");
    for (const cJSON *member = engine->child; member; member = member->next)
        if (member == type)
            SW_TRY(swi_json_attach_copy(section, "engine", member, fault));
        else if (swi_key_is(member, "Type"))
            return swi_json_duplicate(type, member, fault);
        else
            SW_TRY(swi_json_attach_copy(parameters, member->string, member, fault));
    return SW_OK;
}

static sw_status add_variables(const cJSON *variables, cJSON *section, swi_fault *fault) {
    static const char *const keys[] = {"Variable", "Operations"};
    if (!cJSON_IsArray(variables))
        return swi_refuse_value(variables, "a list of \"- Variable: name\"", fault);
    cJSON *operations = cJSON_CreateObject();
    SW_TRY(swi_json_attach(section, "operations", operations, swi_json_line(variables), fault));
    for (const cJSON *variable = variables->child; variable; variable = variable->next) {
        const cJSON *members[2] = {0};
        if (!cJSON_IsString(swi_member(variable, keys[0])))
            return SWI_FAULT(fault, variable, "each entry needs \"Variable: name\"");
        SW_TRY(swi_read_members(variable, SWI_WORDS(keys), members, fault));
        if (is_given(members[1]))
            SW_TRY(swi_json_attach_copy(operations, members[0]->valuestring, members[1], fault));
    }
    return SW_OK;
}

static sw_status reduce(const cJSON *root, const cJSON *io, cJSON *section, swi_fault *fault) {
    (void)root;
    static const char *const keys[] = {"IO", "Engine", "Variables", "Transports"};
    const cJSON *members[4] = {0};
    SW_TRY(swi_read_members(io, SWI_WORDS(keys), members, fault));
    const cJSON *engine = members[1];
    const cJSON *variables = members[2];
    const cJSON *transports = members[3];
    if (is_given(engine))
        SW_TRY(swi_within(engine, add_engine(engine, section, fault), fault));
    if (is_given(variables))
        SW_TRY(swi_within(variables, add_variables(variables, section, fault), fault));
    return transports ? swi_json_attach_copy(section, "transports", transports, fault) : SW_OK;
}

static sw_status name_of(const cJSON *child, const char **name, swi_fault *fault) {
    const cJSON *found = swi_member(child, "IO");
    if (!found || !cJSON_IsString(found))
        return SWI_FAULT(fault, child, "each entry needs \"IO: name\"");
    *name = found->valuestring;
    return SW_OK;
}

static sw_status parse(swi_bytes *text, cJSON **root, swi_fault *fault) {
    SW_TRY(swi_yaml_parse(swi_bytes_view(text), root, fault));
    if (!cJSON_IsArray(*root))
        return SWI_FAULT(
            fault, *root,
            "expected ADIOS2's list of \"- IO: name\"; Stepwell's own keys go in JSON");
    return SW_OK;
}

const swi_adios2_format swi_adios2_yaml = {parse, name_of, reduce};
