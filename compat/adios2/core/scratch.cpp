#include "scratch.hpp"

namespace sw::adios {

Scratch::Scratch() {
    sqlite3 *opened = nullptr;
    int code = sqlite3_open_v2("", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    database.reset(opened);
    check(code);
    /* The one transaction never ends: pages go to the file as they leave the cache of 256 KiB. */
    check(sqlite3_exec(opened,
                       "PRAGMA journal_mode = OFF; PRAGMA cache_size = -256; BEGIN;"
                       "CREATE TABLE t (id INTEGER PRIMARY KEY, name BLOB UNIQUE, bytes BLOB)",
                       nullptr, nullptr, nullptr));
    insert = prepare("REPLACE INTO t VALUES (?, ?, ?)");
    erase = prepare("DELETE FROM t WHERE id = ?");
    by_id = prepare("SELECT * FROM t WHERE id = ?");
    by_name = prepare("SELECT * FROM t WHERE name = ?");
    by_range = prepare("SELECT * FROM t WHERE name >= ? AND name < ?");
}

void Scratch::check(int code) {
    if (failure.empty() && code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        failure = sqlite3_errstr(code);
    if (!failure.empty())
        raise(SW_E_IO, "cannot keep definitions in a scratch table in TMPDIR: " + failure);
}

Scratch::Statement Scratch::prepare(const char *sql) {
    sqlite3_stmt *statement = nullptr;
    check(sqlite3_prepare_v2(database.get(), sql, -1, &statement, nullptr));
    return Statement(statement);
}

void Scratch::bind(const Statement &statement, int place, std::string_view bytes) {
    const char *data = bytes.empty() ? "" : bytes.data(); /* NULL would be no blob */
    check(sqlite3_bind_blob64(statement.get(), place, data, bytes.size(), SQLITE_STATIC));
}

void Scratch::bind(const Statement &statement, uint64_t id) {
    check(sqlite3_bind_int64(statement.get(), 1, static_cast<int64_t>(id)));
}

void Scratch::run(const Statement &statement, const Visitor &visit) {
    Owned<sqlite3_stmt, sqlite3_reset> running(statement.get());
    auto column = [&](int place) {
        const auto *data = static_cast<const char *>(sqlite3_column_blob(running.get(), place));
        if (!data)
            check(SQLITE_NOMEM); /* no column is ever empty */
        return std::string_view(data, sqlite3_column_bytes(running.get(), place));
    };
    int code = 0;
    while ((code = sqlite3_step(running.get())) == SQLITE_ROW)
        visit(sqlite3_column_int64(running.get(), 0), column(1), column(2));
    check(code);
}

void Scratch::set(uint64_t id, std::string_view name, std::string_view bytes) {
    bind(insert, id);
    bind(insert, 2, name);
    bind(insert, 3, bytes);
    run(insert);
}

void Scratch::remove(uint64_t id) {
    bind(erase, id);
    run(erase);
}

void Scratch::visit_id(uint64_t id, const Visitor &visit) {
    bind(by_id, id);
    run(by_id, visit);
}

void Scratch::visit_name(std::string_view name, const Visitor &visit) {
    bind(by_name, 1, name);
    run(by_name, visit);
}

void Scratch::visit_prefix(std::string_view prefix, const Visitor &visit) {
    std::string end = std::string(prefix) + '\xff'; /* a byte that UTF-8 never has */
    bind(by_range, 1, prefix);
    bind(by_range, 2, end);
    run(by_range, visit);
}

} // namespace sw::adios
