// What tasks touch: the footprints of their kernels, laid over their boxes.
#pragma once

#include <map>
#include <set>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

/// What is known of a call while planning: its cells, but no symbol, and arrays that nothing is clamped to.
Invocation planned_invocation(const KernelTask& task);

/// Sets the task's accesses from its function and its box. The plan must know all its fields.
void find_accesses(const Plan& plan, KernelTask& task);

/// Finds the access that each of a kernel's places belongs to.
class AccessFinder {
 public:
  AccessFinder(const Plan& plan, const KernelTask& task);

  /// Null if the task has no such access.
  const FieldAccess* operator()(int place, bool writes) const;

 private:
  const Plan& plan_;
  const Body& body_;
  std::map<std::tuple<int, bool, int, int, std::optional<Index>>, const FieldAccess*> accesses_;
};

/// Whether the formulas use the field at an offset that is no plain number.
bool has_run_time_offsets(const KernelFunction& function, const Field& field);

/// The cells of an access that count as used. A boundary also passes over the ghosts of other faces, whatever they
/// hold.
Box meant_cells(const Plan& plan, const KernelTask& task, const FieldAccess& access);

/// Whether the kernel runs over a list of the user's, which may name any cell.
bool has_users_list(const Plan& plan, const KernelTask& task);

/// Whether the kernel names elements of the access's field by coordinates that need not be near the cell.
bool is_absolute(const Plan& plan, const KernelTask& task, const FieldAccess& access);

/// By field, the axes of its own along which an index that is no fixed offset may leave the cells of its access.
std::map<int, Varies> straying_axes(const Plan& plan, const KernelTask& task);

/// The cells that a store is known to write, whatever the data and the symbols. It leaves out what is costly to find.
BoxSet surely_written(const Plan& plan, const KernelTask& task, const FieldAccess& store);

struct StoreInputs {
  const FieldAccess* store;
  std::vector<const FieldAccess*> reads;
};

/// Each store, with the reads that it is computed from.
std::vector<StoreInputs> reads_by_store(const Plan& plan, const KernelTask& task);

/// Whether the cells reach past the interior through a face.
bool passes_face(const Box& cells, const Box& interior, int face);

/// Whether the task writes every component of these cells of a field, and reads nothing of it.
bool overwrites_all(const Plan& plan, const KernelTask& task, int field, const Box& cells);

/// The bytes that a task moves if it reads and writes each of its components once.
double bytes_moved(const Plan& plan, const KernelTask& task);

/// The fields and symbols of tasks, by identity.
struct Effects {
  std::set<const void*> reads{};
  std::set<const void*> writes{};
  bool opaque = false;  ///< a call of the user's, which nothing may pass

  void add(const Effects& other);
};

Effects effects_of(const Plan& plan, const Task& task);
Effects effects_of_all(const Plan& plan, const Block& block);

}  // namespace weft::detail
