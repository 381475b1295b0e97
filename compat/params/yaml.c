/* Reads ADIOS2's YAML file:
 *
 * - IO: name
 *   Engine: {Type: engine, key: value}
 *   Transports: [{Type: File, key: value}]
 *   Variables: [{Variable: name, Operations: [{Type: operator, key: value}]}] */
#include <yaml.h>

#include "compat/params/tree.h"

/* ---- From text to a tree ----
 *
 * Every scalar is a string, so that "Type: Null" names an engine; only an omitted value is null.
 * The tree is built from events because yaml_parser_load has no limit on depth. */

#define MOST_DIRECTIVES 64

typedef struct builder {
    yaml_parser_t parser;
    sw_string text;
    swi_anchors anchors;
    swi_diagnostic *diag;
} builder;

static int line_of(const yaml_event_t *event) {
    return (int)event->start_mark.line + 1;
}

static int line_at(sw_string text, size_t offset) {
    return 1 + swi_count_line_ends(text.data, swi_min(offset, text.size));
}

/* Release the event with yaml_event_delete. */
static sw_status next_event(builder *self, yaml_event_t *event) {
    const yaml_parser_t *parser = &self->parser;
    if (yaml_parser_parse(&self->parser, event))
        return SW_OK;
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return SW_NO_MEMORY(self->diag->error);
    sw_string text = self->text;
    /* At the end of the text, libyaml's mark is on a line that does not exist. */
    sw_string filled = swi_trim(text);
    int last_line = line_at(text, (size_t)(filled.data - text.data) + filled.size);
    int line = (int)swi_min(parser->problem_mark.line + 1, (uint64_t)last_line);
    size_t column = parser->problem_mark.column;
    if (parser->error == YAML_READER_ERROR) { /* A bad byte has an offset and no mark. */
        line = parser->encoding == YAML_UTF8_ENCODING ? line_at(text, parser->problem_offset) : 0;
        column = parser->problem_offset - (size_t)(swi_text_line(text, line).data - text.data);
    }
    /* Text that is copied from a web page has these spaces, and libyaml fails only further on. */
    const char *hard_space = memmem(text.data, text.size, ":\u00a0", 3);
    int space_line = hard_space ? line_at(text, (size_t)(hard_space - text.data)) : line + 1;
    if (space_line <= line)
        return SWI_REFUSE_AT(self->diag, space_line,
                             "a non-breaking space follows the colon; type an ordinary one");
    sw_string shown = swi_text_line(text, line);
    bool at_tab = column < shown.size && shown.data[column] == '\t';
    return swi_refuse_syntax("YAML", at_tab ? "indent with spaces, not tabs" : parser->problem,
                             text, line, column + 1, self->diag);
}

static sw_status scalar_text(builder *self, const yaml_event_t *event, const char **text) {
    if (event->type != YAML_SCALAR_EVENT)
        return SWI_REFUSE_AT(self->diag, line_of(event), "a key must be plain text");
    *text = (const char *)event->data.scalar.value;
    if (strlen(*text) != event->data.scalar.length)
        return SWI_REFUSE_AT(self->diag, line_of(event), "text cannot hold a NUL");
    return SW_OK;
}

/* Where a node goes in the tree. A node that has a key gets the key's line. */
typedef struct slot {
    cJSON *parent;
    const char *key;
    int line, depth;
} slot;

static sw_status add_node(builder *self, const yaml_event_t *event, slot place);

static sw_status add_pair(builder *self, const yaml_event_t *key, slot place) {
    SWI_AUTO(yaml_event_delete) yaml_event_t value = {0};
    SW_TRY(scalar_text(self, key, &place.key));
    SW_TRY(next_event(self, &value));
    return add_node(self, &value, place);
}

static sw_status add_children(builder *self, cJSON *parent, int depth) {
    for (;;) {
        SWI_AUTO(yaml_event_delete) yaml_event_t event = {0};
        SW_TRY(next_event(self, &event));
        if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT)
            return SW_OK;
        slot place = {parent, NULL, line_of(&event), depth};
        SW_TRY((cJSON_IsObject(parent) ? add_pair : add_node)(self, &event, place));
    }
}

