#include "params/xml_tree.h"

#include <expat.h>

#include "base/utf8.h"
#include "json/lexer.h"

typedef struct builder {
    XML_Parser parser;
    swi_fault *fault;
    sw_status status; /* expat may call on after it is told to stop */
    int depth;
    cJSON *open[SWI_MAX_DEPTH + 1]; /* the first holds the root */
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
        return swi_json_too_deep(line, self->fault);
    cJSON *element = cJSON_CreateObject();
    SW_TRY(swi_json_attach(self->open[self->depth], tag, element, line, self->fault));
    self->open[++self->depth] = element;
    for (; *attributes; attributes += 2)
        SW_TRY(swi_json_attach(element, attributes[0], cJSON_CreateString(attributes[1]), line,
                               self->fault));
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
        stop_on(self, swi_json_attach(self->open[self->depth], SWI_XML_TEXT, cJSON_CreateNull(),
                                      current_line(self), self->fault));
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name;
    builder *self = context;
    if (self->status == SW_OK && (system_id || public_id || has_subset))
        stop_on(self, SWI_FAULT_AT(self->fault, current_line(self),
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

/* ADIOS2 takes any bytes in a comment, "--" included, a declaration that is not at the very
 * start, and a query as a second root. Returns the encoding, or NULL to believe the declaration. */
static const char *forgive(swi_bytes *text) {
    blank_out(text, swi_string("<!--"), swi_string("-->"));
    blank_out(text, swi_string("<adios-query"), swi_string("</adios-query>"));
    if (!sw_utf8_valid(text->data, text->size))
        return NULL;
    blank_out(text, swi_string("<?xml "), swi_string("?>"));
    return "UTF-8";
}

static sw_status refuse_syntax(const builder *self, sw_string text) {
    enum XML_Error code = XML_GetErrorCode(self->parser);
    if (code == XML_ERROR_NO_MEMORY)
        return SW_NO_MEMORY(self->fault->error);
    int line = current_line(self);
    const cJSON *open = self->open[self->depth];
    if (self->depth > 0 && (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_TAG_MISMATCH))
        return SWI_FAULT_AT(self->fault, line, "the element %s from line %d is not closed",
                            swi_quote(open->string).text, swi_json_line(open));
    XML_Index offset = XML_GetCurrentByteIndex(self->parser);
    return swi_refuse_syntax("XML", XML_ErrorString(code), text, offset < 0 ? 0 : (size_t)offset,
                             line, self->fault);
}

static sw_status build(builder *self, swi_bytes *text) {
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, on_start, on_end);
    XML_SetCharacterDataHandler(self->parser, on_text);
    XML_SetStartDoctypeDeclHandler(self->parser, on_doctype);
    if (XML_Parse(self->parser, text->data, (int)text->size, XML_TRUE) == XML_STATUS_OK)
        return SW_OK;
    return self->status != SW_OK ? self->status : refuse_syntax(self, swi_bytes_view(text));
}

sw_status swi_xml_parse(swi_bytes *text, cJSON **root, swi_fault *fault) {
    *root = NULL;
    if (text->size == 0)
        return SWI_FAULT_AT(fault, 1, "it is empty");
    builder self = {XML_ParserCreate(forgive(text)), fault, .open = {cJSON_CreateObject()}};
    sw_status status =
        self.parser && self.open[0] ? build(&self, text) : SW_NO_MEMORY(fault->error);
    *root = cJSON_DetachItemFromArray(self.open[0], 0);
    cJSON_Delete(self.open[0]);
    XML_ParserFree(self.parser);
    return status;
}
