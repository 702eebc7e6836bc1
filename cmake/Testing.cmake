# Helpers for the test folders.

if(NOT BUILD_TESTING)
  return()
endif()

find_package(GTest REQUIRED)
find_program(RUTILE_LIT lit REQUIRED HINTS ${RUTILE_CACHE_DIR}/python/bin ${LLVM_TOOLS_BINARY_DIR})

# rutile_unit_test(name SOURCES files... LIBRARIES targets...): one GoogleTest executable.
function(rutile_unit_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main GTest::gmock)
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
