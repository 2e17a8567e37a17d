#include "weft/sim/executors/ranks/exchange_executor.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/kernel/arithmetic.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/ranks/traffic.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/runtime/memory/copy.hpp"
#include "weft/runtime/peers/peers.hpp"
#include "weft/runtime/peers/stream_layout.hpp"

namespace weft::detail {

/// The memory of one Exchange's messages, which its tasks share.
class MessageBuffers {
 public:
  MessageBuffers(const Exchange& exchange, Workspace& workspace)
      : exchange_(exchange), plan_(workspace.plan), arrays_(workspace.arrays), peers_(peers_of(plan_.grid)) {
    const Device device = arrays_.placement().device;
    const bool is_plain = !exchange.combine && !exchange.only_changes;
    if (!device.is_host() && is_plain &&
        plan_.grid.sharing()->device_pointers.value_or(peers_.reaches(device.target()))) {
      device_ = device;
    }
    for (const auto& [peer, moves] : exchange_.sends) outgoing_[peer] = message_for(peer, moves);
    for (const auto& [peer, moves] : exchange_.receives) {
      incoming_[peer] = peer == peers_.number() ? outgoing_.at(peer) : message_for(peer, moves);
    }
    if (device.is_host() && is_plain) find_direct_moves();
  }

  /// Sends and receives. MPI takes large patches straight from the arrays and into them, which spares two passes over
  /// memory. It does so on one thread, so a team still packs them.
  void run_whole() {
    if (direct_.empty() || default_threads() > 1) {
      run(RankTask::Kind::send);
      receive();
      return;
    }
    for (const auto& [peer, moves] : exchange_.sends) copy_the_rest(moves, outgoing_.at(peer), true);
    for (const auto& [peer, moves] : exchange_.receives) {
      if (peer != peers_.number()) peers_.start_receive(in_pieces(moves, incoming_.at(peer), false));
    }
    for (const auto& [peer, moves] : exchange_.sends) {
      if (peer != peers_.number()) peers_.start_send(in_pieces(moves, outgoing_.at(peer), true));
    }
    peers_.finish();
    for (const auto& [peer, moves] : exchange_.receives) copy_the_rest(moves, incoming_.at(peer), false);
  }

  void run(RankTask::Kind kind) {
    if (kind == RankTask::Kind::receive) {
      receive();
      return;
    }
    if (kind == RankTask::Kind::progress) {
      peers_.progress();
      return;
    }
    wait_for_kernels();
    if (kind == RankTask::Kind::clear) {
      clear();
      return;
    }
    const bool has_old = kind == RankTask::Kind::send && exchange_.only_changes;
    for (const auto& [peer, moves] : exchange_.sends) {
      for_each_move(moves, outgoing_.at(peer), has_old, [&](const Move& move, char* packed) {
        const View source = source_of(move);
        copy_elements(packed_like(source, packed, device_), source);
      });
    }
    if (kind != RankTask::Kind::send) return;
    for (const auto& [peer, message] : incoming_) {
      if (peer != peers_.number()) peers_.start_receive(message);
    }
    for (const auto& [peer, message] : outgoing_) {
      if (peer != peers_.number()) peers_.start_send(message);
    }
  }

 private:
  [[nodiscard]] Message message_for(int peer, std::span<const Move> moves) const {
    const std::int64_t bytes = message_bytes(plan_, exchange_, moves);
    const auto memory = std::make_shared<Array>(Index{bytes}, ArrayOptions{.dtype = u8});
    const Buffer buffer = storage_of(*memory).acquire(device_, Intent::read_write, {});
    return {peer, {memory, buffer.data}, static_cast<std::size_t>(bytes)};
  }

