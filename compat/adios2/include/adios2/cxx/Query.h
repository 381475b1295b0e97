#pragma once

#include "Engine.h"

namespace adios2 {

/* Queries are not supported: all of this throws. */
class QueryWorker {
  public:
    QueryWorker(const std::string &configFile, Engine &engine);
    void GetResultCoverage(std::vector<size_t> &blockIDs);
    void GetResultCoverage(std::vector<Box<Dims>> &blocks);
    void GetResultCoverage(const Box<Dims> &region, std::vector<Box<Dims>> &blocks);

  private:
    std::shared_ptr<void> m_Unused;
};

} // namespace adios2
