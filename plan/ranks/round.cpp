#include "weft/plan/ranks/round.hpp"

#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

bool same_component(const Patch& a, const Patch& b) { return a.field == b.field && a.component == b.component; }

Move with_cells(Move move, const Box& cells) {
  move.to.cells = cells;
  return move;
}

/// Few large patches are quicker to pack than many small ones.
std::vector<Move> joined_moves(const std::vector<Move>& moves) {
  std::map<std::tuple<int, int, Index>, BoxSet> groups;
  for (const auto& [to, shift] : moves) groups[{to.field, to.component, shift}].add(to.cells);
  std::vector<Move> result;
  for (const auto& [key, boxes] : groups) {
    for (const Box& cells : boxes) result.push_back({{std::get<0>(key), std::get<1>(key), cells}, std::get<2>(key)});
  }
  return result;
}

}  // namespace

void Round::add(int sender, int receiver, const Move& move) {
  if (move.to.cells.empty()) return;
  fields_.insert(move.to.field);
  if (sender == process_) exchange_.sends[receiver].push_back(move);
  if (receiver == process_) exchange_.receives[sender].push_back(move);
}

void Round::fetch(int receiver, const Move& move) { fetch(receiver, move, copies_.size()); }

void Round::fetch(int receiver, const Move& move, std::size_t copies) {
  const Box source = moved(move.to.cells, move.shift);
  const Index back = opposite(move.shift);
  while (copies-- > 0) {
    const Move& copy = copies_[copies];
    if (!same_component(copy.to, move.to) || intersection(source, copy.to.cells).empty()) continue;
    Move forwarded = with_cells(move, moved(intersection(source, copy.to.cells), back));
    forwarded.shift = moved({move.shift, move.shift}, copy.shift).lower;
    fetch(receiver, forwarded, copies);
    for (const Box& rest : without({source}, copy.to.cells))
      fetch(receiver, with_cells(move, moved(rest, back)), copies);
    return;
  }
  shares_->for_each_owner(move.to.field, source, receiver, [&](int owner, const Box& piece) {
    add(owner, receiver, with_cells(move, moved(piece, back)));
  });
}

void Round::copy(const Move& move) {
  // Messages arrive in any order, so what this overwrites is not sent at all.
  for (auto* messages : {&exchange_.sends, &exchange_.receives}) {
    for (auto& [peer, moves] : *messages) {
      for (const Move& earlier : std::exchange(moves, {})) {
        const BoxSet whole(earlier.to.cells);
        for (const Box& rest : same_component(earlier.to, move.to) ? without(whole, move.to.cells) : whole) {
          moves.push_back(with_cells(earlier, rest));
        }
      }
    }
  }
  for (int receiver = 0; receiver < shares_->processes(); ++receiver) {
    const Box held = shares_->held(receiver, move.to.field, move.to.cells);
    if (!held.empty()) fetch(receiver, with_cells(move, held));
  }
  copies_.push_back(move);
}

Exchange Round::take(const std::string& what) {
  Exchange exchange = std::exchange(exchange_, {});
  for (auto* messages : {&exchange.sends, &exchange.receives}) {
    std::erase_if(*messages, [](const auto& message) { return message.second.empty(); });
    for (auto& [peer, moves] : *messages) moves = joined_moves(moves);
  }
  exchange.label = what;
  const char* separator = " ";
  for (const int field : std::exchange(fields_, {})) {
    exchange.label += std::exchange(separator, ", ") + quote(shares_->plan().fields[field].field.name());
  }
  copies_.clear();
  return exchange;
}

void append_exchange(const std::shared_ptr<const Exchange>& exchange, Block& block) {
  if (exchange->sends.empty() && exchange->receives.empty()) return;
  block.push_back({RankTask{RankTask::Kind::send, exchange}});
  block.push_back({RankTask{RankTask::Kind::receive, exchange}});
}

}  // namespace weft::detail
