/* How a writer stores its IO's attributes. A variable's go with its data. Those that no put of the
 * step takes along go by their full names, since ADIOS2's readers expect them from this step on. */
#include "writer.hpp"

namespace sw::adios {

namespace {

constexpr size_t most_on_dataset = 4096;

/* An attribute as the library takes it. It borrows the record. */
struct Borrowed {
    Borrowed(const AttributeRecord &record, size_t name_from) : length(record.value.size()) {
        const Value &value = record.value;
        attribute = {record.name.c_str() + name_from,
                     value.type,
                     value.single ? 0 : 1,
                     &length,
                     value.bytes.data(),
                     value.bytes.size()};
        if (!is_text(value.type))
            return;
        for (const std::string &text : value.texts) {
            texts.push_back({text.data(), text.size()});
            if (!sw_utf8_valid(text.data(), text.size()))
                attribute.type = SW_BYTES;
        }
        attribute.data = texts.data();
        attribute.size = texts.size() * sizeof(sw_string);
    }
    Borrowed(const Borrowed &) = delete;

    uint64_t length;
    std::vector<sw_string> texts;
    sw_attribute attribute{};
};

} // namespace

void Writer::attach(const Live &owner, const AttributeRecord &attribute) {
    Borrowed borrowed(attribute, owner.name.size() + 1);
    call(sw_set_attribute, writer.get(), &owner.handle, &borrowed.attribute);
    if (owner.put_in == attempt)
        due.erase(attribute.id);
}

void Writer::attach_waiting(Live &owner) {
    for (; !owner.waiting.empty(); owner.waiting.erase(owner.waiting.begin()))
        if (const AttributeRecord *attribute = io.attributes.find(*owner.waiting.begin()))
            attach(owner, *attribute);
}

void Writer::note(const AttributeRecord &attribute) {
    due.insert(attribute.id);
    auto found =
        live_by_name.find(std::string_view(attribute.name).substr(0, attribute.owner_size));
    if (found == live_by_name.end())
        return;
    Live &owner = *found->second;
    if (owner.put_in == attempt)
        return attach(owner, attribute);
    /* Those that were removed since would pile up, and they are the oldest. */
    if (!owner.waiting.empty() && !io.attributes.find(*owner.waiting.begin()))
        owner.waiting.erase(owner.waiting.begin());
    owner.waiting.insert(attribute.id);
}

/* Collective. Ranks may differ in an attribute such as a date, and ADIOS2 keeps one of them. */
void Writer::yield_attributes_to(int rank) {
    std::string names;
    try {
        for (auto id = due.begin(); rank == ranks->rank && id != due.end(); ++id)
            if (const AttributeRecord *attribute = io.attributes.find(*id))
                names.append(attribute->name).push_back('\0');
    } catch (const std::exception &) {
        names.clear(); /* The others are waiting. Storing will fail too, and tell them. */
    }
    broadcast(ranks.get(), rank, names);
    for (size_t at = 0; rank != ranks->rank && at < names.size() && !due.empty();) {
        std::string_view name = &names[at];
        if (const AttributeRecord *attribute = io.attributes.find(name))
            due.erase(attribute->id);
        at += name.size() + 1;
    }
}

void Writer::store_attributes() {
    sw_writer *to = writer.get();
    const sw_variable *dataset = nullptr;
    std::list<AttributeRecord> carried;
    for (uint64_t id : due) {
        const AttributeRecord *record = io.attributes.find(id);
        if (!record)
            continue; /* It was removed since. */
        if (info->in_step &&
            made<size_t>(sw_writer_attribute_count, to, dataset) >= most_on_dataset &&
            !made<const sw_attribute *>(sw_writer_attribute, to, dataset, record->name.c_str())) {
            carried.push_back(*record);
        } else {
            Borrowed borrowed(*record, 0);
            call(sw_set_attribute, to, dataset, &borrowed.attribute);
        }
    }
    if (carried.empty())
        return;
    std::list<Borrowed> borrowed;
    std::vector<sw_attribute> attributes;
    for (const AttributeRecord &record : carried)
        attributes.push_back(borrowed.emplace_back(record, 0).attribute);
    sw_definition carrier{};
    carrier.struct_size = sizeof carrier;
    carrier.name = carrier_name;
    carrier.type = SW_UINT8;
    carrier.attributes = attributes.data();
    carrier.attribute_count = attributes.size();
    call(sw_write, to, &carrier, nullptr, "", 1);
}

} // namespace sw::adios