/* Gives a node without its children, or NULL if memory ran out. */
static sw_status create_node(builder *self, const yaml_event_t *event, slot place, cJSON **node,
                             const yaml_char_t **anchor) {
    if (event->type == YAML_ALIAS_EVENT) {
        const cJSON *original = NULL;
        if (swi_anchors_use(&self->anchors, (const char *)event->data.alias.anchor, line_of(event),
                            place.depth, &original, self->diag) != SW_OK)
            return swi_add_context(self->diag->error, "alias");
        *node = cJSON_Duplicate(original, true);
    } else if (event->type == YAML_SCALAR_EVENT) {
        const char *text = NULL;
        SW_TRY(scalar_text(self, event, &text));
        bool omitted = !*text && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        *node = omitted ? cJSON_CreateNull() : cJSON_CreateString(text);
        *anchor = event->data.scalar.anchor;
    } else if (place.depth == SWI_MAX_DEPTH) {
        return SWI_TOO_DEEP(self->diag, line_of(event));
    } else if (event->type == YAML_MAPPING_START_EVENT) {
        *node = cJSON_CreateObject();
        *anchor = event->data.mapping_start.anchor;
    } else {
        *node = cJSON_CreateArray();
        *anchor = event->data.sequence_start.anchor;
    }
    return SW_OK;
}

static sw_status add_node(builder *self, const yaml_event_t *event, slot place) {
    cJSON *node = NULL;
    const yaml_char_t *anchor = NULL;
    SW_TRY(create_node(self, event, place, &node, &anchor));
    SW_TRY(swi_tree_add(place.parent, place.key, node, place.line, self->diag));
    if (event->type == YAML_MAPPING_START_EVENT || event->type == YAML_SEQUENCE_START_EVENT)
        SW_TRY(add_children(self, node, place.depth + 1));
    /* The anchor is defined after the children, so that a node cannot hold itself. */
    return anchor ? swi_anchors_define(&self->anchors, (const char *)anchor, node, self->diag)
                  : SW_OK;
}

static sw_status add_documents(builder *self, cJSON *documents) {
    for (bool ended = false; !ended;) {
        SWI_AUTO(yaml_event_delete) yaml_event_t event = {0};
        SW_TRY(next_event(self, &event));
        ended = event.type == YAML_STREAM_END_EVENT;
        bool is_frame = ended || event.type == YAML_STREAM_START_EVENT ||
                        event.type == YAML_DOCUMENT_START_EVENT ||
                        event.type == YAML_DOCUMENT_END_EVENT;
        if (!is_frame)
            SW_TRY(add_node(self, &event, (slot){documents, NULL, line_of(&event), 0}));
    }
    if (!documents->child)
        return SWI_REFUSE_AT(self->diag, 1, "it is empty");
    for (const cJSON *extra = documents->child->next; extra; extra = extra->next)
        if (!cJSON_IsNull(extra))
            return SWI_REFUSE(self->diag, extra, "a second document; remove the --- before it");
    return SW_OK;
}

/* libyaml compares each %TAG directive with all the others before its first event, so a file full
 * of them would take minutes. */
static sw_status check_directives(sw_string text, swi_diagnostic *diag) {
    int count = 0;
    for (size_t at = 0; at < text.size; at++)
        if (swi_starts_with((sw_string){text.data + at, text.size - at}, swi_string("%TAG")) &&
            ++count > MOST_DIRECTIVES)
            return SWI_REFUSE_AT(diag, line_at(text, at), "more than %d %%TAG directives",
                                 MOST_DIRECTIVES);
    return SW_OK;
}

