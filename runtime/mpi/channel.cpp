#include "weft/runtime/mpi/channel.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr int parcel_tag = 0;
constexpr int notice_tag = 1;

/// Ends a wait because another rank has failed.
struct Interrupted {};

/// MPI counts in ints.
template <class Visit>
void for_each_stretch(const Parcel& parcel, const Visit& visit) {
  constexpr std::size_t longest = std::size_t{1} << 30;
  for (std::size_t done = 0; done < parcel.bytes; done += longest) {
    visit(static_cast<char*>(parcel.memory.get()) + done, static_cast<int>(std::min(longest, parcel.bytes - done)));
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
  check_mpi(MPI_Comm_dup(communicator, &votes_));
  check_mpi(MPI_Comm_set_errhandler(votes_, MPI_ERRORS_RETURN));
  check_mpi(MPI_Comm_size(votes_, &count_));
  check_mpi(MPI_Comm_rank(votes_, &number_));
  MPI_Comm machine = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(votes_, MPI_COMM_TYPE_SHARED, number_, MPI_INFO_NULL, &machine));
  check_mpi(MPI_Comm_rank(machine, &local_number_));
  check_mpi(MPI_Comm_size(machine, &local_count_));
  check_mpi(MPI_Comm_free(&machine));
  open_line();
}

Channel::~Channel() {
  if (line_ == MPI_COMM_NULL) return;
  MPI_Comm line = line_;
  close_line();
  MPI_Comm_free(&line);
  MPI_Comm_free(&votes_);
}

void Channel::open_line() {
  check_mpi(MPI_Comm_dup(votes_, &line_));
  check_mpi(MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, notice_tag, line_, &requests_.emplace_back()));
}

// The communicator is not freed, since a later one with its number would receive what is still under way.
void Channel::close_line() {
  if (!requests_.empty() && requests_.front() != MPI_REQUEST_NULL) {
    MPI_Cancel(requests_.data());
    MPI_Wait(requests_.data(), MPI_STATUS_IGNORE);
  }
  requests_.clear();
  // Nor is the memory, which MPI may touch until the process ends.
  static auto& given_up = *new std::vector<std::shared_ptr<void>>;
  std::ranges::move(std::exchange(in_use_, {}), std::back_inserter(given_up));
  line_ = MPI_COMM_NULL;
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
    if (peer != number_) MPI_Isend(nullptr, 0, MPI_BYTE, peer, notice_tag, line_, new_request(nullptr));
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
  close_line();
  if (shallowest > 0) open_line();
}

void Channel::leave() {
  try {
    if (!verdict_) vote("it has called MPI_Finalize");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): MPI itself is failing, and nobody is left to tell
  }
  close_line();
  verdict_ = {"MPI_Finalize has been called; call it only after the last use of a distributed grid", 0};
}

MPI_Request* Channel::new_request(std::shared_ptr<void> memory) {
  in_use_.push_back(std::move(memory));
  return &requests_.emplace_back(MPI_REQUEST_NULL);
}

void Channel::start_send(const Parcel& parcel) {
  for_each_stretch(parcel, [&](const char* data, int bytes) {
    check_mpi(MPI_Isend(data, bytes, MPI_BYTE, parcel.peer, parcel_tag, line_, new_request(parcel.memory)));
  });
}

void Channel::start_receive(const Parcel& parcel) {
  for_each_stretch(parcel, [&](char* data, int bytes) {
    check_mpi(MPI_Irecv(data, bytes, MPI_BYTE, parcel.peer, parcel_tag, line_, new_request(parcel.memory)));
  });
}

// This leaves the requests to `finish`, even those that are complete.
void Channel::nudge() {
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
  in_use_.clear();
}

std::vector<std::byte> Channel::gather_bytes(std::span<const std::byte> own) {
  const auto all = std::make_shared<std::vector<std::byte>>(own.size() * count_);
  std::ranges::copy(own, all->data() + own.size() * number_);
  check_mpi(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all->data(), static_cast<int>(own.size()), MPI_BYTE,
                           line_, new_request(all)));
  finish();
  return std::move(*all);
}

void Channel::broadcast_bytes(std::span<std::byte> bytes) {
  const Parcel copy = host_parcel(number_, bytes.size());
  std::ranges::copy(bytes, static_cast<std::byte*>(copy.memory.get()));
  for_each_stretch(copy, [&](char* data, int count) {
    check_mpi(MPI_Ibcast(data, count, MPI_BYTE, 0, line_, new_request(copy.memory)));
  });
  finish();
  std::copy_n(static_cast<const std::byte*>(copy.memory.get()), bytes.size(), bytes.begin());
}

}  // namespace weft::detail
