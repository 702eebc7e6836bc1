include(${PROJECT_SOURCE_DIR}/cmake/Mlir.cmake)

foreach(part Dialect:dialect Enums:enum Attrs:attrdef Types:typedef Ops:op)
  string(REGEX MATCH "(.+):(.+)" part ${part})
  set(file dialect/Tile${CMAKE_MATCH_1})
  rutile_tablegen(generated dialect/Tile.td ${file}.h.inc -gen-${CMAKE_MATCH_2}-decls)
  rutile_tablegen(generated dialect/Tile.td ${file}.cpp.inc -gen-${CMAKE_MATCH_2}-defs)
endforeach()
rutile_tablegen(generated dialect/Tile.td dialect/Tile.md -gen-dialect-doc)

add_library(rutile_tile_dialect STATIC dialect/Tile.cpp dialect/TileOps.cpp ${generated})
target_link_libraries(rutile_tile_dialect PUBLIC rutile_mlir)
# Builders and parsers that TableGen wrote: much code, in which little time is spent.
set_source_files_properties(dialect/Tile.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_library(rutile_tile_layout STATIC layout/Layout.cpp layout/LinearMap.cpp layout/Swizzle.cpp)
target_link_libraries(rutile_tile_layout PUBLIC rutile_llvm)

file(GLOB sources CONFIGURE_DEPENDS analysis/*.cpp passes/*.cpp lower/*.cpp)
add_library(rutile_tile STATIC Pipeline.cpp ${sources})
target_link_libraries(rutile_tile PUBLIC rutile_tile_dialect rutile_tile_layout rutile_target)
target_precompile_headers(rutile_tile PRIVATE Headers.h)
if(RUTILE_CCACHE)
  # A precompiled header holds absolute paths, so checkouts cannot share these results.
  target_compile_options(rutile_tile PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  set_target_properties(rutile_tile PROPERTIES CXX_COMPILER_LAUNCHER
    "env;CCACHE_SLOPPINESS=pch_defines,time_macros;${RUTILE_CCACHE}")
endif()

add_executable(rutile-tile-opt tool/Main.cpp)
target_link_libraries(rutile-tile-opt PRIVATE rutile_tile rutile_backend)
set_target_properties(rutile-tile-opt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RUTILE_BIN_DIR})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/raise/CMakeLists.txt)
  add_subdirectory(raise)
endif()
