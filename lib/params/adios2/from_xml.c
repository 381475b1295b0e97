/* <adios-config>
 *   <operator name type> <parameter key value/> </operator>
 *   <io name>
 *     <engine type> <parameter/> </engine>
 *     <transport type> <parameter/> </transport>
 *     <variable name> <operation type|operator> <parameter/> </operation> </variable>
 *   </io>
 * </adios-config> */
#include "params/adios2/file.h"
#include "params/labels.h"
#include "params/xml_tree.h"

static bool is_element(const cJSON *member, const char *tag) {
    return cJSON_IsObject(member) && swi_key_is(member, tag);
}

static const cJSON *attribute(const cJSON *element, const char *name) {
    const cJSON *found = swi_member(element, name);
    return cJSON_IsString(found) ? found : NULL;
}

static sw_status require(const cJSON *element, const char *name, const cJSON **found,
                         swi_fault *fault) {
    *found = attribute(element, name);
    if (!*found)
        return SWI_FAULT(fault, element, "<%s> needs the attribute %s", element->string, name);
    return SW_OK;
}

/* ADIOS2 passes over what it does not expect, and so over every slip. */
static sw_status refuse_member(const cJSON *element, const cJSON *member, const char *expected,
                               swi_fault *fault) {
    if (strcmp(member->string, SWI_XML_TEXT) == 0)
        return SWI_FAULT(fault, member, "<%s> takes %s, not text", element->string, expected);
    return SWI_FAULT(fault, member, "<%s> takes %s, not the %s %s", element->string, expected,
                     cJSON_IsObject(member) ? "element" : "attribute",
                     swi_quote(member->string).text);
}

static sw_status add_parameter(const cJSON *element, cJSON *object, swi_fault *fault) {
    const cJSON *key = NULL;
    const cJSON *value = NULL;
    SW_TRY(require(element, "key", &key, fault));
    if (require(element, "value", &value, fault) != SW_OK)
        return swi_add_context(fault->error, "%s", swi_quote(key->valuestring).text);
    for (const cJSON *member = element->child; member; member = member->next)
        if (member != key && member != value)
            return refuse_member(element, member, "a key and a value", fault);
    return swi_json_attach_copy(object, key->valuestring, value, fault);
}

/* `first` and `second` are the attributes that the element may have besides. */
static sw_status add_parameters(const cJSON *element, const cJSON *first, const cJSON *second,
                                cJSON *object, swi_fault *fault) {
    for (const cJSON *member = element->child; member; member = member->next)
        if (is_element(member, "parameter"))
            SW_TRY(add_parameter(member, object, fault));
        else if (member != first && member != second)
            return refuse_member(element, member, "a type and <parameter>", fault);
    return SW_OK;
}

/* Fills `object` with the type and the parameters. `name` is an attribute to allow, or NULL. */
static sw_status fill_typed(const cJSON *element, const cJSON *name, cJSON *object,
                            swi_fault *fault) {
    const cJSON *type = NULL;
    SW_TRY(require(element, "type", &type, fault));
    SW_TRY(swi_json_attach_copy(object, "type", type, fault));
    return add_parameters(element, type, name, object, fault);
}

static sw_status add_object(cJSON *parent, const char *key, const cJSON *element, cJSON **object,
                            swi_fault *fault) {
    *object = cJSON_CreateObject();
    return swi_json_attach(parent, key, *object, swi_json_line(element), fault);
}

/* A valid operation has few keys, so one with more is left for the check that follows. */
static sw_status inherit(const cJSON *shared, cJSON *operation, swi_fault *fault) {
    enum {
        MOST_KEYS = 32
    };
    int own = cJSON_GetArraySize(operation);
    for (const cJSON *member = shared->child; member; member = member->next) {
        bool replaced = false;
        const cJSON *given = operation->child;
        for (int i = 0; i < own && i < MOST_KEYS; i++, given = given->next)
            replaced |= swi_key_is(given, member->string);
        if (!replaced)
            SW_TRY(swi_json_attach_copy(operation, member->string, member, fault));
    }
    return SW_OK;
}

/* Its own parameters replace those of the operator that it names. */
static sw_status add_operation(const cJSON *element, swi_labels *operators, cJSON *chain,
                               swi_fault *fault) {
    cJSON *operation = NULL;
    SW_TRY(add_object(chain, NULL, element, &operation, fault));
    const cJSON *name = attribute(element, "operator");
    if (!name)
        return fill_typed(element, NULL, operation, fault);
    if (attribute(element, "type"))
        return SWI_FAULT(fault, element, "<operation> takes a type or an operator, not both");
    SW_TRY(add_parameters(element, name, NULL, operation, fault));
    const cJSON *named = NULL;
    if (swi_labels_use(operators, name->valuestring, swi_json_line(name), 0, &named, fault) !=
        SW_OK)
        return swi_add_context(fault->error, "operator");
    cJSON *shared = cJSON_CreateObject();
    if (!shared)
        return SW_NO_MEMORY(fault->error);
    sw_status status = fill_typed(named, attribute(named, "name"), shared, fault);
    if (status == SW_OK)
        status = inherit(shared, operation, fault);
    cJSON_Delete(shared);
    return status;
}

