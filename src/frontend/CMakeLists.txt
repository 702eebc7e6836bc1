file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rutile_frontend STATIC ${sources})
target_link_libraries(rutile_frontend PUBLIC rutile_backend rutile_support rutile_llvm
                      rutile_tile_entry)
set_source_files_properties(Libraries.cpp PROPERTIES COMPILE_OPTIONS -Wno-c23-extensions)
