#include "params/yaml_tree.h"

#include <yaml.h>

#include "params/labels.h"

#define MOST_DIRECTIVES 64

typedef struct builder {
    yaml_parser_t parser;
    sw_string text;
    swi_labels anchors;
    swi_fault *fault;
} builder;

static int line_of(const yaml_event_t *event) {
    return (int)event->start_mark.line + 1;
}

static int line_at(sw_string text, size_t offset) {
    int line = 1;
    for (size_t i = 0; i < offset && i + 1 < text.size; i++)
        line += text.data[i] == '\n' || (text.data[i] == '\r' && text.data[i + 1] != '\n');
    return line;
}

/* libyaml's marks count characters, and not a byte order mark. */
static size_t offset_of(sw_string text, size_t characters) {
    size_t at = swi_starts_with(text, swi_string("\xef\xbb\xbf")) ? 3 : 0;
    for (; at < text.size; at++)
        if ((text.data[at] & 0xc0) != 0x80 && characters-- == 0)
            break;
    return at;
}

/* Release the event with yaml_event_delete. */
static sw_status next_event(builder *self, yaml_event_t *event) {
    const yaml_parser_t *parser = &self->parser;
    if (yaml_parser_parse(&self->parser, event))
        return SW_OK;
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return SW_NO_MEMORY(self->fault->error);
    size_t offset = parser->error == YAML_READER_ERROR
                        ? parser->problem_offset
                        : offset_of(self->text, parser->problem_mark.index);
    /* Text copied from a page brings these, and the parser stumbles only later. */
    const char *hard_space =
        memmem(self->text.data, swi_min(offset, self->text.size), ":\u00a0", 3);
    if (hard_space)
        return SWI_FAULT_AT(self->fault,
                            line_at(self->text, (size_t)(hard_space - self->text.data)),
                            "a non-breaking space follows the colon; type an ordinary one");
    bool at_tab = offset < self->text.size && self->text.data[offset] == '\t';
    return swi_refuse_syntax("YAML", at_tab ? "indent with spaces, not tabs" : parser->problem,
                             self->text, offset, line_at(self->text, offset), self->fault);
}

static sw_status scalar_text(builder *self, const yaml_event_t *event, const char **text) {
    if (event->type != YAML_SCALAR_EVENT)
        return SWI_FAULT_AT(self->fault, line_of(event), "a key must be plain text");
    *text = (const char *)event->data.scalar.value;
    if (strlen(*text) != event->data.scalar.length)
        return SWI_FAULT_AT(self->fault, line_of(event), "text cannot hold a NUL");
    return SW_OK;
}

/* Where a node goes. Its line is its key's, if it has one. */
typedef struct slot {
    cJSON *parent;
    const char *key;
    int line, depth;
} slot;

static sw_status add_node(builder *self, const yaml_event_t *event, slot place);

static sw_status add_pair(builder *self, const yaml_event_t *key, slot place) {
    yaml_event_t value;
    SW_TRY(scalar_text(self, key, &place.key));
    SW_TRY(next_event(self, &value));
    sw_status status = add_node(self, &value, place);
    yaml_event_delete(&value);
    return status;
}

static sw_status add_children(builder *self, cJSON *parent, int depth) {
    for (bool ended = false; !ended;) {
        yaml_event_t event;
        SW_TRY(next_event(self, &event));
        ended = event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        slot place = {parent, NULL, line_of(&event), depth};
        sw_status status = ended                    ? SW_OK
                           : cJSON_IsObject(parent) ? add_pair(self, &event, place)
                                                    : add_node(self, &event, place);
        yaml_event_delete(&event);
        SW_TRY(status);
    }
    return SW_OK;
}

/* Gives a node without its children, or NULL for want of memory. */
static sw_status create_node(builder *self, const yaml_event_t *event, slot place, cJSON **node,
                             const yaml_char_t **anchor) {
    if (event->type == YAML_ALIAS_EVENT) {
        const cJSON *original = NULL;
        if (swi_labels_use(&self->anchors, (const char *)event->data.alias.anchor, line_of(event),
                           place.depth, &original, self->fault) != SW_OK)
            return swi_add_context(self->fault->error, "alias");
        *node = cJSON_Duplicate(original, true);
    } else if (event->type == YAML_SCALAR_EVENT) {
        const char *text = NULL;
        SW_TRY(scalar_text(self, event, &text));
        bool omitted = !*text && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        *node = omitted ? cJSON_CreateNull() : cJSON_CreateString(text);
        *anchor = event->data.scalar.anchor;
    } else if (place.depth == SWI_MAX_DEPTH) {
        return swi_json_too_deep(line_of(event), self->fault);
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
    SW_TRY(swi_json_attach(place.parent, place.key, node, place.line, self->fault));
    if (event->type == YAML_MAPPING_START_EVENT || event->type == YAML_SEQUENCE_START_EVENT)
        SW_TRY(add_children(self, node, place.depth + 1));
    /* Only now, so that a node cannot hold itself. */
    return anchor ? swi_labels_define(&self->anchors, (const char *)anchor, node, self->fault)
                  : SW_OK;
}

static sw_status add_documents(builder *self, cJSON *documents) {
    for (bool ended = false; !ended;) {
        yaml_event_t event;
        SW_TRY(next_event(self, &event));
        ended = event.type == YAML_STREAM_END_EVENT;
        bool is_frame = ended || event.type == YAML_STREAM_START_EVENT ||
                        event.type == YAML_DOCUMENT_START_EVENT ||
                        event.type == YAML_DOCUMENT_END_EVENT;
        sw_status status =
            is_frame ? SW_OK : add_node(self, &event, (slot){documents, NULL, line_of(&event), 0});
        yaml_event_delete(&event);
        SW_TRY(status);
    }
    if (!documents->child)
        return SWI_FAULT_AT(self->fault, 1, "it is empty");
    for (const cJSON *extra = documents->child->next; extra; extra = extra->next)
        if (!cJSON_IsNull(extra))
            return SWI_FAULT(self->fault, extra, "a second document; remove the --- before it");
    return SW_OK;
}

/* libyaml compares each with all the others before it reports any. */
static sw_status check_directives(sw_string text, swi_fault *fault) {
    int count = 0;
    for (size_t at = 0; at < text.size; at++)
        if (swi_starts_with((sw_string){text.data + at, text.size - at}, swi_string("%TAG")) &&
            ++count > MOST_DIRECTIVES)
            return SWI_FAULT_AT(fault, line_at(text, at), "more than %d %%TAG directives",
                                MOST_DIRECTIVES);
    return SW_OK;
}

sw_status swi_yaml_parse(sw_string text, cJSON **root, swi_fault *fault) {
    builder self = {.text = text.data ? text : swi_string(""), .fault = fault};
    *root = NULL;
    SW_TRY(check_directives(self.text, fault));
    if (!yaml_parser_initialize(&self.parser))
        return SW_NO_MEMORY(fault->error);
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)self.text.data, text.size);
    cJSON *documents = cJSON_CreateArray();
    sw_status status = documents ? add_documents(&self, documents) : SW_NO_MEMORY(fault->error);
    *root = cJSON_DetachItemFromArray(documents, 0);
    cJSON_Delete(documents);
    swi_labels_free(&self.anchors);
    yaml_parser_delete(&self.parser);
    return status;
}
