/* adios2_c_io.h: lists of an IO's names and handles, which the caller frees. */
#include "binding.hpp"

#include <cstdlib>
#include <set>

using namespace sw::adios;
using namespace sw::adios::c;

namespace {

using Names = std::set<std::string>;

/* Without `group`, all; otherwise those that are in it, and in none of its subgroups. */
Names members(const std::map<std::string, Params> &all, const std::optional<std::string> &group) {
    Names names;
    for (const auto &[name, description] : all)
        if (!group || (name.size() > group->size() && name.rfind(*group, 0) == 0 &&
                       name.rfind('/') <= group->size()))
            names.insert(names.end(), name);
    return names;
}

Names variables_of(adios2_io *io, const std::optional<std::string> &group = {}) {
    return members(core(io).available_variables(true), group);
}

Names attributes_of(adios2_io *io, const std::optional<std::string> &group = {}) {
    return members(core(io).available_attributes("", "/", true), group);
}

template <class T>
std::unique_ptr<T *[], decltype(&std::free)> allocate(size_t count) {
    /* An empty list is not NULL, which would mean failure. */
    void *list = std::calloc(count + 1, sizeof(void *));
    if (!list)
        throw std::bad_alloc();
    return {static_cast<T **>(list), &std::free};
}

char **give_names(const Names &names, size_t *size) {
    *GIVEN(size) = 0;
    auto list = allocate<char>(names.size());
    size_t count = 0;
    for (const std::string &name : names) {
        list[count] = strdup(name.c_str());
        if (!list[count]) {
            std::for_each(list.get(), list.get() + count, std::free);
            throw std::bad_alloc();
        }
        count++;
    }
    *size = count;
    return list.release();
}

template <class T>
void give_handles(const Names &names, T ***handles, size_t *size, adios2_io *io) {
    *GIVEN(handles) = nullptr;
    *GIVEN(size) = 0;
    auto list = allocate<T>(names.size());
    size_t count = 0;
    for (const std::string &name : names)
        if constexpr (std::is_same_v<T, adios2_variable>)
            list[count++] = pointer_to<T>(core(io).inquire_variable(name));
        else
            list[count++] = pointer_to<T>(core(io).inquire_attribute(name));
    *size = count;
    *handles = list.release();
}

/* A variable is no group, though its attributes are named as if it were. */
Names subgroups(adios2_io *io, const std::string &group) {
    Names variables = variables_of(io), found;
    auto add = [&](const std::string &name, bool is_attribute) {
        size_t end = name.find('/', group.size() + 1);
        if (name.rfind(group, 0) == 0 && end != std::string::npos &&
            !(is_attribute && variables.count(name.substr(0, end))))
            found.insert(name.substr(group.size(), end - group.size()));
    };
    for (const std::string &name : variables)
        add(name, false);
    for (const std::string &name : attributes_of(io))
        add(name, true);
    return found;
}

} // namespace

char **adios2_available_variables(adios2_io *io, size_t *size) {
    return make([&] { return give_names(variables_of(io), size); });
}

char **adios2_available_attributes(adios2_io *io, size_t *size) {
    return make([&] { return give_names(attributes_of(io), size); });
}

adios2_error adios2_inquire_all_variables(adios2_variable ***variables, size_t *size,
                                          adios2_io *io) {
    return run([&] { give_handles(variables_of(io), variables, size, io); });
}

adios2_error adios2_inquire_all_attributes(adios2_attribute ***attributes, size_t *size,
                                           adios2_io *io) {
    return run([&] { give_handles(attributes_of(io), attributes, size, io); });
}

adios2_error adios2_inquire_group_variables(adios2_variable ***variables, const char *group,
                                            size_t *size, adios2_io *io) {
    return run([&] { give_handles(variables_of(io, GIVEN(group)), variables, size, io); });
}

adios2_error adios2_inquire_group_attributes(adios2_attribute ***attributes, const char *group,
                                             size_t *size, adios2_io *io) {
    return run([&] { give_handles(attributes_of(io, GIVEN(group)), attributes, size, io); });
}

adios2_error adios2_inquire_subgroups(char ***names, const char *group, size_t *size,
                                      adios2_io *io) {
    return run([&] {
        char **&list = *GIVEN(names);
        list = give_names(subgroups(io, GIVEN(group)), size);
    });
}
