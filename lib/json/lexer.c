#include "json/lexer.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/utf8.h"

#define REFUSE(error, ...) SW_FAIL(error, SW_E_PARAMETER, __VA_ARGS__)

static char peek(const swi_parser *rest, size_t ahead) {
    return (char)(ahead < rest->left ? rest->at[ahead] : '\0');
}

static bool is_one_of(char c, const char *set) {
    return c != '\0' && strchr(set, c);
}

static bool take_one_of(swi_parser *rest, const char *set) {
    return is_one_of(peek(rest, 0), set) && swi_take(rest, 1).size > 0;
}

static bool take_text(swi_parser *rest, const char *text) {
    return swi_starts_with((sw_string){rest->at, rest->left}, swi_string(text)) &&
           swi_take(rest, strlen(text)).size > 0;
}

/* The length of the space at the start, or 0. Text copied from a page brings the unusual ones. */
static size_t space_length(const char *text, size_t size) {
    uint32_t c = 0;
    size_t length = sw_utf8_decode(text, size, &c);
    bool space = c == ' ' || (c >= '\t' && c <= '\r') || c == 0xa0 ||
                 (c >= 0x2000 && c <= 0x200b) || c == 0x202f || c == 0x3000 || c == 0xfeff;
    return space ? length : 0;
}

sw_string swi_trim(sw_string text) {
    size_t start = 0;
    size_t end = 0;
    for (size_t at = 0; at < text.size;) {
        size_t space = space_length(text.data + at, text.size - at);
        if (space == 0 && end == 0)
            start = at;
        at += space ? space : 1;
        if (space == 0)
            end = at;
    }
    return (sw_string){text.data + start, end - start};
}

/* A line ends with LF, CRLF or CR. */
static void skip(swi_lexer *lexer, size_t size) {
    char c = peek(&lexer->rest, 0);
    lexer->line += c == '\n' || (c == '\r' && peek(&lexer->rest, 1) != '\n');
    swi_take(&lexer->rest, size);
}

static sw_status skip_block_comment(swi_lexer *lexer, sw_error *error) {
    int first_line = lexer->line;
    while (!take_text(&lexer->rest, "*/")) {
        if (lexer->rest.left == 0) {
            lexer->line = first_line;
            return REFUSE(error, "the comment is never closed with */");
        }
        skip(lexer, 1);
    }
    return SW_OK;
}

static sw_status skip_spaces_and_comments(swi_lexer *lexer, sw_error *error) {
    swi_parser *rest = &lexer->rest;
    for (;;) {
        size_t space = space_length(rest->at, rest->left);
        if (space > 0)
            skip(lexer, space);
        else if (take_text(rest, "/*"))
            SW_TRY(skip_block_comment(lexer, error));
        else if (take_text(rest, "//") || take_text(rest, "#"))
            while (rest->left > 0 && !is_one_of(*rest->at, "\r\n"))
                swi_take(rest, 1);
        else
            return SW_OK;
    }
}

