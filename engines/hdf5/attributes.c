#include "attributes.h"

#include "names.h"
#include "texts.h"
#include "values.h"

sw_status attribute_write(hid_t object, const char *name, const sw_attribute *attribute,
                          sw_error *error) {
    SCOPED(element_type_free) element_type element = {0};
    SCOPED(buffer_free) buffer packed = {0};
    uint64_t count = count_elements(attribute->ndim, attribute->shape);
    TRY(element_type_make(attribute->type, &element, error));
    if (holds_text(attribute->type))
        TRY(texts_pack(&element, attribute->data, count, &packed, error));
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

bool attribute_text(hid_t object, const char *name, buffer *text) {
    SCOPED_ID id = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : 0;
    if (id <= 0)
        return false;
    SCOPED_ID type = H5Aget_type(id);
    SCOPED_ID space = H5Aget_space(id);
    size_t size = H5Tget_size(type);
    return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
           H5Sget_simple_extent_npoints(space) == 1 && size <= SW_MAX_NAME &&
           buffer_resize(text, size + 1, NULL) == SW_OK &&
           H5Aread(id, type, memset(text->data, 0, size + 1)) >= 0;
}

/* Changes the shape to what the program that wrote the attribute shows. */
static sw_status fit_shape(dialect how, hid_t space, const element_type *element,
                           sw_attribute *attribute, uint64_t *shape, sw_error *error) {
    bool is_null = H5Sget_simple_extent_type(space) == H5S_NULL;
    bool is_text = element->form == FORM_FIXED || element->form == FORM_TERMINATED;
    if (is_null ? is_text : how.netcdf && attribute->ndim == 1 && shape[0] == 1)
        attribute->ndim = 0;
    if (attribute->ndim + sw_parts_of(element->type)->ndim > SW_MAX_DIMS)
        return FAIL(error, SW_E_UNSUPPORTED, "over %d dimensions with its type's", SW_MAX_DIMS);
    if (!element->is_array)
        return SW_OK;
    const sw_field *field = sw_type_describe(element->type)->fields;
    attribute->type = field->type;
    for (int axis = 0; axis < field->ndim; axis++)
        shape[attribute->ndim++] = field->shape[axis];
    return SW_OK;
}

/* *is_utf8 is false, and nothing is visited, if it has to be read as bytes. */
static sw_status visit_as(const attribute_walk *walk, dialect how, hid_t id, const char *name,
                          bool *is_utf8, sw_error *error) {
    SCOPED(element_type_free) element_type element = {0};
    SCOPED(texts_free) texts held = {0};
    uint64_t shape[SW_MAX_DIMS];
    sw_attribute attribute = {.name = name, .shape = shape};
    SCOPED_ID stored = H5Aget_type(id);
    dialect of_types = how;
    of_types.netcdf = false; /* Its attribute of one character is a string like any other. */
    TRY(element_type_of(stored, of_types, &element, error));
    SCOPED_ID space = H5Aget_space(id);
    TRY(read_extent(space, &attribute.ndim, shape, error));
    uint64_t count = count_elements(attribute.ndim, shape);
    if (count > SW_MAX_ATTRIBUTE_BYTES / greatest(element.size, sw_type_size(element.type)))
        return FAIL(error, SW_E_UNSUPPORTED, "more than %zu bytes", SW_MAX_ATTRIBUTE_BYTES);
    if (how.adios2 && attribute.ndim > 0 && element.padding == H5T_STR_NULLTERM)
        element.padding = H5T_STR_SPACEPAD;
    attribute.type = element.type;
    TRY(fit_shape(how, space, &element, &attribute, shape, error));
    TRY(texts_prepare(&held, &element, attribute.ndim == 0 ? 1 : count, error));
    if (count > 0)
        CHECK(H5Aread(id, element.id, held.raw.data), "read an attribute");
    else if (element.form == FORM_FIXED)
        element.padding = H5T_STR_NULLTERM;
    if (holds_text(element.type))
        TRY(texts_unpack(&held, error));
    const buffer *elements = holds_text(element.type) ? &held.unpacked : &held.raw;
    attribute.data = elements->data;
    attribute.size = elements->size;
    *is_utf8 = !holds_text(element.type) || held.is_utf8;
    return *is_utf8 && walk->visit ? walk->visit(walk->context, &attribute, error) : SW_OK;
}

static sw_status visit_one(const attribute_walk *walk, hid_t object, const char *name,
                           const char *shown, sw_error *error) {
    dialect how = walk->how;
    bool is_utf8;
    SCOPED_ID id = H5Aopen(object, name, H5P_DEFAULT);
    CHECK(id, "open an attribute");
    TRY(check_name(shown, error));
    TRY(visit_as(walk, how, id, shown, &is_utf8, error));
    how.bytes = true;
    return is_utf8 ? SW_OK : visit_as(walk, how, id, shown, &is_utf8, error);
}

static sw_status note_if_left_out(attribute_walk *walk, sw_status status, const char *kind,
                                  const char *name, sw_error *error) {
    status = as_too_new(status, error);
    return status == SW_E_UNSUPPORTED
               ? note_omission(&walk->omissions, kind, name, error->message, error)
               : status;
}

sw_status attribute_visit(attribute_walk *walk, hid_t object, const char *name, const char *shown,
                          sw_error *error) {
    return note_if_left_out(walk, visit_one(walk, object, name, shown, error), "attribute", shown,
                            error);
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
    sw_status status =
        name[0] && strlen(name) <= SW_MAX_NAME ? check_unique(object, name, error) : SW_OK;
    return status == SW_OK ? attribute_visit(walk, object, name, full.data, error)
                           : note_if_left_out(walk, status, "attribute", full.data, error);
}

static herr_t collect_name(hid_t object, const char *name, const H5A_info_t *info, void *names) {
    (void)object, (void)info;
    if (buffer_append(names, name, strlen(name) + 1, NULL) == SW_OK)
        return 0;
    library_set_errno(ENOMEM);
    return -1;
}

sw_status attribute_names(hid_t object, buffer *names, sw_error *error) {
    CHECK(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_name, names),
          "list attributes");
    return SW_OK;
}

static bool is_convention(dialect how, unsigned roles, const char *name) {
    const struct {
        const char *name;
        bool counts;
    } rules[] = {{STEP_COUNT_NAME, roles & ROOT_OF_STEPS},
                 {ADIOS_NAME, how.adios2},
                 {SCALE_LIST, roles & HAS_NAMED_AXES},
                 {SCALE_USERS, roles & IS_SCALE},
                 {"CLASS", how.netcdf && roles & IS_SCALE},
                 {"NAME", how.netcdf && roles & IS_SCALE},
                 {"_Netcdf4Dimid", how.netcdf},
                 {"_Netcdf4Coordinates", how.netcdf},
                 {"_NCProperties", how.netcdf},
                 {"_nc3_strict", how.netcdf}};
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (rules[i].counts && strcmp(rules[i].name, name) == 0)
            return true;
    return false;
}

sw_status attributes_visit(attribute_walk *walk, hid_t object, const char *prefix, unsigned roles,
                           const buffer *skipped, sw_error *error) {
    SCOPED(buffer_free) buffer names = {0};
    TRY(note_if_left_out(walk, attribute_names(object, &names, error), "attributes of",
                         prefix ? prefix : ".", error));
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        const char *name = names.data + at;
        if (!is_convention(walk->how, roles, name) && !(skipped && is_among(skipped, name)))
            TRY(visit_named(walk, object, prefix, name, error));
    }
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
