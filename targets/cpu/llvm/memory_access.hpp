#pragma once

#include <map>
#include <set>
#include <vector>

#include "weft/targets/cpu/llvm/emission.hpp"

namespace weft::detail {

/// Emits addresses, loads and stores. No lane outside the mask touches memory.
class MemoryAccess {
 public:
  /// Reads what it needs of `field_words`, a FieldWords pointer, at the builder's position.
  MemoryAccess(Emission& emission, llvm::Value* field_words);

  llvm::Value* load(const Place& place);

  /// `value` and `condition` have all the lanes. The condition may be null.
  void store(const Store& store, llvm::Value* value, llvm::Value* condition);
  void store(const Place& place, llvm::Value* value, llvm::Value* condition = nullptr, bool atomic_add = false);

  /// How many bytes ahead the field's streams are fetched.
  [[nodiscard]] llvm::Value* prefetch_distance(int field) const { return fields_[field].prefetch_distance; }

  /// The first lane's address, less any part of the subscripts that differs between lanes.
  llvm::Value* address(const Place& place);

 private:
  struct FieldValues {
    llvm::Value* origin;
    llvm::Value* prefetch_distance;
    llvm::Value* ring_start;
    std::vector<llvm::Value*> strides;  ///< in bytes
  };

  llvm::Value* moved(llvm::Value* pointer, const Place& place, bool inner);
  llvm::Value* ring_layer(const Place& place, int dimension);
  [[nodiscard]] Index strided_offsets(const Place& place) const;
  llvm::Value* advanced(llvm::Value* pointer, int field, Index offsets);
  llvm::Value* lane_addresses(const Place& place);
  [[nodiscard]] std::optional<std::int64_t> shuffled_stride(const Place& place) const;
  [[nodiscard]] std::optional<std::int64_t> gapped_stride(const Place& place) const;
  llvm::Value* load_gapped(llvm::Type* element, llvm::Value* first, std::int64_t stride);
  llvm::Value* spread(llvm::Value* vector, std::int64_t stride, llvm::Value* filler);
  llvm::Value* span_address(const Place& place, std::int64_t stride);
  void store_lane(bool atomic_add, llvm::Value* pointer, llvm::Value* value, llvm::Value* condition);

  Emission& emission_;
  IrBuilder& builder_;
  std::vector<FieldValues> fields_;
  std::map<Place, llvm::Value*> row_pointers_;  ///< by the place without its offsets
  std::map<std::pair<int, Index>, llvm::Value*> distances_;
  std::map<std::pair<int, Index>, std::set<Index>> rows_in_layers_;
};

}  // namespace weft::detail
