#include "weft/runtime/npy.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "tests/paths.hpp"
#include "tests/runtime/helpers.hpp"
#include "weft/runtime/files/process.hpp"

namespace {

struct NpyFile {
  ~NpyFile() { std::remove(path.c_str()); }

  void write(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  void write(int version, const std::string& header, const std::string& elements) const {
    const std::string length = static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
    write("\x93NUMPY" + std::string{static_cast<char>(version), '\0'} + length + header + elements);
  }

  std::string read() const { return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str(); }

  std::string path = "weft-test-" + std::to_string(getpid()) + ".npy";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(npy, NpyFile)
using namespace weft;
using namespace weft::test;
using namespace std::string_literals;

BOOST_AUTO_TEST_CASE(saves_the_bytes_that_numpy_does) {
  const std::vector<std::int16_t> values{1, 2, 3, 4, 5, 6};
  const auto numpy_header = [](std::string text) {
    return "\x93NUMPY\1\0v\0"s + text.append(117 - text.size(), ' ') + '\n';
  };
  save_npy(path, View(values.data(), {2, 3}, {.order = Order::Fortran}));
  BOOST_TEST(read() ==
             numpy_header("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }") + "\1\0\3\0\5\0\2\0\4\0\6\0"s);
  save_npy(path, View(values.data(), {1}, {.ghost = 1}));
  BOOST_TEST(read() == numpy_header("{'descr': '<i2', 'fortran_order': False, 'shape': (1,), }") + "\2\0"s);
}

BOOST_AUTO_TEST_CASE(loads_every_version_order_and_byte_order) {
  for (const int version : {1, 2, 3}) {
    write(version, "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }  \n", "\1\2\3\4\5\6");
    BOOST_TEST(load_npy(path).read<std::uint8_t>()(1, 0) == 4);
    write(version, "{\"shape\":(2L,2L),'fortran_order':True,'descr':'>i2'}\n", "\0\1\1\2\0\3\0\4"s);
    BOOST_TEST(load_npy(path).read<std::int16_t>()(1, 0) == 258);
  }
  write(1, "{'descr': '>f4', 'fortran_order': False, 'shape': ()}", "\x3f\xc0\0\0"s);
  BOOST_TEST(load_npy(path).read<float>()() == 1.5F);
}

BOOST_AUTO_TEST_CASE(gives_back_what_was_saved) {
  for (const Index& shape : std::vector<Index>{{}, {0, 3}, {7}, {5, 4, 3}}) {
    save_npy(path, labelled(shape, {.components = {2}, .ghost = 1}));
    const Array loaded = load_npy(path, {.component_axes = 1, .layout = Layout::Interleaved});
    BOOST_TEST((loaded.shape() == shape && has_labels(loaded)));
  }
  const Array padded = load_npy(path, {.component_axes = 1, .ghost = 1});
  BOOST_TEST((padded.read<double>()(-1, 0, 0, 0) == 0 && padded.read<double>()(4, 0, 1, 1) == label_of({4, 0, 1, 1})));
}

BOOST_AUTO_TEST_CASE(goes_through_a_large_array_in_slabs) {
  const Array array({2100, 2100});
  for (const int at : {0, 1999, 2099}) array.read_write<double>()(at, 5) = at + 1;
  save_npy(path, array);
  const Array loaded = load_npy(path);
  for (const int at : {0, 1999, 2099}) BOOST_TEST(loaded.read<double>()(at, 5) == at + 1);
}

BOOST_AUTO_TEST_CASE(converts_only_what_loses_nothing) {
  const auto load = [&](auto value, DType dtype) {
    save_npy(path, View(&value, {1}));
    return load_npy(path, {.dtype = dtype});
  };
  constexpr std::int64_t last_exact = std::int64_t{1} << 53;
  BOOST_TEST(load(0.1F, f64).read<double>()(0) == 0.100000001490116119384765625);
  BOOST_TEST(load(Float16(-1.5), f32).read<float>()(0) == -1.5F);
  BOOST_TEST(load(true, f64).read<double>()(0) == 1);
  BOOST_TEST(load(std::uint8_t{200}, i16).read<std::int16_t>()(0) == 200);
  BOOST_TEST(load(-last_exact, f64).read<double>()(0) == -0x1p53);
  BOOST_TEST(load(std::int64_t{-7}, i32).read<std::int32_t>()(0) == -7);
  CHECK_REFUSED("f64 cannot hold its element 9007199254740993", load(last_exact + 1, f64));
  CHECK_REFUSED("cannot hold", load(INT64_MAX, f64));
  CHECK_REFUSED("cannot hold", load(UINT64_MAX, i64));
  CHECK_REFUSED("cannot hold", load(-1, u32));
  CHECK_REFUSED("cannot hold", load(2, boolean));
  CHECK_REFUSED("without loss", load(0.1, f32));
  CHECK_REFUSED("without loss", load(Float16(1), bf16));
  CHECK_REFUSED("without loss", load(1.0F, i64));
}

// NumPy's savez and savez_compressed wrote these, with u[x, y] = 10 x + y in f32, and n = -u in big-endian i64.
BOOST_AUTO_TEST_CASE(reads_numpys_archives) {
  for (const char* name : {"plain.npz", "compressed.npz"}) {
    const std::string archive = source_path("tests/runtime/"s + name);
    BOOST_TEST(load_npy(archive, {.name = "u"}).read<float>()(3, 1) == 31);
    BOOST_TEST(load_npy(archive, {.dtype = f64, .name = "n"}).read<double>()(2, 1) == -21);
    CHECK_REFUSED("holds the arrays 'u', 'n'", load_npy(archive));
    CHECK_REFUSED("no array called 'v'", load_npy(archive, {.name = "v"}));
  }
  BOOST_TEST(load_npy(source_path("tests/runtime/unnamed.npz")).read<float>()(1, 2) == 12);
}

BOOST_AUTO_TEST_CASE(a_damaged_archive_gives_no_wrong_number) {
  for (const char* name : {"plain.npz", "compressed.npz"}) {
    const std::string whole = detail::read_file(source_path("tests/runtime/"s + name));
    for (std::size_t at = 0; at < whole.size(); ++at) {
      write(std::string(whole).replace(at, 1, 1, static_cast<char>(whole[at] ^ 4)));
      std::optional<Array> u;
      if (is_refused(path, [&] { u = load_npy(path, {.name = "u"}); })) continue;
      BOOST_REQUIRE(u.value().shape() == (Index{4, 3}));
      for_each_element(u->box(), [&](const Index& cell) {
        BOOST_REQUIRE(u->read<float>()(cell[0], cell[1]) == 10 * cell[0] + cell[1]);
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(names_what_is_wrong_with_a_file) {
  CHECK_REFUSED("'" + path + "': No such file", load_npy(path));
  CHECK_REFUSED("folder", load_npy("."));
  write("1.0, 2.0\n");
  CHECK_REFUSED("not a .npy", load_npy(path));
  write("PK\3\4 and so on");
  CHECK_REFUSED(".npz", load_npy(path));
  write(1, "{'descr': '<c16', 'fortran_order': False, 'shape': (1,)}", "");
  CHECK_REFUSED("'<c16'", load_npy(path));
  write(1, "{'descr': '<f8', 'fortran_order': False, 'shape': (1000000, 1000000)}", "12345678");
  CHECK_REFUSED("cut short", load_npy(path));

  save_npy(path, labelled({2}));
  const std::string whole = read();
  for (std::size_t length = 0; length < whole.size(); ++length) {
    write(whole.substr(0, length));
    CHECK_REFUSED(path, load_npy(path));
  }
}

BOOST_AUTO_TEST_CASE(a_failed_save_keeps_the_old_file) {
  save_npy(path, labelled({3}));
  CHECK_REFUSED("'bf16'", save_npy(path, Array({3}, {.dtype = bf16})));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto refused = is_refused("cannot write", [&] { save_npy(path, Array({1000})); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  BOOST_TEST(refused);
  BOOST_TEST((load_npy(path).shape() == Index{3} && has_labels(load_npy(path))));
}

BOOST_AUTO_TEST_SUITE_END()
