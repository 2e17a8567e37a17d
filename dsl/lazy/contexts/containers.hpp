// Rebuilds nested tuples, vectors, maps and plain structs with something else in place of their tensors or arrays.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft::detail {

inline constexpr std::size_t most_members = 16;

template <std::size_t Position>
struct AnyMember {
  template <class T>
  operator T() const;
};

/// The most initializers that the struct takes. Fewer may not do, where a member has no default.
template <class Struct, std::size_t... Positions>
constexpr std::size_t count_members(std::index_sequence<Positions...> /*tried*/) {
  if constexpr (requires { Struct{AnyMember<Positions>()...}; }) {
    return sizeof...(Positions);
  } else if constexpr (sizeof...(Positions) == 0) {
    return most_members + 1;
  } else {
    return count_members<Struct>(std::make_index_sequence<sizeof...(Positions) - 1>());
  }
}

/// Calls `visit` with all the members of a plain struct.
template <class Struct, class Visit>
auto with_members(const Struct& whole, const Visit& visit) {
  constexpr std::size_t count = count_members<Struct>(std::make_index_sequence<most_members + 1>());
  static_assert(count <= most_members, "a struct of tensors has at most 16 members; nest structs, or use a vector");
#define WEFT_IF_MEMBERS(number, ...)   \
  if constexpr (count == (number)) {   \
    const auto& [__VA_ARGS__] = whole; \
    return visit(__VA_ARGS__);         \
  }
  if constexpr (count == 0) return visit();
  WEFT_IF_MEMBERS(1, a)
  WEFT_IF_MEMBERS(2, a, b)
  WEFT_IF_MEMBERS(3, a, b, c)
  WEFT_IF_MEMBERS(4, a, b, c, d)
  WEFT_IF_MEMBERS(5, a, b, c, d, e)
  WEFT_IF_MEMBERS(6, a, b, c, d, e, f)
  WEFT_IF_MEMBERS(7, a, b, c, d, e, f, g)
  WEFT_IF_MEMBERS(8, a, b, c, d, e, f, g, h)
  WEFT_IF_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  WEFT_IF_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  WEFT_IF_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  WEFT_IF_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  WEFT_IF_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  WEFT_IF_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  WEFT_IF_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  WEFT_IF_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
#undef WEFT_IF_MEMBERS
}

template <class T, template <class...> class Template>
inline constexpr bool is_instance_of = false;
template <template <class...> class Template, class... Parts>
inline constexpr bool is_instance_of<Template<Parts...>, Template> = true;

/// `Struct<To>` for a `Struct<From>`, and else a tuple of the members.
template <class Struct, class From, class To, class... Members>
struct Retyped {
  using type = std::tuple<Members...>;
};
template <template <class> class Struct, class From, class To, class... Members>
struct Retyped<Struct<From>, From, To, Members...> {
  using type = Struct<To>;
};

/// Replaces each From by the To that `leaf` returns for it, in the order written. All else about the container, its
/// sizes, keys and plain members, is appended to `outline`.
template <class From, class To, class Leaf>
struct LeafMapper {
  Leaf leaf;
  std::string outline{};

  template <class T>
  auto operator()(const T& value) {
    if constexpr (std::is_same_v<T, From>) {
      return To(leaf(value));
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
      outline.append(bytes.begin(), bytes.end());
      return value;
    } else if constexpr (std::is_same_v<T, std::string>) {
      (*this)(value.size());
      outline += value;
      return value;
    } else if constexpr (requires { typename T::mapped_type; }) {
      return map_of(value);
    } else if constexpr (is_instance_of<T, std::vector>) {
      std::vector<decltype((*this)(std::declval<typename T::value_type>()))> result;
      result.reserve((*this)(value.size()));
      for (const typename T::value_type& member : value) result.push_back((*this)(member));
      return result;
    } else if constexpr (is_instance_of<T, std::optional>) {
      std::optional<decltype((*this)(*value))> result;
      if ((*this)(value.has_value())) result.emplace((*this)(*value));
      return result;
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
      return std::apply([&](const auto&... members) { return this->tuple_like<T>(members...); }, value);
    } else {
      static_assert(
          std::is_aggregate_v<T>,
          "expected a tensor, a number, a string, or a tuple, vector, map, optional or plain struct of those");
      return with_members(value, [&](const auto&... members) { return this->struct_like<T>(members...); });
    }
  }

 private:
  template <class Map>
  auto map_of(const Map& map) {
    using Mapped = decltype((*this)(std::declval<typename Map::mapped_type>()));
    std::conditional_t<std::is_same_v<From, To>, Map, std::map<typename Map::key_type, Mapped>> result;
    (*this)(map.size());
    // A loop matches the tensors of two hash maps by their positions.
    std::vector<const typename Map::value_type*> entries;
    entries.reserve(map.size());
    for (const auto& entry : map) entries.push_back(&entry);
    if constexpr (requires { typename Map::hasher; } && std::totally_ordered<typename Map::key_type>)
      std::ranges::sort(entries, {}, &Map::value_type::first);
    for (const auto* entry : entries) {
      (*this)(entry->first);
      result.emplace(entry->first, (*this)(entry->second));
    }
    return result;
  }

  // Braces keep the members in order.
  template <class T, class... Members>
  auto tuple_like(const Members&... members) {
    if constexpr (is_instance_of<T, std::tuple>) {
      return std::tuple<decltype((*this)(members))...>{(*this)(members)...};
    } else if constexpr (is_instance_of<T, std::pair>) {
      return std::pair<decltype((*this)(members))...>{(*this)(members)...};
    } else {
      return std::array<decltype((*this)(std::declval<typename T::value_type>())), sizeof...(Members)>{
          (*this)(members)...};
    }
  }

  template <class T, class... Members>
  auto struct_like(const Members&... members) {
    constexpr bool stays = (std::is_same_v<decltype((*this)(members)), Members> && ...);
    using Result = std::conditional_t<stays, T, typename Retyped<T, From, To, decltype((*this)(members))...>::type>;
    return Result{(*this)(members)...};
  }
};

/// The container's leaves, in order. Its outline is appended to `outline`.
template <class From, class Container>
std::vector<From> leaves_of(const Container& container, std::string& outline) {
  std::vector<From> leaves;
  const auto collect = [&](const From& leaf) { return leaves.emplace_back(leaf); };
  LeafMapper<From, From, decltype(collect)> mapper{collect};
  mapper(container);
  outline += mapper.outline;
  return leaves;
}

template <class From, class Container>
std::vector<From> leaves_of(const Container& container) {
  std::string outline;
  return leaves_of<From>(container, outline);
}

/// A container like `model`, with these leaves.
template <class From, class Container, class To>
auto with_leaves(const Container& model, const std::vector<To>& leaves) {
  std::size_t next = 0;
  const auto take = [&](const From& /*leaf*/) { return leaves[next++]; };
  return LeafMapper<From, To, decltype(take)>{take}(model);
}

}  // namespace weft::detail
