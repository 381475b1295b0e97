#include "stored_attributes.hpp"

#include "arrays.hpp"

namespace sw::adios {

namespace {

Value value_of(const sw_attribute &attribute) {
    Value value;
    value.single = attribute.ndim == 0;
    if (!is_text(attribute.type)) {
        value.type = attribute.type;
        value.bytes.assign(static_cast<const char *>(attribute.data), attribute.size);
        return value;
    }
    const auto *texts = static_cast<const sw_string *>(attribute.data);
    for (size_t i = 0; i < attribute.size / sizeof *texts; i++)
        value.texts.emplace_back(texts[i].data, texts[i].size);
    return value;
}

sw_dataset_info describe(sw_reader *reader) {
    sw_dataset_info info{};
    info.struct_size = sizeof info;
    call(sw_reader_describe, reader, &info, nullptr);
    return info;
}

} // namespace

bool is_attribute_type(sw_type type) {
    const sw_type_info *info = sw_type_describe(type);
    return info && info->kind != SW_KIND_RECORD && info->kind != SW_KIND_SEQUENCE;
}

Params listing(const Value &value) {
    std::string text;
    for (size_t i = 0; i < value.size(); i++) {
        text += i > 0 ? ", " : "";
        text += is_text(value.type) ? '"' + value.texts[i] + '"'
                                    : spell(value.type, &value.bytes[i * sw_type_size(value.type)],
                                            value.single ? 'e' : 'g');
    }
    return {{"Elements", std::to_string(value.size())},
            {"Type", type_name(value.type)},
            {"Value", value.single ? text : "{ " + text + " }"}};
}

std::map<std::string, Params> StoredAttributes::list_all() {
    if (listed)
        return *listed;
    std::map<std::string, Params> all;
    each("", [&](const AttributeRecord &one) { all.emplace(one.name, listing(one.value)); });
    if (std::exchange(was_listed, true))
        listed = all;
    return all;
}

/* The dataset and a variable may both have the name, and both repeat themselves from step to step.
 * The one that changed last is right. */
void StoredAttributes::take(IoState &io, const char *variable, const sw_attribute &attribute) {
    if (!variable && starts_with(attribute.name, SW_LATE_PREFIX)) {
        has_late = true;
        return;
    }
    if (!variable && std::strcmp(attribute.name, order_name) == 0)
        return;
    if (!is_attribute_type(attribute.type)) /* or it is a removal, which ADIOS2 does not have */
        return;
    bool is_full = !variable || std::strcmp(variable, carrier_name) == 0;
    std::string name = is_full ? attribute.name : variable + ('/' + std::string(attribute.name));
    Value value = value_of(attribute);
    Packer packer;
    packer(value);
    size_t hash = std::hash<std::string>()(packer.packed);
    AttributeRecord *record = table.find(name);
    if (!record)
        record = &table.add({io.new_id(), std::move(name), {}});
    if (record->seen_in != pass)
        record->from_dataset = record->from_variable = 0;
    record->seen_in = pass;
    if (std::exchange(is_full ? record->from_dataset : record->from_variable, hash) == hash)
        return;
    record->value = std::move(value);
    if (listed)
        (*listed)[record->name] = listing(record->value);
}

void StoredAttributes::take_all(IoState &io, const char *variable, sw_attributes *list) {
    Owned<sw_attributes, sw_attributes_free> owned(list);
    for (size_t i = 0; i < sw_attributes_count(list); i++)
        take(io, variable, *sw_attributes_at(list, i));
}

void StoredAttributes::take_step(IoState &io, sw_reader *reader, uint64_t step) {
    sw_attributes *changes = nullptr;
    if (through) /* If the earlier step is gone, all are listed, and any other failure repeats. */
        sw_attribute_changes(reader, nullptr, *through, step, &changes, nullptr);
    take_all(io, nullptr,
             changes ? changes : made<sw_attributes *>(sw_reader_attributes, reader, step));
    auto count = made<uint64_t>(sw_variable_count, reader, step);
    for (uint64_t i = 0; i < count; i++) {
        Owned<sw_array, sw_array_close> array(made<sw_array *>(sw_array_open_at, reader, step, i));
        take_all(io, sw_array_describe(array.get())->name,
                 made<sw_attributes *>(sw_array_attributes, array.get()));
    }
    through = step;
}

void StoredAttributes::take_late(IoState &io, sw_reader *reader) {
    take_all(io, nullptr, made<sw_attributes *>(sw_reader_attributes, reader, SW_NEWEST));
    if (!has_late && sw_first_step(reader) == 0 && !describe(reader).has_corrections)
        return;
    Owned<sw_names, sw_names_close> names(made<sw_names *>(sw_names_open, reader, nullptr));
    while (const char *name = made<const char *>(sw_names_next, names.get())) {
        if (std::strcmp(name, carrier_name) == 0)
            continue;
        Owned<sw_array, sw_array_close> array(
            made<sw_array *>(sw_array_open, reader, SW_NEWEST, name));
        take_all(io, name, made<sw_attributes *>(sw_array_attributes, array.get()));
    }
}

void StoredAttributes::catch_up(IoState &io, sw_reader *reader, uint64_t step) {
    if (through == step)
        return;
    if (through > step) {
        through.reset();
        listed.reset();
        pass++;
    }
    uint64_t end = step == SW_NEWEST ? sw_step_count(reader) : step + 1;
    uint64_t first = std::max(through ? *through + 1 : 0, sw_first_step(reader));
    for (uint64_t next = first; next < end; next++)
        take_step(io, reader, next);
    if (step == SW_NEWEST)
        take_late(io, reader);
    through = step;
}

} // namespace sw::adios
