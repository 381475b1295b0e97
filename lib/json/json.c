#include "json/json.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define WORD_CHARACTERS DIGITS "+-._abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define FAIL(error, ...) SW_FAIL(error, SW_E_PARAMETER, __VA_ARGS__)

/* Returns the length of the space at the start, or 0. The unusual spaces come with text that is
 * copied from a web page, and U+FEFF is the byte order mark. */
static size_t space_length(const char *text, size_t size) {
    uint32_t c = 0;
    size_t length = sw_utf8_decode(text, size, &c);
    bool space = c == ' ' || (c >= '\t' && c <= '\r') || c == 0xa0 ||
                 (c >= 0x2000 && c <= 0x200b) || c == 0x202f || c == 0x3000 || c == 0xfeff;
    return space ? length : 0;
}

sw_string swi_trim(sw_string text) {
    for (size_t space; (space = space_length(text.data, text.size)) > 0;)
        text = (sw_string){text.data + space, text.size - space};
    size_t end = 0;
    for (size_t at = 0, space; at < text.size; at += space ? space : 1)
        if ((space = space_length(text.data + at, text.size - at)) == 0)
            end = at + 1;
    return (sw_string){text.data, end};
}

int swi_count_line_ends(const char *text, size_t size) {
    int count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    return count;
}

/* ---- Tokens, of text that ends at its only NUL ---- */

/* A token's kind is its first character, so the end of the text is '\0'. */
typedef struct lexer {
    const char *start, *end; /* of the current token */
    int line;                /* of the current token */
    sw_string key;           /* the latest key as written, without its quotes */
} lexer;

static bool is_one_of(char kind, const char *kinds) {
    return kind != '\0' && strchr(kinds, kind);
}

static bool ends_value(char kind) {
    return kind != '\0' && !strchr("{[:,", kind);
}

static bool starts_value(char kind) {
    return kind != '\0' && !strchr("}]:,", kind);
}

/* Returns the length of the space or the whole comment at the start, or 0. */
static size_t blank_length(const char *at) {
    if (*at == '#' || strncmp(at, "//", 2) == 0)
        return strcspn(at, "\r\n");
    const char *end = strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
    return end ? (size_t)(end + 2 - at) : space_length(at, strnlen(at, 4));
}

static sw_status refuse_character(const char *at, sw_error *error) {
    uint32_t c = 0;
    size_t length = sw_utf8_decode(at, strnlen(at, 4), &c);
    if (length == 0)
        return FAIL(error, "the byte 0x%02x is not valid here; save the file as UTF-8",
                    (unsigned)(uint8_t)*at);
    const char *cause = strncmp(at, "/*", 2) == 0    ? "; the comment is never closed with */"
                        : c >= 0x2018 && c <= 0x201f ? ", a curly quote; use straight ones (\")"
                        : c == '\''                  ? "; JSON has no single quotes, only (\")"
                        : c == '`'                   ? "; remove any Markdown ``` lines"
                                                     : "";
    return FAIL(error, "unexpected character %s (U+%04" PRIX32 ")%s", sw_quote(at, length).text, c,
                cause);
}

/* cJSON checks the escapes, but silently ends the string at \u0000 and at a malformed \u. */
static sw_status take_string(lexer *self, sw_error *error) {
    const char *at = self->start + 1;
    while (*at != '"') {
        uint32_t c = 0;
        size_t length = sw_utf8_decode(at, strnlen(at, 4), &c);
        if (*at == '\0' || *at == '\n' || *at == '\r')
            return FAIL(error, "a string has no closing straight quote (\") on this line");
        if (length == 0 || c < ' ')
            return refuse_character(at, error);
        if (strncmp(at, "\\u0000", 6) == 0)
            return FAIL(error, "a string cannot hold \\u0000");
        if (strncmp(at, "\\u", 2) == 0 && strspn(at + 2, DIGITS "abcdefABCDEF") < 4)
            return FAIL(error, "the escape \\u needs 4 hex digits; write \\\\ for a backslash");
        at += c == '\\' && is_one_of(at[1], "\"\\") ? 2 : length;
    }
    self->end = at + 1;
    return SW_OK;
}

