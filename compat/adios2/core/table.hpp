/* Records by name and by id. Those used last are in memory, and the others on disk. */
#pragma once

#include <list>
#include <unordered_map>
#include <utility>

#include "records.hpp"
#include "scratch.hpp"

namespace sw::adios {

/* How many of something are held in memory. The room grows only for what is needed again, so a
 * program that cycles through thousands of names is quick, and one that never returns stays small.
 */
struct Room {
    size_t size = 1000;
    void grow() {
        size += size < 16000;
    }
};

/* A record that is found may be changed, but for its id and name. It stays where it is until it is
 * removed, or 999 others have been used. */
template <class Record> class Table {
  public:
    Record *find(uint64_t id) {
        if (!recent.empty() && recent.front().id == id)
            return &recent.front();
        if (auto found = by_id.find(id); found != by_id.end())
            return touch(found->second);
        return load(&Scratch::visit_id, id);
    }

    Record *find(std::string_view name) {
        if (auto found = by_name.find(name); found != by_name.end())
            return touch(found->second);
        return load(&Scratch::visit_name, name);
    }

    /* No other has its id or its name. */
    Record &add(Record record) {
        if (recent.size() >= room.size)
            spill();
        recent.push_front(std::move(record));
        by_id.emplace(recent.front().id, recent.begin());
        by_name.emplace(recent.front().name, recent.begin());
        return recent.front();
    }

    bool remove(std::string_view name) {
        Record *record = find(name);
        if (record && scratch)
            scratch->remove(record->id);
        if (record)
            drop(recent.begin());
        return record != nullptr;
    }

    void clear() {
        *this = {};
    }

    /* In no order. `visit` may not use the table. */
    template <class Visitor> void each(std::string_view prefix, Visitor visit) {
        for (auto at = by_name.lower_bound(prefix);
             at != by_name.end() && starts_with(at->first, prefix); ++at)
            visit(std::as_const(*at->second));
        if (scratch)
            scratch->visit_prefix(prefix, [&](uint64_t id, auto name, auto bytes) {
                if (by_id.count(id) == 0)
                    visit(unpack(id, name, bytes));
            });
    }

  private:
    using Place = typename std::list<Record>::iterator;
    std::list<Record> recent; /* the latest first; these are newer than their copies on disk */
    std::unordered_map<uint64_t, Place> by_id;
    std::map<std::string_view, Place> by_name;
    Room room;
    std::unique_ptr<Scratch> scratch;

    Record *touch(Place place) {
        recent.splice(recent.begin(), recent, place);
        return &*place;
    }

    void drop(Place place) {
        by_id.erase(place->id);
        by_name.erase(place->name);
        recent.erase(place);
    }

    void spill() {
        if (!scratch)
            scratch = std::make_unique<Scratch>();
        Packer packer;
        recent.back().pass(packer);
        scratch->set(recent.back().id, recent.back().name, packer.packed);
        drop(std::prev(recent.end()));
    }

    static Record unpack(uint64_t id, std::string_view name, std::string_view bytes) {
        Record record;
        record.id = id;
        record.name = name;
        Packer packer(bytes);
        record.pass(packer);
        return record;
    }

    template <class Visit, class Key> Record *load(Visit visit, Key key) {
        std::optional<Record> found;
        if (scratch)
            (*scratch.*visit)(
                key, [&](uint64_t id, auto name, auto bytes) { found = unpack(id, name, bytes); });
        if (!found)
            return nullptr;
        room.grow();
        return &add(std::move(*found));
    }
};

} // namespace sw::adios
