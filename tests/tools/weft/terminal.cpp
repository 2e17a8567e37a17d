// The REPL, driven through a pseudo-terminal.
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <utility>

#include "tests/tools/weft/workshop.hpp"

namespace weft::test {
namespace {

const std::string up_key = "\x1b[A", left_key = "\x1b[D", control_a = "\x01", control_c = "\x03", control_d = "\x04";

class Terminal {
 public:
  explicit Terminal(const Workshop& shop) {
    std::vector<std::string> words = shop.within({"env", "-u", "NO_COLOR", "TERM=xterm", "LC_ALL=C", "weft"});
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    const winsize window{.ws_row = 50, .ws_col = 200, .ws_xpixel = 0, .ws_ypixel = 0};
    child_ = forkpty(&screen_, nullptr, nullptr, &window);
    if (child_ == 0) {
      execvp(arguments[0], arguments.data());
      _exit(127);
    }
    BOOST_REQUIRE_GT(child_, 0);
    wait_for("weft> ");
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() {
    close(screen_);
    if (child_ > 0 && kill(-child_, SIGKILL) == 0) waitpid(child_, nullptr, 0);
  }

  void type(const std::string& keys) const {
    BOOST_REQUIRE(write(screen_, keys.data(), keys.size()) == std::ssize(keys));
  }

  /// All that appears up to and including the text.
  std::string wait_for(const std::string& text) {
    constexpr int patience_ms = 60'000;
    while (unread_.find(text) == std::string::npos) {
      pollfd waiting{.fd = screen_, .events = POLLIN, .revents = 0};
      std::array<char, 4096> chunk{};
      const ssize_t count = poll(&waiting, 1, patience_ms) > 0 ? read(screen_, chunk.data(), chunk.size()) : 0;
      if (count <= 0) BOOST_FAIL("expected '" << text << "' after:\n" << unread_);
      unread_.append(chunk.data(), count);
    }
    std::string seen = unread_.substr(0, unread_.find(text) + text.size());
    unread_.erase(0, seen.size());
    return seen;
  }

  /// Types the keys and Return, and gives what comes after that line, up to the next prompt.
  std::string enter(const std::string& keys, const std::string& prompt = "weft> ") {
    type(keys + "\r");
    wait_for("\n");
    return wait_for(prompt);
  }

  int exit_status() {
    int status = -1;
    waitpid(std::exchange(child_, 0), &status, 0);
    return status;
  }

 private:
  int screen_ = -1;
  pid_t child_ = 0;
  std::string unread_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(tool_terminal, *boost::unit_test::precondition(has_tool))

BOOST_AUTO_TEST_CASE(lines_are_edited_completed_and_remembered) {
  const Workshop shop;
  {
    Terminal terminal(shop);
    terminal.enter("ρ, next: f64[2]" + left_key + "D" + control_a + "field ");
    terminal.enter("nex\t() = lapl\t(ρ(),", "... ");
    terminal.enter("\t2)");
    WEFT_CHECK(has_part(terminal.enter(":list"), "field ρ, next: f64[2D]\r\nnext() = laplacian(ρ(),\r\n 2)"));
    WEFT_CHECK(has_part(terminal.enter(":sh\t foot\t"), "ρ: 5 read"));
    WEFT_CHECK(has_part(terminal.enter(up_key), "ρ: 5 read"));
    terminal.type(":l\t");
    terminal.wait_for(":list  :llvm  :load");
    terminal.wait_for("weft> ");
    terminal.enter("oad hea\t");
    WEFT_CHECK(has_part(terminal.enter(":help"), ":bench"));
    WEFT_CHECK(has_part(terminal.enter(":parameters"), "'alpha'"));
    terminal.type(control_d);
    BOOST_TEST(terminal.exit_status() == 0);
  }
  Terminal later(shop);
  WEFT_CHECK(has_part(later.enter(up_key + up_key), ":bench"));
}

BOOST_AUTO_TEST_CASE(errors_and_ctrl_c_leave_the_session_whole) {
  const Workshop shop;
  Terminal terminal(shop);
  terminal.enter(":load heat.weft");
  WEFT_CHECK(has_part(terminal.enter("next() = alhpa"), "did you mean 'alpha'?"));
  WEFT_CHECK(has_part(terminal.enter(":bnech"), "did you mean 'bench'?"));
  WEFT_CHECK(has_part(terminal.enter(":run u=absent.npy"), "absent.npy"));

  terminal.enter("next() = (", "... ");
  terminal.type("half a line");
  terminal.wait_for("half a line");
  terminal.type(control_c);
  terminal.wait_for("weft> ");
  // A Ctrl-C that comes right behind other keys drops those, and keeps the ones after it.
  terminal.type("more" + control_c + ":parameters\r");
  terminal.wait_for("'alpha'");
  terminal.wait_for("weft> ");

  terminal.enter("field count: f64[2D]; repeat(1000000, {count() += 1})");
  terminal.type(":run u=1 --size 64 --steps 1000000\r");
  terminal.wait_for("'count' starts as zeros");
  terminal.type(control_c);
  WEFT_CHECK(has_part(terminal.wait_for("weft> "), "interrupted"));

  terminal.enter(":undo");
  const std::string picture = terminal.enter(":run u=coord(0) --size 8 --plot next");
  WEFT_CHECK(has_part(picture, "from 0.0 to 6.0"));
  WEFT_CHECK(has_part(picture, "\x1b[38;2;"));
  terminal.type(":quit\r");
  BOOST_TEST(terminal.exit_status() == 0);
}

BOOST_AUTO_TEST_CASE(ctrl_c_stops_a_simulation_between_steps_and_keeps_it) {
  const Workshop shop;
  Terminal terminal(shop);
  terminal.enter("field count: f64[1D]; program; count() += 1");
  terminal.type(":run count=0 --size 8 --steps 1000000000\r");
  terminal.wait_for(" of 1000000000");
  terminal.type(control_c);
  terminal.wait_for("interrupted after step ");
  const std::int64_t reached = std::stoll(terminal.wait_for("weft> "));
  WEFT_CHECK(has_part(terminal.enter(":step 2"), concat("after step ", reached + 2, "\r\n")));
  WEFT_CHECK(has_part(terminal.enter("count() - time_step()"), "from 0.0 to 0.0"));
}

BOOST_AUTO_TEST_CASE(the_elastic_step_is_tuned_and_keeps_its_bits) {
  const Workshop shop;
  Terminal terminal(shop);
  terminal.enter(":load ela\t");
  // With such thin tiles there is usually something to find, but nothing here depends on which trial wins.
  terminal.enter("option tile_shape = {0, 2, 2}");
  WEFT_CHECK(has_part(terminal.enter(concat(":run --size 16 --steps 8 ", elastic_medium)), "vz: f32 (16, 16, 16)"));

  const std::string kernels = terminal.enter(":kernels");
  WEFT_CHECK(has_part(kernels, "on 16 x 16 x 16 cells"));
  WEFT_CHECK(has_part(kernels, "xx+yy+zz+xy+xz+yz"));
  const std::string profile = terminal.enter(":profile --steps 2 --rounds 1 --svg roofline.svg");
  for (const char* row : {"vx+vy+vz", "part=velocity"}) {
    WEFT_CHECK(has_part(profile, row));
    WEFT_CHECK(has_part(shop.read("roofline.svg"), row));
  }
  const std::string loop = terminal.enter(":loop vz");
  for (const char* part : {"in tiles", " spills, ", " cycles a cell on "}) WEFT_CHECK(has_part(loop, part));
  WEFT_CHECK(
      has_part(terminal.enter(":compare --with 'tile_shape={0, 4, 4}' --steps 2 --rounds 1"), "times that before"));

  const std::string advice = terminal.enter(":tune --steps 2 --rounds 1 --seconds 1");
  WEFT_CHECK(has_part(advice, "  tile=false"));  // the first trial is always made
  WEFT_CHECK(has_part(advice, " at 16 x 16 x 16"));
  const bool has_winner = advice.find("none is clearly faster") == std::string::npos;
  std::istringstream lines(advice);
  int pasted = 0;
  for (std::string line; std::getline(lines, line, '\r') && lines.ignore();) {
    if (!line.starts_with("option ")) continue;
    BOOST_TEST(terminal.enter(line).find("error") == std::string::npos, line);
    WEFT_CHECK(has_part(terminal.enter(":list"), line));
    ++pasted;
  }
  BOOST_TEST((pasted > 0) == has_winner, advice);
  // An edit that is made whatever has won, so the Simulation always goes on under another plan.
  terminal.enter("option cpu_optim.threads = 1");
  WEFT_CHECK(has_part(terminal.enter(":step 8 --save vz=vz.npy --save traces=traces.npy"), "after step 16"));
  terminal.enter(":save tuned.weft");
  terminal.type(control_d);
  BOOST_TEST(terminal.exit_status() == 0);

  for (const char* text : {"elastic.weft --option optimize=false", "tuned.weft"}) {
    const std::string report = shop.output_of(
        concat("weft run ", text, " --size 16 --steps 16 --save vz=a.npy --save traces=b.npy --json ", elastic_medium));
    BOOST_TEST(json_number(report, "max", report.find("\"traces\"")) > 0);
    BOOST_TEST((shop.read("a.npy") == shop.read("vz.npy") && shop.read("b.npy") == shop.read("traces.npy")), text);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
