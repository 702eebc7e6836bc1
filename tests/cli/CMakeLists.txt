# The tests that go through `cargo rutile`, as a user does.
find_program(RUTILE_PYTEST pytest REQUIRED HINTS ${RUTILE_CACHE_DIR}/python/bin)

add_test(NAME rust COMMAND cargo-rutile test --workspace --no-fail-fast --quiet
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME cli COMMAND ${RUTILE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(rust cli PROPERTIES TIMEOUT 2400
  ENVIRONMENT "RUTILE_DEVICE=sim;RUTILE_BUILD_DIR=${PROJECT_BINARY_DIR}")
