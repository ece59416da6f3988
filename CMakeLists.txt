cmake_minimum_required(VERSION 3.22)
project(pyrometer VERSION 0.1.0 LANGUAGES C)

option(PYRO_STATIC "Link the binary with no shared libraries" OFF)
option(PYRO_TESTS "Build the tests" OFF)
option(PYRO_WERROR "Treat warnings as errors" ON)
option(PYRO_FUZZ "Build the libFuzzer targets; needs clang" OFF)
set(PYRO_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
  -Wno-missing-field-initializers -fstack-protector-strong -ffunction-sections -fdata-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(PYRO_WERROR)
  add_compile_options(-Werror)
endif()
add_link_options(-Wl,--as-needed -Wl,--gc-sections -Wl,-z,relro,-z,now)
if(PYRO_SANITIZE)
  add_compile_options(-fsanitize=${PYRO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PYRO_SANITIZE})
  # As two shared libraries, GCC's runtimes send UBSan's reports to stderr whatever log_path says.
  add_link_options("$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
if(PYRO_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
include_directories(include src)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/folders.cmake)

add_subdirectory(ui)
add_subdirectory(proto)

# In layer order: a folder includes only those before it.
foreach(folder base profile format net discover unwind symbol runtime agent inproc api workload observe store query scrape server)
  add_subdirectory(src/${folder})
  list(APPEND PYRO_FOLDER_TARGETS pyro_${folder})
endforeach()
add_subdirectory(src/preload)
add_subdirectory(src/cli)

if(NOT PYRO_STATIC AND NOT PYRO_FUZZ)
  include(cmake/library.cmake)
endif()
include(cmake/install.cmake)
add_subdirectory(examples)

if(PYRO_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(bench/fleet)
endif()
if(PYRO_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
