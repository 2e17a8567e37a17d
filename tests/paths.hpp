#pragma once

#include <string>

namespace weft::test {

/// The absolute path of a file in the checkout, such as "tests/data/table.csv".
std::string source_path(const std::string& relative);

}  // namespace weft::test
