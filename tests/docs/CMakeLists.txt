# The docs' examples and links. They build in a folder of their own, beside the other tests.
set(pytest ${RUTILE_PYTEST} -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME docs COMMAND ${pytest} -k "not (test_torch or test_triton or test_cupy)")
# Each of these is a test of its own, so that ctest shows it as skipped where the package is absent.
foreach(package torch triton cupy)
  add_test(NAME docs-${package} COMMAND ${pytest} -k test_${package})
  set_tests_properties(docs-${package} PROPERTIES
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped(, [0-9]+ deselected)? in ")
endforeach()
set_tests_properties(docs docs-torch docs-triton docs-cupy PROPERTIES TIMEOUT 1200
  RESOURCE_LOCK manual ENVIRONMENT "RUTILE_BUILD_DIR=${PROJECT_BINARY_DIR}")
