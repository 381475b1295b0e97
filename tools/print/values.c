#include "print/values.h"

#include "print/escape.h"
#include "print/output.h"

#define ELEMENTS_SHOWN 16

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

void print_element(sw_type type, const void *element, notation style) {
    if (type == SW_STRING) {
        print_quoted(*(const sw_string *)element);
    } else if (type == SW_BYTES) {
        print_text(style == AS_JSON ? "\"" : "");
        print_hex(*(const sw_string *)element);
        print_text(style == AS_JSON ? "\"" : "");
    } else if (component_type(type)) {
        print_complex(component_type(type), element, style);
    } else {
        print_number(format_element(type, element), style);
    }
}

/* Prints a bracket for each axis that starts anew at element `index`. */
static void print_brackets(const sw_attribute *attribute, uint64_t index, const char *bracket) {
    for (int axis = attribute->ndim - 1; axis >= 0 && index % attribute->shape[axis] == 0; axis--) {
        index /= attribute->shape[axis];
        print_text(bracket);
    }
}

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
        print_brackets(attribute, i, "[");
        print_element(attribute->type, (const char *)attribute->data + i * size, style);
        print_brackets(attribute, i + 1, "]");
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
            print(": %s = ", sw_type_name(attribute->type));
        }
        print_value(attribute, style);
        print_text(style == AS_JSON ? "" : "\n");
    }
    print_text(style == AS_JSON ? "}" : "");
}
