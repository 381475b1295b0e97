/* The objects behind the handles, and how a handle's number leads to them. */
#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>

#include "settings.hpp"
#include "table.hpp"

namespace sw::adios {

/* A variable's or an attribute's number has its IO's above its record's id. That of a variable's
 * operation also has its place, from 1. An operator of an Adios has no IO. */
constexpr int id_bits = 36, place_bits = 4, io_shift = id_bits + place_bits, io_bits = 23;

/* Gives each object of a class a number, by which it is found for as long as it lives. */
template <class Object, int bits> class Registered {
  public:
    const uint64_t number = enter();

    Registered() = default;
    Registered(const Registered &) = delete;
    Registered &operator=(const Registered &) = delete;
    ~Registered() {
        std::lock_guard hold(registry().lock);
        registry().objects.erase(number);
        if (slot_of(number).number == number)
            slot_of(number).number = 0;
    }

    static Object *find(uint64_t number) noexcept {
        if (Slot &slot = slot_of(number); number && slot.number == number)
            return static_cast<Object *>(slot.object);
        std::lock_guard hold(registry().lock);
        auto found = registry().objects.find(number);
        return found == registry().objects.end() ? nullptr : static_cast<Object *>(found->second);
    }

  private:
    /* An object that finds its slot free keeps it for life, and is found without the lock. */
    struct Slot {
        std::atomic<uint64_t> number;
        Registered *object;
    };
    static Slot &slot_of(uint64_t number) {
        static Slot slots[256];
        return slots[number % std::size(slots)];
    }

    struct Registry {
        std::mutex lock;
        std::map<uint64_t, Registered *> objects;
        uint64_t last = 0;
    };
    static Registry &registry() {
        static auto *one = new Registry; /* never freed, since a static ADIOS may end after it */
        return *one;
    }
    uint64_t enter() {
        Registry &all = registry();
        std::lock_guard hold(all.lock);
        do
            all.last = all.last % ((uint64_t(1) << bits) - 1) + 1;
        while (!all.objects.emplace(all.last, this).second);
        if (Slot &slot = slot_of(all.last); slot.number == 0) {
            slot.object = this;
            slot.number = all.last;
        }
        return all.last;
    }
};

struct DefinedOperator : Registered<DefinedOperator, id_bits> {
    Operation operation;
};

struct IoState;
class Reader;
class Writer;

/* What a reader and a writer have in common. */
class EngineState : public Registered<EngineState, 62> {
  public:
    EngineState(IoState &io, std::string path, Mode mode);
    virtual ~EngineState() = default;

    virtual StepStatus begin_step(double timeout) = 0;
    virtual void end_step() = 0;
    virtual uint64_t current_step() const = 0;
    virtual uint64_t steps() const = 0;
    virtual void close(bool cancels) = 0;
    bool writes() const {
        return mode == Mode::Write || mode == Mode::Append;
    }

    IoState &io;
    const std::string path;
    const Mode mode;
    const Settings settings; /* as they were at the open */
    bool is_open = true;
    bool in_step = false; /* between the program's own BeginStep and EndStep */

  protected:
    /* Collective. Returns the library's communicator, and sets `ranks` if there are several. */
    Comm share(Comm given);
    [[noreturn]] void out_of_order(const std::string &cause) const;

    Comm ranks; /* for what the layer's ranks agree on among themselves */
};

struct IoState : Registered<IoState, io_bits>, std::enable_shared_from_this<IoState> {
    ~IoState();

    Settings settings;
    std::shared_ptr<sw_comm> comm;
    bool column_major = false, strict = false;

    Table<VariableRecord> variables;
    Table<VariableRecord> planned; /* only the operations, for variables that are defined later */
    Table<AttributeRecord> attributes;
    std::vector<std::unique_ptr<Writer>> writers;
    /* The newest first. Closed ones stay until the next opens, to describe their handles. */
    std::vector<std::unique_ptr<Reader>> readers;

    /* One series of ids serves all tables, the readers' too. */
    uint64_t new_id();
    template <class Result, class Record> Result handle(const Record *record) const {
        return {{record ? number << io_shift | record->id : 0}};
    }

    /* Between the IO's order and row-major, either way. */
    Dims turned(Dims dims) const {
        if (column_major)
            std::reverse(dims.begin(), dims.end());
        return dims;
    }
    Box turned(Box box) const {
        return {turned(std::move(box.start)), turned(std::move(box.count))};
    }
    Selection turned(Selection selection) const {
        for (std::optional<Box> *box : {&selection.box, &selection.memory})
            if (*box)
                **box = turned(std::move(**box));
        return selection;
    }

  private:
    uint64_t last_id = 0;
};

IoState &state_of(Io io);

constexpr uint64_t id_of(Handle handle) {
    return handle.number & ((uint64_t(1) << id_bits) - 1);
}

struct FoundVariable {
    IoState &io;
    Reader *reader; /* NULL for a defined one */
    VariableRecord &record;
};
FoundVariable find(Variable variable);

/* What a defined variable's put takes: its selection, or if it has none, all of its shape. */
inline const Dims &count_of(const VariableRecord &variable) {
    const std::optional<Box> &box = variable.selection.box;
    return box && !box->count.empty() ? box->count : variable.shape;
}

} // namespace sw::adios
