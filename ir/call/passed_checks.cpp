#include "weft/ir/call/passed_checks.hpp"

#include <algorithm>
#include <cstring>

#include "weft/ir/call/check_call.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t remembered_calls = 64;

/// A hash that any change to one word is certain to change.
class WordHash {
 public:
  void add(std::uint64_t word) {
    // Four chains overlap in the processor.
    std::uint64_t& chain = chains_[count_++ % chains_.size()];
    chain = (chain ^ word) * 0x9e3779b97f4a7c15;
    chain = (chain ^ chain >> 32) * 0xd6e8feb86659fd93;
    chain ^= chain >> 32;
  }

  void add_bytes(const std::byte* bytes, std::size_t size) {
    std::uint64_t word = 0;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
      std::memcpy(&word, bytes, sizeof word);
      add(word);
    }
    std::memcpy(&word, bytes, size);
    add(word);
  }

  /// The elements along `dimension` and all before it.
  void add_elements(const Buffer& buffer, const std::byte* first, int dimension) {
    const std::int64_t size = size_of(buffer.dtype);
    const std::int64_t extent = dimension < 0 ? 1 : buffer.box.extent(dimension);
    if (dimension < 0 || (dimension == 0 && buffer.strides[0] == 1)) {
      add_bytes(first, extent * size);
      return;
    }
    const std::int64_t pitch = buffer.strides[dimension] * size;
    for (std::int64_t i = 0; i < extent; ++i) add_elements(buffer, first + i * pitch, dimension - 1);
  }

  [[nodiscard]] const std::array<std::uint64_t, 4>& words() const { return chains_; }

 private:
  std::array<std::uint64_t, 4> chains_{1, 2, 3, 4};
  std::size_t count_ = 0;
};

/// All that the checks of bounds and collisions depend on.
std::vector<std::uint64_t> checked_facts(const Body& body, const Invocation& on_host) {
  std::vector<std::uint64_t> facts;
  const auto add = [&](const auto& numbers) { facts.insert(facts.end(), numbers.begin(), numbers.end()); };
  add(on_host.cells.lower);
  add(on_host.cells.upper);
  const std::vector<bool> inputs = structural_inputs(body);
  for (std::size_t i = 0; i < inputs.size(); ++i) facts.push_back(inputs[i] ? on_host.scalars[i].bits() : 0);
  const std::vector<bool> fields = structural_fields(body);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Buffer& buffer = on_host.buffers[i];
    add(buffer.box.lower);
    add(buffer.box.upper);
    if (!fields[i] || buffer.box.empty()) continue;
    WordHash hash;
    hash.add_elements(buffer, static_cast<const std::byte*>(buffer.data), buffer.dimensions() - 1);
    add(buffer.strides);
    add(hash.words());
  }
  return facts;
}

}  // namespace

void PassedChecks::run_unless_passed(const Body& body, const Invocation& on_host, const std::function<bool()>& check) {
  // Other kernels are checked in less time than it takes to look them up.
  const bool is_slow = visits_cells_ || body.index_list || !body.unproved_races.empty() || body.has_dependent_range();
  if (!is_slow && !check()) return;
  visits_cells_ = true;
  std::vector<std::uint64_t> facts = checked_facts(body, on_host);
  if (const std::scoped_lock lock(mutex_); std::ranges::find(passed_, facts) != passed_.end()) return;
  if (is_slow) check();
  const std::scoped_lock lock(mutex_);
  passed_.push_front(std::move(facts));
  if (passed_.size() > remembered_calls) passed_.pop_back();
}

}  // namespace weft::detail
