// The only file compiled with the checkout's path, so that all others are the same in every checkout for ccache.
#include "tests/paths.hpp"

namespace weft::test {

std::string source_path(const std::string& relative) { return WEFT_SOURCE_DIR "/" + relative; }

}  // namespace weft::test
