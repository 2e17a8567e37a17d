#include "weft/runtime/mpi/channel.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr int message_tag = 0;
constexpr int notice_tag = 1;
constexpr int collective_tag = 2;

/// Ends a wait because another rank has failed.
struct Interrupted {};

/// The bytes of some buffers as an MPI type, from MPI_BOTTOM on. A transfer may outlast it.
class PiecesType {
 public:
  explicit PiecesType(std::span<const Buffer> pieces) {
    std::vector<MPI_Datatype> types;
    std::vector<MPI_Aint> addresses;
    for (const Buffer& piece : pieces) {
      types.push_back(type_of(piece));
      check_mpi(MPI_Get_address(piece.data, &addresses.emplace_back()));
    }
    const std::vector<int> ones(types.size(), 1);
    check_mpi(
        MPI_Type_create_struct(static_cast<int>(types.size()), ones.data(), addresses.data(), types.data(), &next()));
    check_mpi(MPI_Type_commit(&made_.back()));
  }

  [[nodiscard]] MPI_Datatype get() const { return made_.back(); }

 private:
  struct Types : std::vector<MPI_Datatype> {
    Types() = default;
    Types(const Types&) = delete;
    Types& operator=(const Types&) = delete;
    ~Types() {
      for (MPI_Datatype& type : *this) {
        if (type != MPI_DATATYPE_NULL) MPI_Type_free(&type);
      }
    }
  };

  MPI_Datatype& next() { return made_.emplace_back(MPI_DATATYPE_NULL); }

  MPI_Datatype type_of(const Buffer& piece) {
    const int size = size_of(piece.dtype);
    check_mpi(MPI_Type_contiguous(size * static_cast<int>(piece.box.extent(0)), MPI_BYTE, &next()));
    for (int dimension = 1; dimension < piece.dimensions(); ++dimension) {
      const auto count = static_cast<int>(piece.box.extent(dimension));
      MPI_Datatype inner = made_.back();
      if (count > 1) check_mpi(MPI_Type_create_hvector(count, 1, size * piece.strides[dimension], inner, &next()));
    }
    return made_.back();
  }

  Types made_;
};

/// MPI counts in ints.
template <class Visit>
void for_each_stretch(const Message& message, const Visit& visit) {
  if (!message.pieces.empty()) {
    visit(MPI_BOTTOM, 1, PiecesType(message.pieces).get());
    return;
  }
  constexpr std::size_t longest = Message::most_bytes_in_pieces;
  for (std::size_t done = 0; done < message.bytes; done += longest) {
    visit(static_cast<char*>(message.memory.get()) + done, static_cast<int>(std::min(longest, message.bytes - done)),
          MPI_BYTE);
  }
}

/// Has `action` called when the communicator is freed, which for MPI_COMM_SELF is as MPI_Finalize begins.
void on_free(MPI_Comm communicator, std::function<void()> action) {
  const auto call = [](MPI_Comm /*communicator*/, int /*key*/, void* value, void* /*extra*/) {
    const std::unique_ptr<std::function<void()>> function(static_cast<std::function<void()>*>(value));
    (*function)();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call, &key, nullptr));
  check_mpi(MPI_Comm_set_attr(communicator, key, new std::function(std::move(action))));
  check_mpi(MPI_Comm_free_keyval(&key));
}

}  // namespace

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("MPI failed: ", text.data());
}

std::shared_ptr<Channel> Channel::of(MPI_Comm communicator) {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &made, nullptr));
    return made;
  }();
  Channel* known = nullptr;
  int found = 0;
  check_mpi(MPI_Comm_get_attr(communicator, key, static_cast<void*>(&known), &found));
  if (found != 0) return known->shared_from_this();

  const auto channel = std::make_shared<Channel>(communicator);
  check_mpi(MPI_Comm_set_attr(communicator, key, channel.get()));
  on_free(communicator, [channel] {});  // keeps it alive
  on_free(MPI_COMM_SELF, [weak = std::weak_ptr(channel)] {
    if (const auto alive = weak.lock()) alive->leave();
  });
  return channel;
}

