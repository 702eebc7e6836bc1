# The simulator's tests use it as programs do: through the driver API, here from Python.
find_program(RUTILE_PYTEST pytest REQUIRED HINTS ${RUTILE_CACHE_DIR}/python/bin)
add_test(NAME sim COMMAND ${RUTILE_PYTEST} -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(sim PROPERTIES RESOURCE_LOCK target
  ENVIRONMENT "RUTILE_LIB_DIR=${RUTILE_LIB_DIR};PYTHONDONTWRITEBYTECODE=1")
