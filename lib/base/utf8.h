/* The one UTF-8 decoder. Engines and the command use it too, so stepwell_engine.h declares
 * sw_utf8_decode and sw_utf8_valid. */
#ifndef SWI_UTF8_H
#define SWI_UTF8_H

#include <stepwell_engine.h>

/* Whether the text can name a variable or an attribute. */
bool swi_is_name(const char *text, size_t size);

#endif
