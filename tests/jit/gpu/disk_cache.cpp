#include "weft/jit/disk_cache.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "tests/jit/gpu/scoped_variable.hpp"
#include "tests/runtime/helpers.hpp"
#include "weft/jit/gpu/compile/compiler.hpp"

namespace weft::test {
namespace {

struct CacheFolder {
  CacheFolder() { BOOST_REQUIRE(mkdtemp(folder.data()) != nullptr); }
  CacheFolder(const CacheFolder&) = delete;
  CacheFolder& operator=(const CacheFolder&) = delete;
  ~CacheFolder() { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) found.push_back(entry);
    }
    return found;
  }

  std::string folder = std::filesystem::temp_directory_path() / "weft-cache-XXXXXX";
};

struct CountingCompiler : detail::GpuCompiler {
  [[nodiscard]] const std::string& identity() const override { return version; }
  [[nodiscard]] detail::GpuBinary compile(const detail::GpuCompilation& job) const override {
    return {
        .image = job.source + '\0' + job.architecture, .listing = version, .registers = ++calls, .spilled_bytes = 8};
  }
  [[nodiscard]] std::string assembly(const detail::GpuBinary& binary, const std::string&) const override {
    return binary.listing;
  }

  std::string version = "1";
  mutable int calls = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(disk_cache, CacheFolder)

BOOST_AUTO_TEST_CASE(code_is_compiled_once_for_all_that_goes_into_it) {
  const ScopedVariable where("WEFT_CACHE_DIR", folder + "/made/on/demand");
  const ScopedVariable size("WEFT_CACHE_MB", "1");
  CountingCompiler compiler;
  for (int round = 0; round < 2; ++round) {
    const detail::GpuBinary binary = compile_cached(compiler, {"f32 p", "sm_90"});
    BOOST_TEST(binary.image == std::string("f32 p\0sm_90", 11));
    BOOST_TEST((binary.listing == "1" && binary.registers == 1 && binary.spilled_bytes == 8));
  }
  BOOST_TEST(compile_cached(compiler, {"f64 p", "sm_90"}).registers == 2);
  BOOST_TEST(compile_cached(compiler, {"f32 p", "sm_80"}).registers == 3);
  BOOST_TEST(compile_cached(compiler, {"f32 p", "sm_90", true}).registers == 4);
  compiler.version = "2";
  BOOST_TEST(compile_cached(compiler, {"f32 p", "sm_90"}).registers == 5);

  const ScopedVariable nonsense("WEFT_CACHE_MB", "1 GB");
  CHECK_REFUSED("'WEFT_CACHE_MB'", detail::DiskCache::from_environment());
}

BOOST_AUTO_TEST_CASE(a_damaged_entry_is_a_miss) {
  const detail::DiskCache cache(folder, 1 << 20);
  cache.store("key", "value");
  const std::filesystem::path entry = files().at(0);
  for (std::uintmax_t at = std::filesystem::file_size(entry); at-- > 0;) {
    std::filesystem::resize_file(entry, at);
    BOOST_TEST(!cache.find("key"));
    cache.store("key", "value");
    std::fstream(entry).seekp(static_cast<std::streamoff>(at)).put('?');
    BOOST_TEST(!cache.find("key"));
    cache.store("key", "value");
    BOOST_TEST(cache.find("key").value_or("") == "value");
  }
}

BOOST_AUTO_TEST_CASE(a_folder_that_cannot_be_written_is_no_error) {
  std::ofstream(folder + "/file") << "in the way";
  for (const std::string& unusable : {folder + "/file", std::string("/proc/weft")}) {
    const detail::DiskCache cache(unusable, 1 << 20);
    cache.store("key", "value");
    BOOST_TEST(!cache.find("key"));
  }
}

BOOST_AUTO_TEST_CASE(it_stays_within_its_limit_and_spares_other_files) {
  constexpr std::uint64_t limit = 64 << 10;
  std::filesystem::create_directory(folder + "/0");
  std::ofstream(folder + "/0/notes") << "kept";
  const detail::DiskCache cache(folder, limit);
  for (int i = 0; i < 300; ++i) cache.store(std::to_string(i), std::string(1000, 'x'));
  std::uint64_t bytes = 0;
  for (const auto& file : files()) bytes += std::filesystem::file_size(file);
  BOOST_TEST((bytes > limit / 2 && bytes <= limit));
  BOOST_TEST((!cache.find("0") && cache.find("299")));
  BOOST_TEST(std::filesystem::exists(folder + "/0/notes"));
}

BOOST_AUTO_TEST_CASE(fifty_processes_share_a_folder) {
  const detail::DiskCache cache(folder, 1 << 20);
  std::vector<pid_t> children;
  for (int process = 0; process < 50; ++process) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    for (int i = 0; i < 40; ++i) {
      const std::string key = std::to_string(i % 10);
      const std::string value(20'000, key[0]);
      if (cache.find(key).value_or(value) != value) _exit(1);
      cache.store(key, value);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = 1;
    BOOST_TEST((waitpid(child, &status, 0) == child && status == 0));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
