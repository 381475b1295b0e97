/* An IO's settings, from the program and from its run-time file, on their way to the library. */
#pragma once

#include <functional>

#include "adios.hpp"

namespace sw::adios {

using Operations = std::map<std::string, std::vector<Operation>>; /* by variable */

struct Settings {
    std::string engine; /* empty until one is chosen */
    bool engine_was_set = false;
    Params parameters;
    std::vector<Params> transports;
    Operations operations;

    std::string io, config, filters;
    bool config_is_json = false; /* then the library applies it, and nothing above is from there */
    bool in_config = false;
    Params configured;   /* the parameters as the file has them */
    std::string mistake; /* in the file, about this IO */

    bool is_bp4() const;
    bool is_bp5() const;                                /* also by default */
    double open_timeout(const std::string &path) const; /* seconds, or 0 */

    /* For the parameters that the layer carries out itself. The key may be in any case. */
    std::string text_of(const char *key) const; /* empty if it is not given */
    bool is_on(const char *key) const;

    /* Calls `open` with the options for these settings, and raises its failure. */
    void apply(const std::string &path,
               const std::function<sw_status(sw_options *, sw_error *)> &open) const;

    /* What these operations come to, for sw_definition. Empty leaves it to the parameters. */
    std::string compression(const std::string &path, const std::string &variable,
                            const std::vector<Operation> &chain) const;
};

/* A run-time file, which rank 0 reads for all. */
class RunTimeFile {
  public:
    RunTimeFile(const std::string &path, sw_comm *comm);
    Settings settings_of(const std::string &io) const;

  private:
    std::string path;
    bool is_json = false;
    std::map<std::string, Settings> ios;
};

/* With its type in lower case. Raises for one that Stepwell has nothing like. */
Operation checked(Operation operation);

/* Collective. */
void broadcast(sw_comm *comm, int root, std::string &text);

} // namespace sw::adios
