add_library(rutile_bundle STATIC Bundle.cpp Elf.cpp)
target_link_libraries(rutile_bundle PUBLIC rutile_target)
