#include "weft/bindings/c/handles.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include "weft/ir/core/message.hpp"

namespace weft::detail::c_api {

struct HandleEntry {
  std::unique_ptr<Instance> instance;
  std::atomic<bool> is_in_use = false;
};

namespace {

struct HandleTable {
  // Ids lie far from the small numbers that an unset variable is likely to hold.
  static constexpr std::uint64_t first_id = 0x5745'4654'0000'0000;

  std::mutex mutex;
  std::map<std::uint64_t, HandleEntry> entries;
  std::uint64_t next_id = first_id;

  /// Needs the mutex.
  HandleEntry& claim(std::uint64_t id) {
    const auto found = entries.find(id);
    if (found == entries.end()) {
      fail(id >= first_id && id < next_id ? "this simulation has been freed"
                                          : "this is not the handle of a simulation; load a text first");
    }
    if (found->second.is_in_use.exchange(true)) fail("another thread is using this simulation; take turns");
    return found->second;
  }
};

/// It is never destroyed: at exit, MPI and the GPU's driver may have gone before it.
HandleTable& handle_table() {
  static auto* const table = new HandleTable;
  return *table;
}

}  // namespace

std::uint64_t new_handle(std::unique_ptr<Instance> instance) {
  HandleTable& table = handle_table();
  const std::scoped_lock lock(table.mutex);
  table.entries[table.next_id].instance = std::move(instance);
  return table.next_id++;
}

void free_handle(std::uint64_t id) {
  HandleTable& table = handle_table();
  std::unique_ptr<Instance> instance;  // it outlives the lock, since it may wait for a GPU
  const std::scoped_lock lock(table.mutex);
  instance = std::move(table.claim(id).instance);
  table.entries.erase(id);
}

InstanceInUse::InstanceInUse(std::uint64_t id) {
  HandleTable& table = handle_table();
  const std::scoped_lock lock(table.mutex);
  entry_ = &table.claim(id);
}

InstanceInUse::~InstanceInUse() { entry_->is_in_use = false; }

Instance& InstanceInUse::operator*() const { return *entry_->instance; }

}  // namespace weft::detail::c_api
