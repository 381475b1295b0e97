/* A record with each kind of member. */
#ifndef PARTICLE_HPP
#define PARTICLE_HPP

#include <stepwell.hpp>

enum class Charge : std::int8_t {
    negative = -1,
    positive = 1
};

template <> inline sw_type sw::describe<Charge>() {
    return sw::enumeration<Charge>(
        {{"negative", Charge::negative}, {"positive", Charge::positive}});
}

struct Cell {
    std::int16_t i, j;
};

template <> inline sw_type sw::describe<Cell>() {
    return sw::record<Cell>({{"i", &Cell::i}, {"j", &Cell::j}});
}

struct Numbered {
    std::int32_t id;
};

struct Particle : Numbered {
    int scratch; /* not described, and just where padding would be */
    std::array<double, 3> position;
    char species[4];
    Cell cell;
    Charge charge;
};

template <> inline sw_type sw::describe<Particle>() {
    return sw::record<Particle>({{"id", &Particle::id},
                                 {"position", &Particle::position},
                                 {"species", &Particle::species},
                                 {"cell", &Particle::cell},
                                 {"charge", &Particle::charge}});
}

inline Particle particle(int id) {
    const auto i = static_cast<std::int16_t>(id);
    return {{id}, -1, {id + 0.5, 1, 2}, "He", {i, 9}, id % 2 ? Charge::negative : Charge::positive};
}

inline bool operator==(const Particle &a, const Particle &b) {
    return a.id == b.id && a.position == b.position && std::string(a.species) == b.species &&
           a.cell.i == b.cell.i && a.cell.j == b.cell.j && a.charge == b.charge;
}

#endif
