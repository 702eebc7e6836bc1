# Stands in for the tile compiler, so that the caches can be tested without LLVM.
add_library(rutile_mock_jit MODULE MockJit.cpp)
set_target_properties(rutile_mock_jit PROPERTIES OUTPUT_NAME rutile_jit CXX_VISIBILITY_PRESET default)

rutile_unit_test(runtime_test SOURCES RuntimeTest.cpp LIBRARIES rutile_runtime_core)
add_dependencies(runtime_test rutile_mock_jit)

# A C program with nothing but the shipped archive, as a user's build has it.
add_executable(runtime_archive_test ArchiveTest.c)
target_include_directories(runtime_archive_test PRIVATE ${PROJECT_SOURCE_DIR}/src/runtime/include)
target_link_libraries(runtime_archive_test PRIVATE ${RUTILE_LIB_DIR}/librutile_runtime.a gcc_s)
add_dependencies(runtime_archive_test rutile_runtime)
add_test(NAME runtime_archive_test COMMAND runtime_archive_test)
set_tests_properties(runtime_test runtime_archive_test PROPERTIES
                     ENVIRONMENT_MODIFICATION "RUTILE_LIB_DIR=unset:;RUTILE_DEVICE=set:sim")