/* Numbers are kept as written, so they must be strict JSON, where cJSON would take 010 and 1. */
static bool is_number(const char *at, const char *end) {
    at += *at == '-';
    size_t digits = *at == '0' ? 1 : strspn(at, DIGITS);
    at += digits;
    if (*at == '.' && strspn(at + 1, DIGITS) > 0)
        at += 1 + strspn(at + 1, DIGITS);
    if (is_one_of(*at, "eE")) {
        const char *power = at + 1 + is_one_of(at[1], "+-");
        at = strspn(power, DIGITS) > 0 ? power + strspn(power, DIGITS) : at;
    }
    return digits > 0 && at == end;
}

static sw_status take_word(lexer *self, sw_error *error) {
    sw_string word = {self->start, strspn(self->start, WORD_CHARACTERS)};
    self->end = word.data + word.size;
    if (word.size == 0)
        return refuse_character(word.data, error);
    if (is_number(self->start, self->end) || swi_equal(word, swi_string("true")) ||
        swi_equal(word, swi_string("false")) || swi_equal(word, swi_string("null")))
        return SW_OK;
    return FAIL(error, "%s is not a JSON number, true, false or null; text needs double quotes",
                sw_quote(word.data, word.size).text);
}

static sw_status next_token(lexer *self, sw_error *error) {
    const char *at = self->end;
    for (size_t blank; (blank = blank_length(at)) > 0;)
        at += blank;
    if (*at == ':' && *self->start == '"')
        self->key = (sw_string){self->start + 1, (size_t)(self->end - self->start) - 2};
    self->line += swi_count_line_ends(self->end, (size_t)(at - self->end));
    self->start = at;
    self->end = at + (*at != '\0');
    if (*at == '"')
        return take_string(self, error);
    return starts_value(*at) && !is_one_of(*at, "{[") ? take_word(self, error) : SW_OK;
}

static sw_quoted quote_token(const lexer *self) {
    size_t quote = *self->start == '"';
    return sw_quote(self->start + quote, (size_t)(self->end - self->start) - 2 * quote);
}

/* Gives the error in *diag the line of the current token and the latest key. */
static sw_status locate(const lexer *self, swi_diagnostic *diag) {
    diag->line = self->line;
    if (self->key.size > 0)
        swi_add_context(diag->error, "after %s", sw_quote(self->key.data, self->key.size).text);
    return diag->error->status;
}

/* ---- Before cJSON ---- */

/* Names the cause of the usual mistakes, for which cJSON gives only a position. `previous` is the
 * kind of the token before, or '\0', and `depth` counts the brackets that were open after it. */
static sw_status check_order(const lexer *self, char previous, int depth, sw_error *error) {
    char kind = *self->start;
    if (!kind && !previous)
        return FAIL(error, "it is empty; write {} for no parameters");
    if (!kind && depth > 0)
        return FAIL(error, "the text ends before a closing } or ]");
    if (!previous && !starts_value(kind))
        return FAIL(error, "expected {, not %c", kind);
    if (kind && previous && depth == 0)
        return FAIL(error, "extra text; one pair of { } must enclose it all");
    if (ends_value(previous) && starts_value(kind))
        return FAIL(error, "a comma or a colon is missing before %s", quote_token(self).text);
    if (is_one_of(kind, "{[") && depth == SWI_MAX_DEPTH)
        return FAIL(error, "nested more than %d deep", SWI_MAX_DEPTH);
    return SW_OK;
}

/* Copies the tokens to the same offsets of `strict`, which starts as spaces. Trailing commas are
 * left out, and each number becomes 0, because cJSON's reading of numbers depends on the locale. */
static sw_status make_strict(const char *text, char *strict, swi_diagnostic *diag) {
    lexer self = {text, text, .line = 1};
    char *comma = NULL;
    char previous = '\0';
    int depth = 0;
    do {
        if (next_token(&self, diag->error) != SW_OK ||
            check_order(&self, previous, depth, diag->error) != SW_OK)
            return locate(&self, diag);
        char kind = *self.start;
        char *target = strict + (self.start - text);
        if (is_one_of(kind, "-" DIGITS))
            *target = '0';
        else
            memcpy(target, self.start, (size_t)(self.end - self.start));
        if (comma && is_one_of(kind, "}]"))
            *comma = ' ';
        comma = kind == ',' && ends_value(previous) ? target : NULL;
        depth += is_one_of(kind, "{[") - is_one_of(kind, "}]");
        previous = kind;
    } while (previous);
    return SW_OK;
}

/* ---- After cJSON ---- */

