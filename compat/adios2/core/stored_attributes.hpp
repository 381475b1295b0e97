/* A dataset's attributes as ADIOS2 has them: one flat set, in which each lasts from the step that
 * set it, whether or not later steps have its variable. */
#pragma once

#include "state.hpp"

namespace sw::adios {

/* Any that has no pointers in its elements, or is a string. */
bool is_attribute_type(sw_type type);

/* What AvailableAttributes says of one. */
Params listing(const Value &value);

class StoredAttributes {
  public:
    /* Takes in the steps up to this one, going on from the last call. SW_NEWEST is for all, with
     * what was set after them. */
    void catch_up(IoState &io, sw_reader *reader, uint64_t step);

    /* Takes in this step alone, which is all that a stream has. */
    void take_step(IoState &io, sw_reader *reader, uint64_t step);

    /* A handle is good also for an attribute that the current step does not have yet. */
    const AttributeRecord *find(uint64_t id) {
        return table.find(id);
    }
    const AttributeRecord *find(std::string_view name) {
        const AttributeRecord *record = table.find(name);
        return record && record->seen_in == pass ? record : nullptr;
    }
    template <class Visitor> void each(std::string_view prefix, Visitor visit) {
        table.each(prefix, [&](const AttributeRecord &record) {
            if (record.seen_in == pass)
                visit(record);
        });
    }

    /* A program that asks twice, as openPMD does in every step, has the list kept up to date. */
    std::map<std::string, Params> list_all();

  private:
    void take_late(IoState &io, sw_reader *reader);
    void take_all(IoState &io, const char *variable, sw_attributes *list);
    void take(IoState &io, const char *variable, const sw_attribute &attribute);

    Table<AttributeRecord> table;
    std::optional<uint64_t> through; /* the last step taken in */
    uint64_t pass = 1;               /* counts the starts from the first step */
    bool has_late = false;
    bool was_listed = false;
    std::optional<std::map<std::string, Params>> listed;
};

} // namespace sw::adios
