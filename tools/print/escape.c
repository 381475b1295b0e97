#include "print/escape.h"

#include "print/output.h"

uint32_t take_character(sw_string *text) {
    uint32_t character = 0;
    size_t length = sw_utf8_decode(text->data, text->size, &character);
    text->data += length ? length : 1;
    text->size -= length ? length : 1;
    return length ? character : NOT_UTF8;
}

/* Control characters are unsafe, and so are the marks that break or reorder a line. */
static bool is_unsafe(uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == NOT_UTF8;
}

static void print_escape(uint32_t c) {
    if (c == '\n' || c == '\t' || c == '\r')
        print_text(c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r");
    else
        print("\\u%04" PRIx32, c == NOT_UTF8 ? 0xfffd : c);
}

/* Moves the first character of `text` to the output. */
static void print_character(sw_string *text, bool escaped) {
    const char *start = text->data;
    uint32_t character = take_character(text);
    if (escaped && is_unsafe(character))
        print_escape(character);
    else
        print_bytes(start, (size_t)(text->data - start));
}

void print_quoted(sw_string text) {
    print_text("\"");
    while (text.size > 0) {
        if (text.data[0] == '"' || text.data[0] == '\\')
            print_text("\\");
        print_character(&text, true);
    }
    print_text("\"");
}

void print_json_string(const char *before, const char *text) {
    print("%s%s", before, text ? "" : "null");
    if (text)
        print_quoted(string_of(text));
}

void print_name(const char *name) {
    sw_string rest = string_of(name);
    bool bare = rest.size > 0 && name[0] != '"' && name[0] != ' ' && name[rest.size - 1] != ' ';
    while (bare && rest.size > 0)
        bare = !is_unsafe(take_character(&rest));
    if (bare)
        print_text(name);
    else
        print_quoted(string_of(name));
}

void print_hex(sw_string bytes) {
    static const char digits[] = "0123456789abcdef";
    print_text("0x");
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        print_bytes((char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
}

/* A ' in front guards text that a spreadsheet would take for a formula. Spreadsheets skip blanks
 * first, and some accept the full-width signs too. Text that starts with ' gets one more, so that
 * removing one always gives the text back. */
static bool needs_guard(sw_string text) {
    while (text.size > 0) {
        uint32_t c = take_character(&text);
        if (c != ' ' && c != 0xa0 && c != 0x3000 && c != 0xfeff)
            return c < 0x20 || (c < 0x80 && strchr("=+-@'", (int)c)) || c == 0xff1d ||
                   c == 0xff0b || c == 0xff0d || c == 0xff20;
    }
    return false;
}

void print_csv_field(sw_string text, const char *suffix, bool on_terminal) {
    print_text(needs_guard(text) ? "\"'" : "\"");
    while (text.size > 0) {
        if (text.data[0] == '"')
            print_text("\"");
        print_character(&text, on_terminal);
    }
    print("%s\"", suffix);
}

static void copy_json_string(sw_string *json) {
    print_character(json, true);
    for (bool ended = false; !ended && json->size > 0;) {
        ended = json->data[0] == '"';
        if (json->data[0] == '\\' && json->size > 1)
            print_character(json, true);
        print_character(json, true);
    }
}

void print_json_text(const char *json, bool indented) {
    int depth = 0;
    char previous = 0;
    for (sw_string rest = string_of(json); rest.size > 0;) {
        char next = rest.data[0];
        if ((unsigned char)next <= ' ') {
            take_character(&rest);
            continue;
        }
        bool opened = previous == '{' || previous == '[';
        bool closes = next == '}' || next == ']';
        depth += opened - closes;
        if (indented && (previous == ',' || opened != closes))
            print("\n%*s", 2 * depth, "");
        else if (previous == ',' || previous == ':')
            print_text(" ");
        if (next == '"')
            copy_json_string(&rest);
        else
            print_character(&rest, true);
        previous = next;
    }
}