Channel::Channel(MPI_Comm communicator) {
  try {
    check_mpi(MPI_Comm_dup(communicator, &votes_));
    check_mpi(MPI_Comm_set_errhandler(votes_, MPI_ERRORS_RETURN));
    check_mpi(MPI_Comm_size(votes_, &count_));
    check_mpi(MPI_Comm_rank(votes_, &number_));
    MPI_Comm machine = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(votes_, MPI_COMM_TYPE_SHARED, number_, MPI_INFO_NULL, &machine));
    check_mpi(MPI_Comm_rank(machine, &local_number_));
    check_mpi(MPI_Comm_size(machine, &local_count_));
    check_mpi(MPI_Comm_free(&machine));
    check_mpi(MPI_Comm_dup(votes_, &line_));
    sent_.resize(count_);
    await_notice();
  } catch (...) {
    close();
    throw;
  }
}

Channel::~Channel() { close(); }

void Channel::await_notice() {
  check_mpi(MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, notice_tag, line_, new_request({nullptr, true})));
  ++received_;
}

void Channel::cancel_receives() {
  for (std::size_t k = 0; k < requests_.size(); ++k) {
    if (!transfers_[k].is_receive || requests_[k] == MPI_REQUEST_NULL) continue;
    MPI_Status status{};
    int cancelled = 0;
    MPI_Cancel(&requests_[k]);
    if (MPI_Wait(&requests_[k], &status) == MPI_SUCCESS) MPI_Test_cancelled(&status, &cancelled);
    if (cancelled != 0) --received_;
  }
}

// All ranks call this together. Sends cannot be cancelled, so each rank receives and drops what is still under way.
void Channel::clear_line() {
  cancel_receives();
  std::int64_t due = 0;
  check_mpi(MPI_Reduce_scatter_block(sent_.data(), &due, 1, MPI_INT64_T, MPI_SUM, votes_));
  for (; received_ < due; ++received_) {
    MPI_Status status{};
    int bytes = 0;
    check_mpi(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, line_, &status));
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &bytes));
    const Message dropped = host_parcel(status.MPI_SOURCE, bytes);
    check_mpi(MPI_Recv(dropped.memory.get(), bytes, MPI_BYTE, dropped.peer, status.MPI_TAG, line_, MPI_STATUS_IGNORE));
  }
  check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
  requests_.clear();
  transfers_.clear();
  await_notice();
  check_mpi(MPI_Barrier(votes_));  // so that nobody drops a new message
}

void Channel::close() {
  cancel_receives();
  for (MPI_Request& request : requests_) {
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  }
  for (MPI_Comm* communicator : {&line_, &votes_}) {
    if (*communicator != MPI_COMM_NULL) MPI_Comm_free(communicator);
  }
}

bool Channel::reaches(Target target) const {
  // Open MPI and MPICH declare these only in builds that may answer yes.
  const auto says_yes = [](const char* name) {
    const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name));
    return query != nullptr && query() == 1;
  };
  if (target == Target::Cuda) return says_yes("MPIX_Query_cuda_support");
  return says_yes("MPIX_Query_rocm_support") || says_yes("MPIX_Query_hip_support");
}

void Channel::together(const std::function<void()>& work) {
  if (verdict_) throw Error(verdict_->message);
  std::exception_ptr thrown;
  std::optional<std::string> failure;
  ++depth_;
  try {
    work();
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the vote tells why
  } catch (const std::exception& exception) {
    thrown = std::current_exception();
    failure = exception.what();
  } catch (...) {
    thrown = std::current_exception();
    failure = "it threw something that is no std::exception";
  }
  if (!verdict_) vote(failure);
  --depth_;
  if (!verdict_) return;
  const std::string message = verdict_->message;
  if (depth_ < verdict_->depth) verdict_.reset();
  if (thrown) std::rethrow_exception(thrown);
  throw Error(message);
}

void Channel::send_notices() {
  for (int peer = 0; peer < count_; ++peer) {
    if (peer == number_) continue;
    if (MPI_Isend(nullptr, 0, MPI_BYTE, peer, notice_tag, line_, new_request({})) == MPI_SUCCESS) ++sent_[peer];
  }
}

