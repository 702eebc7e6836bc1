include(${PROJECT_SOURCE_DIR}/cmake/Mlir.cmake)

foreach(part Dialect:dialect Enums:enum Attrs:attrdef Types:typedef Ops:op)
  string(REGEX MATCH "(.+):(.+)" part ${part})
  set(file dialect/Tile${CMAKE_MATCH_1})
  rutile_tablegen(generated dialect/Tile.td ${file}.h.inc -gen-${CMAKE_MATCH_2}-decls)
  rutile_tablegen(generated dialect/Tile.td ${file}.cpp.inc -gen-${CMAKE_MATCH_2}-defs)
endforeach()

add_library(rutile_tile_dialect STATIC dialect/Tile.cpp dialect/TileOps.cpp ${generated})
target_link_libraries(rutile_tile_dialect PUBLIC rutile_mlir)
# Builders and parsers that TableGen wrote: much code, in which little time is spent.
set_source_files_properties(dialect/Tile.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/raise/CMakeLists.txt)
  add_subdirectory(raise)
endif()
