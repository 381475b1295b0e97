#include "print/values.h"

#include "print/escape.h"
#include "print/output.h"

#define ELEMENTS_SHOWN 16
#define LONGEST_WORD 10

const char *type_word(sw_type type) {
    static const char *const words[] = {
        [SW_KIND_COMPLEX] = "complex",     [SW_KIND_DATETIME] = "datetime",
        [SW_KIND_TIMEDELTA] = "timedelta", [SW_KIND_CHAR] = "char",
        [SW_KIND_UCS4] = "ucs4",           [SW_KIND_OPAQUE] = "opaque",
        [SW_KIND_SEQUENCE] = "sequence",   [SW_KIND_ENUM] = "enum",
        [SW_KIND_RECORD] = "record"};
    const sw_type_info *info = sw_type_describe(type);
    return info->fields || strlen(info->name) > LONGEST_WORD ? words[info->kind] : info->name;
}

shape_text format_shape(int ndim, const uint64_t *shape, notation style) {
    shape_text result;
    result.text[0] = style == AS_JSON ? '[' : '(';
    size_t used = 1;
    for (int axis = 0; axis < ndim; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRIu64,
                                 axis ? ", " : "", shape[axis]);
    const char *ending = style == AS_JSON ? "]" : ndim == 1 ? ",)" : ")";
    (void)snprintf(result.text + used, sizeof result.text - used, "%s", ending);
    return result;
}

void print_number(number_text number, notation style) {
    if (style == AS_JSON && strcmp(number.text, "nan") == 0)
        print_text("\"NaN\"");
    else if (style == AS_JSON && strstr(number.text, "inf"))
        print_text(number.text[0] == '-' ? "\"-Infinity\"" : "\"Infinity\"");
    else if (style == AS_JSON && number.needs_quotes)
        print("\"%s\"", number.text);
    else
        print_text(number.text);
}

static void print_complex(sw_type part, const char *element, notation style) {
    number_text real = format_element(part, element);
    number_text imaginary = format_element(part, element + sw_type_size(part));
    if (style == AS_TEXT) {
        print("%s%s%sj", real.text, imaginary.text[0] == '-' ? "" : "+", imaginary.text);
        return;
    }
    print_text("[");
    print_number(real, style);
    print_text(", ");
    print_number(imaginary, style);
    print_text("]");
}

/* Gives the number of bytes, or 0 for what is no character. */
static size_t encode_utf8(uint32_t character, char *target) {
    if (character > 0x10ffff || (character >= 0xd800 && character < 0xe000))
        return 0;
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        target[i] = (char)(0x80 | (character & 0x3f));
    target[0] = (char)(size == 1 ? character : 0xff00U >> size | character);
    return size;
}

static bool text_of_ucs4(const char *element, size_t size, sw_string *text) {
    static char encoded[SW_MAX_ELEMENT];
    *text = (sw_string){encoded, 0};
    for (uint32_t character; size > 0; element += sizeof character, size -= sizeof character) {
        memcpy(&character, element, sizeof character);
        size_t length = encode_utf8(character, encoded + text->size);
        if (length == 0)
            return false;
        text->size += length;
    }
    return true;
}

bool element_text(sw_type type, const void *element, sw_string *text) {
    if (type == SW_STRING) {
        *text = *(const sw_string *)element;
        return true;
    }
    sw_kind kind = kind_of(type);
    *text = (sw_string){element, sw_type_size(type)};
    if (kind != SW_KIND_CHAR && !(kind == SW_KIND_UCS4 && text_of_ucs4(element, text->size, text)))
        return false;
    while (text->size > 0 && text->data[text->size - 1] == '\0')
        text->size--;
    for (sw_string rest = *text; rest.size > 0;)
        if (take_character(&rest) == NOT_UTF8)
            return false;
    return true;
}

/* Prints a bracket for each axis that starts anew at element `index`. */
static void print_brackets(int ndim, const uint64_t *shape, uint64_t index, const char *bracket) {
    for (int axis = ndim - 1; axis >= 0 && index % shape[axis] == 0; axis--) {
        index /= shape[axis];
        print_text(bracket);
    }
}

