#pragma once

#include <cstddef>

namespace weft::bench {

/// The memory ceiling: a copy with streaming stores on all cores, between two buffers on huge pages.
class StreamingCopy {
 public:
  /// The buffers are far larger than any cache.
  StreamingCopy();
  StreamingCopy(const StreamingCopy&) = delete;
  StreamingCopy& operator=(const StreamingCopy&) = delete;
  ~StreamingCopy();

  void run();
  /// Whether the last run copied everything.
  bool copied() const;
  /// Bytes read plus bytes written by one run.
  double traffic() const { return 2.0 * static_cast<double>(bytes_); }

 private:
  std::size_t bytes_;
  double* from_;
  double* to_;
};

}  // namespace weft::bench
