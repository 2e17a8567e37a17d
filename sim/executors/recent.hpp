#pragma once

#include <algorithm>
#include <list>
#include <utility>

namespace weft::detail {

/// The values of the keys that were last asked for.
template <class Key, class Value>
class Recent {
 public:
  explicit Recent(std::size_t capacity) : capacity_(capacity) {}

  /// Calls `make` if the key is new. The value lives until `capacity` other keys have been asked for.
  template <class Make>
  Value& get(const Key& key, const Make& make) {
    const auto found = std::ranges::find(entries_, key, &std::pair<Key, Value>::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(key, make());
      if (entries_.size() > capacity_) entries_.pop_back();
    }
    return entries_.front().second;
  }

  void clear() { entries_.clear(); }

 private:
  std::size_t capacity_;
  std::list<std::pair<Key, Value>> entries_;
};

}  // namespace weft::detail
