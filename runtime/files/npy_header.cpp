#include "weft/runtime/files/npy_header.hpp"

#include <charconv>
#include <istream>
#include <set>
#include <string_view>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

std::string numpy_code(DType type) {
  const char integer = is_signed_integer(type) ? 'i' : 'u';
  return concat(type == boolean ? 'b' : is_float(type) ? 'f' : integer, size_of(type));
}

// The Python literal `{'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }`.
class NpyDictionary {
 public:
  explicit NpyDictionary(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      parse_value(key);
      keys.insert(key);
      accept(",");
    }
    if (keys.size() != 3) fail("its header needs 'descr', 'fortran_order' and 'shape'");
    return header_;
  }

 private:
  void parse_value(std::string_view key) {
    if (key == "descr") {
      if (accept("[")) fail("it holds records; save each of their fields as an array of its own");
      parse_type(string());
    } else if (key == "fortran_order") {
      header_.order = accept("True") ? Order::Fortran : Order::C;
      if (header_.order == Order::C) expect("False");
    } else if (key == "shape") {
      expect("(");
      for (; !accept(")"); accept(",")) header_.extents.push_back(extent());
    } else {
      fail("its header has the unknown key ", quote(key.substr(0, 40)));
    }
  }

  void parse_type(std::string_view text) {
    header_.big_endian = text.starts_with('>');
    const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const DType type : {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64}) {
      header_.dtype = type;
      if (code == numpy_code(type)) return;
    }
    fail("its elements are ", quote(text.substr(0, 40)),
         ", not booleans, integers or reals of up to 64 bits; convert them with astype");
  }

  std::int64_t extent() {
    skip_spaces();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) fail("its header is damaged: expected an extent in 'shape'");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote these
    return value;
  }

  std::string_view string() {
    const std::string_view mark = accept("\"") ? "\"" : "'";
    if (mark == "'") expect(mark);
    const std::string_view text = rest_.substr(0, rest_.find(mark));
    rest_.remove_prefix(text.size());
    expect(mark);
    return text;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view word) {
    skip_spaces();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) fail("its header is damaged: expected ", word);
  }

  std::string_view rest_;
  NpyHeader header_;
};

std::string header_bytes(std::istream& in, std::size_t count) {
  std::string bytes(count, '\0');
  if (!in.read(bytes.data(), static_cast<std::streamsize>(count))) fail("it ends within its header");
  return bytes;
}

}  // namespace

NpyHeader read_npy_header(std::istream& in) {
  std::string magic(npy_magic.size(), '\0');
  in.read(magic.data(), std::ssize(magic));
  if (magic != npy_magic) fail("it is not a .npy file, which numpy.save writes");

  const int version = static_cast<unsigned char>(header_bytes(in, 2)[0]);
  if (version < 1 || version > 3) fail("its format has version ", version, ", but only 1 to 3 are known");
  std::size_t length = 0;
  int shift = 0;
  for (const char byte : header_bytes(in, version == 1 ? 2 : 4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  constexpr std::size_t longest = std::size_t{1} << 20;
  if (length > longest) fail("its header has ", length, " bytes, but the limit is ", longest);
  return NpyDictionary(header_bytes(in, length)).parse();
}

std::string npy_header_for(DType dtype, const Index& extents) {
  std::string text = concat("{'descr': '", size_of(dtype) == 1 ? '|' : '<', numpy_code(dtype),
                            "', 'fortran_order': False, 'shape': ", extents, ", }");
  if (extents.size() == 1) text.insert(text.rfind(')'), ",");

  // The elements start on a multiple of 64 bytes.
  const std::size_t prefix = npy_magic.size() + 4;
  text.append(63 - (prefix + text.size()) % 64, ' ');
  text += '\n';
  return concat(npy_magic, '\1', '\0', static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256),
                text);
}

}  // namespace weft::detail