/* cJSON stops at the token that it cannot take, or within it, or one byte past its start. */
static sw_status refuse_syntax(lexer *self, const char *stop, swi_diagnostic *diag) {
    do
        SW_TRY(next_token(self, diag->error));
    while (self->end < stop && *self->start);
    const char *cause = *stop == '\\' && stop < self->end
                            ? "an unknown escape, or half of a surrogate pair; write \\\\ for \\"
                            : "expected \"key\": value, with one comma between pairs";
    sw_fail(diag->error, SW_E_PARAMETER, 0, "not JSON near %s: %s", quote_token(self).text, cause);
    return locate(self, diag);
}

sw_status swi_json_duplicate(const cJSON *first, const cJSON *second, swi_diagnostic *diag) {
    return SWI_REFUSE(diag, second, "duplicate key %s, first given on line %d",
                      swi_quote(second->string).text, swi_json_line(first));
}

static int compare_members(const void *a, const void *b) {
    const cJSON *left = *(const cJSON *const *)a;
    const cJSON *right = *(const cJSON *const *)b;
    int order = strcmp(left->string, right->string);
    return order ? order : swi_json_line(left) - swi_json_line(right);
}

sw_status swi_json_check_unique(const cJSON *object, swi_diagnostic *diag) {
    size_t count = (size_t)cJSON_GetArraySize(object);
    const cJSON **members = calloc(count + 1, sizeof(const cJSON *));
    if (!members)
        return SW_NO_MEMORY(diag->error);
    count = 0;
    for (const cJSON *member = object->child; member; member = member->next)
        members[count++] = member;
    qsort(members, count, sizeof(const cJSON *), compare_members);
    sw_status status = SW_OK;
    for (size_t i = 1; i < count && status == SW_OK; i++)
        if (strcmp(members[i - 1]->string, members[i]->string) == 0)
            status = swi_json_duplicate(members[i - 1], members[i], diag);
    free(members);
    return status;
}

static sw_status next_key_or_value(lexer *self, sw_error *error) {
    do
        SW_TRY(next_token(self, error));
    while (is_one_of(*self->start, "}]:,"));
    return SW_OK;
}

/* Walks the tree beside the tokens, to give items their lines and numbers their digits. */
static sw_status annotate(cJSON *item, lexer *self, swi_diagnostic *diag) {
    SW_TRY(next_key_or_value(self, diag->error));
    item->valueint = self->line;
    if (item->string)
        SW_TRY(next_key_or_value(self, diag->error));
    if (cJSON_IsNumber(item)) {
        size_t size = (size_t)(self->end - self->start);
        if (!(item->valuestring = cJSON_malloc(size + 1)))
            return SW_NO_MEMORY(diag->error);
        *(char *)mempcpy(item->valuestring, self->start, size) = '\0';
        item->type = cJSON_Raw;
    }
    for (cJSON *child = item->child; child; child = child->next)
        SW_TRY(annotate(child, self, diag));
    return cJSON_IsObject(item) ? swi_json_check_unique(item, diag) : SW_OK;
}

/* `strict` has room for a copy of `text`. */
static sw_status parse(const char *text, char *strict, cJSON **root, swi_diagnostic *diag) {
    size_t size = strlen(text);
    memset(strict, ' ', size);
    strict[size] = '\0';
    SW_TRY(make_strict(text, strict, diag));
    const char *stop = strict;
    errno = 0;
    *root = cJSON_ParseWithOpts(strict, &stop, true);
    if (!*root && errno == ENOMEM)
        return SW_NO_MEMORY(diag->error);
    lexer self = {text, text, .line = 1};
    return *root ? annotate(*root, &self, diag)
                 : refuse_syntax(&self, text + (stop - strict), diag);
}

sw_status swi_json_parse(sw_string text, cJSON **root, swi_diagnostic *diag) {
    *root = NULL;
    const char *start = text.data ? text.data : "";
    size_t before_nul = strnlen(start, text.size);
    if (before_nul < text.size)
        return SWI_REFUSE_AT(diag, 1 + swi_count_line_ends(start, before_nul),
                             "it holds U+0000, as UTF-16 and UTF-32 do; save the file as UTF-8");
    char *copy = strndup(start, text.size);
    char *strict = malloc(text.size + 1);
    sw_status status = copy && strict ? parse(copy, strict, root, diag) : SW_NO_MEMORY(diag->error);
    free(copy);
    free(strict);
    return status;
}

/* ---- Printing ---- */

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
