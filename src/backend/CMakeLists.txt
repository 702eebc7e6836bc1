file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rutile_backend STATIC ${sources})
target_link_libraries(rutile_backend PUBLIC rutile_target rutile_llvm)
set_source_files_properties(Panic.cpp PROPERTIES COMPILE_OPTIONS -Wno-c23-extensions)
