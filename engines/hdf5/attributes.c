#include "attributes.h"

#include "names.h"
#include "values.h"

sw_status attribute_write(hid_t object, const char *name, const sw_attribute *attribute,
                          sw_error *error) {
    SCOPED(element_type_free) element_type element = {0};
    SCOPED(buffer_free) buffer packed = {0};
    uint64_t count = count_elements(attribute->ndim, attribute->shape);
    TRY(element_type_make(attribute->type, &element, error));
    if (is_text(attribute->type))
        TRY(texts_pack(attribute->type, attribute->data, count, &packed, error));
    SCOPED_ID space = make_space(attribute->ndim, attribute->shape);
    SCOPED_ID options = H5Pcreate(H5P_ATTRIBUTE_CREATE);
    CHECK(H5Pset_char_encoding(options, H5T_CSET_UTF8), "create an attribute");
    SCOPED_ID id = H5Acreate2(object, name, element.id, space, options, H5P_DEFAULT);
    CHECK(id, "create an attribute");
    if (count > 0)
        CHECK(H5Awrite(id, element.id, packed.data ? packed.data : attribute->data),
              "write an attribute");
    return SW_OK;
}

sw_status attribute_remove(hid_t object, const char *name, sw_error *error) {
    htri_t exists = H5Aexists(object, name);
    CHECK(exists, "look for an attribute");
    if (exists)
        CHECK(H5Adelete(object, name), "remove an attribute");
    return SW_OK;
}

sw_status note_omission(buffer *omissions, const char *kind, const char *name, const char *reason,
                        sw_error *error) {
    char line[sizeof error->message + sizeof(sw_quoted) + 32] = "and more";
    if (omissions->size > MAX_OMISSIONS_BYTES)
        return SW_OK;
    if (omissions->size + sizeof line <= MAX_OMISSIONS_BYTES)
        (void)snprintf(line, sizeof line, "%s %s: %s", kind, QUOTED(name), reason);
    else if (strcmp(omissions->data + omissions->size - sizeof "and more", line) == 0)
        return SW_OK;
    return buffer_append(omissions, line, strlen(line) + 1, error);
}

sw_status check_name(const char *name, sw_error *error) {
    sw_string text = {name, strlen(name)};
    if (text.size == 0 || text.size > SW_MAX_NAME)
        return FAIL(error, SW_E_UNSUPPORTED, "a name of %zu bytes", text.size);
    return sw_utf8_valid(text.data, text.size)
               ? SW_OK
               : FAIL(error, SW_E_UNSUPPORTED, "a name that is not UTF-8");
}

/* Text that is not UTF-8 is still bytes. */
static sw_status unpack_texts(texts *held, buffer *strings, sw_attribute *attribute,
                              sw_error *error) {
    TRY(buffer_resize(strings, held->count * sizeof(sw_string), error));
    for (size_t i = 0; i < held->count; i++) {
        sw_string text = texts_take(held, i);
        ((sw_string *)strings->data)[i] = text;
        if (!sw_utf8_valid(text.data, text.size))
            attribute->type = SW_BYTES;
    }
    attribute->data = strings->data;
    attribute->size = strings->size;
    return SW_OK;
}

static sw_status visit_one(const attribute_walk *walk, hid_t id, const char *name,
                           sw_error *error) {
    SCOPED(element_type_free) element_type element = {0};
    SCOPED(texts_free) texts held = {0};
    SCOPED(buffer_free) buffer strings = {0};
    uint64_t shape[SW_MAX_DIMS];
    sw_attribute attribute = {.name = name, .shape = shape};
    SCOPED_ID stored = H5Aget_type(id);
    TRY(element_type_of(stored, &element, error));
    SCOPED_ID space = H5Aget_space(id);
    TRY(read_extent(space, &attribute.ndim, shape, error));
    uint64_t count = count_elements(attribute.ndim, shape);
    if (count > SW_MAX_ATTRIBUTE_BYTES / element.size)
        return FAIL(error, SW_E_UNSUPPORTED, "more than %zu bytes", SW_MAX_ATTRIBUTE_BYTES);
    TRY(texts_prepare(&held, &element, count, error));
    if (count > 0)
        CHECK(H5Aread(id, element.id, held.raw.data), "read an attribute");
    attribute.type = element.type;
    attribute.data = held.raw.data;
    attribute.size = held.raw.size;
    if (is_text(element.type))
        TRY(unpack_texts(&held, &strings, &attribute, error));
    return walk->visit ? walk->visit(walk->context, &attribute, error) : SW_OK;
}

