#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/runtime/files/colour_map.hpp"

namespace weft::detail {

/// Pixels, white at first. `y` runs downwards, and all that is drawn must fit.
class Canvas {
 public:
  static constexpr int letter_width = 12;
  static constexpr int letter_height = 14;

  Canvas(int width, int height);

  void fill(int x, int y, int width, int height, Colour colour);

  /// In black. It knows the characters of finite numbers.
  void write_number(int x, int y, std::string_view text);

  void save_png(const std::string& path) const;

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace weft::detail