// A vote at depth 0 is that of a rank which is leaving.
void Channel::vote(const std::optional<std::string>& failure) {
  std::array least{failure ? number_ : count_, depth_, -depth_};
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, least.data(), least.size(), MPI_INT, MPI_MIN, votes_, &request));
  // As a rule all ranks leave at about one time, and then need no notices.
  const double patience = MPI_Wtime() + (depth_ == 0 ? 1 : 0);
  int done = 0;
  while (done == 0 && MPI_Wtime() < patience) check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  if (done == 0 && failure) send_notices();
  check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE));

  const auto [failed, shallowest, minus_deepest] = least;
  if (failed == count_ || minus_deepest == 0) return;
  std::string message = concat("rank ", failed, " failed: ", failure.value_or(""));
  int length = static_cast<int>(message.size());
  check_mpi(MPI_Bcast(&length, 1, MPI_INT, failed, votes_));
  message.resize(length);
  check_mpi(MPI_Bcast(message.data(), length, MPI_CHAR, failed, votes_));
  verdict_ = {message, shallowest};
  clear_line();
}

void Channel::leave() {
  try {
    if (!verdict_) vote("it has called MPI_Finalize");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): MPI itself is failing, and nobody is left to tell
  }
  close();
  verdict_ = {"MPI_Finalize has been called; call it only after the last use of a distributed grid", 0};
}

MPI_Request* Channel::new_request(Transfer transfer) {
  transfers_.push_back(std::move(transfer));
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void Channel::send(const Message& message, int tag) {
  for_each_stretch(message, [&](const void* data, int count, MPI_Datatype type) {
    check_mpi(MPI_Isend(data, count, type, message.peer, tag, line_, new_request({message.memory})));
    ++sent_[message.peer];
  });
}

void Channel::receive(const Message& message, int tag) {
  for_each_stretch(message, [&](void* data, int count, MPI_Datatype type) {
    check_mpi(MPI_Irecv(data, count, type, message.peer, tag, line_, new_request({message.memory, true})));
    ++received_;
  });
}

void Channel::start_send(const Message& message) { send(message, message_tag); }
void Channel::start_receive(const Message& message) { receive(message, message_tag); }

// This leaves the requests to `finish`, even those that are complete.
void Channel::progress() {
  int done = 0;
  for (MPI_Request request : requests_) check_mpi(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
}

void Channel::finish() {
  for (std::size_t left = requests_.size() - 1; left > 0; --left) {
    int finished = 0;
    check_mpi(MPI_Waitany(static_cast<int>(requests_.size()), requests_.data(), &finished, MPI_STATUS_IGNORE));
    if (finished == 0) throw Interrupted{};
  }
  requests_.resize(1);
  transfers_.resize(1);
}

// Bruck's algorithm: a rank collects the bytes of those after it, and each round doubles how many it has.
std::vector<std::byte> Channel::gather_bytes(std::span<const std::byte> own) {
  const auto all = std::make_shared<std::vector<std::byte>>(own.size() * count_);
  std::ranges::copy(own, all->begin());
  for (int known = 1; known < count_; known *= 2) {
    const std::size_t bytes = own.size() * std::min(known, count_ - known);
    receive({(number_ + known) % count_, {all, all->data() + own.size() * known}, bytes}, collective_tag);
    send({(number_ + count_ - known) % count_, {all, all->data()}, bytes}, collective_tag);
    finish();
  }
  std::rotate(all->begin(), all->end() - std::ssize(own) * number_, all->end());
  return std::move(*all);
}

// Each round doubles the ranks that have the bytes.
void Channel::broadcast_bytes(std::span<std::byte> bytes) {
  const std::shared_ptr<void> copy = host_parcel(number_, bytes.size()).memory;
  std::ranges::copy(bytes, static_cast<std::byte*>(copy.get()));
  for (int informed = 1; informed < count_; informed *= 2) {
    if (number_ < informed && number_ + informed < count_)
      send({number_ + informed, copy, bytes.size()}, collective_tag);
    if (number_ / informed == 1) receive({number_ - informed, copy, bytes.size()}, collective_tag);
    finish();
  }
  std::copy_n(static_cast<const std::byte*>(copy.get()), bytes.size(), bytes.begin());
}

}  // namespace weft::detail