/* NOLINTBEGIN(misc-no-recursion): the library limits how deep types nest */

static void print_field(const sw_field *field, const char *data, notation style) {
    for (uint64_t i = 0; i < count_elements(field->ndim, field->shape); i++) {
        print_text(i ? ", " : "");
        print_brackets(field->ndim, field->shape, i, "[");
        print_element(field->type, data + i * sw_type_size(field->type), style);
        print_brackets(field->ndim, field->shape, i + 1, "]");
    }
}

static void print_record(const sw_type_info *type, const char *element, notation style) {
    print_text(style == AS_JSON ? "{" : "(");
    for (size_t i = 0; i < type->field_count; i++) {
        print_text(i ? ", " : "");
        if (style == AS_JSON) {
            print_json_string("", type->fields[i].name);
            print_text(": ");
        }
        print_field(&type->fields[i], element + type->fields[i].offset, style);
    }
    print_text(style == AS_JSON ? "}" : ")");
}

static void print_sequence(const sw_field *item, sw_string items, notation style) {
    size_t size = size_of_field(item);
    print_text("[");
    for (size_t at = 0; size <= items.size - at; at += size) {
        print_text(at ? ", " : "");
        print_field(item, items.data + at, style);
    }
    print_text("]");
}

void print_element(sw_type type, const void *element, notation style) {
    const sw_type_info *info = sw_type_describe(type);
    sw_string text;
    if (info->number || info->kind == SW_KIND_FLOAT) {
        print_number(format_element(type, element), style);
    } else if (info->kind == SW_KIND_COMPLEX) {
        print_complex(info->base, element, style);
    } else if (info->kind == SW_KIND_RECORD) {
        print_record(info, element, style);
    } else if (info->kind == SW_KIND_SEQUENCE) {
        print_sequence(info->fields, *(const sw_string *)element, style);
    } else if (element_text(type, element, &text)) {
        print_quoted(text);
    } else {
        print_text(style == AS_JSON ? "\"" : "");
        print_hex(type == SW_BYTES ? *(const sw_string *)element
                                   : (sw_string){element, info->size});
        print_text(style == AS_JSON ? "\"" : "");
    }
}

/* NOLINTEND(misc-no-recursion) */

static void print_value(const sw_attribute *attribute, notation style) {
    size_t size = sw_type_size(attribute->type);
    size_t elements = attribute->size / size;
    if (elements == 0)
        print_text("[]");
    for (size_t i = 0; i < elements; i++) {
        print_text(i ? ", " : "");
        if (style == AS_TEXT && i == ELEMENTS_SHOWN) {
            print("... of shape %s", format_shape(attribute->ndim, attribute->shape, style).text);
            return;
        }
        print_brackets(attribute->ndim, attribute->shape, i, "[");
        print_element(attribute->type, (const char *)attribute->data + i * size, style);
        print_brackets(attribute->ndim, attribute->shape, i + 1, "]");
    }
}

void print_attributes(const sw_attributes *attributes, notation style, bool of_dataset) {
    const char *separator = "";
    print_text(style == AS_JSON ? "{" : "");
    for (size_t i = 0; i < sw_attributes_count(attributes); i++) {
        const sw_attribute *attribute = sw_attributes_at(attributes, i);
        if (of_dataset && starts_with(attribute->name, SW_LATE_PREFIX))
            continue;
        if (style == AS_JSON) {
            print_json_string(separator, attribute->name);
            separator = ", ";
            print_text(": ");
        } else {
            print_text(of_dataset ? "@" : "    @");
            print_name(attribute->name);
            print_text(": ");
            print_name(sw_type_name(attribute->type));
            print_text(" = ");
        }
        print_value(attribute, style);
        print_text(style == AS_JSON ? "" : "\n");
    }
    print_text(style == AS_JSON ? "}" : "");
}
