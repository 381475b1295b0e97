/* Attribute, and the parts of Io that are about attributes. ADIOS2 has one flat set of them, in
 * which a variable's are named "variable/name". */
#include "reader.hpp"
#include "writer.hpp"

namespace sw::adios {

namespace {

const AttributeRecord *look_for(Attribute attribute) {
    IoState *io = IoState::find(attribute.number >> io_shift);
    if (!io)
        return nullptr;
    for (const auto &reader : io->readers)
        if (const AttributeRecord *record = reader->attributes.find(id_of(attribute)))
            return record;
    return io->attributes.find(id_of(attribute));
}

const AttributeRecord &find(Attribute attribute) {
    if (const AttributeRecord *record = look_for(attribute))
        return *record;
    if (attribute.number)
        raise(SW_E_STALE, "the attribute was removed from its IO, or its IO or reader has ended");
    raise(SW_E_ARGUMENT, "the attribute is null: it was neither defined nor found");
}

std::string full_name(const std::string &name, const std::string &variable,
                      const std::string &separator) {
    return variable.empty() ? name : variable + separator + name;
}

/* Programs such as openPMD spell out full names, so a name may give its variable too. */
size_t owner_size(const std::string &whole, const std::string &variable,
                  const std::string &separator) {
    size_t slash = !variable.empty() && separator == "/" ? variable.size() : whole.rfind('/');
    return slash < whole.size() - 1 ? slash : 0;
}

} // namespace

Attribute::operator bool() const noexcept {
    try {
        return look_for(*this) != nullptr;
    } catch (const std::exception &) {
        return true; /* so that its use reports the failure */
    }
}

std::string Attribute::name() const {
    return find(*this).name;
}

Value Attribute::value() const {
    return find(*this).value;
}

sw_type Attribute::type() const {
    return find(*this).value.type;
}

Attribute Io::define_attribute(const std::string &name, Value value, const std::string &variable,
                               const std::string &separator, bool modifiable) const {
    IoState &io = state_of(*this);
    std::string whole = full_name(name, variable, separator);
    auto refusal = [&](const std::string &cause) { return "attribute " + quote(whole) + cause; };
    check_name("attribute", whole);
    if (starts_with(whole, SW_LATE_PREFIX) || whole == order_name)
        raise(SW_E_ARGUMENT, refusal(" has a name that Stepwell keeps for itself"));
    if (!is_attribute_type(value.type) || (value.single && value.size() != 1))
        raise(SW_E_TYPE, refusal(" cannot hold that value"));
    AttributeRecord *record = io.attributes.find(whole);
    if (!record) {
        if (!variable.empty() && !inquire_variable(variable).number)
            raise(SW_E_ARGUMENT, "attribute " + quote(name) + ": no variable " + quote(variable));
        size_t owner = owner_size(whole, variable, separator);
        record = &io.attributes.add({io.new_id(), whole, std::move(value), owner, modifiable});
    } else if (record->value.type == value.type && record->value.bytes == value.bytes &&
               record->value.texts == value.texts) {
        return io.handle<Attribute>(record);
    } else if (!record->modifiable) {
        raise(SW_E_ARGUMENT, refusal(" has another value already; remove it first, or store a "
                                     "value that changes as a variable"));
    } else if (record->value.type != value.type) {
        raise(SW_E_TYPE, refusal(" has the type " + type_name(record->value.type) + ", not " +
                                 type_name(value.type)));
    } else {
        record->value = std::move(value);
    }
    for (const auto &writer : io.writers)
        writer->note(*record);
    return io.handle<Attribute>(record);
}

Attribute Io::inquire_attribute(const std::string &name, const std::string &variable,
                                const std::string &separator) const {
    IoState &io = state_of(*this);
    std::string whole = full_name(name, variable, separator);
    for (const auto &reader : io.readers)
        if (const AttributeRecord *record =
                reader->is_open ? reader->current_attributes().find(whole) : nullptr)
            return io.handle<Attribute>(record);
    return io.handle<Attribute>(io.attributes.find(whole));
}

std::map<std::string, Params> Io::available_attributes(const std::string &variable,
                                                       const std::string &separator,
                                                       bool full_names) const {
    IoState &io = state_of(*this);
    std::string prefix = full_name("", variable, separator);
    std::map<std::string, Params> found;
    auto add = [&](const AttributeRecord &record) {
        found.emplace(record.name.substr(full_names ? 0 : prefix.size()), listing(record.value));
    };
    for (const auto &reader : io.readers)
        if (reader->is_open && prefix.empty() && found.empty())
            found = reader->current_attributes().list_all();
        else if (reader->is_open)
            reader->current_attributes().each(prefix, add);
    io.attributes.each(prefix, add);
    return found;
}

bool Io::remove_attribute(const std::string &name) const {
    return state_of(*this).attributes.remove(name);
}

void Io::remove_all_attributes() const {
    state_of(*this).attributes.clear();
}

} // namespace sw::adios
