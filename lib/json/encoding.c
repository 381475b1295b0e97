#include "json/encoding.h"

typedef struct encoding {
    size_t width; /* bytes in a code unit */
    bool big_endian;
} encoding;

enum {
    BYTE_ORDER_MARK = 0xfeff,
    LAST_CHARACTER = 0x10ffff,
    NEVER_IN_UTF8 = 0xff
};

static uint32_t take_unit(swi_parser *parser, encoding form) {
    sw_string bytes = swi_take(parser, form.width);
    uint32_t unit = 0;
    for (size_t i = 0; i < bytes.size; i++)
        unit = unit << 8 | (uint8_t)bytes.data[form.big_endian ? i : bytes.size - 1 - i];
    return unit;
}

/* JSON starts with a byte order mark or with ASCII, so its first unit tells the encoding. */
static encoding detect(sw_string saved) {
    static const encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (size_t i = 0; i < sizeof wide / sizeof *wide; i++) {
        swi_parser parser = swi_parse(saved);
        uint32_t first = take_unit(&parser, wide[i]);
        if (first == BYTE_ORDER_MARK || (first > 0 && first < 0x80))
            return wide[i];
    }
    return (encoding){1, false};
}

static uint32_t take_character(swi_parser *parser, encoding form) {
    uint32_t unit = take_unit(parser, form);
    swi_parser ahead = *parser;
    uint32_t low = take_unit(&ahead, form);
    if (unit >> 10 != 0xd800 >> 10 || low >> 10 != 0xdc00 >> 10)
        return unit;
    *parser = ahead;
    return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
}

static void add_character(swi_bytes *utf8, uint32_t character) {
    static const unsigned lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    swi_add_u8(utf8, lead[following] | character >> (6 * following));
    while (following-- > 0)
        swi_add_u8(utf8, 0x80 | (character >> (6 * following) & 0x3f));
}

sw_status swi_to_utf8(sw_string saved, swi_bytes *utf8, sw_error *error) {
    encoding form = detect(saved);
    if (form.width == 1)
        return swi_bytes_assign(utf8, saved, error);
    for (swi_parser parser = swi_parse(saved); parser.left > 0;) {
        uint32_t character = take_character(&parser, form);
        if (parser.failed || character > LAST_CHARACTER)
            swi_add_u8(utf8, NEVER_IN_UTF8);
        else
            add_character(utf8, character);
    }
    return swi_bytes_check(utf8, error);
}
