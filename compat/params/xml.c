/* Reads ADIOS2's XML file:
 *
 * <adios-config>
 *   <operator name type> <parameter key value/> </operator>
 *   <io name>
 *     <engine type> <parameter/> </engine>
 *     <transport type> <parameter/> </transport>
 *     <variable name> <operation type|operator> <parameter/> </operation> </variable>
 *   </io>
 * </adios-config> */
#include <expat.h>

#include "compat/params/tree.h"

/* ---- From text to a tree ----
 *
 * An element is an object under its tag. It holds its attributes as strings, and then its elements.
 * Text, which no element should have, is marked by a member with this key. */
#define TEXT_KEY "#text"

typedef struct builder {
    XML_Parser parser;
    swi_diagnostic *diag;
    sw_status status; /* the first failure; expat may call a handler after it is told to stop */
    int depth;
    cJSON *open[SWI_MAX_DEPTH + 1]; /* the unclosed elements, after a holder of the root */
} builder;

static int current_line(const builder *self) {
    return (int)XML_GetCurrentLineNumber(self->parser);
}

static void stop_on(builder *self, sw_status status) {
    self->status = status;
    if (status != SW_OK)
        (void)XML_StopParser(self->parser, XML_FALSE);
}

static sw_status open_element(builder *self, const char *tag, const char **attributes) {
    int line = current_line(self);
    if (self->depth == SWI_MAX_DEPTH)
        return SWI_TOO_DEEP(self->diag, line);
    cJSON *element = cJSON_CreateObject();
    SW_TRY(swi_tree_add(self->open[self->depth], tag, element, line, self->diag));
    self->open[++self->depth] = element;
    for (; *attributes; attributes += 2)
        SW_TRY(swi_tree_add(element, attributes[0], cJSON_CreateString(attributes[1]), line,
                            self->diag));
    return SW_OK;
}

static void on_start(void *context, const char *tag, const char **attributes) {
    builder *self = context;
    if (self->status == SW_OK)
        stop_on(self, open_element(self, tag, attributes));
}

static void on_end(void *context, const char *tag) {
    (void)tag;
    builder *self = context;
    self->depth -= self->status == SW_OK;
}

static void on_text(void *context, const char *text, int size) {
    builder *self = context;
    if (self->status == SW_OK && swi_trim((sw_string){text, (size_t)size}).size > 0)
        stop_on(self, swi_tree_add(self->open[self->depth], TEXT_KEY, cJSON_CreateNull(),
                                   current_line(self), self->diag));
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name;
    builder *self = context;
    if (self->status == SW_OK && (system_id || public_id || has_subset))
        stop_on(self, SWI_REFUSE_AT(self->diag, current_line(self),
                                    "a DOCTYPE may not declare entities or name another file"));
}

/* Turns each stretch from `opening` to `closing` into spaces, and keeps its lines. */
static void blank_out(swi_bytes *text, sw_string opening, sw_string closing) {
    char *end = text->data + text->size;
    for (char *at = text->data;
         (at = memmem(at, (size_t)(end - at), opening.data, opening.size));) {
        char *inside = at + opening.size;
        char *last = memmem(inside, (size_t)(end - inside), closing.data, closing.size);
        if (!last)
            return;
        for (; at < last + closing.size; at++)
            if (*at != '\n' && *at != '\r')
                *at = ' ';
    }
}

/* Blanks what ADIOS2 takes and XML does not: any bytes in a comment, "--" included, a declaration
 * that is not at the very start, and a query as a second root.
 *
 * Returns the encoding to tell expat. An editor that converts a file leaves its declaration alone,
 * so that is believed (NULL) only for text that is not UTF-8. expat tells UTF-16 by itself. */
static const char *blank_nonstandard(swi_bytes *text) {
    blank_out(text, swi_string("<!--"), swi_string("-->"));
    blank_out(text, swi_string("<adios-query"), swi_string("</adios-query>"));
    if (swi_starts_with(swi_bytes_view(text), swi_string("<?xml")) &&
        !sw_utf8_valid(text->data, text->size))
        return NULL;
    blank_out(text, swi_string("<?xml "), swi_string("?>"));
    return "UTF-8";
}

static sw_status refuse_syntax(const builder *self, sw_string text) {
    enum XML_Error code = XML_GetErrorCode(self->parser);
    if (code == XML_ERROR_NO_MEMORY)
        return SW_NO_MEMORY(self->diag->error);
    int line = current_line(self);
    const cJSON *open = self->open[self->depth];
    if (self->depth > 0 && (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_TAG_MISMATCH))
        return SWI_REFUSE_AT(self->diag, line, "the element %s from line %d is not closed",
                             swi_quote(open->string).text, swi_json_line(open));
    return swi_refuse_syntax("XML", XML_ErrorString(code), text, line,
                             XML_GetCurrentColumnNumber(self->parser) + 1, self->diag);
}