  /// A patch that is stored while messages are under way must be one that no other move reads or writes.
  void find_direct_moves() {
    constexpr std::int64_t fewest_bytes = 1 << 15;
    std::vector<Patch> used;
    for (const auto& [peer, moves] : exchange_.sends) {
      for (const Move& move : moves) used.push_back({move.from, move.to.component, moved(move.to.cells, move.shift)});
    }
    for (const auto& [peer, moves] : exchange_.receives) {
      for (const Move& move : moves) used.push_back(move.to);
    }
    const auto stands_alone = [&](const Patch& patch) {
      return std::ranges::count_if(used, [&](const Patch& other) {
               return other.field == patch.field && other.component == patch.component &&
                      intersects(other.cells, patch.cells);
             }) == 1;
    };
    const auto add = [&](int peer, std::span<const Move> moves, bool is_outgoing) {
      if (peer == peers_.number() ||
          std::cmp_greater(message_bytes(plan_, exchange_, moves), Message::most_bytes_in_pieces))
        return;
      for (const Move& move : moves) {
        if (patch_bytes(plan_, move.to) >= fewest_bytes && (is_outgoing || stands_alone(move.to)))
          direct_.insert(&move);
      }
    };
    for (const auto& [peer, moves] : exchange_.sends) add(peer, moves, true);
    for (const auto& [peer, moves] : exchange_.receives) add(peer, moves, false);
  }

  /// MPI is slow on short rows.
  [[nodiscard]] bool goes_directly(const Move& move, const View& elements) const {
    constexpr std::int64_t shortest_row_bytes = 256;
    const Buffer& buffer = elements.buffer();
    return direct_.contains(&move) && buffer.strides[0] == 1 &&
           buffer.box.extent(0) * size_of(buffer.dtype) >= shortest_row_bytes;
  }

  /// Packs or unpacks the moves that do not go directly.
  void copy_the_rest(std::span<const Move> moves, const Message& message, bool is_outgoing) const {
    for_each_move(moves, message, false, [&](const Move& move, char* packed) {
      const View elements = is_outgoing ? source_of(move) : elements_of(move.to);
      if (goes_directly(move, elements)) return;
      const View staged = packed_like(elements, packed, {});
      is_outgoing ? copy_elements(staged, elements) : copy_elements(elements, staged);
    });
  }

  /// The same bytes, with those of direct moves in the arrays.
  [[nodiscard]] Message in_pieces(std::span<const Move> moves, Message message, bool is_outgoing) const {
    std::vector<Array> arrays;
    char* staged = static_cast<char*>(message.memory.get());
    char* const end = staged + message.bytes;
    const auto add_staged = [&](const char* until) {
      if (until > staged) message.pieces.push_back({staged, u8, {{0}, {until - staged}}, {1}, {0}});
    };
    for_each_move(moves, message, false, [&](const Move& move, char* packed) {
      const View elements = is_outgoing ? source_of(move) : elements_of(move.to);
      if (!goes_directly(move, elements)) return;
      add_staged(packed);
      message.pieces.push_back(elements.buffer());
      arrays.push_back(arrays_.array(is_outgoing ? move.from : move.to.field));
      staged = packed + patch_bytes(plan_, move.to);
    });
    if (arrays.empty()) return message;
    add_staged(end);
    message.memory = std::make_shared<std::pair<std::shared_ptr<void>, std::vector<Array>>>(message.memory, arrays);
    return message;
  }

  /// Copies run on the GPU's own stream.
  void wait_for_kernels() const {
    const Placement& placement = arrays_.placement();
    if (!placement.device.is_host()) Gpu::of(placement.device).synchronize(placement.stream);
  }

  template <class Visit>
  void for_each_move(std::span<const Move> moves, const Message& message, bool second_half, const Visit& visit) const {
    char* packed = static_cast<char*>(message.memory.get()) + (second_half ? message.bytes / 2 : 0);
    for (const Move& move : moves) {
      visit(move, packed);
      packed += patch_bytes(plan_, move.to);
    }
  }

  [[nodiscard]] View elements_of(const Patch& patch) const {
    const Buffer buffer = arrays_.buffer(patch.field);
    const int rank = patch.cells.rank();
    Box elements = with_components(patch.cells, plan_.fields[patch.field].field.options().components);
    for (int dimension = elements.rank() - 1, rest = patch.component; dimension >= rank; --dimension) {
      const std::int64_t count = elements.upper[dimension];
      elements = with_range(elements, dimension, rest % count, rest % count + 1);
      rest /= count;
    }
    return part_of({buffer, rank, arrays_.placement().device}, elements);
  }

  [[nodiscard]] View source_of(const Move& move) const {
    return elements_of({move.from, move.to.component, moved(move.to.cells, move.shift)});
  }

