#ifndef SWI_PARAMS_ENCODING_H
#define SWI_PARAMS_ENCODING_H

#include "base/bytes.h"

/* Copies text that was saved as UTF-8, UTF-16 or UTF-32 into *utf8. It checks nothing: what cannot
 * be decoded becomes invalid UTF-8, for the lexer to report with its line. iconv would do neither
 * that nor the detection, and needs modules that static programs and small images lack. */
sw_status swi_to_utf8(sw_string saved, swi_bytes *utf8, sw_error *error);

#endif
