/* Cuts UTF-8 text into strict JSON tokens, skipping comments and every kind of space. cJSON
 * cannot: cJSON_Minify loses the lines, and its errors have no cause. See also json.h. */
#ifndef SWI_PARAMS_LEXER_H
#define SWI_PARAMS_LEXER_H

#include "base/bytes.h"

/* The other kinds of token are their own character: { } [ ] : and the comma. */
enum {
    SWI_TOKEN_END = 0,
    SWI_TOKEN_STRING = '"',
    SWI_TOKEN_NUMBER = '0',
    SWI_TOKEN_LITERAL = 't' /* true, false or null */
};

typedef struct swi_lexer {
    swi_parser rest;
    int line;  /* of the token, or of the fault */
    char kind; /* of the token */
    sw_string token;
    sw_string key; /* the latest one as written, without its quotes */
} swi_lexer;

static inline swi_lexer swi_lexer_start(sw_string text) {
    return (swi_lexer){.rest = swi_parse(text), .line = 1};
}

sw_status swi_lexer_next(swi_lexer *lexer, sw_error *error);

static inline bool swi_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Drops the spaces at both ends, the invisible and non-breaking ones too. */
sw_string swi_trim(sw_string text);

#endif