  static View packed_like(const View& view, void* memory, Device device) {
    return StreamLayout(view.dtype(), view.rank(), view.components().size(), StreamOrder::planar)
        .packed(memory, view.buffer().box, device);
  }

  void clear() const {
    for (const auto& [peer, moves] : exchange_.sends) {
      for (const Move& move : moves) {
        std::vector<char> zeros(patch_bytes(plan_, move.to));
        const View source = source_of(move);
        copy_elements(source, packed_like(source, zeros.data(), {}));
      }
    }
  }

  void receive() {
    peers_.finish();
    for (const auto& [peer, moves] : exchange_.receives) {
      const Message& message = incoming_.at(peer);
      for_each_move(moves, message, false, [&](const Move& move, char* packed) {
        const View target = elements_of(move.to);
        if (!exchange_.combine && !exchange_.only_changes) {
          copy_elements(target, packed_like(target, packed, device_));
          return;
        }
        std::vector<char> values(patch_bytes(plan_, move.to));
        copy_elements(packed_like(target, values.data(), {}), target);
        merge(target.dtype(), move.to.cells.cells(), values.data(), packed, message.bytes / 2);
        copy_elements(target, packed_like(target, values.data(), {}));
      });
    }
  }

  /// If only changes arrive, the new values lie `half` bytes after the old.
  void merge(DType dtype, std::int64_t count, char* values, const char* arrived, std::size_t half) const {
    const FloatModeScope mode(false);
    const std::size_t size = size_of(dtype);
    const auto load = [&](const char* element) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, element, size);
      return Scalar::from_bits(dtype, bits).cast(loaded_type(dtype));
    };
    for (std::size_t at = 0; at < count * size; at += size) {
      if (exchange_.combine) {
        const std::uint64_t bits =
            evaluate(op_of(*exchange_.combine), load(values + at), load(arrived + at)).cast(dtype).bits();
        std::memcpy(values + at, &bits, size);
      } else if (std::memcmp(arrived + at, arrived + half + at, size) != 0) {
        std::memcpy(values + at, arrived + half + at, size);
      }
    }
  }

  const Exchange& exchange_;
  const Plan& plan_;
  FieldArrays& arrays_;
  Peers& peers_;
  Device device_;  // where the messages lie
  std::map<int, Message> outgoing_;
  std::map<int, Message> incoming_;
  std::set<const Move*> direct_;  // that need no packing, if their arrays have long rows
};

namespace {

class ExchangeExecutor final : public Executor {
 public:
  ExchangeExecutor(const RankTask& task, bool is_whole, Workspace& workspace)
      : Executor(workspace), task_(task), is_whole_(is_whole) {}

  void run() override {
    std::shared_ptr<MessageBuffers>& buffers = workspace().message_buffers[task_.exchange.get()];
    if (!buffers) buffers = std::make_shared<MessageBuffers>(*task_.exchange, workspace());
    is_whole_ ? buffers->run_whole() : buffers->run(task_.kind);
  }

 private:
  const RankTask& task_;
  bool is_whole_;
};

}  // namespace

std::unique_ptr<Executor> make_exchange_executor(const RankTask& task, Workspace& workspace) {
  return std::make_unique<ExchangeExecutor>(task, false, workspace);
}

bool are_whole_exchange(const Task& first, const Task& second) {
  const auto* send = first.as<RankTask>();
  const auto* receive = second.as<RankTask>();
  return send != nullptr && receive != nullptr && send->exchange == receive->exchange &&
         send->kind == RankTask::Kind::send && receive->kind == RankTask::Kind::receive;
}

std::unique_ptr<Executor> make_whole_exchange_executor(const RankTask& send, Workspace& workspace) {
  return std::make_unique<ExchangeExecutor>(send, true, workspace);
}

std::vector<Total> joined_totals(const Plan& plan, const KernelTask& task, std::span<const int> partners,
                                 std::span<const Total> own) {
  const std::vector<Total> all = peers_of(plan.grid).gather_each(own);
  std::vector<Total> joined = empty_totals(task.function);
  for (const int partner : partners) join_totals(joined, std::span(all).subspan(partner * own.size()));
  return joined;
}

}  // namespace weft::detail
