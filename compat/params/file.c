/* Tells ADIOS2's run-time files from JSON, and picks the IO to translate. */
#include <stdio.h>
#include <strings.h>

#include "compat/params/translate.h"
#include "compat/params/tree.h"

#define MOST_NAMES_SHOWN 6

/* JSON and YAML may both start with blank lines and # comments. */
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

/* NULL means JSON. Text that starts in no known way, as UTF-16 does, goes by its extension. */
static const swi_adios2_syntax *syntax_of(const char *path, sw_string text) {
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

bool swi_compat_is_file(const char *path, sw_string text) {
    return syntax_of(path, text) != NULL;
}

/* The IOs of a file, with the first few names for a message. */
typedef struct io_list {
    const cJSON *chosen;
    const char *chosen_name;
    size_t count;
    char names[512];
} io_list;

static void note_name(io_list *found, const char *name) {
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

static sw_status find_io(const swi_adios2_syntax *syntax, const cJSON *root, const char *wanted,
                         io_list *found, swi_diagnostic *diag) {
    for (const cJSON *child = root->child; child; child = child->next) {
        const char *name = NULL;
        SW_TRY(syntax->name_of(child, &name, diag));
        if (!name)
            continue;
        note_name(found, name);
        if (wanted && strcmp(name, wanted) != 0)
            continue;
        if (wanted && found->chosen)
            return SWI_REFUSE(diag, child, "duplicate IO %s, first given on line %d",
                              swi_quote(name).text, swi_json_line(found->chosen));
        found->chosen = child;
        found->chosen_name = name;
    }
    return SW_OK;
}

/* A program that sets ADIOS2's parameters in code expects, as in ADIOS2, that an IO which the file
 * lacks gets nothing from it. For any other program the name is probably misspelt. */
static sw_status check_missing_io(const char *io, sw_string in_code, const io_list *found,
                                  sw_error *error) {
    SWI_AUTO_JSON root = NULL;
    if (swi_json_parse(in_code, &root, &(swi_diagnostic){.error = error}) == SW_E_MEMORY)
        return SW_E_MEMORY;
    if (cJSON_IsObject(swi_member(root, "adios2")))
        return SW_OK;
    return SW_FAIL(error, SW_E_PARAMETER, "there is no IO %s; it has %s", swi_quote(io).text,
                   found->count ? found->names : "none");
}

sw_status swi_compat_translate_file(const char *path, sw_string text, const char *io,
                                    sw_string in_code, swi_compat_open open, cJSON **params,
                                    swi_diagnostic *diag) {
    const swi_adios2_syntax *syntax = syntax_of(path, text);
    SWI_AUTO_JSON root = NULL;
    *params = NULL;
    SW_TRY(syntax->parse(text, &root, diag));
    io_list found = {0};
    SW_TRY(find_io(syntax, root, io, &found, diag));
    if (!io && found.count > 1)
        return SW_FAIL(diag->error, SW_E_PARAMETER,
                       "it has %zu IOs (%s); name one with io, --io or STEPWELL_IO", found.count,
                       found.names);
    if (!found.chosen)
        return io ? check_missing_io(io, in_code, &found, diag->error) : SW_OK;
    SWI_AUTO_JSON section = cJSON_CreateObject();
    if (!section)
        return SW_NO_MEMORY(diag->error);
    if (syntax->to_section(root, found.chosen, section, diag) != SW_OK ||
        swi_compat_translate(section, NULL, open, params, diag) != SW_OK)
        return swi_add_context(diag->error, "IO %s", swi_quote(found.chosen_name).text);
    return SW_OK;
}

sw_status swi_compat_print_file(const char *path, sw_string text, swi_bytes *json,
                                swi_diagnostic *diag) {
    const swi_adios2_syntax *syntax = syntax_of(path, text);
    SWI_AUTO_JSON root = NULL;
    SW_TRY(syntax->parse(text, &root, diag));
    const char *comma = "";
    swi_json_format(json, "{");
    for (const cJSON *child = root->child; child; child = child->next) {
        const char *name = NULL;
        SW_TRY(syntax->name_of(child, &name, diag));
        if (!name)
            continue;
        SWI_AUTO_JSON section = cJSON_CreateObject();
        sw_status status =
            section ? syntax->to_section(root, child, section, diag) : SW_NO_MEMORY(diag->error);
        if (status == SW_E_MEMORY)
            return status;
        swi_json_format(json, "%s", comma);
        swi_json_add_string(json, name);
        swi_json_format(json, ":");
        if (status == SW_OK)
            swi_json_add_item(json, section);
        else
            swi_json_add_string(json, diag->error->message);
        comma = ",";
    }
    swi_json_format(json, "}");
    return swi_bytes_check(json, diag->error);
}
