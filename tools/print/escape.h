/* Printing a user's text so that it stays text: it cannot drive a terminal, break a line or a JSON
 * document, or be run by a spreadsheet. */
#ifndef TOOLS_ESCAPE_H
#define TOOLS_ESCAPE_H

#include "base/basics.h"

#define NOT_UTF8 UINT32_MAX

/* Takes one character off the front of non-empty `text`, or one byte if it gives NOT_UTF8. */
uint32_t take_character(sw_string *text);

/* A JSON string, which is also safe on a terminal. */
void print_quoted(sw_string text);

/* Bare if that is unambiguous, and else quoted. */
void print_name(const char *name);

void print_hex(sw_string bytes);

/* One quoted field: `text` and then `suffix`. */
void print_csv_field(sw_string text, const char *suffix, bool on_terminal);

/* Prints valid JSON again, indented or on one line. */
void print_json_text(const char *json, bool indented);

#endif