static sw_status run_parser(builder *self, sw_string text) {
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, on_start, on_end);
    XML_SetCharacterDataHandler(self->parser, on_text);
    XML_SetStartDoctypeDeclHandler(self->parser, on_doctype);
    if (XML_Parse(self->parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK)
        return SW_OK;
    return self->status != SW_OK ? self->status : refuse_syntax(self, text);
}

static sw_status build_tree(sw_string text, cJSON **root, swi_diagnostic *diag) {
    SWI_AUTO(swi_bytes_free) swi_bytes copy = {0};
    *root = NULL;
    if (text.size == 0)
        return SWI_REFUSE_AT(diag, 1, "it is empty");
    SW_TRY(swi_bytes_assign(&copy, text, diag->error));
    builder self = {XML_ParserCreate(blank_nonstandard(&copy)), diag,
                    .open = {cJSON_CreateObject()}};
    sw_status status = self.parser && self.open[0] ? run_parser(&self, swi_bytes_view(&copy))
                                                   : SW_NO_MEMORY(diag->error);
    *root = cJSON_DetachItemFromArray(self.open[0], 0);
    cJSON_Delete(self.open[0]);
    XML_ParserFree(self.parser);
    return status;
}

/* ---- From the tree to a section ---- */

static bool is_element(const cJSON *member, const char *tag) {
    return cJSON_IsObject(member) && swi_key_is(member, tag);
}

static const cJSON *attribute(const cJSON *element, const char *name) {
    const cJSON *found = swi_member(element, name);
    return cJSON_IsString(found) ? found : NULL;
}

static sw_status require(const cJSON *element, const char *name, const cJSON **found,
                         swi_diagnostic *diag) {
    *found = attribute(element, name);
    if (!*found)
        return SWI_REFUSE(diag, element, "<%s> needs the attribute %s", element->string, name);
    return SW_OK;
}

/* ADIOS2 skips what it does not expect, which hides typing mistakes. Here they are errors. */
static sw_status refuse_member(const cJSON *element, const cJSON *member, const char *expected,
                               swi_diagnostic *diag) {
    if (strcmp(member->string, TEXT_KEY) == 0)
        return SWI_REFUSE(diag, member, "<%s> takes %s, not text", element->string, expected);
    return SWI_REFUSE(diag, member, "<%s> takes %s, not the %s %s", element->string, expected,
                      cJSON_IsObject(member) ? "element" : "attribute",
                      swi_quote(member->string).text);
}

static sw_status add_parameter(const cJSON *element, cJSON *object, swi_diagnostic *diag) {
    const cJSON *key = NULL;
    const cJSON *value = NULL;
    SW_TRY(require(element, "key", &key, diag));
    if (require(element, "value", &value, diag) != SW_OK)
        return swi_add_context(diag->error, "%s", swi_quote(key->valuestring).text);
    for (const cJSON *member = element->child; member; member = member->next)
        if (member != key && member != value)
            return refuse_member(element, member, "a key and a value", diag);
    return swi_tree_add_copy(object, key->valuestring, value, diag);
}

/* Adds an element's parameters to `object`. `first` and `second` are attributes to allow. */
static sw_status add_parameters(const cJSON *element, const cJSON *first, const cJSON *second,
                                cJSON *object, swi_diagnostic *diag) {
    for (const cJSON *member = element->child; member; member = member->next)
        if (is_element(member, "parameter"))
            SW_TRY(add_parameter(member, object, diag));
        else if (member != first && member != second)
            return refuse_member(element, member, "a type and <parameter>", diag);
    return SW_OK;
}

/* Fills `object` with the type and the parameters. `name` is an attribute to allow, or NULL. */
static sw_status fill_typed(const cJSON *element, const cJSON *name, cJSON *object,
                            swi_diagnostic *diag) {
    const cJSON *type = NULL;
    SW_TRY(require(element, "type", &type, diag));
    SW_TRY(swi_tree_add_copy(object, "type", type, diag));
    return add_parameters(element, type, name, object, diag);
}

static sw_status add_object(cJSON *parent, const char *key, const cJSON *element, cJSON **object,
                            swi_diagnostic *diag) {
    *object = cJSON_CreateObject();
    return swi_tree_add(parent, key, *object, swi_json_line(element), diag);
}

/* Adds to an operation the keys of a named operator that it lacks. Only its first keys are
 * compared, which bounds the time: an operation with more is refused when its keys are checked. */
static sw_status inherit(const cJSON *shared, cJSON *operation, swi_diagnostic *diag) {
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
            SW_TRY(swi_tree_add_copy(operation, member->string, member, diag));
    }
    return SW_OK;
}

