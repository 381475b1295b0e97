/* The one UTF-8 decoder. Engines and the command use it too, so stepwell_engine.h declares it. */
#include <string.h>

#include "base/types.h"

size_t sw_utf8_decode(const char *text, size_t size, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (size == 0)
        return 0;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < least[length] || value > 0x10ffff || surrogate ? 0 : length;
}

static bool is_ascii_word(const char *text) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return (word & 0x8080808080808080U) == 0;
}

bool sw_utf8_valid(const char *text, size_t size) {
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t character;
        bool skip = size - at >= 8 && is_ascii_word(text + at);
        length = skip ? 8 : sw_utf8_decode(text + at, size - at, &character);
        if (length == 0)
            return false;
    }
    return true;
}

bool swi_is_name(const char *text, size_t size) {
    return size > 0 && size <= SW_MAX_NAME && !memchr(text, '\0', size) &&
           sw_utf8_valid(text, size);
}
