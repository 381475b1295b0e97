#include "json/json.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "json/encoding.h"
#include "json/lexer.h"

static bool opens(char kind) {
    return kind == '{' || kind == '[';
}

static bool closes(char kind) {
    return kind == '}' || kind == ']';
}

static bool is_scalar(char kind) {
    return kind == SWI_TOKEN_STRING || kind == SWI_TOKEN_NUMBER || kind == SWI_TOKEN_LITERAL;
}

static bool ends_value(char kind) {
    return is_scalar(kind) || closes(kind);
}

static bool starts_value(char kind) {
    return is_scalar(kind) || opens(kind);
}

static sw_quoted quote_token(const swi_lexer *lexer) {
    size_t quote = lexer->kind == SWI_TOKEN_STRING;
    return sw_quote(lexer->token.data + quote, lexer->token.size - 2 * quote);
}

/* Places the error in *fault at the lexer's position. */
static sw_status locate(const swi_lexer *lexer, swi_fault *fault) {
    fault->line = lexer->line;
    if (lexer->key.size > 0)
        swi_add_context(fault->error, "after %s", sw_quote(lexer->key.data, lexer->key.size).text);
    return fault->error->status;
}

/* Says what cJSON would not: the cause of the usual slips. `depth` is from before the token. */
static sw_status check_order(const swi_lexer *lexer, char previous, int depth, sw_error *error) {
    bool end = lexer->kind == SWI_TOKEN_END;
    if (end && previous == SWI_TOKEN_END)
        return SW_FAIL(error, SW_E_PARAMETER, "it is empty; write {} for no parameters");
    if (end && depth > 0)
        return SW_FAIL(error, SW_E_PARAMETER, "the text ends before a closing } or ]");
    if (previous == SWI_TOKEN_END && !starts_value(lexer->kind))
        return SW_FAIL(error, SW_E_PARAMETER, "expected {, not %c", lexer->kind);
    if (!end && depth == 0 && previous != SWI_TOKEN_END)
        return SW_FAIL(error, SW_E_PARAMETER, "extra text; one pair of { } must enclose it all");
    if (ends_value(previous) && starts_value(lexer->kind))
        return SW_FAIL(error, SW_E_PARAMETER, "a comma or a colon is missing before %s",
                       quote_token(lexer).text);
    if (opens(lexer->kind) && depth == SWI_MAX_DEPTH)
        return SW_FAIL(error, SW_E_PARAMETER, "nested more than %d deep", SWI_MAX_DEPTH);
    return SW_OK;
}

/* Copies the tokens to the same offsets of `strict`, which starts as spaces. Trailing commas are
 * left out, and each number becomes 0, because cJSON's reading of numbers depends on the locale. */
static sw_status screen(sw_string text, char *strict, swi_fault *fault) {
    swi_lexer lexer = swi_lexer_start(text);
    char *comma = NULL;
    int depth = 0;
    do {
        char previous = lexer.kind;
        if (swi_lexer_next(&lexer, fault->error) != SW_OK ||
            check_order(&lexer, previous, depth, fault->error) != SW_OK)
            return locate(&lexer, fault);
        depth += opens(lexer.kind) - closes(lexer.kind);
        char *target = strict + (text.size - lexer.rest.left - lexer.token.size);
        if (lexer.kind == SWI_TOKEN_NUMBER)
            *target = '0';
        else
            memcpy(target, lexer.token.data, lexer.token.size);
        if (comma && closes(lexer.kind))
            *comma = ' ';
        comma = lexer.kind == ',' && ends_value(previous) ? target : NULL;
    } while (lexer.kind != SWI_TOKEN_END);
    return SW_OK;
}

static sw_status refuse_syntax(sw_string text, size_t offset, swi_fault *fault) {
    swi_lexer lexer = swi_lexer_start(text);
    swi_lexer culprit = lexer;
    do {
        SW_TRY(swi_lexer_next(&lexer, fault->error));
        if (lexer.kind != SWI_TOKEN_END && lexer.token.data <= text.data + offset)
            culprit = lexer;
    } while (lexer.kind != SWI_TOKEN_END);
    sw_fail(fault->error, SW_E_PARAMETER, 0,
            "not JSON near %s; expected \"key\": value, with one comma between pairs",
            quote_token(&culprit).text);
    return locate(&culprit, fault);
}

sw_status swi_json_duplicate(const cJSON *first, const cJSON *second, swi_fault *fault) {
    return SWI_FAULT(fault, second, "duplicate key %s, first given on line %d",
                     swi_quote(second->string).text, swi_json_line(first));
}

static int compare_members(const void *a, const void *b) {
    const cJSON *left = *(const cJSON *const *)a;
    const cJSON *right = *(const cJSON *const *)b;
    int order = strcmp(left->string, right->string);
    return order ? order : swi_json_line(left) - swi_json_line(right);
}