/* An operation's own parameters replace those of the operator that it names. */
static sw_status add_operation(const cJSON *element, swi_anchors *operators, cJSON *chain,
                               swi_diagnostic *diag) {
    cJSON *operation = NULL;
    SW_TRY(add_object(chain, NULL, element, &operation, diag));
    const cJSON *name = attribute(element, "operator");
    if (!name)
        return fill_typed(element, NULL, operation, diag);
    if (attribute(element, "type"))
        return SWI_REFUSE(diag, element, "<operation> takes a type or an operator, not both");
    SW_TRY(add_parameters(element, name, NULL, operation, diag));
    const cJSON *named = NULL;
    if (swi_anchors_use(operators, name->valuestring, swi_json_line(name), 0, &named, diag) !=
        SW_OK)
        return swi_add_context(diag->error, "operator");
    SWI_AUTO_JSON shared = cJSON_CreateObject();
    if (!shared)
        return SW_NO_MEMORY(diag->error);
    SW_TRY(fill_typed(named, attribute(named, "name"), shared, diag));
    return inherit(shared, operation, diag);
}

static sw_status add_variable(const cJSON *element, swi_anchors *operators, cJSON *operations,
                              swi_diagnostic *diag) {
    const cJSON *name = NULL;
    SW_TRY(require(element, "name", &name, diag));
    cJSON *chain = cJSON_CreateArray();
    SW_TRY(swi_tree_add(operations, name->valuestring, chain, swi_json_line(element), diag));
    for (const cJSON *member = element->child; member; member = member->next)
        if (is_element(member, "operation"))
            SW_TRY(add_operation(member, operators, chain, diag));
        else if (member != name)
            return refuse_member(element, member, "a name and <operation>", diag);
    return SW_OK;
}

static sw_status add_engine(const cJSON *element, cJSON *section, swi_diagnostic *diag) {
    const cJSON *first = swi_member(section, "engine");
    if (first)
        return SWI_REFUSE(diag, element, "a second <engine>; the first is on line %d",
                          swi_json_line(first));
    const cJSON *type = NULL;
    cJSON *parameters = NULL;
    SW_TRY(require(element, "type", &type, diag));
    SW_TRY(swi_tree_add_copy(section, "engine", type, diag));
    SW_TRY(add_object(section, "parameters", element, &parameters, diag));
    return add_parameters(element, type, NULL, parameters, diag);
}

static sw_status find_operators(const cJSON *root, swi_anchors *operators, swi_diagnostic *diag) {
    for (const cJSON *child = root->child; child; child = child->next) {
        const cJSON *name = NULL;
        if (!is_element(child, "operator"))
            continue;
        SW_TRY(require(child, "name", &name, diag));
        size_t before = operators->map.count;
        SW_TRY(swi_anchors_define(operators, name->valuestring, child, diag));
        if (operators->map.count == before)
            return SWI_REFUSE(diag, child, "duplicate operator %s",
                              swi_quote(name->valuestring).text);
    }
    return SW_OK;
}

static sw_status to_section(const cJSON *root, const cJSON *io, cJSON *section,
                            swi_diagnostic *diag) {
    SWI_AUTO(swi_anchors_free) swi_anchors operators = {0};
    SW_TRY(find_operators(root, &operators, diag));
    cJSON *transports = cJSON_CreateArray();
    cJSON *operations = NULL;
    SW_TRY(swi_tree_add(section, "transports", transports, swi_json_line(io), diag));
    SW_TRY(add_object(section, "operations", io, &operations, diag));
    const cJSON *name = attribute(io, "name");
    for (const cJSON *member = io->child; member; member = member->next) {
        cJSON *transport = NULL;
        if (is_element(member, "engine")) {
            SW_TRY(add_engine(member, section, diag));
        } else if (is_element(member, "variable")) {
            SW_TRY(add_variable(member, &operators, operations, diag));
        } else if (is_element(member, "transport")) {
            SW_TRY(add_object(transports, NULL, member, &transport, diag));
            SW_TRY(fill_typed(member, NULL, transport, diag));
        } else if (member != name) {
            return refuse_member(io, member, "a name, <engine>, <transport> and <variable>", diag);
        }
    }
    return SW_OK;
}

static sw_status name_of(const cJSON *child, const char **name, swi_diagnostic *diag) {
    const cJSON *found = NULL;
    if (!is_element(child, "io"))
        return SW_OK;
    SW_TRY(require(child, "name", &found, diag));
    *name = found->valuestring;
    return SW_OK;
}

static sw_status parse(sw_string text, cJSON **root, swi_diagnostic *diag) {
    SW_TRY(build_tree(text, root, diag));
    if (!is_element(*root, "adios-config"))
        return SWI_REFUSE(diag, *root, "expected ADIOS2's <adios-config>, not the element %s",
                          swi_quote((*root)->string).text);
    for (const cJSON *child = (*root)->child; child; child = child->next)
        if (!cJSON_IsString(child) && !is_element(child, "io") && !is_element(child, "operator"))
            return refuse_member(*root, child, "<io> and <operator>", diag);
    return SW_OK;
}

const swi_adios2_syntax swi_adios2_xml = {parse, name_of, to_section};
