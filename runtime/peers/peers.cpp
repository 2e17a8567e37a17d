#include "weft/runtime/peers/peers.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/ir/program/decomposition.hpp"

namespace weft::detail {
namespace {

class Alone final : public Peers {
 public:
  [[nodiscard]] int count() const override { return 1; }
  [[nodiscard]] int number() const override { return 0; }
  [[nodiscard]] bool reaches(Target /*target*/) const override { return false; }
  void together(const std::function<void()>& work) override { work(); }
  void start_send(const Message& message) override { fail("there is no rank ", message.peer, " to send to"); }
  void start_receive(const Message& message) override { fail("there is no rank ", message.peer, " to receive from"); }
  void progress() override {}
  void finish() override {}
  std::vector<std::byte> gather_bytes(std::span<const std::byte> own) override { return {own.begin(), own.end()}; }
  void broadcast_bytes(std::span<std::byte> /*bytes*/) override {}
};

}  // namespace

Peers& peers_of(const Grid& grid) {
  static Alone alone;
  return grid.sharing() != nullptr ? *grid.sharing()->peers : alone;
}

Message host_parcel(int peer, std::size_t bytes) {
  return {peer, {::operator new(bytes), [](void* memory) { ::operator delete(memory); }}, bytes};
}

}  // namespace weft::detail