static sw_status add_variable(const cJSON *element, swi_labels *operators, cJSON *operations,
                              swi_fault *fault) {
    const cJSON *name = NULL;
    SW_TRY(require(element, "name", &name, fault));
    cJSON *chain = cJSON_CreateArray();
    SW_TRY(swi_json_attach(operations, name->valuestring, chain, swi_json_line(element), fault));
    for (const cJSON *member = element->child; member; member = member->next)
        if (is_element(member, "operation"))
            SW_TRY(add_operation(member, operators, chain, fault));
        else if (member != name)
            return refuse_member(element, member, "a name and <operation>", fault);
    return SW_OK;
}

static sw_status add_engine(const cJSON *element, cJSON *section, swi_fault *fault) {
    const cJSON *first = swi_member(section, "engine");
    if (first)
        return SWI_FAULT(fault, element, "a second <engine>; the first is on line %d",
                         swi_json_line(first));
    const cJSON *type = NULL;
    cJSON *parameters = NULL;
    SW_TRY(require(element, "type", &type, fault));
    SW_TRY(swi_json_attach_copy(section, "engine", type, fault));
    SW_TRY(add_object(section, "parameters", element, &parameters, fault));
    return add_parameters(element, type, NULL, parameters, fault);
}

static sw_status reduce_io(const cJSON *io, swi_labels *operators, cJSON *section,
                           swi_fault *fault) {
    cJSON *transports = cJSON_CreateArray();
    cJSON *operations = NULL;
    SW_TRY(swi_json_attach(section, "transports", transports, swi_json_line(io), fault));
    SW_TRY(add_object(section, "operations", io, &operations, fault));
    const cJSON *name = attribute(io, "name");
    for (const cJSON *member = io->child; member; member = member->next) {
        cJSON *transport = NULL;
        if (is_element(member, "engine")) {
            SW_TRY(add_engine(member, section, fault));
        } else if (is_element(member, "variable")) {
            SW_TRY(add_variable(member, operators, operations, fault));
        } else if (is_element(member, "transport")) {
            SW_TRY(add_object(transports, NULL, member, &transport, fault));
            SW_TRY(fill_typed(member, NULL, transport, fault));
        } else if (member != name) {
            return refuse_member(io, member, "a name, <engine>, <transport> and <variable>", fault);
        }
    }
    return SW_OK;
}

static sw_status find_operators(const cJSON *root, swi_labels *operators, swi_fault *fault) {
    for (const cJSON *child = root->child; child; child = child->next) {
        const cJSON *name = NULL;
        if (!is_element(child, "operator"))
            continue;
        SW_TRY(require(child, "name", &name, fault));
        size_t before = operators->map.count;
        SW_TRY(swi_labels_define(operators, name->valuestring, child, fault));
        if (operators->map.count == before)
            return SWI_FAULT(fault, child, "duplicate operator %s",
                             swi_quote(name->valuestring).text);
    }
    return SW_OK;
}

static sw_status reduce(const cJSON *root, const cJSON *io, cJSON *section, swi_fault *fault) {
    swi_labels operators = {0};
    sw_status status = find_operators(root, &operators, fault);
    if (status == SW_OK)
        status = reduce_io(io, &operators, section, fault);
    swi_labels_free(&operators);
    return status;
}

static sw_status name_of(const cJSON *child, const char **name, swi_fault *fault) {
    const cJSON *found = NULL;
    if (!is_element(child, "io"))
        return SW_OK;
    SW_TRY(require(child, "name", &found, fault));
    *name = found->valuestring;
    return SW_OK;
}

static sw_status parse(swi_bytes *text, cJSON **root, swi_fault *fault) {
    SW_TRY(swi_xml_parse(text, root, fault));
    if (!is_element(*root, "adios-config"))
        return SWI_FAULT(fault, *root, "expected ADIOS2's <adios-config>, not the element %s",
                         swi_quote((*root)->string).text);
    for (const cJSON *child = (*root)->child; child; child = child->next)
        if (!cJSON_IsString(child) && !is_element(child, "io") && !is_element(child, "operator"))
            return refuse_member(*root, child, "<io> and <operator>", fault);
    return SW_OK;
}

const swi_adios2_format swi_adios2_xml = {parse, name_of, reduce};
