#include "tools/weft/repl/processes.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <iostream>
#include <optional>
#include <utility>

#include "tools/weft/command_line.hpp"
#include "tools/weft/execute/run.hpp"
#include "tools/weft/outputs.hpp"

namespace weft::tool {
namespace {

/// The child starts with the default action for Ctrl-C, and ends with the status of its work.
pid_t start_child(const std::function<int()>& work) {
  std::cout.flush();
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  sigprocmask(SIG_BLOCK, &interrupt, nullptr);
  const pid_t child = fork();
  const int problem = errno;
  if (child == 0) std::signal(SIGINT, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
  if (child == 0) _exit(work());
  if (child < 0) fail("the command could not be started: ", std::strerror(problem));
  return child;
}

void await_end(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) kill(child, SIGINT);  // the signal may have reached us alone
  if (!WIFSIGNALED(status)) return;
  if (WTERMSIG(status) != SIGINT) fail("the command was ended by a signal: ", strsignal(WTERMSIG(status)));
  std::cerr << "\ninterrupted\n";
}

// A peer that has gone shows when its answer is read, so sending reports nothing.

void send_bytes(int socket, const void* data, std::size_t bytes) {
  for (const char* rest = static_cast<const char*>(data); bytes > 0;) {
    const ssize_t sent = send(socket, rest, bytes, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest += std::max<ssize_t>(sent, 0);
    bytes -= std::max<ssize_t>(sent, 0);
  }
}

bool receive_bytes(int socket, void* data, std::size_t bytes) {
  for (char* rest = static_cast<char*>(data); bytes > 0;) {
    const ssize_t got = recv(socket, rest, bytes, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    rest += std::max<ssize_t>(got, 0);
    bytes -= std::max<ssize_t>(got, 0);
  }
  return true;
}

void send_texts(int socket, const std::vector<std::string>& texts) {
  const auto send_count = [&](std::size_t count) { send_bytes(socket, &count, sizeof count); };
  send_count(texts.size());
  for (const std::string& text : texts) {
    send_count(text.size());
    send_bytes(socket, text.data(), text.size());
  }
}

/// None once the peer has gone.
std::vector<std::string> receive_texts(int socket) {
  std::size_t count = 0;
  if (!receive_bytes(socket, &count, sizeof count)) return {};
  std::vector<std::string> texts(count);
  for (std::string& text : texts) {
    if (!receive_bytes(socket, &count, sizeof count)) return {};
    text.resize(count);
    if (!receive_bytes(socket, text.data(), count)) return {};
  }
  return texts;
}

volatile std::sig_atomic_t is_interrupted = 0;

/// A message is the text and a formula, or the text, its file and the words of a `:step`.
void obey_message(Run& run, const std::vector<std::string>& message) {
  const Source source{"", message[0]};
  if (message.size() == 2) {
    run.follow(source, {});
    const std::string value = run.describe(message[1]);
    std::cout << "  " << value << '\n';
    return;
  }
  Request request = parse_command({message.begin() + 2, message.end()}, Caller::repl).value();
  request.file = message[1];
  check_outputs(request);
  run.follow(source, request);
  std::cout << run.advance(request, &is_interrupted);
}

int serve(int socket, const Request& request, const Source& source) {
  std::optional<Run> run;
  const int status = status_of("error", [&] {
    check_outputs(request);
    run.emplace(request, source);
    struct sigaction on_interrupt{};
    on_interrupt.sa_handler = [](int) { is_interrupted = 1; };
    on_interrupt.sa_flags = SA_RESTART;
    sigaction(SIGINT, &on_interrupt, nullptr);
    std::cout << run->advance(request, &is_interrupted);
  });
  if (status != 0) return status;
  while (true) {
    send_bytes(socket, &run->size(), sizeof(Index));  // which also says that the command is done
    const std::vector<std::string> message = receive_texts(socket);
    if (message.empty()) return 0;
    is_interrupted = 0;  // one that came in between was meant for another command
    status_of("error", [&] { obey_message(*run, message); });
  }
}

}  // namespace

void in_child_process(const std::function<void()>& command) {
  await_end(start_child([&] { return status_of("error", command); }));
}

std::unique_ptr<LiveSimulation> LiveSimulation::start(const Request& request, const Source& source) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("the command could not be started: ", std::strerror(errno));
  std::unique_ptr<LiveSimulation> live(new LiveSimulation(0, ends[0]));
  try {
    live->process_ = start_child([&] {
      close(ends[0]);
      return serve(ends[1], request, source);
    });
  } catch (const Error&) {
    close(ends[1]);
    throw;
  }
  close(ends[1]);
  live->await_answer();
  return live->is_alive() ? std::move(live) : nullptr;
}

LiveSimulation::~LiveSimulation() {
  close(socket_);
  if (is_alive() && kill(process_, SIGKILL) == 0) {
    while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) continue;
  }
}

void LiveSimulation::await_answer() {
  pollfd waiting{.fd = socket_, .events = POLLIN, .revents = 0};
  constexpr int patience_ms = 2000;
  bool is_stopping = false;
  for (int timeout = -1, ready = 0; (ready = poll(&waiting, 1, timeout)) == 0 || (ready < 0 && errno == EINTR);) {
    timeout = ready == 0 ? -1 : patience_ms;
    if (ready == 0) {
      std::cerr << "\nwaiting for the step to end; another Ctrl-C ends the Simulation\n";
      continue;
    }
    if (!std::exchange(is_stopping, true)) {
      kill(process_, SIGINT);
      continue;
    }
    kill(process_, SIGKILL);
    waitpid(std::exchange(process_, 0), nullptr, 0);
    std::cerr << "\ninterrupted within a step, which has ended the Simulation\n";
    return;
  }
  if (!receive_bytes(socket_, &size_, sizeof size_)) await_end(std::exchange(process_, 0));
}

void LiveSimulation::step(const std::string& text, const std::string& file, const std::vector<std::string>& words) {
  std::vector<std::string> message{text, file};
  message.insert(message.end(), words.begin(), words.end());
  std::cout.flush();
  send_texts(socket_, message);
  await_answer();
}

void LiveSimulation::describe(const std::string& text, const std::string& formula) {
  std::cout.flush();
  send_texts(socket_, {text, formula});
  await_answer();
}

}  // namespace weft::tool
