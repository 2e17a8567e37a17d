#include "tools/bench/harness/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>

namespace weft::bench {
namespace {

// Keeps every count of bytes within 64 bits, and every extent within Halide's 32.
constexpr double most_cells = 0x1p34;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char character : text) {
    if (character == separator) {
      parts.emplace_back();
    } else if (character != ' ') {
      parts.back() += character;
    }
  }
  return parts;
}

int parse_count(const std::string& text) {
  int count = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count);
  if (error != std::errc() || stop != end || count < 0) {
    throw std::invalid_argument(fmt::format("expected a whole number from 0 to 2^31 - 1, got '{}'", text));
  }
  return count;
}

Extents parse_counts(const std::string& text) {
  Extents counts;
  for (const std::string& part : split(text, 'x')) counts.push_back(parse_count(part));
  return counts;
}

template <typename T>
T look_up(const std::map<std::string, T>& choices, const std::string& name) {
  if (const auto found = choices.find(name); found != choices.end()) return found->second;
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : ", ") + choice.first;
  throw std::invalid_argument(fmt::format("expected one of {}; got '{}'", names, name));
}

bool parse_switch(const std::string& text) {
  return look_up<bool>({{"0", false}, {"1", true}, {"false", false}, {"true", true}}, text);
}

InstructionSet parse_instruction_set(const std::string& text) {
  using enum InstructionSet;
  return look_up<InstructionSet>({{"sse2", Sse2}, {"avx2", Avx2}, {"avx512", Avx512}}, text);
}

void set_member(CpuOptimConfig& config, const std::string& member, const std::string& value) {
  using Setter = void (*)(CpuOptimConfig&, const std::string&);
  static const std::map<std::string, Setter> setters{
      {"threads", [](auto& c, const auto& text) { c.threads = parse_count(text); }},
      {"instruction_set", [](auto& c, const auto& text) { c.instruction_set = parse_instruction_set(text); }},
      {"lanes", [](auto& c, const auto& text) { c.lanes = parse_count(text); }},
      {"vector_math", [](auto& c, const auto& text) { c.vector_math = parse_switch(text); }},
      {"hoist", [](auto& c, const auto& text) { c.hoist = parse_switch(text); }},
      {"rows", [](auto& c, const auto& text) { c.rows = parse_count(text); }},
      {"block", [](auto& c, const auto& text) { c.block = parse_counts(text); }},
      {"prefetch", [](auto& c, const auto& text) { c.prefetch = parse_count(text); }},
      {"streaming_stores", [](auto& c, const auto& text) { c.streaming_stores = parse_switch(text); }},
  };
  look_up(setters, member)(config, value);
}

void set_member(GpuOptimConfig& config, const std::string& member, const std::string& value) {
  using Setter = void (*)(GpuOptimConfig&, const std::string&);
  static const std::map<std::string, Setter> setters{
      {"block", [](auto& c, const auto& text) { c.block = parse_counts(text); }},
      {"cells_per_thread", [](auto& c, const auto& text) { c.cells_per_thread = parse_counts(text); }},
      {"march", [](auto& c, const auto& text) { c.march = parse_count(text); }},
      {"access_bytes", [](auto& c, const auto& text) { c.access_bytes = parse_count(text); }},
      {"min_blocks", [](auto& c, const auto& text) { c.min_blocks = parse_count(text); }},
      {"align_rows", [](auto& c, const auto& text) { c.align_rows = parse_switch(text); }},
      {"narrow_offsets", [](auto& c, const auto& text) { c.narrow_offsets = parse_switch(text); }},
      {"autotune", [](auto& c, const auto& text) { c.autotune = parse_switch(text); }},
  };
  look_up(setters, member)(config, value);
}

void set_member(PlanOptions& options, const std::string& member, const std::string& value) {
  using Setter = void (*)(PlanOptions&, const std::string&);
  static const std::map<std::string, Setter> setters{
      {"optimize", [](auto& c, const auto& text) { c.optimize = parse_switch(text); }},
      {"tile", [](auto& c, const auto& text) { c.tile = parse_switch(text); }},
      {"tile_steps", [](auto& c, const auto& text) { c.tile_steps = parse_count(text); }},
      {"tile_shape", [](auto& c, const auto& text) { c.tile_shape = parse_counts(text); }},
      {"measure", [](auto& c, const auto& text) { c.measure = parse_switch(text); }},
  };
  if (!setters.contains(member) && member.starts_with("cpu.")) {
    set_member(options.cpu_optim ? *options.cpu_optim : options.cpu_optim.emplace(), member.substr(4), value);
    return;
  }
  look_up(setters, member)(options, value);
}

template <typename Options>
void set_members(Options& options, const std::string& text) {
  for (const std::string& setting : split(text, ',')) {
    const std::vector<std::string> sides = split(setting, '=');
    if (sides.size() != 2) throw std::invalid_argument(fmt::format("expected MEMBER=VALUE, got '{}'", setting));
    set_member(options, sides[0], sides[1]);
  }
}

template <typename Optim>
WeftVariant parse_variant(const std::string& text, std::optional<Optim> CreateKernelConfig::* member) {
  if (text == "default") return {};
  WeftVariant variant{.name = text};
  set_members((variant.config.*member).emplace(), text);
  variant.plan = {.cpu_optim = variant.config.cpu_optim, .gpu_optim = variant.config.gpu_optim};
  return variant;
}

}  // namespace

Extents Settings::shape(const Extents& standard, std::int64_t least) const {
  if (size.empty()) return standard;
  Extents extents = size.size() == 1 ? Extents(standard.size(), size.front()) : size;
  if (extents.size() != standard.size()) {
    throw std::invalid_argument(fmt::format("expected a size like '{}' or a single number, got '{}'",
                                            fmt::join(standard, "x"), fmt::join(size, "x")));
  }
  if (std::ranges::min(extents) < least) {
    throw std::invalid_argument(
        fmt::format("expected at least {} cells on every axis, got '{}'", least, fmt::join(extents, "x")));
  }
  double cells = 1;
  for (const std::int64_t extent : extents) cells *= static_cast<double>(extent);
  if (cells > most_cells) {
    throw std::invalid_argument(fmt::format("expected at most 2^34 cells, got '{}'", fmt::join(extents, "x")));
  }
  return extents;
}

Extents parse_size(const std::string& text) {
  Extents size = parse_counts(text);
  if (std::ranges::count(size, 0) > 0) {
    throw std::invalid_argument(fmt::format("expected a size of at least 1 on every axis, got '{}'", text));
  }
  return size;
}

WeftVariant parse_cpu_optim(const std::string& text) { return parse_variant(text, &CreateKernelConfig::cpu_optim); }
WeftVariant parse_gpu_optim(const std::string& text) { return parse_variant(text, &CreateKernelConfig::gpu_optim); }

WeftVariant parse_plan(const std::string& text) {
  if (text == "default") return {};
  WeftVariant variant{.name = text};
  set_members(variant.plan, text);
  variant.config.cpu_optim = variant.plan.cpu_optim;
  return variant;
}

}  // namespace weft::bench