static sw_status build_tree(sw_string text, cJSON **root, swi_diagnostic *diag) {
    builder self = {.text = text.data ? text : swi_string(""), .diag = diag};
    *root = NULL;
    SW_TRY(check_directives(self.text, diag));
    if (!yaml_parser_initialize(&self.parser))
        return SW_NO_MEMORY(diag->error);
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)self.text.data, text.size);
    cJSON *documents = cJSON_CreateArray();
    sw_status status = documents ? add_documents(&self, documents) : SW_NO_MEMORY(diag->error);
    *root = cJSON_DetachItemFromArray(documents, 0);
    cJSON_Delete(documents);
    swi_anchors_free(&self.anchors);
    yaml_parser_delete(&self.parser);
    return status;
}

/* ---- From the tree to a section ---- */

static bool is_given(const cJSON *item) {
    return item && !cJSON_IsNull(item);
}

static sw_status add_engine(const cJSON *engine, cJSON *section, swi_diagnostic *diag) {
    if (!cJSON_IsObject(engine))
        return swi_refuse_value(engine, "lines such as \"Type: BP5\"", diag);
    cJSON *parameters = cJSON_CreateObject();
    SW_TRY(swi_tree_add(section, "parameters", parameters, swi_json_line(engine), diag));
    const cJSON *type = swi_member(engine, "Type");
    for (const cJSON *member = engine->child; member; member = member->next)
        if (member == type)
            SW_TRY(swi_tree_add_copy(section, "engine", member, diag));
        else if (swi_key_is(member, "Type"))
            return swi_json_duplicate(type, member, diag);
        else
            SW_TRY(swi_tree_add_copy(parameters, member->string, member, diag));
    return SW_OK;
}

static sw_status add_variables(const cJSON *variables, cJSON *section, swi_diagnostic *diag) {
    static const char *const keys[] = {"Variable", "Operations"};
    if (!cJSON_IsArray(variables))
        return swi_refuse_value(variables, "a list of \"- Variable: name\"", diag);
    cJSON *operations = cJSON_CreateObject();
    SW_TRY(swi_tree_add(section, "operations", operations, swi_json_line(variables), diag));
    for (const cJSON *variable = variables->child; variable; variable = variable->next) {
        const cJSON *members[2] = {0};
        if (!cJSON_IsString(swi_member(variable, keys[0])))
            return SWI_REFUSE(diag, variable, "each entry needs \"Variable: name\"");
        SW_TRY(swi_read_members(variable, SWI_WORDS(keys), members, diag));
        if (is_given(members[1]))
            SW_TRY(swi_tree_add_copy(operations, members[0]->valuestring, members[1], diag));
    }
    return SW_OK;
}

static sw_status to_section(const cJSON *root, const cJSON *io, cJSON *section,
                            swi_diagnostic *diag) {
    (void)root;
    static const char *const keys[] = {"IO", "Engine", "Variables", "Transports"};
    const cJSON *members[4] = {0};
    SW_TRY(swi_read_members(io, SWI_WORDS(keys), members, diag));
    const cJSON *engine = members[1];
    const cJSON *variables = members[2];
    const cJSON *transports = members[3];
    if (is_given(engine))
        SW_TRY(swi_add_key_context(engine, add_engine(engine, section, diag), diag));
    if (is_given(variables))
        SW_TRY(swi_add_key_context(variables, add_variables(variables, section, diag), diag));
    return transports ? swi_tree_add_copy(section, "transports", transports, diag) : SW_OK;
}

static sw_status name_of(const cJSON *child, const char **name, swi_diagnostic *diag) {
    const cJSON *found = swi_member(child, "IO");
    if (!found || !cJSON_IsString(found))
        return SWI_REFUSE(diag, child, "each entry needs \"IO: name\"");
    *name = found->valuestring;
    return SW_OK;
}

static sw_status parse(sw_string text, cJSON **root, swi_diagnostic *diag) {
    SW_TRY(build_tree(text, root, diag));
    if (!cJSON_IsArray(*root))
        return SWI_REFUSE(
            diag, *root,
            "expected ADIOS2's list of \"- IO: name\"; Stepwell's own keys go in JSON");
    return SW_OK;
}

const swi_adios2_syntax swi_adios2_yaml = {parse, name_of, to_section};
