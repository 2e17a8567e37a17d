#include "weft/bindings/c/instance.hpp"

#include "weft/dsl/text/grid_size.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail::c_api {

void Instance::wait_for_stream() const {
  if (loaded_.stream) Gpu::of(device()).synchronize(*loaded_.stream);
}

View Instance::bound_view(const Field& field, const View& view, Device wanted) {
  if (view.device() != wanted) {
    fail("field ", quote(field.name()), " is bound to your array on ", view.device(), ", so it has no memory on ",
         wanted, " to hand out");
  }
  return view;
}

std::unique_ptr<Instance> load_instance(text::Source source, std::string_view extra, std::string_view device,
                                        void* stream) {
  LoadedText loaded{.document = std::make_unique<text::Document>(),
                    .script = {},
                    .has_card_number = device.find(':') != std::string_view::npos};
  loaded.document->read(std::move(source));
  if (!extra.empty()) loaded.document->read({"", std::string(extra)});
  if (!device.empty()) {
    loaded.device = Device::parse(device);
    loaded.document->retarget(loaded.device.target());
  }
  loaded.script = loaded.document->build();
  if (device.empty()) loaded.device = text::usual_device(loaded.script);
  if (stream != nullptr) {
    if (loaded.device.is_host()) fail("a simulation on the CPU takes no 'stream'; give it a GPU as its 'device'");
    loaded.stream = stream;
  }

  std::unique_ptr<Instance> instance =
      loaded.script.kernel ? make_kernel_instance(std::move(loaded)) : make_program_instance(std::move(loaded));
  for (const auto& [symbol, value] : instance->script().values) instance->set(symbol, value);
  for (const auto& [points, positions] : instance->script().positions) instance->place(points, positions);
  return instance;
}

void refuse_without_value(const Symbol& symbol) {
  fail("symbol ", quote(symbol.name()), " has no value yet; set it, or declare it with one");
}

}  // namespace weft::detail::c_api
