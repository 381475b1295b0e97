/* Group. Programs copy one bit by bit, so it cannot own its path; it holds the number of an entry
 * in a table, which lasts as long as the IO. */
#include "convert.hpp"

#include <mutex>
#include <tuple>

namespace adios2 {

namespace {

/* The root of every path, as InquirePath shows it. */
const std::string root = "_ADIOS_ROOT_";

struct Place {
    layer::Io io;
    char delimiter;
    std::string path; /* empty, or ending in the delimiter */

    bool operator<(const Place &other) const {
        return std::tie(io.number, delimiter, path) <
               std::tie(other.io.number, other.delimiter, other.path);
    }
};

class Places {
  public:
    layer::Handle number(const Place &place) {
        std::lock_guard lock(mutex);
        auto [entry, is_new] = numbers.emplace(place, last + 1);
        if (is_new)
            places.emplace(++last, place);
        return {entry->second};
    }

    Place at(uint64_t number) {
        std::lock_guard lock(mutex);
        auto entry = places.find(number);
        if (entry == places.end())
            layer::raise(SW_E_STALE, "the Group's IO has ended");
        return entry->second;
    }

    void forget_ended_ios() {
        std::lock_guard lock(mutex);
        for (auto entry = numbers.begin(); entry != numbers.end();) {
            if (entry->first.io) {
                ++entry;
            } else {
                places.erase(entry->second);
                entry = numbers.erase(entry);
            }
        }
    }

  private:
    std::mutex mutex;
    std::map<Place, uint64_t> numbers;
    std::map<uint64_t, Place> places;
    uint64_t last = 0;
} table;

/* Of the names below a place, those that end there, or with `groups`, the next part of the rest. */
void add_children(const Place &place, const std::map<std::string, Params> &names, bool groups,
                  std::set<std::string> &children) {
    for (const auto &entry : names) {
        std::string_view name = entry.first;
        if (!name.empty() && name[0] == place.delimiter)
            name.remove_prefix(1);
        if (name.substr(0, place.path.size()) != place.path)
            continue;
        name.remove_prefix(place.path.size());
        size_t end = name.find(place.delimiter);
        if (groups == (end != std::string_view::npos))
            children.emplace(name.substr(0, end));
    }
}

std::vector<std::string> children(uint64_t group, bool variables, bool attributes) {
    Place place = table.at(group);
    std::set<std::string> found;
    if (variables)
        add_children(place, place.io.available_variables(true), attributes, found);
    if (attributes)
        add_children(place, place.io.available_attributes("", "/", true), variables, found);
    return {found.begin(), found.end()};
}

/* A name may start with the delimiter or not. */
[[gnu::noinline]] layer::Variable variable_in(uint64_t group, const std::string &name) {
    auto [io, delimiter, path] = table.at(group);
    layer::Variable variable = io.inquire_variable(path + name);
    return variable.number ? variable : io.inquire_variable(delimiter + path + name);
}

[[gnu::noinline]] layer::Attribute attribute_in(uint64_t group, const std::string &name,
                                                const std::string &variable,
                                                const std::string &separator) {
    auto [io, delimiter, path] = table.at(group);
    path += variable.empty() ? name : variable + separator + name;
    layer::Attribute attribute = io.inquire_attribute(path);
    return attribute.number ? attribute : io.inquire_attribute(delimiter + path);
}

} // namespace

Group IO::InquireGroup(char delimiter) {
    Name(); /* raises if the IO has ended */
    table.forget_ended_ios();
    return Access::wrap<Group>(table.number({core(*this), delimiter, ""}));
}

Group::~Group() = default;

std::string Group::InquirePath() {
    Place place = table.at(m_Handle);
    std::string path = root + place.delimiter + place.path;
    path.pop_back();
    return path;
}

void Group::setPath(std::string path) {
    Place place = table.at(m_Handle);
    place.path = path.empty() ? path : path + place.delimiter;
    m_Handle = table.number(place).number;
}

Group Group::InquireGroup(std::string name) {
    Group child = *this;
    child.setPath(table.at(m_Handle).path + name);
    return child;
}

std::vector<std::string> Group::AvailableGroups() {
    return children(m_Handle, true, true);
}
std::vector<std::string> Group::AvailableVariables() {
    return children(m_Handle, true, false);
}
std::vector<std::string> Group::AvailableAttributes() {
    return children(m_Handle, false, true);
}
DataType Group::VariableType(const std::string &name) const {
    return data_type_of(variable_in(m_Handle, name));
}
DataType Group::AttributeType(const std::string &name) const {
    return data_type_of(attribute_in(m_Handle, name, "", ""));
}
template <class T> Variable<T> Group::InquireVariable(const std::string &name) {
    return Access::wrap<Variable<T>>(if_type(variable_in(m_Handle, name), type_of<T>()));
}
template <class T>
Attribute<T> Group::InquireAttribute(const std::string &name, const std::string &variableName,
                                     std::string separator) {
    return Access::wrap<Attribute<T>>(
        if_type(attribute_in(m_Handle, name, variableName, separator), type_of<T>()));
}

#define INSTANTIATE(T)                                                                             \
    template Variable<T> Group::InquireVariable(const std::string &);                              \
    template Attribute<T> Group::InquireAttribute(const std::string &, const std::string &,        \
                                                  std::string);
ADIOS2_FOREACH_TYPE_1ARG(INSTANTIATE)
#undef INSTANTIATE

} // namespace adios2
