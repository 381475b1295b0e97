/* Rows of a number, a name and some bytes, in a nameless SQLite file that ends with the object. */
#pragma once

#include <functional>
#include <sqlite3.h>
#include <string_view>

#include "checks.hpp"

namespace sw::adios {

class Scratch {
  public:
    /* Its arguments last until it returns, and it may not use this object. */
    using Visitor = std::function<void(uint64_t id, std::string_view name, std::string_view bytes)>;

    Scratch();
    void set(uint64_t id, std::string_view name, std::string_view bytes);
    void remove(uint64_t id);
    void visit_id(uint64_t id, const Visitor &visit);
    void visit_name(std::string_view name, const Visitor &visit);
    void visit_prefix(std::string_view prefix, const Visitor &visit);

  private:
    using Statement = Owned<sqlite3_stmt, sqlite3_finalize>;
    Statement prepare(const char *sql);
    void bind(const Statement &statement, int place, std::string_view bytes);
    void bind(const Statement &statement, uint64_t id);
    void run(const Statement &statement, const Visitor &visit = nullptr);
    void check(int code);

    Owned<sqlite3, sqlite3_close> database;
    Statement insert, erase, by_id, by_name, by_range;
    std::string failure; /* With no journal, the file cannot be trusted after one. */
};

} // namespace sw::adios
