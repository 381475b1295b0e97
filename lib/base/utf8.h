#ifndef SWI_UTF8_H
#define SWI_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Decodes one character and returns its length, or 0 if the bytes are not well-formed UTF-8. */
size_t swi_utf8_decode(const char *text, size_t size, uint32_t *character);

bool swi_utf8_valid(const char *text, size_t size);

/* Whether it can name a variable or an attribute. */
bool swi_is_name(const char *text, size_t size);

#endif