/* The attribute "g/a" would get the same name as the attribute "a" of the group "g". */
static sw_status check_unique(hid_t object, const char *name, sw_error *error) {
    char path[SW_MAX_NAME + 1];
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        SCOPED_ID inner = 0;
        *(char *)mempcpy(path, name, (size_t)(slash - name)) = '\0';
        if (is_plain_path(path) && object_open(object, path, &inner, error) == SW_OK &&
            H5Iget_type(inner) != H5I_DATASET && H5Aexists(inner, slash + 1) > 0)
            return FAIL(error, SW_E_UNSUPPORTED, "the name of an attribute of %s", QUOTED(path));
    }
    return SW_OK;
}

static sw_status visit_named(attribute_walk *walk, hid_t object, const char *prefix,
                             const char *name, sw_error *error) {
    SCOPED(buffer_free) buffer full = {0};
    if (prefix) {
        TRY(buffer_append(&full, prefix, strlen(prefix), error));
        TRY(buffer_append(&full, "/", 1, error));
    }
    TRY(buffer_append(&full, name, strlen(name) + 1, error));
    if (walk->skipped && strcmp(full.data, walk->skipped) == 0)
        return SW_OK;
    SCOPED_ID id = H5Aopen(object, name, H5P_DEFAULT);
    CHECK(id, "open an attribute");
    sw_status status = check_name(full.data, error);
    if (status == SW_OK && name[0])
        status = check_unique(object, name, error);
    if (status == SW_OK)
        status = visit_one(walk, id, full.data, error);
    if (status != SW_E_UNSUPPORTED)
        return status;
    return note_omission(&walk->omissions, "attribute", full.data, error->message, error);
}

static herr_t collect_name(hid_t object, const char *name, const H5A_info_t *info, void *names) {
    (void)object, (void)info;
    if (buffer_append(names, name, strlen(name) + 1, NULL) == SW_OK)
        return 0;
    library_set_errno(ENOMEM);
    return -1;
}

sw_status attributes_visit(attribute_walk *walk, hid_t object, const char *prefix,
                           sw_error *error) {
    SCOPED(buffer_free) buffer names = {0};
    CHECK(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_name, &names),
          "list attributes");
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1)
        TRY(visit_named(walk, object, prefix, names.data + at, error));
    return SW_OK;
}

sw_status attributes_visit_omissions(const attribute_walk *walk, sw_error *error) {
    SCOPED(buffer_free) buffer lines = {0};
    uint64_t count = 0;
    for (size_t at = 0; at < walk->omissions.size; count++) {
        sw_string line = {walk->omissions.data + at, strlen(walk->omissions.data + at)};
        TRY(buffer_append(&lines, &line, sizeof line, error));
        at += line.size + 1;
    }
    sw_attribute note = {OMISSIONS_NAME, SW_STRING, 1, &count, lines.data, lines.size};
    return count > 0 ? walk->visit(walk->context, &note, error) : SW_OK;
}

sw_status attributes_refuse_omissions(const attribute_walk *walk, sw_error *error) {
    const buffer *lines = &walk->omissions;
    size_t count = 0;
    for (size_t at = 0; at < lines->size; at += strlen(lines->data + at) + 1)
        count++;
    if (count <= 1)
        return count ? FAIL(error, SW_E_UNSUPPORTED, "cannot read the %s", lines->data) : SW_OK;
    return FAIL(error, SW_E_UNSUPPORTED,
                "cannot read the %s; nor %zu more, which the attributes " OMISSIONS_NAME " name",
                lines->data, count - 1);
}
