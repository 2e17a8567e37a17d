// What `--json` prints. The keys are a promise to the programs that read them.
#pragma once

#include <string>
#include <vector>

#include "tools/weft/subject/reports.hpp"

namespace weft::tool {

std::string json_of(const std::vector<DeviceReport>& devices);
std::string json_of(const RunReport& report);
std::string json_of(const BenchReport& report);
std::string json_of(const ProfileReport& report);
std::string json_of(const TuneReport& report);
std::string json_of(const CompareReport& report);
std::string json_of(const CostSummary& cost);
std::string json_of(const ParameterReport& report);
std::string json_of(const CodeReport& report);

}  // namespace weft::tool
