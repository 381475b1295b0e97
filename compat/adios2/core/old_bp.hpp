/* Opens a path at which real ADIOS2 may have written, as a restart does. These calls are
 * collective, and take over `comm`. `ranks` is a copy of it, or NULL if there is one rank. */
#pragma once

#include "settings.hpp"

namespace sw::adios {

/* BP data is read in ADIOS2's own terms. */
sw_reader *open_reader(const std::string &path, const Settings &settings, double timeout, Comm comm,
                       sw_comm *ranks);

/* BP data that ADIOS2 would delete is moved aside. An append to it raises, and says what to do. */
sw_writer *open_writer(const std::string &path, Mode mode, const Settings &settings, Comm comm,
                       sw_comm *ranks);

} // namespace sw::adios
