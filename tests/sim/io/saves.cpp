#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <weft/io.hpp>
#include <weft/text.hpp>

#include "tests/paths.hpp"
#include "tests/runtime/helpers.hpp"
#include "tests/sim/io/child_process.hpp"
#include "tests/sim/io/scratch_folder.hpp"

namespace weft::test {
namespace {

struct EveryKindOfSave : ScratchFolder {
  void save(const std::string& name) {
    if (name.ends_with(".h5")) io::save_checkpoint(path(name), sim);
    if (name.ends_with(".npy")) io::save_npy(path(name), sim, u);
    if (name.ends_with(".png")) io::save_png(path(name), sim, u);
    if (name.ends_with(".pvd")) io::save_frame(path(name), sim);
    if (name.ends_with(".weft")) save_script(path(name), Program{u() += 1});
  }

  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, path(name));
  }

  [[nodiscard]] std::string access_of(const std::string& name) const {
    struct stat about{};
    stat(path(name).c_str(), &about);
    return (std::ostringstream() << about.st_uid << ':' << about.st_gid << ' ' << std::oct << (about.st_mode & 0777))
        .str();
  }

  const std::vector<std::string> names{"a.h5", "a.npy", "a.png", "a.pvd", "a.weft"};
  const Field u{"u", 2};
  Simulation sim{{u() += 1}, Grid({4, 3}), {.jit = interpreter_jit()}};
};

boost::test_tools::assertion_result is_root(boost::unit_test::test_unit_id /*unit*/) { return geteuid() == 0; }

/// As on NFS before 4.2.
bool lose_fallocate() {
  std::array<sock_filter, 4> rules{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fallocate, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(saves, EveryKindOfSave)

BOOST_AUTO_TEST_CASE(follow_chains_of_links_to_files_that_do_not_exist_yet) {
  std::filesystem::create_directories(path("far/scratch"));
  link("scratch", "far/scratch");
  for (const std::string& name : names) {
    link(name, "scratch/" + name);
    link("scratch/" + name, "../" + name);
    for (int pass = 0; pass < 2; ++pass) {
      save(name);
      BOOST_TEST((std::filesystem::is_symlink(path(name)) && std::filesystem::is_symlink(path("scratch/" + name))));
      BOOST_TEST(!read("far/" + name).empty());
    }
  }
  BOOST_TEST(!std::filesystem::is_symlink(path("far/a_000001.vti")));
  BOOST_TEST(std::filesystem::equivalent(path("a_000001.vti"), path("far/a_000001.vti")));
}

BOOST_AUTO_TEST_CASE(keep_a_link_that_leads_nowhere) {
  for (const std::string& name : names) {
    link("loop" + name, "loop" + name);
    link("lost" + name, "absent/" + name);
    CHECK_REFUSED("cannot write", save("loop" + name));
    CHECK_REFUSED("cannot write", save("lost" + name));
  }
  for (const auto& entry : std::filesystem::directory_iterator(path(""))) BOOST_TEST(entry.is_symlink());
}

BOOST_AUTO_TEST_CASE(keep_the_owner_and_group_where_they_may, *boost::unit_test::precondition(is_root)) {
  BOOST_REQUIRE(chmod(path("").c_str(), 0777) == 0);
  for (const std::string& name : names) {
    save(name);
    BOOST_REQUIRE((chown(path(name).c_str(), 1234, 2345) == 0 && chmod(path(name).c_str(), 0660) == 0));
    save(name);
    BOOST_TEST(access_of(name) == "1234:2345 660");
    BOOST_TEST(succeeds_elsewhere([&] {
      const gid_t group = 2345;
      if (setgroups(1, &group) != 0 || setgid(77) != 0 || setuid(77) != 0) return false;
      save(name);
      return access_of(name) == "77:2345 660";
    }));
  }
}

BOOST_AUTO_TEST_CASE(need_no_fallocate) {
  BOOST_TEST(succeeds_elsewhere([&] {
    Simulation large({u() += 1}, Grid({600, 600}), {.jit = interpreter_jit()});
    large.array(u).read_write<double>()(599, 599) = 7;
    io::save_checkpoint(path("usual.h5"), large);
    if (!lose_fallocate()) return false;
    io::save_checkpoint(path("a.h5"), large);
    return read("a.h5") == read("usual.h5");
  }));
}

BOOST_AUTO_TEST_CASE(a_field_takes_its_array_from_an_archive) {
  io::load_npy(source_path("tests/runtime/compressed.npz"), sim, u);
  BOOST_TEST(sim.array(u).read<double>()(3, 1) == 31);
}

BOOST_AUTO_TEST_CASE(a_field_stays_as_it_was_if_an_element_does_not_fit) {
  const Field line("line", 1);
  std::vector<std::int64_t> values(1'100'000, 5);
  Simulation long_one({line() += 1}, Grid({std::ssize(values)}), {.jit = interpreter_jit()});
  values.back() = INT64_MAX;
  save_npy(path("a.npy"), View(values));
  CHECK_REFUSED("field 'line' needs f64", io::load_npy(path("a.npy"), long_one, line));
  BOOST_TEST(long_one.array(line).read<double>()(0) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
