// The functions and members that a text can call.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "weft/dsl/text/value.hpp"

namespace weft::detail::text {

struct Call {
  std::vector<Value> arguments;  ///< for a member, the object comes first
  Span span;

  template <class T>
  [[nodiscard]] T at(std::size_t position) const {
    return as<T>(arguments[position]);
  }
  template <class T>
  [[nodiscard]] T at_or(std::size_t position, const T& otherwise = {}) const {
    return position < arguments.size() ? at<T>(position) : otherwise;
  }
};

struct Function {
  std::string parameters;  ///< "value, axis, [options]": those in brackets may be left out, and "..." is any number
  std::function<Value(const Call&)> body;
  bool expands = false;  ///< its result may be much larger than its text
};

/// By name. The names of members start with a dot.
const std::map<std::string, Function, std::less<>>& functions();

/// Checks the count of arguments, and makes errors point at the call.
Value invoke(const std::string& name, const Function& function, const Call& call);

/// The types, `true`, `false`, `inf`, `nan` and `pi`.
const std::map<std::string, Value, std::less<>>& constants();

}  // namespace weft::detail::text
