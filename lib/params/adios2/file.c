#include "params/adios2/file.h"

#include <stdio.h>
#include <strings.h>

#include "params/adios2/section.h"
#include "json/lexer.h"

#define MOST_NAMES_SHOWN 6

/* JSON and YAML both may start with these. */
static sw_string skip_comment_lines(sw_string text) {
    size_t at = 0;
    for (bool in_comment = false; at < text.size; at++) {
        char c = text.data[at];
        if (c == '\n' || c == '\r')
            in_comment = false;
        else if (c == '#')
            in_comment = true;
        else if (!in_comment && c != ' ' && c != '\t')
            break;
    }
    return (sw_string){text.data + at, text.size - at};
}

const swi_adios2_format *swi_adios2_format_of(sw_string text, const char *path) {
    static const char *const yaml_starts[] = {"---", "- ", "-\n", "-\r", "%YAML"};
    sw_string start = skip_comment_lines(swi_trim(text.data ? text : swi_string("")));
    if (swi_starts_with(start, swi_string("<")))
        return &swi_adios2_xml;
    for (size_t i = 0; i < sizeof yaml_starts / sizeof *yaml_starts; i++)
        if (swi_starts_with(start, swi_string(yaml_starts[i])))
            return &swi_adios2_yaml;
    const char *extension = strrchr(path, '.');
    if (!extension || swi_starts_with(start, swi_string("{")))
        return NULL;
    if (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0)
        return &swi_adios2_yaml;
    return strcasecmp(extension, ".xml") == 0 ? &swi_adios2_xml : NULL;
}

typedef struct survey {
    const cJSON *chosen;
    const char *chosen_name;
    size_t count;
    char names[512];
} survey;

static void note_name(survey *found, const char *name) {
    size_t used = strlen(found->names);
    sw_quoted quoted = swi_quote(name);
    bool is_cut = used >= 3 && strcmp(found->names + used - 3, "...") == 0;
    bool fits = found->count < MOST_NAMES_SHOWN &&
                used + strlen(quoted.text) + sizeof ", , ..." <= sizeof found->names;
    if (!is_cut)
        (void)snprintf(found->names + used, sizeof found->names - used, "%s%s", used ? ", " : "",
                       fits ? quoted.text : "...");
    found->count++;
}

static sw_status find_io(const swi_adios2_format *format, const cJSON *root, const char *wanted,
                         survey *found, swi_fault *fault) {
    for (const cJSON *child = root->child; child; child = child->next) {
        const char *name = NULL;
        SW_TRY(format->name_of(child, &name, fault));
        if (!name)
            continue;
        note_name(found, name);
        if (wanted && strcmp(name, wanted) != 0)
            continue;
        if (wanted && found->chosen)
            return SWI_FAULT(fault, child, "duplicate IO %s, first given on line %d",
                             swi_quote(name).text, swi_json_line(found->chosen));
        found->chosen = child;
        found->chosen_name = name;
    }
    return SW_OK;
}

static sw_status apply_tree(const swi_adios2_format *format, const cJSON *root, const char *io,
                            bool required, struct swi_values *values, swi_fault *fault) {
    survey found = {0};
    SW_TRY(find_io(format, root, io, &found, fault));
    if (!io && found.count > 1)
        return SW_FAIL(fault->error, SW_E_PARAMETER,
                       "it has %zu IOs (%s); name one with io, --io or STEPWELL_IO", found.count,
                       found.names);
    if (io && required && !found.chosen)
        return SW_FAIL(fault->error, SW_E_PARAMETER, "there is no IO %s; it has %s",
                       swi_quote(io).text, found.count ? found.names : "none");
    if (!found.chosen)
        return SW_OK;
    cJSON *section = cJSON_CreateObject();
    if (!section)
        return SW_NO_MEMORY(fault->error);
    section->valueint = swi_json_line(found.chosen);
    sw_status status = format->reduce(root, found.chosen, section, fault);
    if (status == SW_OK)
        status = swi_adios2_apply(section, NULL, values, fault);
    cJSON_Delete(section);
    if (status != SW_OK)
        swi_add_context(fault->error, "IO %s", swi_quote(found.chosen_name).text);
    return status;
}

sw_status swi_adios2_apply_file(const swi_adios2_format *format, swi_bytes *text, const char *io,
                                bool required, struct swi_values *values, swi_fault *fault) {
    cJSON *root = NULL;
    sw_status status = format->parse(text, &root, fault);
    if (status == SW_OK)
        status = apply_tree(format, root, io, required, values, fault);
    cJSON_Delete(root);
    return status;
}
