// Blocks run one after another, last first, so that code which counts on their order fails. The threads of a block are
// plain calls, unless they wait for each other: then each is a fibre.
#include "grid.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "machine.hpp"

// Saves the registers that a call must keep, leaves the stack pointer in *from, and goes on where `to` left off.
// swapcontext does the same, and a system call besides.
extern "C" void stand_in_switch(void** from, void* to);
asm(R"(
  .pushsection .text
  .hidden stand_in_switch
  .globl stand_in_switch
stand_in_switch:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .popsection
)");

namespace stand_in {
namespace {

enum class State : std::uint8_t { runnable, at_exchange, at_barrier, done };

struct Fibre {
  void* stack = nullptr;
  State state = State::done;
  Triple index{};
  int source_lane = 0;
  unsigned long long brought = 0;
  unsigned long long taken = 0;
  unsigned long long votes = 0;
};

// The machine's lock is held while a grid runs, so there is one of these.
struct {
  std::array<Fibre, threads_per_block> fibres;
  Fibre* running = nullptr;
  void* scheduler = nullptr;
  const Entry* entry = nullptr;
  void** arguments = nullptr;
} block;

void yield(State state) {
  if (block.running == nullptr) die("a kernel that was taken for one without barriers or shuffles waits");
  block.running->state = state;
  stand_in_switch(&block.running->stack, block.scheduler);
}

void fibre_main() {
  block.entry->run(block.arguments);
  yield(State::done);
}

void barrier() { yield(State::at_barrier); }

unsigned long long exchange(unsigned long long value, int lane) {
  if (block.running != nullptr) {
    block.running->brought = value;
    block.running->source_lane = lane;
  }
  yield(State::at_exchange);
  return block.running->taken;
}

unsigned long long ballot(bool value) {
  exchange(value ? 1 : 0, 0);
  return block.running->votes;
}

// A stack from which stand_in_switch returns into fibre_main.
void* fresh_stack(std::size_t number) {
  constexpr std::size_t stack_bytes = std::size_t{1} << 20;
  static auto* const stacks = static_cast<char*>(mmap(nullptr, threads_per_block * stack_bytes, PROT_READ | PROT_WRITE,
                                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0));
  if (stacks == MAP_FAILED) die("there is no room for the fibres' stacks");
  const std::size_t stagger = number % 64 * 320;  // or all stacks would share a few cache sets
  auto** top = reinterpret_cast<void**>(stacks + (number + 1) * stack_bytes - stagger);
  top[-2] = reinterpret_cast<void*>(&fibre_main);
  return top - 8;
}

// A lane that is not there to give a value gives poison.
bool complete_exchange(std::span<Fibre> wavefront) {
  const auto present = [&](std::size_t lane) {
    return lane < wavefront.size() && wavefront[lane].state == State::at_exchange;
  };
  unsigned long long votes = 0;
  bool any = false;
  for (std::size_t lane = 0; lane < wavefront.size(); ++lane) {
    if (!present(lane)) continue;
    const auto source = static_cast<std::size_t>(wavefront[lane].source_lane);
    wavefront[lane].taken = present(source) ? wavefront[source].brought : ~0ULL;
    votes |= (wavefront[lane].brought & 1) << lane;
    any = true;
  }
  for (Fibre& fibre : wavefront) {
    fibre.votes = votes;
    if (fibre.state == State::at_exchange) fibre.state = State::runnable;
  }
  return any;
}

void run_to_barrier(std::span<Fibre> wavefront, Thread& thread) {
  do {
    for (Fibre& fibre : wavefront) {
      if (fibre.state != State::runnable) continue;
      thread.index = fibre.index;
      block.running = &fibre;
      stand_in_switch(&block.scheduler, fibre.stack);
    }
  } while (complete_exchange(wavefront));
  block.running = nullptr;
}

template <class Visit>
void for_each_index(Triple size, const Visit& visit) {
  for (unsigned z = 0; z < size.z; ++z) {
    for (unsigned y = 0; y < size.y; ++y) {
      for (unsigned x = 0; x < size.x; ++x) visit(Triple{x, y, z});
    }
  }
}

void run_cooperative_block(Thread& thread) {
  std::size_t count = 0;
  for_each_index(thread.block_size, [&](Triple index) {
    block.fibres[count] = {.stack = fresh_stack(count), .state = State::runnable, .index = index};
    ++count;
  });
  const std::span fibres = std::span(block.fibres).first(count);
  const auto width = static_cast<std::size_t>(thread.wavefront);
  for (bool waiting = true; waiting;) {
    for (std::size_t first = 0; first < count; first += width) {
      run_to_barrier(fibres.subspan(first, std::min(width, count - first)), thread);
    }
    const auto arrived = static_cast<std::size_t>(std::ranges::count(fibres, State::at_barrier, &Fibre::state));
    if (arrived != 0 && arrived != count) die("only some threads of a block reach a barrier");
    waiting = arrived != 0;
    for (Fibre& fibre : fibres) fibre.state = State::runnable;
  }
}

}  // namespace

void run_grid(const Entry& entry, Thread& thread, void** arguments) {
  block.entry = &entry;
  block.arguments = arguments;
  thread.barrier = barrier;
  thread.exchange = exchange;
  thread.ballot = ballot;

  // A GPU does not share the floating-point mode of the host thread that happens to wait for it.
  const unsigned host_mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(0x1f80);
  const Triple grid = thread.grid_size;
  for_each_index(grid, [&](Triple from_end) {
    thread.block = {grid.x - 1 - from_end.x, grid.y - 1 - from_end.y, grid.z - 1 - from_end.z};
    if (entry.cooperative) {
      run_cooperative_block(thread);
      return;
    }
    for_each_index(thread.block_size, [&](Triple index) {
      thread.index = index;
      entry.run(arguments);
    });
  });
  __builtin_ia32_ldmxcsr(host_mode);
}

}  // namespace stand_in
