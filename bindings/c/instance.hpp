#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/dsl/text/document.hpp"
#include "weft/runtime/view.hpp"

namespace weft::detail::c_api {

/// A text that has been read, and where it is to run.
struct LoadedText {
  std::unique_ptr<text::Document> document;
  Script script;
  Device device{};
  bool has_card_number = false;  ///< the caller has chosen the card, so ranks do not take the cards in turn
  std::optional<void*> stream{};
};

struct RunRequest {
  std::string_view until{};
  double seconds = 0;  ///< 0: no limit
  bool check_finite = false;
};

/// What stands behind a `weft_simulation`.
class Instance {
 public:
  explicit Instance(LoadedText loaded) : loaded_(std::move(loaded)) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  virtual ~Instance() = default;

  [[nodiscard]] const Script& script() const { return loaded_.script; }
  [[nodiscard]] virtual Device device() const { return loaded_.device; }

  [[nodiscard]] virtual DType default_dtype() const = 0;
  [[nodiscard]] DType type_of(const Field& field) const { return field.options().dtype.value_or(default_dtype()); }
  [[nodiscard]] DType type_of(const Symbol& symbol) const {
    return symbol.dtype().value_or(loaded_type(default_dtype()));
  }

  /// Null while it is not known, and for a kernel.
  [[nodiscard]] virtual const Grid* grid() const = 0;
  virtual void set_grid(const Index& cells, const GridOptions& options) = 0;
  virtual void distribute(int communicator, const std::optional<Box>& part) = 0;

  virtual void bind(const Field& field, const View& view) = 0;
  virtual View acquire(const Field& field, Device device) = 0;
  virtual void release(const Field& field) = 0;
  virtual void place(const Points& points, Positions positions) = 0;

  virtual void set(const Symbol& symbol, Scalar value) = 0;
  [[nodiscard]] virtual std::optional<Scalar> get(const Symbol& symbol) const = 0;

  virtual void run(std::int64_t steps, const RunRequest& request) = 0;
  [[nodiscard]] virtual std::int64_t step() const = 0;
  virtual void set_step(std::int64_t step) = 0;

 protected:
  [[nodiscard]] const LoadedText& loaded() const { return loaded_; }

  /// The caller's work on its own stream comes first, also for the checks that read arrays from the host.
  void wait_for_stream() const;

  /// What `acquire` gives for a field that is bound to this.
  static View bound_view(const Field& field, const View& view, Device wanted);

 private:
  LoadedText loaded_;
};

/// An empty `device` is the text's own. `extra` are lines that follow the source.
std::unique_ptr<Instance> load_instance(text::Source source, std::string_view extra, std::string_view device,
                                        void* stream);

std::unique_ptr<Instance> make_kernel_instance(LoadedText loaded);
std::unique_ptr<Instance> make_program_instance(LoadedText loaded);

[[noreturn]] void refuse_without_value(const Symbol& symbol);

}  // namespace weft::detail::c_api
