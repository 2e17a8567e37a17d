// What tasks touch: the footprints of their kernels, laid over their boxes.
#pragma once

#include <set>

#include "weft/ir/plan/plan.hpp"

namespace weft::detail {

/// Sets the task's contacts from its function and its box. The plan must know all its fields.
void find_contacts(const Plan& plan, KernelTask& task);

/// The task with other assignments, or nothing if they do not make a valid kernel.
std::optional<KernelTask> with_assignments(const Plan& plan, const KernelTask& task,
                                           std::vector<Assignment> assignments);

/// The cells of a contact that count as used. A boundary also passes over the ghosts of other faces, whatever they
/// hold.
Box meant_cells(const Plan& plan, const KernelTask& task, const Contact& contact);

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
  /// Whether these change something that the others read.
  [[nodiscard]] bool feeds(const Effects& other) const;
  [[nodiscard]] bool commutes_with(const Effects& other) const;
};

Effects effects_of(const Plan& plan, const Task& task);

}  // namespace weft::detail
