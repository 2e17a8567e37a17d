# A user's project, which sees only the installed package, or fetches Weft from WEFT_URL.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

if(WEFT_URL)
  include(FetchContent)
  set(WEFT_WARNINGS_AS_ERRORS ON)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG ${WEFT_COMMIT})
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 REQUIRED)
endif()
add_executable(kernel kernel.cpp)
target_link_libraries(kernel PRIVATE weft::weft)