sw_status swi_json_check_unique(const cJSON *object, swi_fault *fault) {
    size_t count = (size_t)cJSON_GetArraySize(object);
    const cJSON **members = calloc(count + 1, sizeof(const cJSON *));
    if (!members)
        return SW_NO_MEMORY(fault->error);
    count = 0;
    for (const cJSON *member = object->child; member; member = member->next)
        members[count++] = member;
    qsort(members, count, sizeof(const cJSON *), compare_members);
    sw_status status = SW_OK;
    for (size_t i = 1; i < count && status == SW_OK; i++)
        if (strcmp(members[i - 1]->string, members[i]->string) == 0)
            status = swi_json_duplicate(members[i - 1], members[i], fault);
    free(members);
    return status;
}

static sw_status next_key_or_value(swi_lexer *lexer, sw_error *error) {
    do
        SW_TRY(swi_lexer_next(lexer, error));
    while (!starts_value(lexer->kind) && lexer->kind != SWI_TOKEN_END);
    return SW_OK;
}

static sw_status keep_digits(cJSON *number, sw_string digits, sw_error *error) {
    number->valuestring = cJSON_malloc(digits.size + 1);
    if (!number->valuestring)
        return SW_NO_MEMORY(error);
    memcpy(number->valuestring, digits.data, digits.size);
    number->valuestring[digits.size] = '\0';
    number->type = cJSON_Raw;
    return SW_OK;
}

/* Walks the tree and the tokens side by side. */
static sw_status annotate(cJSON *item, swi_lexer *lexer, swi_fault *fault) {
    SW_TRY(next_key_or_value(lexer, fault->error));
    item->valueint = lexer->line;
    if (item->string)
        SW_TRY(next_key_or_value(lexer, fault->error));
    if (cJSON_IsNumber(item))
        return keep_digits(item, lexer->token, fault->error);
    for (cJSON *child = item->child; child; child = child->next)
        SW_TRY(annotate(child, lexer, fault));
    return cJSON_IsObject(item) ? swi_json_check_unique(item, fault) : SW_OK;
}

static sw_status parse_utf8(sw_string text, swi_bytes *strict, cJSON **root, swi_fault *fault) {
    SW_TRY(swi_bytes_allot(strict, text.size + 1, fault->error));
    memset(strict->data, ' ', text.size);
    strict->data[text.size] = '\0';
    SW_TRY(screen(text, strict->data, fault));
    const char *end = strict->data;
    errno = 0;
    *root = cJSON_ParseWithOpts(strict->data, &end, true);
    if (!*root && errno == ENOMEM)
        return SW_NO_MEMORY(fault->error);
    if (!*root)
        return refuse_syntax(text, (size_t)(end - strict->data), fault);
    swi_lexer lexer = swi_lexer_start(text);
    return annotate(*root, &lexer, fault);
}

sw_status swi_json_parse(sw_string saved, cJSON **root, swi_fault *fault) {
    swi_bytes utf8 = {0};
    swi_bytes strict = {0};
    *root = NULL;
    sw_status status = swi_to_utf8(saved, &utf8, fault->error);
    if (status == SW_OK)
        status = parse_utf8(swi_bytes_view(&utf8), &strict, root, fault);
    swi_bytes_free(&utf8);
    swi_bytes_free(&strict);
    return status;
}

sw_status swi_json_attach(cJSON *parent, const char *key, cJSON *item, int line, swi_fault *fault) {
    if (!parent || !item ||
        !(key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))) {
        cJSON_Delete(item);
        return SW_NO_MEMORY(fault->error);
    }
    item->valueint = line;
    return SW_OK;
}

sw_status swi_json_attach_copy(cJSON *parent, const char *key, const cJSON *item,
                               swi_fault *fault) {
    return swi_json_attach(parent, key, cJSON_Duplicate(item, true), swi_json_line(item), fault);
}

sw_status swi_json_too_deep(int line, swi_fault *fault) {
    return SWI_FAULT_AT(fault, line, "nested more than %d deep", SWI_MAX_DEPTH);
}

sw_status swi_refuse_syntax(const char *syntax, const char *cause, sw_string text, size_t offset,
                            int line, swi_fault *fault) {
    enum {
        REACH = 48
    };
    offset = swi_min(offset, text.size);
    size_t start = offset;
    size_t end = offset;
    while (start > 0 && offset - start < REACH && !strchr("\r\n", text.data[start - 1]))
        start--;
    while (end < text.size && end - offset < REACH && !strchr("\r\n", text.data[end]))
        end++;
    sw_string near = swi_trim((sw_string){text.data + start, end - start});
    if (near.size == 0)
        return SWI_FAULT_AT(fault, line, "not %s: %s", syntax, cause);
    return SWI_FAULT_AT(fault, line, "not %s near %s: %s", syntax,
                        sw_quote(near.data, near.size).text, cause);
}

void swi_json_format(swi_bytes *json, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        json->failed = true;
        return;
    }
    swi_add(json, text, (size_t)size);
    free(text);
}

void swi_json_add_item(swi_bytes *json, const cJSON *item) {
    char *text = cJSON_PrintUnformatted(item);
    if (text)
        swi_add(json, text, strlen(text));
    else
        json->failed = true;
    cJSON_free(text);
}

void swi_json_add_string(swi_bytes *json, const char *text) {
    cJSON *item = cJSON_CreateStringReference(text);
    swi_json_add_item(json, item);
    cJSON_Delete(item);
}
