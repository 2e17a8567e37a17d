#include "weft/runtime/files/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <system_error>
#include <utility>

#include "weft/ir/core/message.hpp"

namespace weft::detail {

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(path_) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) refuse();
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) refuse();
  if (std::array<char, PATH_MAX> resolved{}; realpath(path_.c_str(), resolved.data()) != nullptr)
    target_ = resolved.data();

  const std::string folder = target_.substr(0, target_.rfind('/') + 1);
  draft_ = concat(folder, ".weft-", getpid(), "-", std::random_device()());
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) refuse();
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void AtomicFile::write(const void* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t written = ::write(descriptor_, static_cast<const char*>(data) + done, bytes - done);
    if (written < 0 && errno != EINTR) refuse();
    if (written > 0) done += static_cast<std::size_t>(written);
  }
}

std::string AtomicFile::reserve(std::size_t bytes) {
  if (draft_.empty()) fail("cannot write ", quote(path_), ": it is no regular file");
  errno = posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes));
  if (errno != 0) refuse();
  return draft_;
}

void AtomicFile::commit() {
  if (!draft_.empty() && fsync(descriptor_) != 0) refuse();
  if (close(std::exchange(descriptor_, -1)) != 0) refuse();
  if (!draft_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) refuse();
  draft_.clear();
}

void AtomicFile::refuse() const {
  const std::string reason = std::generic_category().message(errno);
  fail("cannot write ", quote(path_), ": ", reason);
}

}  // namespace weft::detail
