// Rows of numbers in a text file, as people type them and as spreadsheets and NumPy's savetxt write them.
#pragma once

#include <string>
#include <vector>

namespace weft::tool {

/// Whether the file's name says that it is such a table.
bool is_table_file(const std::string& path);

/// Commas, semicolons, tabs or blanks part the columns. Empty rows, `#` comments and a heading are passed over.
/// Each entry of `columns` holds the names that a heading may give that column. A heading that has them all picks them
/// from among any others; without one, each row has just these. The messages of its Errors go after the file's name.
std::vector<std::vector<double>> read_table(const std::string& path,
                                            const std::vector<std::vector<std::string>>& columns);

}  // namespace weft::tool
