rutile_unit_test(target-tests SOURCES ArchTest.cpp LIBRARIES rutile_target)
