#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tools/weft/subject/subject.hpp"

namespace weft::tool {

/// Times the subjects on random data. They take turns, so that a change in the machine's load meets them all.
std::vector<Timing> time_subjects(std::span<const Subject* const> subjects, const Request& request);

/// The best rates that Weft's own code reaches on the device, in a copy and in multiply-adds of that type.
Roof measure_roof(Device device, DType type, const std::optional<CpuOptimConfig>& wishes);

/// As in `1.25 ms` or `43.1 GB/s`.
std::string with_prefix(double amount, std::string_view unit);

std::string roofline_svg(const BenchReport& report, const std::string& name);

}  // namespace weft::tool
