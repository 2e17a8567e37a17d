// The processes that share a grid. The core knows only this interface; weft::mpi implements it.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "weft/ir/core/buffer.hpp"
#include "weft/ir/core/target.hpp"
#include "weft/ir/program/grid.hpp"

namespace weft::detail {

/// Bytes on their way to or from another process. Between two processes, messages arrive in the order of sending.
struct Message {
  int peer = 0;
  std::shared_ptr<void> memory{};  ///< shared, because a transfer that a failure cuts short may still touch it
  std::size_t bytes = 0;

  /// If there are any, the bytes are their elements in turn, with dimension 0 fastest, and `memory` only keeps them
  /// alive. They lie on the host, with no gaps along dimension 0. The peer's message need not be laid out alike.
  std::vector<Buffer> pieces{};

  static constexpr std::size_t most_bytes_in_pieces = std::size_t{1} << 30;
};

class Peers {
 public:
  Peers() = default;
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  virtual ~Peers() = default;

  [[nodiscard]] virtual int count() const = 0;
  [[nodiscard]] virtual int number() const = 0;

  /// How many of them run on this machine.
  [[nodiscard]] virtual int local_count() const { return 1; }

  /// For a library that calls MPI itself: the communicator, as Fortran names it. Its collectives wait blindly, so all
  /// processes must have come out of a call of `together` just before.
  [[nodiscard]] virtual std::optional<int> communicator() const { return std::nullopt; }

  /// The one that creates and names files.
  [[nodiscard]] bool is_first() const { return number() == 0; }

  /// Whether messages may lie in the memory of such GPUs.
  [[nodiscard]] virtual bool reaches(Target target) const = 0;

  /// All processes call this, and the functions below only within it. If `work` throws on any process, this throws on
  /// all of them: the same exception where it arose, and elsewhere an Error with its message. Calls may nest.
  virtual void together(const std::function<void()>& work) = 0;

  virtual void start_send(const Message& message) = 0;
  virtual void start_receive(const Message& message) = 0;

  /// Gives those that were started a chance to move on, and does not wait.
  virtual void progress() = 0;

  /// Waits for all that were started.
  virtual void finish() = 0;

  /// Every process's bytes in turn. All give equally many.
  [[nodiscard]] virtual std::vector<std::byte> gather_bytes(std::span<const std::byte> own) = 0;

  /// Gives all the bytes of the first.
  virtual void broadcast_bytes(std::span<std::byte> bytes) = 0;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void broadcast(std::span<T> values) {
    broadcast_bytes(std::as_writable_bytes(values));
  }

  /// The same for a vector or a string whose length the others do not know.
  template <class List>
  void broadcast_list(List& list) {
    list.resize(gather(list.size()).front());
    broadcast(std::span(list));
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> gather_each(std::span<const T> own) {
    const std::vector<std::byte> bytes = gather_bytes(std::as_bytes(own));
    std::vector<T> values(count() * own.size());
    std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return values;
  }

  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& own) {
    return gather_each(std::span(&own, 1));
  }
};

/// A process that shares nothing is its own only peer.
Peers& peers_of(const Grid& grid);

/// With uninitialized memory on the host.
Message host_parcel(int peer, std::size_t bytes);

}  // namespace weft::detail
