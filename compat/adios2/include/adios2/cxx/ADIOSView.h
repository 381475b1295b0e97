#pragma once

namespace adios2 {

/* Engine::Put and Get take any container for which a program specialises this, with a constructor
 * from the container and a method data(). */
template <class T, class... Parameters> class AdiosView {
  public:
    AdiosView() = delete;
};

} // namespace adios2
