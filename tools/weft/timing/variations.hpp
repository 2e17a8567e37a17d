// The schedules that `tune` tries.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/weft/execute/job.hpp"

namespace weft::tool {

/// The values of options, by their names.
using Settings = std::map<std::string, std::string>;

/// Those that differ from `settings` in one choice, the most promising first. The job runs under `settings`, and
/// `given` is the text without them. None changes the bits of a field.
std::vector<Settings> variations_of(const Settings& settings, const Subject& given, Job& job);

}  // namespace weft::tool