/* The UTF-16 unit of a \u escape, or -1 if there is no such escape. */
static long take_unicode_escape(swi_parser *rest) {
    if (!take_text(rest, "\\u"))
        return -1;
    long unit = 0;
    for (int i = 0; i < 4; i++) {
        int digit = (int)swi_take_u8(rest);
        if (!isxdigit(digit))
            return -1;
        unit = unit * 16 + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return unit;
}

/* cJSON would end the string, silently, at \u0000 or at a malformed \u. */
static sw_status take_escape(swi_parser *rest, sw_error *error) {
    if (is_one_of(peek(rest, 1), "\"\\/bfnrt")) {
        swi_take(rest, 2);
        return SW_OK;
    }
    long unit = take_unicode_escape(rest);
    if (unit < 0)
        return REFUSE(error, "a backslash starts no valid escape; write \\\\ for a backslash");
    if (unit == 0)
        return REFUSE(error, "a string cannot hold \\u0000");
    if (unit >= 0xd800 && unit <= 0xdfff) {
        long low = take_unicode_escape(rest);
        if (unit >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
            return REFUSE(error, "\\u%04lx is half of a surrogate pair", (unsigned long)unit);
    }
    return SW_OK;
}

static bool is_curly_quote(uint32_t c) {
    return (c >= 0x2018 && c <= 0x201f) || c == 0xab || c == 0xbb || c == 0xff02;
}

static sw_status refuse_character(const swi_parser *rest, sw_error *error) {
    uint32_t c = 0;
    size_t length = sw_utf8_decode(rest->at, rest->left, &c);
    if (length == 0)
        return REFUSE(error, "the byte 0x%02x is not valid here; save the file as UTF-8",
                      (unsigned)(uint8_t)*rest->at);
    if (is_curly_quote(c))
        return REFUSE(error, "%.*s is a curly quote; use straight double quotes (\")", (int)length,
                      rest->at);
    if (c == '`')
        return REFUSE(error, "a backtick is not JSON; remove any Markdown ``` lines");
    if (c == '\'')
        return REFUSE(error, "JSON has no single quotes; use double quotes (\")");
    return REFUSE(error, "unexpected character %s (U+%04" PRIX32 ")",
                  sw_quote(rest->at, length).text, c);
}

static sw_status take_string(swi_parser *rest, sw_error *error) {
    swi_take(rest, 1);
    while (!take_one_of(rest, "\"")) {
        uint32_t c = 0;
        size_t length = sw_utf8_decode(rest->at, rest->left, &c);
        if (rest->left == 0 || c == '\n' || c == '\r')
            return REFUSE(error, "a string has no closing straight quote (\") on this line");
        if (length == 0 || c < ' ')
            return refuse_character(rest, error);
        if (c == '\\')
            SW_TRY(take_escape(rest, error));
        else
            swi_take(rest, length);
    }
    return SW_OK;
}

static bool take_digits(swi_parser *rest) {
    size_t count = 0;
    while (swi_is_digit(peek(rest, count)))
        count++;
    return swi_take(rest, count).size > 0;
}

static bool is_number(sw_string word) {
    swi_parser rest = swi_parse(word);
    take_one_of(&rest, "-");
    if (!take_one_of(&rest, "0") && !take_digits(&rest))
        return false;
    if (take_one_of(&rest, ".") && !take_digits(&rest))
        return false;
    if (take_one_of(&rest, "eE")) {
        take_one_of(&rest, "+-");
        if (!take_digits(&rest))
            return false;
    }
    return rest.left == 0;
}

static bool is_word_character(char c) {
    return swi_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_one_of(c, "_+-.");
}

static sw_status take_word(swi_lexer *lexer, sw_error *error) {
    size_t size = 0;
    while (is_word_character(peek(&lexer->rest, size)))
        size++;
    if (size == 0)
        return refuse_character(&lexer->rest, error);
    sw_string word = swi_take(&lexer->rest, size);
    lexer->kind = is_number(word) ? SWI_TOKEN_NUMBER : SWI_TOKEN_LITERAL;
    if (lexer->kind == SWI_TOKEN_NUMBER || swi_equal(word, swi_string("true")) ||
        swi_equal(word, swi_string("false")) || swi_equal(word, swi_string("null")))
        return SW_OK;
    return REFUSE(error, "%s is not a JSON number, true, false or null; text needs double quotes",
                  sw_quote(word.data, word.size).text);
}

sw_status swi_lexer_next(swi_lexer *lexer, sw_error *error) {
    SW_TRY(skip_spaces_and_comments(lexer, error));
    const char *start = lexer->rest.at;
    char first = peek(&lexer->rest, 0);
    if (first == ':' && lexer->kind == SWI_TOKEN_STRING)
        lexer->key = (sw_string){lexer->token.data + 1, lexer->token.size - 2};
    lexer->kind = first;
    if (first == '"')
        SW_TRY(take_string(&lexer->rest, error));
    else if (lexer->rest.left > 0 && !take_one_of(&lexer->rest, "{}[]:,"))
        SW_TRY(take_word(lexer, error));
    lexer->token = (sw_string){start, (size_t)(lexer->rest.at - start)};
    return SW_OK;
}
