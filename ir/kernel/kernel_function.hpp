#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "weft/ir/formula/assignment.hpp"
#include "weft/ir/formula/symbol.hpp"
#include "weft/ir/kernel/config.hpp"
#include "weft/ir/kernel/footprint.hpp"

namespace weft {

class KernelFunction;

namespace detail {
struct Body;
struct CallChecks;
const CallChecks& call_checks(const KernelFunction& function);

/// A function around a body that a pass has made. It has no assignments.
KernelFunction function_of(Body body, CreateKernelConfig config);

/// Prints the domain and the statements.
std::ostream& operator<<(std::ostream& out, const Body& body);
}  // namespace detail

/// Something that a call must supply.
struct Parameter {
  std::variant<Field, Symbol> handle;
  std::string name{};
  DType dtype = f64;
  bool written = false;
};

/// A typed, checked and immutable kernel that is not yet machine code. Copies share it.
class KernelFunction {
 public:
  /// Lowers the assignments. Unlike `create_kernel`, this takes an unset jit to mean `no_jit`.
  KernelFunction(std::vector<Assignment> assignments, CreateKernelConfig config);

  KernelFunction(const KernelFunction&) = default;
  KernelFunction& operator=(const KernelFunction&) = default;
  ~KernelFunction() = default;

  [[nodiscard]] const std::string& name() const { return config().function_name; }
  [[nodiscard]] Target target() const { return config().target; }
  [[nodiscard]] const std::shared_ptr<const Jit>& jit() const { return config().jit; }
  [[nodiscard]] const CreateKernelConfig& config() const;
  [[nodiscard]] const std::vector<Assignment>& assignments() const;

  /// The lowered statements. Users can print them; their layout is private to Weft.
  [[nodiscard]] const detail::Body& body() const;

  /// The fields, then the symbols, each in the order of first use.
  [[nodiscard]] std::vector<Parameter> parameters() const;

  /// What the kernel's source includes when it is compiled ahead of time.
  [[nodiscard]] std::vector<std::string> required_headers() const;

  /// In words, what each call checks before it writes.
  [[nodiscard]] std::vector<std::string> constraints() const;

  /// One for each field, in the order of the parameters.
  [[nodiscard]] std::vector<Footprint> footprints() const;

  /// The tags of all its expressions and assignments.
  [[nodiscard]] TagSet tags() const;

 private:
  friend KernelFunction detail::function_of(detail::Body body, CreateKernelConfig config);
  friend const detail::CallChecks& detail::call_checks(const KernelFunction& function);
  struct Data;
  explicit KernelFunction(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

std::ostream& operator<<(std::ostream& out, const KernelFunction& function);

}  // namespace weft
