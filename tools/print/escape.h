/* Prints a user's text so that it stays text: it cannot drive a terminal, break a line or a JSON
 * document, or be run by a spreadsheet. */
#ifndef TOOLS_ESCAPE_H
#define TOOLS_ESCAPE_H

#include "base/basics.h"

#define NOT_UTF8 UINT32_MAX

/* Takes one character off the front of non-empty `text`, or one byte if it gives NOT_UTF8. */
uint32_t take_character(sw_string *text);

/* Prints a JSON string, which is also safe on a terminal. */
void print_quoted(sw_string text);

/* Prints `before` as it is, and then `text` as a JSON string, or null if it is NULL. */
void print_json_string(const char *before, const char *text);

/* Prints a name bare if that is unambiguous, and otherwise quoted. */
void print_name(const char *name);

void print_hex(sw_string bytes);

/* Prints `text` and then `suffix` as one quoted field. */
void print_csv_field(sw_string text, const char *suffix, bool on_terminal);

/* Prints valid JSON again, indented or on one line. */
void print_json_text(const char *json, bool indented);

#endif
