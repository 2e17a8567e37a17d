#include "weft/sim/io/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <array>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/files/atomic_file.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view font_letters = "0123456789.-+e";
constexpr std::array<std::string_view, 7> font_rows{
    " ###    #    ###  ####  #   # #####  ###  #####  ###   ###                          ",
    "#   #  ##   #   #     # #   # #     #         # #   # #   #               #         ",
    "#   #   #       #     # #   # ####  #        #  #   # #   #               #    ###  ",
    "#   #   #     ##   ###  #####     # ####    #    ###   ####       ##### ##### #   # ",
    "#   #   #    #        #     #     # #   #   #   #   #     #               #   ##### ",
    "#   #   #   #         #     # #   # #   #   #   #   #     #  ##           #   #     ",
    " ###   ###  ##### ####      #  ###   ###    #    ###   ###   ##                ###  ",
};

}  // namespace

Canvas::Canvas(int width, int height)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height, Colour{255, 255, 255}) {}

void Canvas::fill(int x, int y, int width, int height, Colour colour) {
  for (std::int64_t row = y; row < y + height; ++row) std::fill_n(pixels_.begin() + row * width_ + x, width, colour);
}

void Canvas::write_number(int x, int y, std::string_view text) {
  constexpr int dot = 2;
  constexpr int columns = letter_width / dot;
  for (const char letter : text) {
    for (int row = 0; row < std::ssize(font_rows); ++row) {
      const std::string_view dots = font_rows[row].substr(font_letters.find(letter) * columns, columns);
      for (int column = 0; column < columns; ++column) {
        if (dots[column] == '#') fill(x + dot * column, y + dot * row, dot, dot, {});
      }
    }
    x += letter_width;
  }
}

void Canvas::save_png(const std::string& path) const {
  static_assert(sizeof(Colour) == 3);
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width_),
                  .height = static_cast<png_uint_32>(height_),
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<char> bytes(length);
  if (png_image_write_to_memory(&image, bytes.data(), &length, 0, pixels_.data(), 0, nullptr) == 0) {
    fail("cannot write ", quote(path), ": ", image.message);
  }
  AtomicFile file(path);
  file.write(bytes.data(), length);
  file.commit();
}

}  // namespace weft::detail
